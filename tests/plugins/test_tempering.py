"""Tests of `tempering` and its components."""

import collections
import itertools

import numpy as np
import pytest

import vacuabench as vb
from support import search_with
from vacuabench_plugins.tempering.replica_exchange import ReplicaExchange
from vacuabench_plugins.tempering.row_hasher import RowHasher

TRIPLE_TRILINEAR = "monad:manifold=triple-trilinear"


class EvenFirstEntry(vb.Problem):
    """A problem without a symmetry, whose notation has no rows."""

    space = vb.Space(40, -5, 5)

    def value(self, states):
        return -(states[:, 0] % 2).astype(float)


class EvenSum(vb.Problem):
    """No move connects two solutions, so scans find nothing."""

    space = vb.Space(200, -5, 5)

    def value(self, states):
        return -(states.sum(axis=1) % 2).astype(float)


class ZeroStartLandscape(vb.Landscape):
    @vb.kernel
    def value(self, state):
        distance = 0
        for position in range(len(state)):
            distance += state[position] != position % 2
        return -float(distance)

    @vb.kernel
    def draw(self, random, out):
        for position in range(len(out)):
            out[position] = 0


class Alternating(vb.Problem):
    """The only solution is 0, 1, 0, 1, ..., and every walker starts at the zero vector."""

    space = vb.Space(24, 0, 1)
    hints = vb.Hints(temperature=0.3)

    def landscape(self):
        return ZeroStartLandscape(box=vb.Box.of(self.space))


class WeightedSum(vb.Problem):
    """Each of the 10 solutions is its own class, and the order of the entries matters."""

    space = vb.Space(4, low=0, high=9)

    def value(self, states):
        return -np.abs(states @ np.array([1, 7, 31, 97]) - 600.0)


class ConstantFormOffSolutions(WeightedSum):
    def canonical(self, states):
        return states * (self.value(states) == 0)[:, None]


class SortedFormOffSolutions(WeightedSum):
    def canonical(self, states):
        return np.where((self.value(states) == 0)[:, None], states, np.sort(states, axis=1))


def run_replica_exchange(problem, searcher="tempering", temperature_factor=1.0, **budget):
    """Return the result of a run, and its `ReplicaExchange` for inspection."""
    exchanges = []

    def search(run):
        exchange = ReplicaExchange.create(run, vb.searcher(searcher))
        exchange.replicas["inverse_temperature"] /= temperature_factor
        exchanges.append(exchange)
        exchange.search()

    result = search_with(search, problem, **budget)
    return result, exchanges[0]


def test_finds_the_papers_639_classes_in_800_000_evaluations():
    results = [vb.run("monad", "tempering", seed=seed, goal=639, evals=1e7) for seed in range(10)]
    assert np.median([result.evaluations for result in results]) <= 800_000


@pytest.mark.slow
def test_finds_the_whole_census_in_60_million_evaluations():
    results = [vb.run("monad", "tempering", seed=seed, goal=693, evals=6e7) for seed in range(10)]
    census_keys = set(vb.census("monad").keys)
    assert sum(set(result.found.class_keys) == census_keys for result in results) > 5


def test_finds_twice_as_many_classes_as_metropolis():
    tempering_count = vb.run(TRIPLE_TRILINEAR, "tempering", evals=3e6).classes
    metropolis_count = vb.run(TRIPLE_TRILINEAR, "metropolis", evals=3e6).classes
    assert tempering_count > 2 * metropolis_count


@pytest.mark.parametrize("distribution", ["normal", "constant", "stepwise"])
def test_samples_a_large_adk_model(distribution):
    assert vb.run(f"adk:n=1e5,dist={distribution}", "tempering", goal=50, evals=1e8).classes == 50


