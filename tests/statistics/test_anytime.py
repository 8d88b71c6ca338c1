import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vacuabench.statistics.anytime import (
    compute_anytime_curve,
    compute_anytime_score,
    compute_ecdf,
    select_common_budget,
)
from vacuabench.statistics.checkpoints import compute_checkpoints, compute_score_checkpoints
from vacuabench.statistics.progress import Progress, subsample_finds


def create_progress(discovery_costs, total, unit="evaluations", target=0, **fields):
    return Progress(
        *subsample_finds(np.array(discovery_costs, float), unit, target), total, **fields
    )


@pytest.mark.parametrize("budget", [1000, 3981, 2e5, 1e7])
def test_score_uses_the_last_21_checkpoints_of_a_score_file(budget):
    expected = compute_checkpoints(budget)[-21:]
    assert compute_score_checkpoints(budget, "evaluations").tolist() == expected.tolist()


def test_score_is_the_mean_fraction_of_the_goal():
    assert compute_anytime_score([0, 2, 4, 9], goal=4) == (0 + 0.5 + 1 + 1) / 4


@given(st.integers(1, 30_000), st.floats(0.01, 2), st.sampled_from(["evaluations", "seconds"]))
def test_subsampling_changes_no_score_and_no_target_cost(discovery_count, budget_fraction, unit):
    rng = np.random.default_rng(discovery_count)
    gaps = (
        rng.geometric(0.1, discovery_count)
        if unit == "evaluations"
        else rng.random(discovery_count) / 1e4
    )
    discovery_costs = np.cumsum(gaps)
    target = int(rng.integers(1, discovery_count + 1))
    progress = create_progress(discovery_costs, discovery_costs[-1], unit, target)
    checkpoints = compute_score_checkpoints(budget_fraction * discovery_costs[-1], unit)
    expected_counts = (discovery_costs <= checkpoints[:, None]).sum(axis=1)
    assert progress.count_finds(checkpoints).tolist() == expected_counts.tolist()
    cost, is_reached = progress.get_cost(target)
    assert cost == discovery_costs[target - 1]
    assert is_reached
    assert len(progress.counts) < 600


def test_short_runs_are_censored_and_do_not_truncate_the_curve():
    long_run = create_progress(range(1, 1235), 1234)
    short_run = create_progress(range(1, 6), 5)
    curve = compute_anytime_curve([long_run] * 3 + [short_run] * 5)
    assert curve.classes[-1] == 1234
    assert curve.cost.tolist() == curve.classes.tolist()


def test_ecdf_ends_at_the_fraction_of_targets_reached():
    runs = [create_progress([1, 2], 10), create_progress([3], 10), create_progress([], 10)]
    assert compute_ecdf(runs, goal=2).share[-1] == pytest.approx(3 / 6)


def test_short_run_is_not_selected_even_if_it_reached_the_goal():
    long_run = create_progress([50], 1000, limit=1000, horizon=1000)
    short_run = create_progress([1, 2], 2, limit=100, horizon=100)
    assert select_common_budget({"a": [long_run, short_run]}, goal=2) == (1000, {"a": [0]})


def test_early_stopped_run_lowers_common_budget():
    complete_run = create_progress([50], 1000, limit=1000, horizon=1000)
    stopped_run = create_progress([1], 300, limit=1000, horizon=1000)
    assert select_common_budget({"a": [complete_run, stopped_run]}, goal=2) == (300, {"a": [0, 1]})
