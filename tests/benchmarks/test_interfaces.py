"""Benchmarks of commands and public functions. Only `test_compiling` has an empty kernel cache."""

import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import vacuabench as vb
from support import search_with
from vacuabench.measures.bias.spin_null import compute_null_bands
from vacuabench.measures.completeness import completeness
from vacuabench.measures.efficiency.comparisons import efficiency
from vacuabench.problems import monad

LARGE_ADK = "adk:n=1e6,delta=1e-10"
TRIPLE_TRILINEAR = "monad:manifold=triple-trilinear"
COMMANDS = [
    "--help",
    "list",
    "run -p monad -s metropolis --evals 1 --out new",
    f"run -p {LARGE_ADK} -s metropolis --goal 100 --out new",
    "run -p monad -s metropolis --evals 100 --seeds 1000 --jobs 1 --out new",
    "explain -p monad 1,0,1,0,1,0,0,1,0,1,0,1,1,1",
    "census -p monad",
    "estimate -p monad",
    "report runs",
    "report runs --html new.html",
    "export runs --solutions new.csv --force",
    "import old.csv -p monad --name old --out new",
    "compare runs runs",
    "leaderboard",
    "leaderboard bicubic-completeness -s ga-compiled --evals 1e4 --out new",
    "check metropolis",
    "new searcher new",
]
LARGE_COMMANDS = [
    "report many",
    "compare many many",
    "report triple",
    "export million --solutions new.csv --force",
    "import million.csv -p monad --name old --out new",
]
# A child inherits its parent's peak memory, so a small launcher starts the command, not pytest.
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(command_line, *launcher):
    shutil.rmtree("new", ignore_errors=True)
    arguments = [*launcher, sys.executable, "-m", "vacuabench", *command_line.split()]
    return subprocess.run(arguments, capture_output=True, check=True).stdout


def time_command(benchmark, command_line):
    benchmark.pedantic(run_command, [command_line], rounds=5, warmup_rounds=1)
    peak_kilobytes = int(run_command(command_line, sys.executable, "-c", PEAK_MEMORY_SCRIPT))
    benchmark.extra_info["peak_mb"] = peak_kilobytes / 1000


@pytest.mark.benchmark(group="commands")
@pytest.mark.parametrize("command_line", COMMANDS)
def test_command(benchmark, command_line):
    if "runs" in command_line or "old" in command_line:
        for seed in range(10):
            vb.run("monad", "tempering", evals=1e6, seed=seed, out="runs")
    if "old" in command_line:
        run_command("export runs --solutions old.csv")
    time_command(benchmark, command_line)


@pytest.mark.slow
@pytest.mark.benchmark(group="large commands")
@pytest.mark.parametrize("command_line", LARGE_COMMANDS)
def test_large_command(benchmark, command_line):
    if "many" in command_line:
        runs = {"searchers": ["metropolis", "tempering"], "seeds": 5000, "goal": 3, "evals": 1e5}
        vb.run_suite(problems="monad", **runs, out="many", jobs=2)
    if "triple" in command_line:
        vb.run(vb.census(TRIPLE_TRILINEAR).problem, "tempering", goal=1e5, evals=1e9, out="triple")
    if "million" in command_line:
        assert len(vb.run("monad", "uniform", evals=4.5e6, out="million").found) > 10**6
        run_command("export million --solutions million.csv")
    time_command(benchmark, command_line)


@pytest.mark.slow
@pytest.mark.benchmark(group="compiling")
@pytest.mark.parametrize(
    "problems", [["monad"], ["monad", TRIPLE_TRILINEAR]], ids=["first", "further"]
)
def test_compiling(benchmark, monkeypatch, tmp_path, problems):
    *warmup_commands, timed_command = (
        f"run -p {spec} -s metropolis --evals 1e5 --out new" for spec in problems
    )

    def reset_cache():
        monkeypatch.setenv("VACUABENCH_CACHE", tempfile.mkdtemp(dir=tmp_path))
        for command_line in warmup_commands:
            run_command(command_line)

    benchmark.pedantic(lambda: run_command(timed_command), setup=reset_cache, rounds=5)