def test_temperatures_converge_from_a_hot_and_a_cold_start():
    searcher = "tempering:excursions=0"
    _, hot_start = run_replica_exchange("monad", searcher, 1000**0.5, evals=2e6, seed=0)
    _, cold_start = run_replica_exchange("monad", searcher, 1000**-0.5, evals=2e6, seed=1)
    from_hot = hot_start.replicas["inverse_temperature"]
    from_cold = cold_start.replicas["inverse_temperature"]
    assert np.log(from_hot) == pytest.approx(np.log(from_cold), abs=0.5)
    assert (np.diff(from_hot) < 0).all()


@pytest.mark.parametrize(
    ("problem", "expected_group_sizes"),
    [
        ("monad", [6, 1]),
        ("monad:rank_b=7,rank_c=3", [7, 2]),
        ("monad:b_min=0,b_max=7", [6, 1]),
        ("lines", [4]),
        (EvenFirstEntry, [1] * 40),
    ],
)
def test_rows_are_grouped_where_the_symmetry_swaps_them(problem, expected_group_sizes):
    _, exchange = run_replica_exchange(problem, evals=100_000)
    groups = itertools.groupby(exchange.cache.hasher.salts)
    assert [len(list(group)) for _, group in groups] == expected_group_sizes


def test_states_have_equal_keys_only_if_they_differ_by_interchangeable_rows():
    states_by_key = collections.defaultdict(set)

    def search(run):
        walkers = run.walkers()
        incremental_hasher = RowHasher.create(run, walkers)
        reference_hasher = RowHasher.create(run, walkers)
        incremental_hasher.load_walker(0)
        for _ in range(3000):
            incremental_hasher.stage_move(0, walkers.propose(0))  # Staging has no lasting effect.
            move = walkers.propose(0)
            incremental_hasher.stage_move(0, move)
            walkers.commit(0, move)
            incremental_hasher.commit_move()
            reference_hasher.load_walker(0)
            assert incremental_hasher.key == reference_hasher.key
            *b_rows, c_row = map(tuple, walkers.states[0].reshape(7, 2))
            states_by_key[incremental_hasher.key].add((*sorted(b_rows), c_row))

    search_with(search, "monad:b_min=0,b_max=1,c_max=3", evals=10)
    assert all(len(states) == 1 for states in states_by_key.values())
    assert len(set.union(*states_by_key.values())) == len(states_by_key)
    assert 50 < len(states_by_key) < 1000


@pytest.mark.parametrize("ablation", ["scan_hits=0", "promising=0"])
def test_scans_and_row_statistics_each_save_evaluations(ablation):
    default_count = vb.run(TRIPLE_TRILINEAR, "tempering", evals=1e6).classes
    ablated_count = vb.run(TRIPLE_TRILINEAR, f"tempering:{ablation}", evals=1e6).classes
    assert default_count > 1.3 * ablated_count


def test_scans_that_find_nothing_use_at_most_half_of_the_budget():
    result, exchange = run_replica_exchange(EvenSum, evals=5e4)
    local_search = exchange.local_search
    assert local_search.scan_class_count == 0
    assert local_search.scanned_count < exchange.archive.added_count
    assert 0 < local_search.scan_evaluations < 0.51 * result.evaluations


def test_rows_that_are_equal_in_every_start_state_are_not_grouped():
    assert vb.run(Alternating, "tempering", goal=1, evals=1000).classes == 1


@pytest.mark.parametrize("method_name", ["nest", "canonical"])
def test_tolerates_a_method_that_is_defined_only_on_solutions(method_name):
    def require_solutions(self, states):
        assert (self.value(states) == 0).all()
        return states

    members = {method_name: require_solutions, "space": vb.Space(6, -5, 5)}
    problem = type("SolutionsOnly", (EvenFirstEntry,), members)
    assert vb.run(problem, "tempering", goal=5, evals=1e4).classes == 5


@pytest.mark.parametrize("problem", [ConstantFormOffSolutions, SortedFormOffSolutions])
def test_cache_hides_no_solutions_when_canonical_merges_non_solutions(problem):
    def count_classes(problem):
        return sum(vb.run(problem, "tempering", seed=seed, evals=1e4).classes for seed in range(5))

    assert count_classes(problem) >= 0.8 * count_classes(WeightedSum)
