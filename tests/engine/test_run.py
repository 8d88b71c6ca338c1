"""Evaluation, counting, recording and limits of a run, from Python and from a kernel."""

import gc
import os
import signal
import threading
import time
import weakref

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, as_set, enumerate_states, search_with

SOLUTION = np.array([1, 2, 3, 4, 0], np.int8)
EQUIVALENT_SOLUTION = np.array([0, -4, 3, 2, 1], np.int8)
INEQUIVALENT_SOLUTION = np.array([3, 3, 2, 2, 2], np.int8)
NON_SOLUTION = np.zeros(5, np.int8)


@vb.kernel
def evaluate_repeatedly(run, state):
    while True:
        run.evaluate(state)


@vb.kernel
def evaluate_random_batches(run, states, values):
    while True:
        run.draw_into(states)
        run.evaluate_into(states, values)


@vb.kernel
def evaluate_and_query_classes(run, states, answers):
    for row in range(len(states)):
        run.evaluate(states[row])
        class_number = run.class_of(states[row])
        answers[row, 0] = class_number
        answers[row, 1] = run.last_class()
        answers[row, 2] = run.hits(class_number)
        answers[row, 3] = run.classes()


@vb.kernel
def fill_with_random_numbers(run, out):
    for index in range(len(out)):
        out[index] = run.random.uniform() + run.random.below(3)


def test_repeated_evaluations_count_until_the_exact_budget(select_mode):
    evaluate = select_mode(evaluate_repeatedly)
    result = search_with(lambda run: evaluate(run, SOLUTION), SumOfSquares, evals=77)
    assert result.status == "evals"
    assert result.evaluations == 77
    assert result.found.hits.tolist() == [77]


def test_budget_ends_exactly_in_the_middle_of_a_batch(select_mode):
    def search(run):
        select_mode(evaluate_random_batches)(run, np.zeros((64, 5), np.int8), np.zeros(64))

    assert search_with(search, SumOfSquares, evals=1001).evaluations == 1001


def test_problem_evaluates_no_more_states_than_the_budget():
    batch_sizes = []

    class Counting(SumOfSquares):
        def value(self, states):
            batch_sizes.append(len(states))
            return np.full(len(states), -1.0)

    def search(run):
        batch_sizes.clear()  # the probes of the problem's version precede the search
        while True:
            run.evaluate(run.random_states(3000))

    search_with(search, Counting, evals=5000)
    assert batch_sizes[:2] == [3000, 2000]


def test_classes_and_hits_are_available_during_the_run(select_mode):
    states = np.array(
        [NON_SOLUTION, SOLUTION, INEQUIVALENT_SOLUTION, EQUIVALENT_SOLUTION, SOLUTION]
    )
    answers = np.zeros((5, 4), int)
    evaluate = select_mode(evaluate_and_query_classes)
    result = search_with(lambda run: evaluate(run, states, answers), SumOfSquares)
    class_numbers, last_classes, hits, class_counts = answers.T.tolist()
    assert class_numbers == [-1, 0, 1, 0, 0]
    assert last_classes == [-1, 0, 1, 0, 0]
    assert hits == [0, 1, 1, 2, 3]
    assert class_counts == [0, 1, 2, 2, 2]
    assert np.array_equal(result.solutions, states[1:4])
    assert result.found.hits.tolist() == [2, 1, 1]
    assert result.found.stamps["evaluations"].tolist() == [2, 3, 4]
    assert (np.diff([0, *result.found.stamps["seconds"], result.seconds]) > 0).all()


def test_both_generators_of_a_run_are_determined_by_its_seed(select_mode):
    def draw_numbers(seed):
        def search(run):
            select_mode(fill_with_random_numbers)(run, numbers[1:])
            numbers[0] = run.rng.random()

        numbers = np.zeros(2000)
        search_with(search, SumOfSquares, seed=seed)
        return numbers

    numbers = draw_numbers(1)
    assert (draw_numbers(1) == numbers).all()
    assert (draw_numbers(2) != numbers).all()
    assert np.histogram(numbers, 6, (0, 3))[0].min() > 270


