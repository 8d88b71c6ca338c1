import sys

import pytest

import vacuabench as vb
from scripted_runs import GridProblem, run_script

pytestmark = pytest.mark.usefixtures("no_ground_truth_time")


class WorkingMeasure(vb.Measure):
    def compute(self, study):
        return 1

    def section(self, study, found):
        return vb.Section("Working", [vb.Text("text")])


def append_invalid_block(self, study, found):
    section = vb.Section("Faulty")
    section.blocks.append("text")
    return section


def create_cycle(self, study):
    cycle = []
    cycle.append(cycle)
    return cycle


FAULTY_MEMBERS = {
    "exception": {"compute": lambda self, study: 1 / 0},
    "input error": {"compute": lambda self, study: vb.problem("no-such-problem")},
    "exit": {"applies": lambda self, study: sys.exit(1)},
    "cyclic value": {"compute": create_cycle},
    "no section": {"section": lambda self, study, found: None},
    "text for a section": {"section": lambda self, study, found: "text"},
    "invalid block": {"section": append_invalid_block},
    "invalid headline": {"headline": lambda self, study, found: 3},
    "invalid scope": {"scope": "everything"},
}


@pytest.mark.parametrize("fault", FAULTY_MEMBERS)
def test_failing_measure_is_reported_without_affecting_others(fault):
    faulty_measure = type("Faulty", (WorkingMeasure,), FAULTY_MEMBERS[fault])
    report = vb.report([run_script(gap=10)], only=[faulty_measure, "efficiency"])
    assert "Efficiency on grid" in repr(report)
    assert "The measure 'faulty' failed" in report.data["notes"][0]
    assert "efficiency" in report.data


def test_each_instance_is_verified_against_its_own_problem():
    class ClassCounts(WorkingMeasure):
        def compute(self, study):
            return [run.problem.instance for run in study.verified]

    results = [run_script(GridProblem(instance=instance), gap=10) for instance in range(3)]
    assert vb.report(results, only=ClassCounts).data["class-counts"]["grid"] == [0, 1, 2]
