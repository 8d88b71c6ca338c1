"""`result.best_state` is the first evaluated state with the best value."""

import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, search_with

NO_SOLUTIONS = "adk:n=640,delta=1e-13"


def test_best_state_of_a_batch_is_stored():
    def search(run):
        states = run.random_states(500)
        expected_states.append(states[run.evaluate(states).argmax()])

    expected_states = []
    (result,) = vb.load(search_with(search, "monad").save("runs"))
    assert np.array_equal(result.best_state, expected_states[0])


@pytest.mark.parametrize("problem", [NO_SOLUTIONS, "monad"])
@pytest.mark.parametrize("seed", range(8))
def test_best_state_is_exact_under_any_mix_of_walker_operations(problem, seed):
    def search(run):
        walker_groups = [run.walkers(2), run.walkers(2)]
        walkers = walker_groups[0]
        walker = 0
        for _ in range(50 * (seed + 1)):
            if run.rng.random() < 0.03:
                walkers = walker_groups[run.rng.integers(2)]
                walker = int(run.rng.integers(2))
            if run.rng.random() < 0.01:
                walkers.jump(walker, run.random_states(1))
            state = walkers.states[walker].copy()
            current_value = walkers.value(walker)
            history.append((current_value, state.copy()))
            move = walkers.propose(walker)
            positions, entries = walkers.changes(walker, move).T
            state[positions] = entries
            peeked_value = walkers.peek(walker, move)
            history.append((peeked_value, state))
            is_improvement = peeked_value > current_value
            if run.rng.random() < (0.8 if is_improvement else 0.2):
                walkers.commit(walker, move)

    history = []
    result = search_with(search, problem, seed=seed)
    expected_value, expected_state = max(history, key=lambda item: item[0])
    assert result.best_value == expected_value
    assert np.array_equal(result.best_state, expected_state)


@pytest.mark.parametrize("problem", [NO_SOLUTIONS, "adk:n=10000", "monad"])
@pytest.mark.parametrize("evaluation_count", [30, 3000])
def test_best_state_of_a_compiled_walk_has_the_best_value(problem, evaluation_count):
    result = vb.run(problem, "metropolis", evals=evaluation_count)
    assert result.problem.value(result.best_state).tolist() == [result.best_value]


def test_best_state_is_none_above_10000_entries():
    assert vb.run("adk:n=10001", "metropolis", evals=10).best_state is None


def test_best_state_is_none_without_an_evaluation():
    assert search_with(lambda run: None, "monad").best_state is None


def test_best_state_is_none_in_older_run_files():
    assert {result.best_state for result in vb.load(ROOT / "tests/data/store-v1")} == {None}
