"""Tests of `ga` and `ga-compiled`, and of their operators."""

import numpy as np
import pytest
from scipy import stats

import vacuabench as vb
from support import SumOfSquares, as_set, enumerate_states, search_with
from vacuabench_plugins.genetic.fitness import FitnessEvaluator
from vacuabench_plugins.genetic.operators import cross_parents, mutate_genomes, select_parents

GENETIC_SEARCHERS = ["ga", "ga-compiled"]
POPULATION_SIZE = 250
EVALUATIONS_PER_RESTART = POPULATION_SIZE * 300


@pytest.fixture
def random():
    return vb.Random.seeded_by(np.random.default_rng(0))


@pytest.mark.parametrize("rate", [0, 0.004, 0.3, 1])
def test_each_bit_flips_at_the_mutation_rate(random, rate):
    genomes = np.zeros((100_000, 42), np.uint8)
    mutate_genomes(random, genomes, rate)
    min_flips, max_flips = stats.binom(len(genomes), rate).interval(1 - 1e-5)
    flip_counts = genomes.sum(axis=0)
    assert flip_counts.min() >= min_flips
    assert flip_counts.max() <= max_flips
    assert genomes.mean() == pytest.approx(rate, rel=0.03)


@pytest.mark.parametrize("alpha", [1.0, 3.0, 10.0])
def test_selection_follows_linear_ranking(random, alpha):
    ranks = np.random.default_rng(1).permutation(25)
    parent_indices = np.zeros(500_000, np.int64)
    select_parents(random, -np.exp(ranks / 3), alpha, parent_indices)
    weights = np.linspace(alpha, 1, 25)[ranks]
    expected_counts = weights / weights.sum() * len(parent_indices)
    assert stats.chisquare(np.bincount(parent_indices), expected_counts).pvalue > 1e-3


def test_crossover_gives_two_children_from_one_uniform_interior_point(random):
    parents = np.array([[0] * 10, [1] * 10], np.uint8)
    children = np.zeros((40_000, 10), np.uint8)
    cross_parents(random, parents, np.arange(len(children)) % 2, children)
    assert (children[::2] + children[1::2] == 1).all()
    assert (np.diff(children[::2].astype(int)) >= 0).all()
    point_counts = np.bincount((children[::2] == 0).sum(axis=1), minlength=11)
    assert point_counts[0] == 0
    assert point_counts[10] == 0
    assert stats.chisquare(point_counts[1:10]).pvalue > 1e-3


def test_genomes_cover_a_space_whose_level_counts_are_not_powers_of_two():
    class UnevenBounds(vb.Problem):
        space = vb.Space(3, [-2, 0, 7], [2, 7, 7])

        def value(self, states):
            return np.zeros(len(states))

    def search(run):
        with FitnessEvaluator.open(run, 128) as evaluator:
            evaluator.evaluate_genomes(enumerate_states(vb.Space(7, 0, 1)).astype(np.uint8))
            assert evaluator.states[:16:2, 1].tolist() == list(range(8))  # Not a Gray code.

    result = search_with(search, UnevenBounds)
    assert as_set(result.solutions) == as_set(enumerate_states(UnevenBounds.space))


@pytest.mark.parametrize("searcher", GENETIC_SEARCHERS)
def test_each_generation_is_logged_and_keeps_the_best_individual(searcher):
    evaluations = POPULATION_SIZE * 1500
    curves = vb.run("monad", f"{searcher}:generations=1500", evals=evaluations, seed=2).curves
    histograms = curves["fitness histogram"]
    generation_ends = range(POPULATION_SIZE, evaluations + 1, POPULATION_SIZE)
    best_bins = (histograms.values > 0).argmax(axis=1)
    assert histograms.evaluations.tolist() == list(generation_ends)
    assert (histograms.values.sum(axis=1) == POPULATION_SIZE).all()
    assert (np.diff(best_bins) <= 0).all()
    assert curves["perfect share"].values == pytest.approx(
        histograms.values[:, 0] / POPULATION_SIZE
    )


@pytest.mark.parametrize("searcher", GENETIC_SEARCHERS)
def test_solution_fraction_curve_accounts_for_every_hit(searcher):
    spec = f"{searcher}:population=7,keep_best=false,generations=9"
    result = vb.run(SumOfSquares, spec, evals=700)
    hit_count = result.found.hits.sum()
    assert hit_count > 0
    assert round(7 * result.curves["perfect share"].values.sum()) == hit_count


def count_bicubic_classes(searcher, seeds):
    return np.array(
        [
            vb.run("monad", searcher, evals=EVALUATIONS_PER_RESTART, seed=seed).classes
            for seed in seeds
        ]
    )


def test_most_runs_on_the_bicubic_succeed():
    assert (count_bicubic_classes("ga-compiled", range(100)) > 0).mean() >= 0.7


def test_pygad_and_compiled_loop_are_identical_until_the_first_restart():
    pygad_result = vb.run("monad", "ga", evals=EVALUATIONS_PER_RESTART, seed=2)
    compiled_result = vb.run("monad", "ga-compiled", evals=EVALUATIONS_PER_RESTART, seed=2)
    assert pygad_result.classes > 0
    assert np.array_equal(pygad_result.solutions, compiled_result.solutions)
    assert np.array_equal(pygad_result.found.hits, compiled_result.found.hits)


def test_pygad_and_compiled_loop_agree_in_classes_per_evaluation():
    pygad_counts = count_bicubic_classes("ga", range(80))
    compiled_counts = count_bicubic_classes("ga-compiled", range(1000, 1080))
    assert stats.mannwhitneyu(pygad_counts, compiled_counts).pvalue > 0.01


@pytest.mark.slow
def test_1000_restarts_find_500_classes():
    assert vb.run("monad", "ga-compiled", evals=1000 * EVALUATIONS_PER_RESTART).classes >= 500
