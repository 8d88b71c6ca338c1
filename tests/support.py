"""Toy problems and helpers that many tests share."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import vacuabench as vb
from vacuabench.cli import main

ROOT = Path(__file__).parent.parent


class SumOfSquares(vb.Problem):
    """A numpy problem whose classes are orbits of sign changes and permutations."""

    total: int = 30
    space = vb.Space(5, -4, 4)

    def value(self, states):
        return -np.abs((states**2).sum(axis=1) - self.total)

    def canonical(self, states):
        return np.sort(np.abs(states), axis=1)


def enumerate_states(space):
    bounds = zip(space.low, space.high, strict=True)
    ranges = [range(low, int(high) + 1, space.step) for low, high in bounds]
    return np.array(list(itertools.product(*ranges)), np.int64)


def as_set(states):
    return {tuple(state) for state in np.asarray(states).tolist()}


def read_reference_rows(file_name):
    lines = (ROOT / "tests/data" / file_name).read_text().splitlines()
    return [json.loads(line) for line in lines]


def search_with(function, problem, **budget):
    """Run `function(run)` as a searcher, in this process."""

    class Inline(vb.Searcher):
        def search(self, run):
            function(run)

    return vb.run(problem, Inline, **{"evals": 10**9} | budget)


def run_cli(*arguments, exit_code=0, columns=80):
    """Run a command in this process, and check its exit code unless `exit_code` is None."""
    runner = CliRunner(env={"COLUMNS": str(columns)})
    result = runner.invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert exit_code in (None, result.exit_code), result.output
    return result


def require_program(*names):
    """Return the path of the first installed program, or skip. Under `.ci/run`, fail instead."""
    for name in names:
        if path := shutil.which(name):
            return path
    skip_without(names[0])
    return None


def skip_without(requirement):
    if os.environ.get("VACUABENCH_REQUIRE_PROGRAMS"):
        pytest.fail(f"{requirement} is not installed")
    pytest.skip(f"{requirement} is not installed")


def require_latex():
    """Return the path of pdflatex, or skip unless it and the packages of our tables exist."""
    path = require_program("pdflatex")
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode:
        skip_without("LaTeX's booktabs package")
    return path


def run_python(*arguments, exit_code=0, **environment):
    """Run a new interpreter, and check its exit code unless `exit_code` is None."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert exit_code in (None, process.returncode), process.stdout + process.stderr
    return process


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition did not hold within {timeout} s"
        time.sleep(0.02)


def has_exited(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def write_file(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def load_fingerprints(directory):
    """Return each run's deterministic fields, which are equal for equal campaigns."""
    return {
        result.record.identity: (
            result.status,
            result.evaluations,
            result.found.keys.tolist(),
            result.found.hits.tolist(),
            result.found.stamps["evaluations"].tolist(),
        )
        for result in vb.load(directory)
    }


def peek_from_neighbours(problem, states):
    """Return the value of each state, computed by `walkers.peek` from an adjacent state."""
    values = []

    def search(run):
        walkers = run.walkers()
        for index, state in enumerate(states):
            position = index % len(state)
            is_step_up = state[position] > problem.space.low[position]
            neighbour = state.copy()
            neighbour[position] += -1 if is_step_up else 1
            walkers.jump(0, neighbour)
            values.append(walkers.peek(0, 2 * position + int(is_step_up)))
        run.stop("all states are evaluated")

    search_with(search, problem)
    return values
