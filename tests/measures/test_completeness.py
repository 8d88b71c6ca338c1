import json
from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from known_counts import Partitions
from simulation import compute_chao_bound_from_incidence
from support import SumOfSquares, as_set, run_cli, search_with, write_file
from vacuabench.analysis.pooling import group_by_searcher
from vacuabench.measures.completeness import completeness, key_partitions
from vacuabench.measures.completeness.coverage import CompletenessReference, compute_completeness

pytestmark = pytest.mark.usefixtures("ample_ground_truth_time")

BICUBIC_CLASS_COUNT = 693


@pytest.fixture(scope="module")
def partition_estimate():
    return vb.estimate_counts(Partitions, evals=4e6)


def collect_classes(runs):
    return as_set(runs[0].problem.canonical(np.concatenate([run.solutions for run in runs])))


def compute_report_data(runs, **options):
    (data,) = vb.report(runs, only="completeness", **options).data["completeness"].values()
    return data


def render_text(report):
    report.save("report.md")
    return Path("report.md").read_text()


@pytest.mark.parametrize("rows_per_partition", [10**6, 100])
def test_counts_agree_with_plain_sets(rows_per_partition, monkeypatch):
    monkeypatch.setattr(key_partitions, "ROWS_PER_PARTITION", rows_per_partition)
    first_runs, second_runs = (
        [vb.run(Partitions, searcher, evals=2e4, seed=seed) for seed in range(4)]
        for searcher in ("random", "metropolis")
    )
    first_classes = collect_classes(first_runs)
    second_classes = collect_classes(second_runs)
    result = completeness(first_runs + second_runs)
    (overlap,) = result.overlaps
    assert overlap.shared == len(first_classes & second_classes)
    assert overlap.only_first == len(first_classes - second_classes)
    assert overlap.only_second == len(second_classes - first_classes)
    assert overlap.jaccard == overlap.shared / result.together
    assert result.together == len(first_classes | second_classes)

    coverage = result.searchers[0]
    assert coverage.classes == len(first_classes)
    assert coverage.states == len(as_set(np.concatenate([run.solutions for run in first_runs])))
    run_classes = [collect_classes([run]) for run in first_runs]
    incidence = np.array([[form in found for form in first_classes] for found in run_classes])
    assert coverage.chao.low == compute_chao_bound_from_incidence(incidence)

    point = len(coverage.saturation.evaluations) // 2
    prefix = vb.run(Partitions, "random", evals=coverage.saturation.evaluations[point])
    assert coverage.saturation.classes[point] == prefix.classes
    assert coverage.saturation.states[point] == len(prefix.solutions)


def test_runs_with_the_same_trajectory_count_once():
    runs = [vb.run("monad", "metropolis", evals=evals) for evals in (1e5, 2e5)]
    (coverage,) = completeness(runs, BICUBIC_CLASS_COUNT).searchers
    assert coverage.runs == 1
    assert coverage.evaluations == 200_000
    assert coverage.recall == runs[1].classes / BICUBIC_CLASS_COUNT
    assert coverage.chao is None


def test_new_class_probability_matches_the_unseen_mass():
    census = vb.census("monad")
    runs = [vb.run("monad", "uniform", evals=30, seed=seed) for seed in range(40)]
    found_keys = np.concatenate([run.found.class_keys for run in runs])
    unseen_mass = census.orbit_sizes[~np.isin(census.keys, found_keys)].sum() / census.states
    (coverage,) = completeness(runs).searchers
    assert coverage.new_class_probability == pytest.approx(unseen_mass, abs=0.08)


@pytest.mark.parametrize("evals", [3e3, 3e4, 3e6])
def test_recall_against_an_estimate_covers_the_true_recall(evals, partition_estimate):
    runs = [vb.run(Partitions, "random", evals=evals)]
    reference = CompletenessReference(estimate=partition_estimate)
    (coverage,) = compute_completeness(group_by_searcher(runs), reference).searchers
    true_recall = runs[0].classes / Partitions().count_exactly()[1]
    assert coverage.recall_low <= true_recall <= coverage.recall_high <= 1
    assert coverage.recall_high - coverage.recall_low < 0.2


def test_estimate_below_the_classes_found_is_dropped():
    estimate = vb.estimate_counts(Partitions(total=12), evals=4e6)
    runs = [vb.run(Partitions, "random", evals=1e5)]
    result = compute_completeness(group_by_searcher(runs), CompletenessReference(estimate=estimate))
    assert result.estimated_classes.value is None
    assert result.estimated_classes.low >= runs[0].classes
    assert result.searchers[0].recall is None


