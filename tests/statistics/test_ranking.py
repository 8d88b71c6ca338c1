import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simulation
from simulation import censor
from vacuabench.statistics.ranking import SIDE_LEVEL, rank_costs, rank_distances, rank_scores


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("searcher_count", [2, 5, 30])
def test_five_seeds_separate_a_factor_of_ten(searcher_count):
    assert simulation.simulate_tenfold_power(searcher_count, trials=100) >= 0.95


@pytest.mark.parametrize("searcher_count", [2, 5, 30])
def test_equal_searchers_are_rarely_separated(searcher_count):
    # A report divides its 5% significance level among several rankings.
    assert simulation.simulate_false_separations(searcher_count, trials=300) <= 0.03


@pytest.mark.parametrize("budgets", [(1, 1), (0.7, 5), (1, 2, 3, 4)])
def test_searcher_is_not_separated_from_itself_by_its_budget(rng, budgets):
    def is_separated():
        samples = [censor(rng.exponential(size=10), budget) for budget in budgets]
        return rank_costs(dict(zip("abcd", samples, strict=False))).is_separated.any()

    assert np.mean([is_separated() for _ in range(300)]) <= 0.05


def test_over_instances_seed_counts_and_budgets_do_not_separate_equal_searchers():
    assert simulation.simulate_paired_separations(1, seed_counts=(1, 10), budgets=(3, 30)) <= 0.03


def test_pairing_detects_a_factor_below_the_scatter_between_instances():
    assert simulation.simulate_paired_separations(3, trials=50) >= 0.9


def test_searchers_without_a_shared_instance_are_not_separated():
    cheap_costs = censor(np.arange(1.0, 11), instances=["a"] * 10)
    expensive_costs = censor(np.arange(1001.0, 1011), instances=["b"] * 10)
    ranking = rank_costs({"cheap": cheap_costs, "expensive": expensive_costs})
    assert [entry.rank for entry in ranking.places] == [1, 1]


def test_interval_over_instances_matches_a_paired_t_test(rng):
    first = rng.uniform(0.5, 1, (6, 4))
    second = first - rng.uniform(0, 0.2, (6, 4))
    instances = np.repeat(list("abcdef"), 4).tolist()
    scores = {"first": first.ravel(), "second": second.ravel()}
    (comparison,) = rank_scores(scores, {}, dict.fromkeys(scores, instances)).duels
    test = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1))
    expected = test.confidence_interval(1 - SIDE_LEVEL)
    assert comparison.lead.low == pytest.approx(expected.low)
    assert comparison.lead.high == pytest.approx(expected.high)


def test_rank_counts_the_searchers_shown_to_be_better(rng):
    scales = {"a": 1e4, "b": 10, "c": 1, "d": 10.5}
    costs = {name: censor(scale * rng.lognormal(0, 0.3, 12), 500) for name, scale in scales.items()}
    ranking = rank_costs(costs)
    ranks = {entry.searcher: entry.rank for entry in ranking.places}
    assert ranks == {"c": 1, "b": 2, "d": 2, "a": 4}
    (unseparated_pair,) = [comparison for comparison in ranking.duels if not comparison.winner]
    assert unseparated_pair.lead.low < 1 < unseparated_pair.lead.high
    assert unseparated_pair.seeds_needed > 12


def test_equal_scores_share_a_rank_regardless_of_scatter_and_tie_breaks():
    scores = {
        "best": np.full(8, 0.75) + np.tile([-1, 1], 4) / 64,
        "steady": np.full(8, 0.25),
        "erratic": np.array([0, 0, 0, 0, 0, 0, 1, 1.0]),
    }
    ranking = rank_scores(scores, {"erratic": 1, "steady": 0})
    assert [entry.searcher for entry in ranking.places] == ["best", "erratic", "steady"]
    assert ranking.places[1].rank == ranking.places[2].rank


@given(st.lists(st.floats(0.1, 0.2), min_size=1, max_size=8), st.integers(0, 100))
def test_ranks_follow_from_the_listed_comparisons(means, seed):
    rng = np.random.default_rng(seed)
    ranking = rank_scores({str(i): rng.normal(mean, 0.01, 10) for i, mean in enumerate(means)}, {})
    losers = [comparison.second for comparison in ranking.duels if comparison.winner]
    expected = np.maximum.accumulate([1 + losers.count(entry.searcher) for entry in ranking.places])
    assert [entry.rank for entry in ranking.places] == expected.tolist()


def test_many_searchers_list_a_linear_number_of_pairs_but_test_all(rng):
    count = 200
    ranking = rank_scores({str(i): rng.normal(i / count, 1e-5, 3) for i in range(count)}, {})
    assert len(ranking.duels) < 2 * count
    assert [entry.rank for entry in ranking.places] == list(range(1, count + 1))


@pytest.mark.parametrize("seed_count", [3, 10])
def test_equal_distances_with_unequal_scatter_are_rarely_separated(rng, seed_count):
    rankings = (
        rank_distances({str(i): rng.normal(0, 1.5**i, seed_count) for i in range(8)})
        for _ in range(300)
    )
    assert sum(ranking.is_separated.any() for ranking in rankings) <= 4
