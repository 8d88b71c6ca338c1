import numpy as np
import pytest

from simulation import CLASS_COUNT, compute_chao_bound_from_incidence, simulate_richness_bounds
from vacuabench.statistics.richness import compute_chapman_bound


@pytest.mark.parametrize("hits_per_class", [0.3, 1, 5])
def test_bounds_are_valid_for_equally_likely_classes(hits_per_class):
    for bounds in simulate_richness_bounds(hits_per_class, trial_count=100):
        assert np.mean(bounds <= CLASS_COUNT) >= 0.94
        assert np.median(bounds) > CLASS_COUNT / 3


def test_chao_bound_is_valid_if_runs_find_whole_clusters():
    rng = np.random.default_rng(0)
    clusters = np.arange(600) // 100
    bounds = [
        compute_chao_bound_from_incidence(rng.integers(6, size=(5, 1)) == clusters)
        for _ in range(100)
    ]
    assert np.mean(np.array(bounds) <= 600) >= 0.95


def test_nothing_is_inferred_without_a_recapture():
    assert compute_chao_bound_from_incidence(np.repeat(np.eye(5, dtype=bool), 20, axis=1)) == 100
    assert compute_chapman_bound(20, 20, 0) is None