@pytest.mark.usefixtures("empty_ground_truth_cache")
def test_report_estimates_the_total_automatically():
    report = vb.report(vb.run(Partitions, "random", evals=1e4), only="completeness")
    total = report.data["completeness"]["partitions"]["estimated_classes"]
    assert total["low"] <= Partitions().count_exactly()[1] <= total["high"]
    assert "of an estimated" in render_text(report)


@pytest.mark.usefixtures("empty_ground_truth_cache", "no_ground_truth_time")
def test_without_ground_truth_only_lower_bounds_are_given():
    runs = [vb.run(Partitions, "random", evals=2e4, seed=seed) for seed in range(4)]
    report = vb.report(runs, only="completeness")
    row = report.tables["Completeness on partitions"].iloc[0]
    assert row["classes"] < row["total at least (Chao)"] <= Partitions().count_exactly()[1]
    assert "recall" not in row
    assert f"at least {row['classes']:,} classes" in render_text(report)


def test_class_outside_the_census_is_reported_as_an_error():
    full_census = vb.census(SumOfSquares)

    class PlanWithoutFirstClass:
        units = 1

        def solve(self, unit, cancelled):
            return vb.Classes(full_census.representatives[1:], full_census.orbit_sizes[1:])

    class Incomplete(SumOfSquares):
        def census_plan(self):
            return PlanWithoutFirstClass()

    run = search_with(lambda run: run.evaluate(full_census.representatives), Incomplete)
    report = vb.report(run, only="completeness")
    (data,) = report.data["completeness"].values()
    assert data["outside_census"] == 1
    assert data["searchers"][0]["recall"] == 1
    assert "a fault in the problem" in render_text(report).split("\n## ")[0]


def test_known_solutions_give_recall_and_discoveries():
    problem = Partitions(part_count=4, max_part=6, total=9)
    representatives = vb.census(problem).representatives
    run = search_with(lambda run: run.evaluate(representatives[1:]), problem)
    known_states = np.concatenate([representatives[:3, ::-1], representatives[:1]])
    data = compute_report_data(run, known_solutions=known_states)
    assert data["known_classes"] == 3
    assert data["searchers"][0]["known_recall"] == 2 / 3
    assert data["discoveries"] == len(representatives) - 3


def test_command_reads_known_solutions_from_a_file():
    run = vb.run("monad", "metropolis", evals=1e5, out="runs")
    rows = [",".join(map(str, state)) for state in run.solutions[run.found.first_of_class[:4]]]
    write_file("known.csv", "\n".join([*rows, ",".join(["0"] * 14)]))
    options = ["report", "runs", "--only", "completeness", "--known-solutions", "known.csv"]
    data = json.loads(run_cli(*options, "--json").stdout)
    assert data["completeness"]["monad"]["searchers"][0]["known_recall"] == 1
    assert data["completeness"]["monad"]["discoveries"] == run.classes - 4
    assert "line 5" in data["notes"][0]


@pytest.mark.parametrize(
    ("known_solutions", "message"),
    [
        ([[0] * 5], "holds no solution"),
        ([[1, 2]], "must be states"),
        ("missing.csv", "missing.csv"),
    ],
)
def test_unusable_known_solutions_are_refused(known_solutions, message):
    with pytest.raises(vb.InputError, match=message):
        vb.report(vb.run(SumOfSquares, "random", evals=1000), known_solutions=known_solutions)


def test_known_solutions_need_a_single_problem():
    runs = [vb.run(SumOfSquares(total=total), "random", evals=1000) for total in (26, 30)]
    with pytest.raises(vb.InputError, match="one problem"):
        vb.report(runs, known_solutions=runs[0].solutions)


def test_problem_may_list_its_best_known_solutions():
    representatives = vb.census(SumOfSquares).representatives

    class Uncountable(SumOfSquares):
        classes_only = True

        def census_plan(self):
            raise vb.InputError("out of reach")

        def list_known_solutions(self):
            return representatives[:2]

    run = search_with(lambda run: run.evaluate(representatives[1:]), Uncountable)
    report = vb.report(run, only="completeness")
    (table,) = report.tables.values()
    assert table["known found"].tolist() == [0.5]
    assert "states" not in table
    assert "best known" in render_text(report)
