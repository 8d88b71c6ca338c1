import math
import shlex
import threading

import numpy as np
import pytest

import vacuabench as vb
from known_counts import Partitions
from support import run_cli, write_file
from vacuabench.analysis.study import Study
from vacuabench.ground_truth import lookup
from vacuabench.ground_truth.time_budget import TimeBudget

pytestmark = pytest.mark.usefixtures("empty_ground_truth_cache")

LARGE_SHELL = """
    import vacuabench as vb

    class Shell(vb.Problem):
        total: int = 150
        space = vb.Space(8, -7, 7)

        def value(self, states):
            return -abs((states**2).sum(axis=1) - self.total)

    class Other(Shell):
        pass
"""


def test_time_budget_times_out_on_a_blocking_function():
    release = threading.Event()
    budget = TimeBudget(0.1)
    try:
        with pytest.raises(TimeoutError):
            budget.call(lambda _: release.wait())
    finally:
        release.set()
    with pytest.raises(TimeoutError):
        budget.call(lambda _: pytest.fail("the budget is spent"))


def test_census_plan_that_ignores_cancellation_does_not_block_a_report(monkeypatch):
    monkeypatch.setattr(lookup, "TIMEOUT_SECONDS", dict.fromkeys(lookup.TIMEOUT_SECONDS, 0.1))
    release = threading.Event()

    class BlockingPlan:
        units = 1

        def solve(self, unit, cancelled):
            release.wait()
            return vb.Classes(np.zeros((0, 8)), np.zeros(0))

    class Blocking(Partitions):
        def census_plan(self):
            return BlockingPlan()

    try:
        assert Study("", [vb.run(Blocking, "random", evals=1000)]).truth is None
    finally:
        release.set()


@pytest.mark.usefixtures("no_ground_truth_time")
def test_suggested_command_provides_the_estimated_total():
    write_file("my models/shell.py", LARGE_SHELL)
    spec = "my models/shell.py@Shell:total=140"
    vb.run(spec, "random", evals=1e4, out="runs")
    report = run_cli("report", "runs", "-p", spec, "--only", "completeness").stdout
    assert "at least" in report
    (command,) = (line for line in report.splitlines() if "vacuabench estimate" in line)
    run_cli(*shlex.split(command)[1:], "--evals", "3e6")
    assert "an estimated" in run_cli("report", "runs", "-p", spec, "--only", "completeness").stdout


@pytest.mark.usefixtures("no_ground_truth_time")
def test_problem_without_a_file_suggests_a_python_call():
    class Local(Partitions):
        pass

    study = Study("", [vb.run(Local, "random", evals=1000)])
    assert study.estimate is None
    assert study.ground_truth_source.suggest_next_step().command == "vb.estimate_counts(problem)"


@pytest.mark.usefixtures("ample_ground_truth_time")
def test_density_comes_from_an_estimate_where_there_is_no_census():
    problem = Partitions()
    source = Study("", [vb.run(problem, "random", evals=10)]).ground_truth_source
    expected = math.log10(problem.count_exactly()[0]) - problem.space.log10_size
    assert source.compute_log10_density(None, "brief") == pytest.approx(expected, abs=0.03)


@pytest.mark.usefixtures("ample_ground_truth_time")
def test_a_stored_lower_bound_from_a_small_budget_is_improved():
    assert vb.estimate_counts(Partitions, evals=1e4).states.value is None
    assert Study("", [vb.run(Partitions, "random", evals=10)]).estimate.states.value is not None
