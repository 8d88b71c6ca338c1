"""Reports on problems whose census is hidden must not contradict that census."""

import pytest

import vacuabench as vb
from known_counts import Partitions
from vacuabench.problems.lines import Lines
from vacuabench.problems.monad import Monad
from vacuabench.registry.standard import read_recorded_censuses

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_ground_truth_cache")]

SMALL_BOX = {"b_min": -1, "b_max": 1, "c_max": 2}
CASES = {
    "bicubic": (Monad, {}),
    "triple tri-linear": (Monad, {"manifold": "triple-trilinear"}),
    "tetraquadric": (Monad, {"manifold": "tetraquadric", **SMALL_BOX}),
    "lines": (Lines, {"manifold": "cicy5302", "k_min": -2, "k_max": 2}),
    "partitions": (Partitions, {}),
}


def run_without_census(problem_class, parameters):
    """Return runs on a copy of a problem that has no census, and its true number of classes."""

    class Hidden(problem_class):
        def census_plan(self):
            raise vb.InputError("The census is hidden.")

    original = problem_class(**parameters)
    recorded = read_recorded_censuses().get(original.spec)
    class_count = recorded.classes if recorded else original.count_exactly()[1]
    runs = [
        vb.run(Hidden(**parameters), searcher, evals=3e5, seed=seed)
        for searcher in ("metropolis", "ga-compiled", "tempering")
        for seed in range(4)
    ]
    return runs, class_count


def compute_report_data(runs):
    (data,) = vb.report(runs, only="completeness").data["completeness"].values()
    return data


@pytest.mark.usefixtures("ample_ground_truth_time")
@pytest.mark.parametrize("case", CASES)
def test_estimated_intervals_hold_the_census(case):
    runs, class_count = run_without_census(*CASES[case])
    data = compute_report_data(runs)
    assert data["estimated_classes"]["low"] <= class_count <= data["estimated_classes"]["high"]
    for coverage in data["searchers"]:
        recall = coverage["classes"] / class_count
        assert coverage["recall_low"] <= recall <= coverage["recall_high"]


@pytest.mark.usefixtures("no_ground_truth_time")
@pytest.mark.parametrize("case", CASES)
def test_lower_bounds_stay_below_the_census(case):
    runs, class_count = run_without_census(*CASES[case])
    data = compute_report_data(runs)
    assert data["estimated_classes"]["value"] is None
    bounds = [
        data["estimated_classes"],
        *(coverage["chao"] for coverage in data["searchers"]),
        *(overlap["capture_recapture"] for overlap in data["overlaps"]),
    ]
    assert max(bound["low"] for bound in bounds if bound) <= class_count
