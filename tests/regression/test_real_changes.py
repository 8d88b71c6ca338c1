"""The gate on real edits to problems, searchers and measures."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import vacuabench as vb
from support import run_cli, write_file
from vacuabench.regression import metrics
from vacuabench.regression.comparison import run_gate

PLUGINS = """
    import os
    import vacuabench as vb
    from vacuabench.problems.monad import Monad

    LIMIT = {limit}

    class Small(vb.Refined, Monad):
        def accepts(self, states):  # {comment}
            return abs(states).max(axis=1) <= LIMIT + int(os.environ.get("EXTRA_LIMIT", 0))

    class Wasteful(vb.Searcher):
        def search(self, run):
            for _ in range({waste}):
                run.evaluate(run.random_states(10_000))
            vb.searcher("tempering").search(run)
"""


def run_version(output_directory, searcher=None, limit=3, waste=0, comment=""):
    """Run one version of the plugins, each from its own file, and return the directory."""
    source = PLUGINS.format(limit=limit, waste=waste, comment=comment)
    path = str(write_file(f"plugins_{output_directory}.py", source))
    for seed in range(5):
        vb.run(path, searcher or path, goal=20, evals=1e7, seed=seed, out=output_directory)
    return output_directory


def compare_evaluations(base, new, exit_code=0):
    process = run_cli("compare", base, new, "--metric=evaluations", "--json", exit_code=exit_code)
    (row,) = json.loads(process.stdout)
    return row


@pytest.mark.parametrize("waste", [0, 20])
def test_changed_accepts_is_not_compared(waste):
    run_cli("export", run_version("base"), "--baseline", "base.json")
    new = run_version("new", limit=9, waste=waste)
    assert "other solutions" in compare_evaluations("base.json", new, exit_code=3)["remark"]
    assert "other solutions" in compare_evaluations(new, "base.json", exit_code=3)["remark"]


def test_accepts_changed_outside_the_code_is_detected_with_a_built_in_searcher(monkeypatch):
    base = run_version("base", "tempering")
    monkeypatch.setenv("EXTRA_LIMIT", "6")
    row = compare_evaluations(base, run_version("new", "tempering"), exit_code=3)
    assert "the problem has changed" in row["remark"]


def test_regression_of_a_searcher_in_the_file_of_the_problem_is_detected():
    new = run_version("new", waste=50, comment="an edited comment")
    assert compare_evaluations(run_version("base"), new, exit_code=1)["outcome"] == "worse"


def test_directory_with_two_versions_of_a_case_is_refused():
    run_version("base")
    run_version("new", waste=1)
    assert "several versions" in run_cli("compare", ".", ".", exit_code=2).stderr


def test_directory_equals_its_exported_baseline():
    for seed in range(3):
        vb.run("monad", "metropolis", goal=300, evals=1e7, seed=seed, out="runs")
    run_cli("export", "--baseline", "base.json")
    assert compare_evaluations("base.json", "runs")["remark"] == "identical"


class EffectiveSampleSize(vb.Measure):
    def metrics(self):
        return [vb.Metric("ESS")]

    def observe(self, result):
        return {"ESS": 1.0 + result.classes}


class RaisesInObserve(EffectiveSampleSize):
    def observe(self, result):
        raise KeyError("typo")


class ExitsInObserve(EffectiveSampleSize):
    def observe(self, result):
        sys.exit(1)


class ObservesText(EffectiveSampleSize):
    def observe(self, result):
        return {"ESS": "many"}


class RaisesInMetrics(EffectiveSampleSize):
    def metrics(self):
        raise KeyError("typo")


class RaisesInRead(EffectiveSampleSize):
    def metrics(self):
        return [vb.Metric("ESS", read=lambda runs, other_runs: 1 / 0)]


def install_measure(monkeypatch, measure_class):
    measures = [*metrics.load_installed_measures(), measure_class()]
    monkeypatch.setattr(metrics, "load_installed_measures", lambda error_messages: measures)


@pytest.fixture
def short_runs():
    for seed in range(3):
        vb.run("adk:n=20,delta=0.01", "random", evals=1000, goal=5, seed=seed, out="runs")


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize("name", ["ESS", "ess"])
def test_metric_option_selects_a_metric_with_capitals(monkeypatch, name):
    install_measure(monkeypatch, EffectiveSampleSize)
    rows = json.loads(run_cli("compare", "runs", "runs", "--metric", name, "--json").stdout)
    assert [row["metric"] for row in rows] == ["ESS"]


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize(
    "measure_class", [RaisesInObserve, ExitsInObserve, ObservesText, RaisesInMetrics, RaisesInRead]
)
def test_failing_measure_gives_no_verdict(monkeypatch, measure_class):
    install_measure(monkeypatch, measure_class)
    run_cli("export", "--baseline", "base.json")
    for side in ("runs", "base.json"):
        process = run_cli("compare", side, side, "--action-json", "a.json", "--json", exit_code=3)
        assert "failed: " in process.stdout
        assert "No verdict" in run_cli("compare", side, side, exit_code=3).stdout
        assert compare_evaluations(side, side)["outcome"] == "same"


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        (["compare", "runs", "runs", "--metric", "evaluations"], 0),
        (["compare", "runs", "runs", "--metric", "bias", "--json"], 3),
        (["compare", "runs", "absent"], 2),
        (["--help"], 0),
    ],
)
def test_closed_pipe_does_not_change_the_exit_code(arguments, exit_code):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "vacuabench", *arguments]
    process = subprocess.run(command, stdout=write_end, stderr=write_end)
    os.close(write_end)
    assert process.returncode == exit_code


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_unchanged_code_on_a_busy_cpu_never_fails_the_gate():
    def run_campaign(output_directory):
        for seed in range(10):
            vb.run("monad", "metropolis", evals=3e5, seed=seed, out=output_directory)

    run_campaign("base")
    busy_loop = [sys.executable, "-c", "while True: pass"]
    competitors = [subprocess.Popen(busy_loop) for _ in range(2 * os.process_cpu_count())]
    try:
        for trial in range(20):
            run_campaign(f"new{trial}")
    finally:
        for competitor in competitors:
            competitor.kill()
            competitor.wait()
    for trial in range(20):
        comparisons, _ = run_gate(Path("base"), Path(f"new{trial}"))
        assert not any(comparison.is_failure for comparison in comparisons)
