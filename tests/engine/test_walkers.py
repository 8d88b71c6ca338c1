"""The operations of walkers, from Python and from a kernel."""

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, search_with

ORIGIN = np.zeros(5, np.int8)
NEAR_SOLUTION = [0, 2, 3, 4, 0]
INCREMENT_FIRST_ENTRY = 1
"""The move that makes `NEAR_SOLUTION` a solution."""


@vb.kernel
def walk_randomly(walkers):
    while True:
        for walker in range(walkers.count):
            move = walkers.propose(walker)
            walkers.peek(walker, move)
            walkers.commit(walker, move)


@vb.kernel
def call_each_operation(run, walkers, state, evaluation_counts):
    walkers.value(0)
    evaluation_counts[0] = run.evaluations()
    walkers.commit(1, walkers.propose(1))
    evaluation_counts[1] = run.evaluations()
    walkers.peek(1, walkers.propose(1))
    evaluation_counts[2] = run.evaluations()
    walkers.reset(0)
    evaluation_counts[3] = run.evaluations()
    walkers.shuffle(0, 3)
    evaluation_counts[4] = run.evaluations()
    walkers.place(1, state)
    evaluation_counts[5] = run.evaluations()


@vb.kernel
def walk_with_peek_until(walkers):
    while True:
        move, _ = walkers.peek_until(0, 5.0, 3)
        walkers.commit(0, move)


@vb.kernel
def step_in_kernel(walkers, actions, active, values, moved, classes):
    walkers.step(actions, active, values, moved, classes)


def test_each_operation_counts_its_documented_evaluations(select_mode):
    def search(run):
        select_mode(call_each_operation)(run, run.walkers(2), ORIGIN, evaluation_counts)

    evaluation_counts = np.zeros(6, np.int64)
    search_with(search, SumOfSquares)
    assert evaluation_counts.tolist() == [1, 1, 2, 3, 4, 5]


def test_peek_until_equals_a_loop_of_peeks(select_mode):
    def search_with_peeks(run):
        walkers = run.walkers()
        while True:
            for _ in range(3):
                move = walkers.propose(0)
                if walkers.peek(0, move) == 0:
                    break
            walkers.commit(0, move)

    expected = search_with(search_with_peeks, SumOfSquares, evals=2000)
    walk = select_mode(walk_with_peek_until)
    result = search_with(lambda run: walk(run.walkers()), SumOfSquares, evals=2000)
    assert result.evaluations == 2000
    assert result.classes == 2
    assert np.array_equal(result.found.stamps["evaluations"], expected.found.stamps["evaluations"])


def test_python_and_a_kernel_take_the_same_walk():
    expected = search_with(
        lambda run: walk_randomly.function(run.walkers(3)), SumOfSquares, evals=3000
    )
    result = search_with(lambda run: walk_randomly(run.walkers(3)), SumOfSquares, evals=3000)
    assert result.classes > 0
    assert np.array_equal(result.solutions, expected.solutions)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_step_moves_the_active_walkers(is_compiled):
    def search(run):
        walkers = run.walkers(4)
        for walker, state in enumerate([NEAR_SOLUTION, [4, 0, 0, 0, 0], ORIGIN, ORIGIN]):
            walkers.jump(walker, state)
        actions = np.full(4, INCREMENT_FIRST_ENTRY)
        active = np.array([True, True, True, False])
        if is_compiled:
            outcome = (np.zeros(4), np.zeros(4, bool), np.full(4, -1))
            step_in_kernel(walkers, actions, active, *outcome)
        else:
            outcome = walkers.step(actions, active)
        values, moved, classes = outcome
        assert values[:3].tolist() == [0, -14, -29]
        assert moved[:3].tolist() == [True, False, True]
        assert classes[:3].tolist() == [0, -1, -1]
        assert walkers.states[:, 0].tolist() == [1, 4, 1, 0]

    assert search_with(search, SumOfSquares).evaluations == 3


def test_peeked_solution_is_recorded_without_moving_the_walker():
    def search(run):
        walkers = run.walkers()
        walkers.jump(0, NEAR_SOLUTION)
        assert walkers.peek(0, INCREMENT_FIRST_ENTRY) == 0
        assert walkers.states[0].tolist() == NEAR_SOLUTION

    assert search_with(search, SumOfSquares).solutions.tolist() == [[1, 2, 3, 4, 0]]


def test_solutions_stored_as_flips_decode_to_the_evaluated_states():
    evaluated_solutions = {}

    def search(run):
        walkers = run.walkers(2)
        while True:
            walker = int(run.rng.random() < 0.02)
            if run.rng.random() < 0.01 and walkers.shuffle(walker, 30) == 0:
                evaluated_solutions.setdefault(walkers.states[walker].tobytes())
            move = walkers.propose(walker)
            neighbour = walkers.states[walker].copy()
            neighbour[move] *= -1
            value = walkers.peek(walker, move)
            if value == 0:
                evaluated_solutions.setdefault(neighbour.tobytes())
            is_acceptable = value > -30 or abs(neighbour.sum()) < abs(walkers.states[walker].sum())
            if is_acceptable and run.rng.random() < 0.7:
                walkers.commit(walker, move)

    result = search_with(search, "adk:n=512,dist=constant,mu=0,delta=2e-3", evals=20_000)
    assert [state.tobytes() for state in result.solutions] == list(evaluated_solutions)
    assert 10 < len(result.found.frames) < len(evaluated_solutions) / 4
    reevaluated = search_with(lambda run: run.evaluate(result.solutions), result.problem)
    assert np.array_equal(reevaluated.found.keys, result.found.keys)


def test_shuffle_changes_distinct_positions():
    def search(run):
        walkers = run.walkers()
        initial_state = walkers.states[0].copy()
        walkers.shuffle(0, 99)
        assert np.count_nonzero(walkers.states[0] != initial_state) == 99

    assert search_with(search, "adk:n=100").evaluations == 1


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda walkers: walkers.entry(0, 5), "Position out of range"),
        (lambda walkers: walkers.entry(0, -1), "Position out of range"),
        (lambda walkers: walkers.entry(1, 0), "Walker index out of range"),
        (lambda walkers: walkers.read(0, np.empty(3, np.int8)), "out is too short"),
        (lambda walkers: walkers.peek(1, 0), "Walker index out of range"),
        (lambda walkers: walkers.peek(0, 10**6), "not allowed"),
        (lambda walkers: walkers.commit(0, -1), "not allowed"),
        (lambda walkers: walkers.inverse(-1), "Move index out of range"),
        (lambda walkers: walkers.step([10]), "Action out of range"),
        (lambda walkers: walkers.step([0.5]), "actions must be integers, got float64"),
        (lambda walkers: walkers.jump(0, [ORIGIN, ORIGIN]), "one state, got 2"),
    ],
)
def test_invalid_arguments_raise_an_error_that_names_the_searcher(operation, expected_message):
    with pytest.raises(vb.ContractError, match=f"'inline'.*{expected_message}"):
        search_with(lambda run: operation(run.walkers()), SumOfSquares)
