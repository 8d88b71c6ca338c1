"""Runs on problems with wide entries, canonical forms of another width, or `classes_only`."""

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, as_set, enumerate_states, search_with
from vacuabench.engine.state_lists import create_solutions

RADIUS = 325


class WideCircle(vb.Problem):
    """The lattice points on a circle that does not fit int8."""

    space = vb.Space(2, -RADIUS, RADIUS)

    def value(self, states):
        return -np.abs(np.hypot(*states.T) - RADIUS) * ((states**2).sum(axis=1) != RADIUS**2)

    def canonical(self, states):
        return np.abs(states).min(axis=1, keepdims=True)


class Ball(vb.Problem):
    """Classes are shells, which have many more states than the recorder's cache has slots."""

    classes_only = True
    space = vb.Space(4, -200, 200)

    def landscape(self):
        return BallLandscape(box=vb.Box.of(self.space))


class BallLandscape(vb.Landscape):
    @vb.kernel
    def value(self, state):
        return -float(max(0, self.compute_norm(state) - 400))

    @vb.kernel
    def canonical(self, state, out):
        out[0] += self.compute_norm(state) // 50

    @vb.kernel
    def compute_norm(self, state):
        norm = 0
        for entry in state:
            norm += abs(entry)
        return norm

    def get_canonical_width(self):
        return 1


class SumOfSquaresClasses(SumOfSquares):
    classes_only = True


def list_circle_points():
    entries = range(-RADIUS, RADIUS + 1)
    return {(x, y) for x in entries for y in entries if x * x + y * y == RADIUS**2}


def evaluate_all_states(problem):
    return search_with(lambda run: run.evaluate(enumerate_states(run.space)), problem)


def test_wide_solutions_round_trip_through_a_run_file():
    result = evaluate_all_states(WideCircle())
    (stored,) = vb.load(result.save("runs"))
    assert as_set(stored.solutions) == list_circle_points()
    assert stored.solutions.dtype == np.int16
    assert repr(stored.found.space) == repr(WideCircle.space)
    assert stored.best_state.tolist() == [-RADIUS, 0]
    assert stored.classes == len({min(abs(x), abs(y)) for x, y in list_circle_points()})


def test_census_of_a_wide_problem_matches_the_runs():
    census = vb.census(WideCircle)
    result = evaluate_all_states(WideCircle())
    assert census.states == len(list_circle_points())
    assert set(census.keys) == set(result.found.class_keys)
    assert as_set(census.representatives) <= list_circle_points()


def test_wide_binary_space_is_stored_as_bits():
    class Offset(vb.Problem):
        space = vb.Space(3, 1000, 1002, step=2)

        def value(self, states):
            return -np.abs(states.sum(axis=1) - 3004)

    result = search_with(lambda run: run.evaluate([1002, 1000, 1002]), Offset)
    assert result.solutions.tolist() == [[1002, 1000, 1002]]


@pytest.mark.parametrize(
    "write_states",
    [
        lambda run: run.draw_into(np.zeros((1, 2), np.int8)),
        lambda run: run.walkers().read(0, np.zeros(2, np.int8)),
    ],
)
def test_int8_buffer_is_rejected_in_a_wide_space(write_states):
    with pytest.raises(vb.ContractError, match=r"too narrow; use run\.space\.dtype"):
        search_with(write_states, WideCircle)


def test_compiled_canonical_form_has_its_declared_width():
    assert Ball().canonical([[100, -100, 49, 0], [1, 0, 0, 0]]).tolist() == [[4], [0]]


def test_classes_only_keeps_the_first_state_and_all_hits_of_each_class():
    expected = evaluate_all_states(SumOfSquares()).found
    result = evaluate_all_states(SumOfSquaresClasses())
    first_rows = expected.first_of_class
    assert result.record.problem.classes_only
    assert np.array_equal(result.solutions, expected.array()[first_rows])
    assert np.array_equal(result.found.hits, expected.class_hits)
    assert np.array_equal(result.found.class_keys, expected.class_keys)
    assert np.array_equal(
        result.found.stamps["evaluations"], expected.stamps["evaluations"][first_rows]
    )


def test_classes_only_storage_does_not_grow_with_the_number_of_states():
    result = vb.run(Ball, "random", evals=400_000, storage_mb=0.001)
    assert result.status == "evals"
    assert len(result.solutions) == 9
    assert result.classes == 9
    assert result.found.hits.sum() > 150_000


def test_classes_only_returns_the_class_of_a_recent_state():
    def search(run):
        run.evaluate([[1, 0, 0, 0], [100, 0, 0, 0], [0, 101, 0, 0]])
        class_numbers.extend(map(run.class_of, [[0, 101, 0, 0], [1, 0, 0, 0], [0, 0, 102, 0]]))

    class_numbers = []
    search_with(search, Ball)
    assert class_numbers == [1, 0, -1]


@pytest.mark.parametrize("problem", [SumOfSquares(), SumOfSquaresClasses(), Ball(), "adk:n=12"])
def test_create_solutions_matches_a_run_that_evaluates_the_list(problem):
    problem = vb.problem(problem)
    candidates = problem.space.nearest(
        np.random.default_rng(0).uniform(
            problem.space.low, problem.space.high, (3000, problem.space.dimension)
        )
    )
    states = np.tile(candidates[problem.verify(candidates)], (2, 1))
    expected = search_with(lambda run: run.evaluate(states), problem).found
    solutions = create_solutions(problem, states)
    assert len(solutions) > 0
    for name in ("keys", "hits", "class_keys", "frames"):
        assert np.array_equal(getattr(solutions, name), getattr(expected, name))
    for name in ("evaluations", "class_number", "flips"):
        assert np.array_equal(solutions.stamps[name], expected.stamps[name])
