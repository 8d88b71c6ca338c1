"""Each kind of faulty problem fails the check for its fault."""

import math
from collections import Counter

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares
from vacuabench.plugin_tools.check_problem import check_problem
from vacuabench.problems.adk import Adk
from vacuabench.problems.adk.landscape import AdkLandscape, FlipWalk
from vacuabench.problems.monad import Monad


class DriftingWalk(FlipWalk):
    @vb.kernel
    def commit(self, walker, move):
        self.residuals[walker] -= 2 * self.signed_weights[walker, move]  # omits the sign flip


class DriftingLandscape(AdkLandscape):
    def walk(self, states, actions_only):
        return DriftingWalk(**get_fields(super().walk(states, actions_only)))


class DriftingAdk(Adk):
    def landscape(self):
        return DriftingLandscape(**get_fields(super().landscape()))


class SmallEntries(vb.Refined, Monad):
    """Equivalent monads may differ in their largest entry."""

    def accepts(self, states):
        return (abs(states) <= 2).all(axis=1)


class InvariantForm(SumOfSquares):
    def canonical(self, states):
        return (5 ** np.abs(states)).sum(axis=1, keepdims=True)


class PositiveFirstEntry(vb.Refined, InvariantForm):
    def accepts(self, states):
        return states[:, 0] > 0


def get_fields(struct):
    return {name: getattr(struct, name) for name in struct._defaults}


def create_variant(**methods):
    """Return a `SumOfSquares` with other members. Functions take no `self`."""
    members = {
        name: staticmethod(member) if callable(member) else member
        for name, member in methods.items()
    }
    return type("Variant", (SumOfSquares,), members)()


def count_permutations(states):
    return np.array(
        [
            math.factorial(len(state)) // math.prod(map(math.factorial, Counter(state).values()))
            for state in np.abs(states).tolist()
        ]
    )


def count_signed_permutations(states):
    return count_permutations(states) * 2 ** np.count_nonzero(states, axis=1)


def list_failed_checks(problem):
    return [result.name for result in check_problem(problem) if result.error_message]


@pytest.mark.parametrize(
    "problem",
    [
        SumOfSquares(),
        InvariantForm(),
        create_variant(compute_orbit_sizes=count_signed_permutations),
    ],
)
def test_correct_problem_passes(problem):
    assert list_failed_checks(problem) == []


@pytest.mark.parametrize(
    ("members", "expected_check"),
    [
        ({"space": None}, "space"),
        ({"value": lambda states: states.sum(axis=1)}, "values"),
        ({"value": lambda states: -abs(states.sum())}, "values"),
        ({"value": lambda states: -np.random.default_rng().random(len(states))}, "determinism"),
        ({"value": lambda states: -abs(states[:, 0] - states.mean())}, "determinism"),
        ({"verify": lambda states: np.zeros(len(states), bool)}, "verify"),
        ({"canonical": lambda states: states // 2}, "canonical"),
        ({"canonical": lambda states: -states}, "canonical"),
        ({"canonical": lambda states: states.sum(axis=1)}, "canonical"),
        ({"canonical": lambda states: np.sort(states**2) + len(states)}, "canonical"),
        ({"canonical": np.sort, "random_images": lambda states, rng: -states}, "canonical"),
        ({"compute_orbit_sizes": count_permutations}, "orbit sizes"),
        ({"compute_orbit_sizes": lambda states: np.full(len(states), 10**6)}, "orbit sizes"),
        ({"features": lambda states: states[0]}, "features"),
    ],
)
def test_faulty_member_fails_the_corresponding_check(members, expected_check):
    assert list_failed_checks(create_variant(**members)) == [expected_check]


def test_walk_that_drifts_from_the_value_fails():
    assert list_failed_checks(DriftingAdk(n=20)) == ["peek against value"]


@pytest.mark.parametrize(
    "problem_class", [PositiveFirstEntry, pytest.param(SmallEntries, marks=pytest.mark.slow)]
)
def test_refinement_that_is_not_constant_on_a_class_fails(problem_class):
    assert "canonical" in list_failed_checks(problem_class())
