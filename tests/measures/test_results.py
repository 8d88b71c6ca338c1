"""The results table, on runs whose class counts are known in closed form."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import vacuabench as vb
from scripted_runs import GridProblem, PeriodicSearcher, get_summary, run_seeds
from support import run_cli

FAST = PeriodicSearcher(jitter=1)
SLOW = PeriodicSearcher(period=50, jitter=1)


def get_rows(results, **options):
    return vb.report(results, only="results", **options).tables["results"].set_index("searcher")


def get_notes(results):
    (table,) = vb.report(results, only="results").sections[1].blocks
    return " ".join(table.notes)


def test_row_has_the_mean_with_students_interval_and_the_recall():
    counts = [1000 // (10 + seed) for seed in range(5)]
    expected_interval = stats.ttest_1samp(counts, 0).confidence_interval()
    row = get_rows(run_seeds(FAST, 5)).loc[FAST.spec]
    assert row["problem"] == "grid"
    assert row["runs"] == 5
    assert row["classes"] == np.mean(counts)
    assert row["classes low"] == pytest.approx(expected_interval.low)
    assert row["classes high"] == pytest.approx(expected_interval.high)
    assert row["recall"] == pytest.approx(np.mean(counts) / GridProblem.classes)


def test_longer_runs_are_counted_at_the_shared_budget():
    rows = get_rows(
        run_seeds(PeriodicSearcher(), evals=1500)
        + run_seeds(PeriodicSearcher(period=20), evals=505)
    )
    assert rows["classes"].tolist() == [50, 25]
    assert rows["budget"].tolist() == [505, 505]


def test_short_run_is_excluded_and_reported():
    results = [
        *run_seeds(PeriodicSearcher()),
        vb.run(GridProblem, PeriodicSearcher(), seed=9, evals=50),
    ]
    assert get_rows(results).loc["periodic", ["runs", "classes"]].tolist() == [3, 100]
    assert "whatever they found: 1 run of periodic" in get_notes(results)


def test_instances_are_the_replicates_and_only_shared_ones_count():
    results = [
        run
        for searcher, instance_count in ((FAST, 3), (SLOW, 2))
        for instance in range(instance_count)
        for run in run_seeds(searcher, 2, GridProblem(instance=instance))
    ]
    rows = get_rows(results)
    assert rows["runs"].tolist() == [4, 4]
    assert rows["instances"].tolist() == [2, 2]
    assert not rows["best"].any()


def test_best_is_marked_only_if_significant():
    clear_rows = get_rows(run_seeds(FAST, 5) + run_seeds(SLOW, 5))
    close_rows = get_rows(run_seeds(FAST, 5) + run_seeds(PeriodicSearcher(period=11, jitter=1), 5))
    assert clear_rows["best"].tolist() == [True, False]
    assert not close_rows["best"].any()


def test_disjoint_intervals_without_significance_are_explained():
    results = run_seeds(PeriodicSearcher(period=900)) + run_seeds(PeriodicSearcher(period=400))
    assert "the intervals are apart, but the test is stricter" in get_notes(results)


def test_runs_that_stop_at_their_goal_give_a_lower_bound():
    results = run_seeds(PeriodicSearcher(), goal=10) + run_seeds(SLOW, evals=1000)
    rows = get_rows(results)
    assert rows["runs stopped at goal"].tolist() == [3, 0]
    assert not rows["best"].any()
    assert "≥ 10.0" in repr(vb.report(results, only="results"))


@pytest.mark.parametrize(("goal", "is_ranked_by_classes"), [(None, True), (10, False)])
def test_summary_ranks_by_classes_only_without_a_goal(goal, is_ranked_by_classes):
    results = run_seeds(FAST, 5, goal=goal) + run_seeds(SLOW, 5, goal=goal)
    (sentence,) = get_summary(vb.report(results, only=["results", "efficiency"]))
    assert sentence.startswith(f"Best on grid: {FAST.spec}")
    assert ("classes per run at 1,000 evaluations" in sentence) == is_ranked_by_classes


def test_varying_parameter_is_named_in_every_row_but_not_in_the_data():
    results = run_seeds(PeriodicSearcher(), 1) + run_seeds(
        PeriodicSearcher(period=20), 1, GridProblem(h=5)
    )
    report = vb.report(results, only="results")
    assert "periodic:period=10 " in repr(report)
    assert "grid:h=4" in repr(report)
    assert report.tables["results"]["searcher"].tolist() == ["periodic", "periodic:period=20"]


def test_results_table_comes_first_in_every_format():
    results = run_seeds(FAST, out="runs") + run_seeds(SLOW, out="runs")
    report = vb.report(results)
    data = json.loads(run_cli("report", "--json").stdout)
    caption = re.search(r"\\caption\{(.*)", report.save("tables.tex").read_text())[1]
    assert next(iter(report.tables)) == "results"
    assert next(iter(data)) == "results"
    assert sorted(row["classes"] for row in data["results"]) == pytest.approx([58 / 3, 91])
    assert report.save_tables("tables")[0].name == "results.csv"
    assert caption.startswith("Results: Mean classes per run at 1,000 evaluations (3 seeds)")
    assert "95" in caption
