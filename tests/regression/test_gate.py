"""The gate's error rates and outcomes, on real runs with synthetic times and injected changes."""

import functools
import itertools
import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

import vacuabench as vb
from support import ROOT, run_cli, write_file
from vacuabench.regression.baselines import summarize_runs
from vacuabench.regression.gate import compare_cases, is_passing
from vacuabench.regression.hypothesis_tests import adjust_p_values
from vacuabench.regression.metrics import select_metrics
from vacuabench.regression.samples import group_into_cases, load_cases
from vacuabench.storage.record import Record
from vacuabench.storage.score_files import write_scores

SEED_COUNT = 10
POOL_SEED_COUNT = 100
SUITE = [
    ("monad", {"goal": 200, "evals": 1e7}),
    ("monad", {"evals": 5e5}),
    ("adk:n=3000", {"goal": 100, "evals": 1e7}),
]
NOTHING_FOUND = {"progress": 0, "classes": 0, "status": vb.Status.FINISHED}


@functools.cache
def create_run_pool():
    """Return real runs for each case of SUITE, with times that do not depend on the machine."""
    rng = np.random.default_rng(0)
    pool = []
    for problem, budget in SUITE:
        results = (
            vb.run(problem, "tempering", seed=seed, **budget) for seed in range(POOL_SEED_COUNT)
        )
        pool.append(
            update_runs(
                summarize_runs(results),
                seconds=lambda run: 1e-6 * run.evaluations * rng.lognormal(0, 0.1),
                target_seconds=lambda run: 1e-6 * run.evaluations * rng.lognormal(0, 0.1),
                calibration_seconds=1e-3,
                contended=False,
            )
        )
    return pool


def update_runs(runs, **fields):
    """Return copies of summaries. Each field is a value, or a function of the summary."""
    return [
        run.model_copy(
            update={name: new(run) if callable(new) else new for name, new in fields.items()}
        )
        for run in runs
    ]


def scale_times(factor):
    return {
        "seconds": lambda run: factor * run.seconds,
        "target_seconds": lambda run: factor * run.target_seconds,
    }


def draw_disjoint_campaigns(rng):
    seeds = rng.permutation(POOL_SEED_COUNT)
    base = [runs[seed] for runs in create_run_pool() for seed in seeds[:SEED_COUNT]]
    new = [runs[seed] for runs in create_run_pool() for seed in seeds[-SEED_COUNT:]]
    return base, new


def list_failures(base, new):
    comparisons = compare_cases(group_into_cases(base), group_into_cases(new))
    failures = [comparison for comparison in comparisons if comparison.is_failure]
    return {failure.metric.name if failure.metric else failure.outcome for failure in failures}


def compare_files(base, new, *options, exit_code=0):
    """Compare summaries through score files, and return the rows of --json by metric."""
    write_scores(base, Path("base.json"))
    write_scores(new, Path("new.json"))
    process = run_cli("compare", "base.json", "new.json", "--json", *options, exit_code=exit_code)
    return {row["metric"]: row for row in json.loads(process.stdout)}


@pytest.fixture
def runs():
    """Ten runs of one case with a goal."""
    return create_run_pool()[0][:SEED_COUNT]


def test_false_alarm_rate_with_fresh_seeds():
    rng = np.random.default_rng(1)
    alarms = [bool(list_failures(*draw_disjoint_campaigns(rng))) for _ in range(300)]
    assert np.mean(alarms) <= 1 / 50


@pytest.mark.parametrize(
    ("metric", "regression"),
    [
        ("evaluations", {"target_evaluations": lambda run: 2 * run.target_evaluations}),
        ("recall", {"classes": lambda run: round(0.9 * run.classes)}),
        ("time", scale_times(2)),
        (
            "bias: pca_r2",
            {"measured": lambda run: {name: value + 0.5 for name, value in run.measured.items()}},
        ),
    ],
)
def test_detection_rate_of_injected_regressions(metric, regression):
    rng = np.random.default_rng(2)
    campaigns = (draw_disjoint_campaigns(rng) for _ in range(100))
    detections = [
        metric in list_failures(base, update_runs(new, **regression)) for base, new in campaigns
    ]
    assert np.mean(detections) >= 19 / 20