def test_exhaustive_search_records_every_solution_once():
    problem = SumOfSquares()
    states = enumerate_states(problem.space)
    expected_solutions = states[problem.value(states) == 0]
    result = search_with(lambda run: run.evaluate(np.tile(states, (2, 1))), problem)
    assert np.array_equal(result.solutions, expected_solutions)
    assert set(result.found.hits) == {2}
    assert result.classes == len(as_set(problem.canonical(expected_solutions)))


def test_best_value_is_the_highest_that_was_evaluated():
    values = []
    result = search_with(lambda run: values.extend(run.evaluate(run.random_states(500))), "monad")
    assert result.best_value == max(values)
    assert result.best_curve.evaluations[-1] == np.argmax(values) + 1
    result.save("runs")
    assert vb.load("runs")[0].best_value == max(values)


def test_goal_counts_classes_and_ends_the_run_immediately():
    result = vb.run(SumOfSquares, "random", goal=2, evals=10**6)
    assert result.status == "goal"
    assert result.classes == 2
    assert result.evaluations == result.found.stamps["evaluations"][-1]


def test_time_limit_ends_an_infinite_loop(select_mode):
    evaluate = select_mode(evaluate_repeatedly)
    result = search_with(lambda run: evaluate(run, NON_SOLUTION), SumOfSquares, seconds=0.05)
    assert result.status == "seconds"
    assert result.seconds >= 0.05


def test_default_time_limit_is_printed(capsys):
    assert vb.run(SumOfSquares, "random", goal=1).record.budget.seconds == 60
    assert "60 s" in capsys.readouterr().err


def test_storage_limit_ends_a_run():
    result = vb.run("adk:n=1e5,dist=constant", "metropolis", evals=1e9, storage_mb=1)
    assert result.status == "storage"
    assert 0.5e6 < result.found.flips.nbytes < 1e6


def test_solutions_above_2_gb_can_only_be_iterated():
    result = vb.run("adk:n=1e6,dist=constant", "metropolis", goal=2001, evals=1e9)
    with pytest.raises(vb.InputError, match="iter_solutions"):
        _ = result.solutions
    assert next(result.iter_solutions()).sum() == 100_000


def test_frequency_of_pauses_does_not_change_the_result(monkeypatch):
    expected = vb.run("monad", "metropolis", evals=1e6)
    monkeypatch.setattr("vacuabench.engine.stopwatch._TICK_SECONDS", 1e-5)
    result = vb.run("monad", "metropolis", evals=1e6)
    assert np.array_equal(result.solutions, expected.solutions)
    assert np.array_equal(result.found.hits, expected.found.hits)


def test_compilation_and_set_up_are_not_search_time():
    @vb.kernel
    def evaluate_uncached(run, state):
        run.evaluate(state)

    class SlowSetUp(vb.Searcher):
        def prepare(self):
            time.sleep(0.3)

        def search(self, run):
            evaluate_uncached(run, NON_SOLUTION)

    record = vb.run(SumOfSquares, SlowSetUp, evals=5).record
    assert record.setup_seconds >= 0.3
    assert record.seconds < record.compile_seconds


def test_sigint_interrupts_a_kernel_and_keeps_the_solutions():
    solutions = vb.run("monad", "metropolis", goal=1, evals=1e6).solutions

    class Interrupted(type(vb.searcher("metropolis"))):
        def search(self, run):
            run.evaluate(solutions)
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            super().search(run)

    with pytest.raises(KeyboardInterrupt) as error_info:
        vb.run("monad", Interrupted, seconds=60)
    assert error_info.value.result.status == "interrupted"
    assert error_info.value.result.classes > 0


