"""Evaluations from threads are counted, and those from a forked process fail the run."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import vacuabench as vb
from support import SumOfSquares, search_with


@pytest.mark.parametrize("problem", ["monad", "adk:n=50", SumOfSquares])
def test_threads_get_correct_values_and_counts(problem):
    def search(run):
        batches = [run.random_states(200) for _ in range(64)]
        with ThreadPoolExecutor(8) as pool:
            evaluated_batches.extend(zip(batches, pool.map(run.evaluate, batches), strict=True))

    evaluated_batches = []
    result = search_with(search, problem)
    assert result.evaluations == 200 * 64
    for states, values in evaluated_batches:
        assert (result.problem.value(states) == values).all()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_evaluating_in_a_forked_child_fails_the_run():
    def search(run):
        if child_pid := os.fork():
            os.waitpid(child_pid, 0)
            return
        try:
            run.evaluate(run.random_states(1))
        finally:
            os._exit(0)

    with pytest.raises(vb.ContractError, match="forked"):
        search_with(search, "monad")