def test_slower_machine_is_not_a_regression():
    base, new = draw_disjoint_campaigns(np.random.default_rng(3))
    assert not list_failures(base, update_runs(new, **scale_times(3), calibration_seconds=3e-3))


def test_missing_the_goal_is_a_regression():
    base, new = draw_disjoint_campaigns(np.random.default_rng(3))
    new = update_runs(new, progress=0, target_evaluations=1e7)
    assert "evaluations" in list_failures(base, new)


def test_finding_nothing_is_a_regression_when_neither_side_reaches_the_goal(runs):
    base = update_runs(runs, progress=0, target_evaluations=1e7)
    assert "recall" in list_failures(base, update_runs(base, classes=0))


def write_ten_cases(**regression):
    """Write ten cases with five shared seeds, and inject a regression into the first."""
    base = update_runs(create_run_pool()[0][:50], searcher=lambda run: f"s{run.seed // 5}")
    write_scores(base, Path("base"))
    write_scores(update_runs(base[:5], **regression) + base[5:], Path("new"))


@pytest.mark.parametrize(
    "regression",
    [
        {"target_evaluations": lambda run: 3 * run.target_evaluations},
        NOTHING_FOUND | {"target_evaluations": 1e7, "evaluations": 10**7},
        NOTHING_FOUND | {"target_evaluations": 0, "evaluations": 0},
    ],
    ids=["triple cost", "misses the goal", "returns immediately"],
)
def test_five_shared_seeds_detect_one_regression_in_ten_cases(regression):
    write_ten_cases(**regression)
    assert "Failed" in run_cli("compare", "base", "new", exit_code=1).stdout


def test_equal_counts_are_reported_as_identical():
    write_ten_cases()
    output = run_cli("compare", "base", "new", columns=120, exit_code=None).stdout
    assert output.count("identical") == 20


def test_too_few_seeds_are_inconclusive(runs):
    runs = update_runs(runs, target_evaluations=lambda run: 1000 * 3.0 ** (run.seed % 3))
    rows = compare_files(runs[:3], runs[3:6], "--metric", "evaluations", exit_code=3)
    assert rows["evaluations"]["outcome"] == "inconclusive"
    assert re.match(r"about \d+ seeds", rows["evaluations"]["remark"])


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"values": "other"}, "values have changed"),
        ({"budget": lambda run: replace(run.budget, goal=3)}, "goal was 200, and is now 3"),
        ({"budget": lambda run: replace(run.budget, evals=10**8)}, "budget was"),
        ({"budget": lambda run: replace(run.budget, seconds=5)}, "budget was"),
        (
            {"budget": lambda run: replace(run.budget, storage_mb=1), "status": vb.Status.STORAGE},
            "storage_mb",
        ),
        ({"white_box": True}, "white-box"),
        ({"definition": "other", "digest": lambda run: f"x{run.seed}"}, "other solutions"),
    ],
)
@pytest.mark.parametrize("is_reversed", [False, True])
def test_mismatched_cases_are_not_compared(runs, fields, reason, is_reversed):
    changed = update_runs(runs, **fields, target_evaluations=lambda run: run.target_evaluations / 9)
    sides = (changed, runs) if is_reversed else (runs, changed)
    rows = compare_files(*sides, exit_code=3)
    assert {row["outcome"] for row in rows.values()} == {"not compared"}
    if not is_reversed:
        assert reason in rows["evaluations"]["remark"]


def test_dropping_one_of_two_budgets_is_a_vanished_case(runs):
    other_budget = update_runs(runs, budget=lambda run: replace(run.budget, goal=3))
    assert compare_files(runs + other_budget, runs, exit_code=1)[""]["outcome"] == "vanished"


