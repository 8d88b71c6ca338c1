import pickle
import tracemalloc

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, search_with


def log_and_search(run):
    run.log("curve", 1.0)
    run.evaluate(run.random_states(2000))


@pytest.mark.parametrize("origin", ["run", "file", "pickle"])
def test_arrays_and_attributes_cannot_be_changed(origin):
    result = search_with(log_and_search, SumOfSquares, out="runs")
    if origin == "file":
        (result,) = vb.load("runs")
    elif origin == "pickle":
        result = pickle.loads(pickle.dumps(result))
    arrays = [
        result.solutions,
        result.best_state,
        result.found.keys,
        result.found.stamps["evaluations"],
        *result.best_curve,
        *result.curves["curve"],
    ]
    assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(AttributeError):
        result.solutions = None
    with pytest.raises(TypeError):
        result.curves["other"] = None


def test_attaching_and_saving_leave_a_result_unchanged():
    result = vb.run(SumOfSquares(total=30), "random", evals=100)
    other_problem = SumOfSquares(total=30)
    assert result.attach(other_problem).problem is other_problem
    assert result.problem is not other_problem
    assert result.save("runs").is_file()
    assert result.path is None


def test_stored_results_do_not_retain_their_arrays():
    run_count = 12
    for seed in range(run_count):
        path = vb.run("adk:n=20,delta=1", "random", evals=20_000, seed=seed, out="runs").path
    results = vb.load("runs")
    tracemalloc.start()
    try:
        assert all(np.any(result.solutions) for result in results)
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert retained_bytes < run_count / 3 * path.stat().st_size