def test_run_is_freed_without_the_garbage_collector():
    references = []

    def search(run):
        walkers = run.walkers()
        references[:] = [weakref.ref(walkers._walk.signed_weights), weakref.ref(run)]
        while True:
            walkers.peek(0, walkers.propose(0))

    search_with(search, "adk", evals=10)  # compilation creates reference cycles of its own
    gc.disable()
    try:
        search_with(search, "adk", evals=10)
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def test_curves_store_numbers_and_vectors_with_their_evaluation_counts():
    def search(run):
        for step in range(3):
            run.evaluate(NON_SOLUTION)
            run.log("loss", step / 2)
            run.log("histogram", [step, 1])
        run.log_many("long", np.arange(50_000), np.arange(50_000))

    curves = search_with(search, SumOfSquares).curves
    assert curves["loss"].evaluations.tolist() == [1, 2, 3]
    assert curves["loss"].values.tolist() == [0, 0.5, 1]
    assert curves["histogram"].values.shape == (3, 2)
    assert np.array_equal(curves["long"].values, np.arange(0, 50_000, 4))


@pytest.mark.parametrize(
    ("search", "expected_message"),
    [
        (lambda run: run.evaluate([0, 0]), "has 5 entries"),
        (lambda run: run.evaluate(np.zeros((3, 6), np.int8)), "has 5 entries"),
        (lambda run: run.evaluate(np.array(1)), "has 5 entries"),
        (lambda run: run.evaluate(np.full(5, 5, np.int8)), "Entry 0 of a state is 5"),
        (lambda run: run.evaluate(np.full(5, 256)), "is 256"),
        (lambda run: run.evaluate([0.5] * 5), "is 0.5"),
        (lambda run: evaluate_repeatedly(run, np.full(5, 9, np.int8)), "wrong length or range"),
        (lambda run: run.walkers(0), "count must be at least 1, got 0"),
        (lambda run: run.log_many("loss", [1, 2], [0.5]), r"shape \(1,\), expected \(2,\)"),
    ],
)
def test_invalid_arguments_raise_an_error_that_names_the_searcher(search, expected_message):
    with pytest.raises(vb.ContractError, match=f"'inline'.*{expected_message}"):
        search_with(search, SumOfSquares)


def test_spin_cannot_be_zero():
    with pytest.raises(vb.ContractError, match="steps of 2"):
        search_with(lambda run: run.evaluate(np.zeros(4, np.int8)), "adk:n=4")


@pytest.mark.parametrize(
    ("compute_values", "expected_message"),
    [
        (lambda states: np.ones(len(states)), "above 0"),
        (lambda states: np.full(len(states), np.nan), "NaN"),
        (lambda states: -1, "shape"),
    ],
)
def test_invalid_value_fails_the_run(compute_values, expected_message):
    class Faulty(SumOfSquares):
        def value(self, states):
            return compute_values(states)

    with pytest.raises(vb.ContractError, match=expected_message):
        vb.run(Faulty, "random", evals=10)


def test_solution_that_fails_verification_fails_the_run():
    class Strict(SumOfSquares):
        def verify(self, states):
            return states[:, 0] != 0

    with pytest.raises(vb.ContractError, match=r"Solution 2 .* fails strict\.verify") as error_info:
        search_with(lambda run: run.evaluate([SOLUTION, EQUIVALENT_SOLUTION]), Strict)
    assert as_set(error_info.value.result.solutions) == as_set([SOLUTION])


def test_numpy_value_does_not_overflow_int8():
    class Square(vb.Problem):
        space = vb.Space(1, -100, 100)

        def value(self, states):
            return -np.abs(states[:, 0] ** 2 - 1)

    assert as_set(vb.run(Square, "random", evals=5000).solutions) == {(1,), (-1,)}


def test_skip_exception_gives_skipped_result_with_reason():
    def search(run):
        raise vb.Skip("too large")

    result = search_with(search, SumOfSquares)
    assert result.status == "skipped"
    assert result.record.reason == "too large"