def test_edited_problem_with_identical_solutions_is_compared(runs):
    new = update_runs(runs, definition="other", **scale_times(2))
    assert compare_files(runs, new, exit_code=1)["time"]["outcome"] == "worse"


def test_metric_without_new_values_is_inconclusive():
    base = create_run_pool()[2][:SEED_COUNT]
    rows = compare_files(base, update_runs(base, measured={}), exit_code=3)
    assert rows["bias: pca_r2"]["outcome"] == "inconclusive"


@pytest.mark.parametrize("factor", [0.25, 1, 4])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_contended_times_are_inconclusive(runs, factor, is_reversed):
    contended = update_runs(runs, contended=True, **scale_times(factor))
    sides = (contended, runs) if is_reversed else (runs, contended)
    rows = compare_files(*sides, exit_code=3)
    assert rows["time"]["outcome"] == "inconclusive"
    assert "10 of 10 runs waited for a CPU" in rows["time"]["remark"]
    assert rows["evaluations"]["outcome"] == "same"


@pytest.mark.parametrize(("factor", "exit_code"), [(1, 0), (2, 1)])
def test_one_contended_run_is_excluded_from_the_times(runs, factor, exit_code):
    new = update_runs(runs, **scale_times(factor))
    new[:1] = update_runs(new[:1], contended=True, **scale_times(1000))
    rows = compare_files(runs, new, exit_code=exit_code)
    assert rows["time"]["worsening"] == pytest.approx(np.log(factor))


def test_time_limit_reached_under_contention_is_not_a_regression(runs):
    base = update_runs(runs, budget=lambda run: replace(run.budget, seconds=1))
    new = update_runs(
        base,
        status=vb.Status.SECONDS,
        contended=True,
        progress=1,
        counts=lambda run: run.counts[:35],
    )
    rows = compare_files(base, new, exit_code=3)
    assert rows["evaluations"]["outcome"] == "inconclusive"
    assert rows["recall"]["outcome"] == "same"


def write_benchmark_file(name, cpu, **fields):
    benchmark = {"fullname": "plain", "stats": {"data": [1.0, 1.01, 0.99, 1.02]}} | fields
    return write_file(name, json.dumps({"machine_info": {"cpu": cpu}, "benchmarks": [benchmark]}))


@pytest.mark.parametrize(
    ("base_cpu", "new_cpu", "outcome"),
    [
        ({"brand": "A"}, {"brand_raw": "A"}, "Passed"),
        ({"brand": "A"}, {"brand": "B"}, "No verdict"),
        ({}, {}, "No verdict"),
    ],
)
def test_uncalibrated_times_are_compared_only_on_one_processor(base_cpu, new_cpu, outcome):
    paths = write_benchmark_file("a", base_cpu), write_benchmark_file("b", new_cpu)
    exit_code = 0 if outcome == "Passed" else 3
    assert outcome in run_cli("compare", *paths, exit_code=exit_code).stdout


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"options": {"timer": "process_time"}}, "timer was perf_counter"),
        ({"extra_info": {"contended": True}}, "waited for a CPU"),
    ],
)
def test_plain_benchmark_with_another_timer_or_contention_has_no_verdict(fields, reason):
    base = write_benchmark_file("a", {"brand": "A"}, options={"timer": "perf_counter"})
    new = write_benchmark_file("b", {"brand": "A"}, stats={"data": [9.0, 9.1, 8.9]}, **fields)
    assert reason in run_cli("compare", base, new, "--json", exit_code=3).stdout


@pytest.mark.parametrize(
    "stats", [{"data": [1.0, "slow"]}, {"data": [float("inf")]}, {"rounds": 3}]
)
def test_damaged_benchmark_file_is_refused(stats):
    paths = write_benchmark_file("a", {}), write_benchmark_file("damaged", {}, stats=stats)
    assert "damaged" in run_cli("compare", *paths, exit_code=2).stderr


