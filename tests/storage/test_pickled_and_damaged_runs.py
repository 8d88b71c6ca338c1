"""A result can be pickled, and a damaged run file is reported and replaced."""

import pickle
from pathlib import Path

import vacuabench as vb
from support import run_cli


def test_result_round_trips_through_pickle():
    result = vb.run("monad", "metropolis", goal=5, evals=1e6)
    restored = pickle.loads(pickle.dumps(result))
    assert (restored.solutions == result.solutions).all()
    assert (restored.best_state == result.best_state).all()
    assert restored.problem.spec == "monad"


def test_damaged_run_file_is_named_and_its_run_is_repeated():
    command = ["run", "-p", "monad", "-s", "random", "--evals", 5, "--seeds", 2, "--jobs", 1]
    run_cli(*command)
    damaged_path = next(Path("runs").glob("*.vbrun"))
    damaged_path.write_bytes(damaged_path.read_bytes()[:200])
    assert damaged_path.name in run_cli("report").stderr
    run_cli(*command)
    assert sorted(result.record.seed for result in vb.load("runs")) == [0, 1]