def sample_large_adk(searcher, goal):
    return vb.run(LARGE_ADK, searcher, goal=goal, evals=1e10)


def store_many_runs():
    path = vb.run("monad", "metropolis", evals=1e4, out="runs").path
    for index in range(9999):
        shutil.copy(path, f"runs/{index}.vbrun")
    return "runs"


def run_four_searchers():
    """Return runs with about a million distinct solutions each."""
    return [
        vb.run("adk:n=32,delta=1", "random", evals=1e6, seed=seed).with_searcher_label(str(seed))
        for seed in range(4)
    ]


FUNCTIONS = {
    "problem, N = 10^7": (lambda: "adk:n=1e7", lambda spec: vb.problem(spec).target),
    "run, one evaluation": (lambda: "monad", lambda spec: vb.run(spec, "metropolis", evals=1)),
    "solutions, 100 at N = 10^6": (
        lambda: sample_large_adk("metropolis", 100),
        lambda result: result.found.array(),
    ),
    "swap, 20,000 at N = 10^6": (lambda: 20_000, lambda goal: sample_large_adk("swap", goal)),
    "metropolis, 20,000 at N = 10^6": (
        lambda: 20_000,
        lambda goal: sample_large_adk("metropolis", goal),
    ),
    "uniform, 100 at N = 10^4": (
        lambda: "adk",
        lambda spec: vb.run(spec, "uniform", goal=100, evals=1e6),
    ),
    "uniform, 100 at N = 10^6": (lambda: 100, lambda goal: sample_large_adk("uniform", goal)),
    "census, bicubic": (lambda: "monad", lambda spec: vb.census(spec, fresh=True)),
    "census, lines": (lambda: "lines", lambda spec: vb.census(spec, fresh=True)),
    "census, 5302": (lambda: "lines:manifold=cicy5302", lambda spec: vb.census(spec, fresh=True)),
    "census, N = 40": (lambda: "adk:n=40,delta=1e-7", lambda spec: vb.census(spec, fresh=True)),
    "explain": (
        lambda: [[1, 0]] * 3 + [[0, 1]] * 3,
        lambda summands: monad.explain("bicubic", summands, [[1, 1], [2, 2]]),
    ),
    "bias, 200 at N = 10^6": (
        lambda: sample_large_adk("metropolis:reshuffle=restart", 200),
        vb.bias,
    ),
    "null bands, 200 at N = 10^6": (
        lambda: LARGE_ADK,
        lambda spec: compute_null_bands(vb.problem(spec), 200),
    ),
    "completeness, 4 runs of 10^6": (run_four_searchers, completeness),
    "efficiency, 100 runs": (
        lambda: [vb.run("monad", "tempering", evals=5e4, seed=seed) for seed in range(100)],
        efficiency,
    ),
    "load, 10,000 runs": (store_many_runs, vb.load),
}


@pytest.mark.benchmark(group="functions")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(benchmark, name):
    prepare, function = FUNCTIONS[name]
    assert benchmark.pedantic(function, [prepare()], rounds=5, warmup_rounds=1) is not None


class Constant(vb.Problem):
    """A numpy problem with a trivial value, which isolates the overhead of the harness."""

    space = vb.Space(14, -3, 4)
    _minus_one = np.full(1, -1.0)

    def value(self, states):
        return self._minus_one


@pytest.mark.benchmark(group="one state from Python")
@pytest.mark.parametrize("problem", ["monad", Constant])
def test_single_evaluations(benchmark, problem):
    def search(run):
        # Many calls per round, because reading the clock costs about as much as one call.
        state = run.random_states(1)[0]
        benchmark.pedantic(run.evaluate, [state], iterations=10_000, rounds=20, warmup_rounds=1)

    assert search_with(search, problem).evaluations


@pytest.mark.benchmark(group="1,000 states from Python")
@pytest.mark.parametrize("kernel_only", [False, True])
def test_batches(benchmark, kernel_only):
    def search(run):
        states = run.random_states(1000)
        if kernel_only:
            benchmark(run._landscape.values, states, np.empty(1000))
        else:
            benchmark(run.evaluate, states)

    assert search_with(search, "monad").status == "finished"
