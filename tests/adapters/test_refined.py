"""Tests of `vb.Refined`."""

import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, SumOfSquares, enumerate_states
from vacuabench.plugin_tools.check_problem import check_problem
from vacuabench.problems.adk import Adk

STABLE_MONADS = str(ROOT / "examples/stable_monads.py")


class PositivePrefix(vb.Refined, Adk):
    fields: int = 3

    def penalty(self, states):
        return 1e4 * (states[:, : self.fields] < 0).sum(axis=1)


class NoZeros(vb.Refined, SumOfSquares):
    def accepts(self, states):
        return states.all(axis=1)


def test_example_has_the_439_possibly_stable_classes():
    census = vb.census(STABLE_MONADS)
    result = vb.run(STABLE_MONADS, "tempering", evals=1e6)
    assert census.classes == 439
    assert np.isin(result.found.class_keys, census.keys).all()
    assert result.classes > 0.7 * census.classes
    assert vb.problem(f"{STABLE_MONADS}:rank_b=5,rank_c=1").space.dimension == 10


@pytest.mark.parametrize("problem", [PositivePrefix(n=12, delta=0.02), NoZeros()])
def test_refined_census_omits_exactly_the_excluded_states(problem):
    states = enumerate_states(problem.space)
    original_solutions = states[problem.original.value(states) == 0]
    is_accepted = (problem.penalty(original_solutions) == 0) & problem.accepts(original_solutions)
    assert 0 < is_accepted.sum() < len(original_solutions)
    assert vb.census(problem).states == is_accepted.sum()
    assert not problem.explain(original_solutions[~is_accepted][0])["solution"]
    assert not [result for result in check_problem(problem) if result.error_message]


@pytest.mark.parametrize(
    "searcher", ["metropolis", "ga-compiled", "actor-critic", "swap", "uniform"]
)
def test_every_kind_of_searcher_respects_the_conditions(searcher):
    solutions = vb.run(PositivePrefix(n=12, delta=0.02), searcher, evals=5000).solutions
    assert len(solutions) > 0
    assert (solutions[:, :3] == 1).all()


def test_negative_penalty_is_rejected():
    class NegativePenalty(vb.Refined, SumOfSquares):
        def penalty(self, states):
            return -np.ones(len(states))

    with pytest.raises(vb.ContractError, match="0 or more for each state, got -1"):
        vb.run(NegativePenalty, "random", evals=5)


@pytest.mark.parametrize("original", [Adk, SumOfSquares])
def test_refined_listed_after_the_problem_base_class_is_rejected(original):
    class Conditions(vb.Refined):
        def accepts(self, states):
            return states[:, 0] > 0

    for mixin in (vb.Refined, Conditions):
        with pytest.raises(TypeError, match=rf"class Wrong\(vb.Refined, {original.__name__}\)"):
            type("Wrong", (original, mixin), {})