@pytest.mark.parametrize(
    ("modify_runs", "outcome"),
    [
        (lambda runs: [], "vanished"),
        (lambda runs: update_runs(runs, status=vb.Status.SKIPPED), "vanished"),
        (lambda runs: update_runs(runs[:1], status=vb.Status.FAILED) + runs[1:], "failed"),
    ],
)
def test_vanished_or_failed_case_fails_the_gate(runs, modify_runs, outcome):
    assert compare_files(runs, modify_runs(runs), exit_code=1)[""]["outcome"] == outcome


def test_empty_baseline_has_no_verdict(runs):
    assert compare_files([], runs, exit_code=3)[""]["outcome"] == "new"


@pytest.mark.parametrize("name", ["broken", "absent"])
def test_unreadable_side_is_refused(runs, name):
    write_scores(runs, Path("base"))
    write_file("broken", "{")
    assert name in run_cli("compare", "base", name, exit_code=2).stderr


def test_metric_option_restricts_the_comparison(runs):
    slower = update_runs(runs, **scale_times(2))
    assert list(compare_files(runs, slower, "--metric", "Recall")) == ["recall"]


def test_summary_replaces_a_file_and_appends_to_the_step_summary(runs, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("step.md").absolute()))
    slower = update_runs(runs, **scale_times(2))
    for name in ("step.md", "other.md"):
        write_file(name, "Earlier output\n")
        compare_files(runs, slower, "--summary", name, exit_code=1)
    markdown = Path("other.md").read_text()
    assert re.search(r"\| time [^|]*\|.*\| \+100% \|.*\| worse \|", markdown)
    assert Path("step.md").read_text() == f"Earlier output\n\n{markdown}"


def test_git_history_of_a_baseline_is_shown_as_a_sparkline(runs):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    for factor in (8, 4.5, 1):
        write_scores(update_runs(runs, **scale_times(factor)), Path("base.json"))
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Update"], check=True)
    output = run_cli("compare", "base.json", "base.json", columns=120).stdout
    assert re.search("time .*█[▄▅]▁▁", output)


def test_score_file_of_the_first_release_serves_as_a_baseline(monkeypatch):
    monkeypatch.setattr(Record, "is_contended", False)  # These runs have a time limit.
    specs = ("adk:n=64,mu=0.5,delta=1e-3", "adk:n=500,mu=0.2,delta=1e-4")
    for spec, searcher, seed in itertools.product(specs, ("metropolis", "swap"), range(10)):
        vb.run(spec, searcher, seed=seed, goal=5000, seconds=1, out="runs")
    baseline = ROOT / "tests/data/scores-v1.json"
    selection = select_metrics(["bias: pca_r2", "bias: marginal_slope"])
    comparisons = compare_cases(load_cases(baseline), load_cases(Path("runs")), selection)
    assert [comparison.outcome for comparison in comparisons] == ["same"] * 8


@pytest.mark.slow
def test_repository_gate_passes_with_fresh_seeds():
    selection = select_metrics(["evaluations"])
    base = load_cases(ROOT / ".ci/baseline.json")
    trials = []
    for first_seed in range(100, 5100, 100):
        seeds = list(range(first_seed, first_seed + 20))
        results = vb.run_suite(ROOT / ".ci/gate.toml", seeds=seeds, jobs=2)
        trials.append(compare_cases(base, group_into_cases(summarize_runs(results)), selection))
    assert sum(any(comparison.is_failure for comparison in trial) for trial in trials) <= 1
    assert sum(map(is_passing, trials)) >= 45


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_sidak_correction_matches_statsmodels(p_values):
    with np.errstate(divide="ignore"):
        expected = multipletests(p_values, method="holm-sidak")[1]
    assert adjust_p_values(np.array(p_values)) == pytest.approx(expected)
