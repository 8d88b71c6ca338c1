"""The arguments, defaults and inheritance of a problem's methods."""

import math
import pickle

import cloudpickle
import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares
from vacuabench.core.validated_calls import compute_canonical_forms, compute_orbit_sizes

SPACE = vb.Space(2, -100, 100)
STATES = np.array([[100, -100]], np.int8)


def compute_circle_values(states):
    return -np.abs((states**2).sum(axis=1) - 20_000)


class CircleMixin:
    def value(self, states):
        return compute_circle_values(states)


class Circle(vb.Problem):
    space = SPACE

    def value(self, points):
        return compute_circle_values(points)


class InheritedCircle(CircleMixin, vb.Problem):
    space = SPACE


class StaticCircle(vb.Problem):
    space = SPACE
    value = staticmethod(compute_circle_values)


@pytest.mark.parametrize("problem_class", [Circle, InheritedCircle, StaticCircle])
@pytest.mark.parametrize("states", [STATES, STATES.tolist(), STATES.astype(np.float16)])
def test_direct_calls_do_not_overflow(problem_class, states):
    assert problem_class().value(states).tolist() == [0]
    assert problem_class().verify(states).tolist() == [True]


def test_keyword_argument_is_converted():
    assert Circle().value(points=STATES).tolist() == [0]


def test_class_that_is_pickled_by_value_still_converts():
    class LocalCircle(vb.Problem):
        space = SPACE

        def value(self, states):
            return compute_circle_values(states)

    assert pickle.loads(cloudpickle.dumps(LocalCircle())).value(STATES).tolist() == [0]


@pytest.mark.parametrize(
    "method_name",
    ["verify", "explain", "kinds", "canonical", "compute_orbit_sizes", "annotate", "features"],
)
def test_each_method_receives_int64(method_name):
    problem = type("Variant", (Circle,), {method_name: lambda _, states: states.dtype})()
    assert getattr(problem, method_name)(STATES) == np.int64


def test_fractional_entries_are_not_rounded():
    problem = type("Variant", (Circle,), {"value": lambda _, states: states})()
    assert problem.value(np.array([[0.5, 1]])).tolist() == [[0.5, 1]]


def test_orbit_sizes_default_to_one_without_a_symmetry():
    assert Circle().compute_orbit_sizes(STATES).tolist() == [1]


def test_orbit_sizes_default_to_unknown_with_a_symmetry():
    assert SumOfSquares().compute_orbit_sizes(np.zeros((1, 5), int)) is None


def test_orbit_sizes_are_not_inherited_across_a_new_symmetry():
    class Mirrored(Circle):
        def canonical(self, states):
            return np.abs(states)

        def compute_orbit_sizes(self, states):
            return 2 ** np.count_nonzero(states, axis=1)

    class Sorted(Mirrored):
        def canonical(self, states):
            return np.sort(np.abs(states))

    assert Mirrored().compute_orbit_sizes(STATES).tolist() == [4]
    assert Sorted().compute_orbit_sizes(STATES) is None


def test_orbit_sizes_may_exceed_int64():
    size = math.factorial(30)
    problem = type("Variant", (Circle,), {"compute_orbit_sizes": lambda _, states: [size]})()
    assert compute_orbit_sizes(problem, STATES).tolist() == [float(size)]


@pytest.mark.parametrize("sizes", [[0], [1.5], [np.inf], [1, 1]])
def test_invalid_orbit_sizes_are_rejected(sizes):
    problem = type("Variant", (Circle,), {"compute_orbit_sizes": lambda _, states: sizes})()
    with pytest.raises(vb.ContractError, match=r"variant\.compute_orbit_sizes returned"):
        compute_orbit_sizes(problem, STATES)


@pytest.mark.parametrize("forms", [[[0.5]], [[np.nan]], [[2**70]], [["a"]], [[]], 3, [[1], [2]]])
def test_invalid_canonical_forms_are_rejected(forms):
    problem = type("Variant", (Circle,), {"canonical": lambda _, states: forms})()
    with pytest.raises(vb.ContractError, match=r"variant\.canonical"):
        compute_canonical_forms(problem, STATES)


def test_canonical_form_whose_width_changes_is_rejected():
    problem = type("Variant", (Circle,), {"canonical": lambda _, states: states @ states.T})()
    compute_canonical_forms(problem, STATES)
    with pytest.raises(vb.ContractError, match="2 columns, and 1 in an earlier call"):
        compute_canonical_forms(problem, np.repeat(STATES, 2, axis=0))
