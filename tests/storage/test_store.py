import errno
import hashlib
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, SumOfSquares, search_with, write_file
from vacuabench.jit.random import compute_state_keys


@pytest.mark.parametrize("problem", ["adk", "monad", "adk:n=20,delta=1e-14", SumOfSquares])
def test_stored_run_round_trips_without_loss(problem):
    result = vb.run(problem, "metropolis", evals=1e5, seed=3, out="runs")
    (stored,) = vb.load("runs")
    assert stored.record == result.record
    assert np.array_equal(stored.solutions, result.solutions)
    for name in ("stamps", "keys", "hits", "class_keys"):
        assert np.array_equal(getattr(stored.found, name), getattr(result.found, name))


def test_header_describes_the_run():
    path = vb.run("adk:instance=2", "metropolis", evals=100, seed=3, out="runs").path
    header = json.loads(zipfile.ZipFile(path).read("run.json"))
    record = header["record"]
    assert header["format"] == 1
    assert record["seed"] == 3
    assert record["status"] == "evals"
    assert record["problem"]["parameters"]["instance"] == "2"
    assert record["budget"]["evals"] == 100
    assert record["versions"]["numpy"] == np.__version__
    assert record["hardware"]["cores"] >= 1


def test_curves_are_stored():
    search_with(lambda run: run.log("../odd name", [1, 2]), SumOfSquares, out="runs")
    assert vb.load("runs")[0].curves["../odd name"].values.tolist() == [[1, 2]]


def test_repeated_run_keeps_both_files_and_loads_the_newest():
    paths = [vb.run("adk", "random", evals=5, out="runs").path for _ in range(2)]
    assert sorted(Path("runs").iterdir()) == sorted(paths)
    assert [result.path for result in vb.load("runs")] == paths[1:]


def test_unreadable_directories_and_broken_links_are_named(monkeypatch):
    vb.run("adk", "random", evals=5, out="runs")
    vb.run("adk", "random", evals=5, seed=1, out="runs/private")
    Path("runs/unmounted").symlink_to("nowhere")
    scan_directory = os.scandir

    # Permission bits do not restrict root.
    def deny_private_directory(path):
        if Path(path).name == "private":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scan_directory(path)

    monkeypatch.setattr(os, "scandir", deny_private_directory)
    with pytest.warns(UserWarning, match="Cannot read") as caught_warnings:
        assert len(vb.load("runs")) == 1
    link_message, directory_message = (str(warning.message) for warning in caught_warnings)
    assert "runs/unmounted" in link_message
    assert "runs/private" in directory_message


def test_truncated_file_is_named_and_the_others_open():
    broken_path, _ = (
        vb.run("adk", "random", evals=5, seed=seed, out="runs").path for seed in (0, 1)
    )
    broken_path.write_bytes(broken_path.read_bytes()[:-30])
    with pytest.warns(UserWarning, match=broken_path.name):
        assert [result.record.seed for result in vb.load("runs")] == [1]


def test_stored_run_detects_changed_weights_file():
    write_file("w.txt", "1\n2\n3\n")
    vb.run("adk:weights=w.txt", "random", evals=5, out="runs")
    assert vb.load("runs")[0].problem.n == 3
    write_file("w.txt", "1\n2\n4\n")
    with pytest.raises(vb.InputError, match="has changed"):
        _ = vb.load("runs")[0].problem


def test_name_cannot_escape_the_directory():
    class Escape(vb.Searcher):
        name = "../../up"

        def search(self, run):
            pass

    assert vb.run("adk", Escape, evals=1, out="runs").path.parent == Path("runs")


def test_store_in_format_1_loads_without_loss():
    """These files are never rewritten. `expected.json` was exported when they were made."""
    directory = ROOT / "tests/data/store-v1"
    summaries = [
        result.record.to_summary()
        | {
            "states": hashlib.sha256(result.solutions.tobytes()).hexdigest(),
            "hits": int(result.found.hits.sum()),
            "last stamp": result.found.stamps["evaluations"][-1:].tolist(),
            "curves": {name: list(curve.values.shape) for name, curve in result.curves.items()},
        }
        for result in vb.load(directory)
    ]
    assert summaries == json.loads((directory / "expected.json").read_text())
    for result in vb.load(directory):
        assert result.problem.verify(result.solutions).all()
        assert compute_state_keys(result.solutions).tolist() == result.found.keys.tolist()


def repack_archive(path, transform=lambda name, data: data):
    with (
        zipfile.ZipFile(path) as source,
        zipfile.ZipFile("new.vbrun", "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            target.writestr(name, transform(name, source.read(name)))
    return "new.vbrun"


def test_file_that_another_program_has_compressed_opens():
    result = vb.run("monad", "tempering", goal=3, out="runs")
    assert (vb.load(repack_archive(result.path))[0].solutions == result.solutions).all()


def test_array_of_python_objects_is_refused():
    result = vb.run("monad", "tempering", goal=3, out="runs")
    with pytest.warns(UserWarning, match="Python objects"):
        assert not vb.load(
            repack_archive(result.path, lambda _, data: data.replace(b"'<i8'", b"'|O' "))
        )


def test_changed_byte_in_a_small_file_is_detected():
    result = vb.run("monad", "tempering", goal=3, out="runs")
    data = result.path.read_bytes()
    keys = result.found.keys.tobytes()
    result.path.write_bytes(data.replace(keys, bytes([keys[0] ^ 1]) + keys[1:]))
    with pytest.warns(UserWarning, match="damaged"):
        assert not vb.load("runs")
