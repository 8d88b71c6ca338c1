import math

import pytest

import vacuabench as vb
from scripted_runs import GridProblem, edit_record, run_script

pytestmark = pytest.mark.usefixtures("ample_ground_truth_time")


class SometimesEmpty(GridProblem):
    """Instance 0 has no solution."""

    def value(self, states):
        penalty = 1 if self.instance == 0 else 0
        return super().value(states) - penalty


def report_scaling(results):
    report = vb.report(results, only="scaling")
    (series,) = report.data["scaling"].values()
    return series, " ".join(repr(report).replace("│", "").split())


def list_costs(growth):
    return [point["cost"]["value"] for point in growth["points"]]


def run_series(gaps, **options):
    return [
        run_script(GridProblem(h=h, **options), gap=gap + seed, seed=seed, evals=1e5, goal=5)
        for h, gap in gaps.items()
        for seed in range(3)
    ]


def test_falling_cost_is_described_as_falling():
    series, text = report_scaling(run_series({4: 1899, 5: 79, 6: 89, 7: 99}))
    later = series["fits"][0]["later"]
    assert later["ratio"]["value"] == pytest.approx(1 / 19)
    assert later["trend"] == "not monotonic"
    assert "steepens" not in text


def test_rise_is_given_with_its_factor_per_step_and_both_fits():
    series, text = report_scaling(run_series({4: 99, 5: 199, 6: 399}))
    assert series["fits"][0]["first"]["trend"] == "rises"
    assert "it rises, with a ratio of 4× [" in text
    assert "or 2× for each step of h" in text
    assert "a + b·h^" in text
    assert "a + b·exp(" in text
    rate = series["fits"][0]["first"]["exponential"]["slope"]
    assert rate["low"] < math.log(2) < rate["high"]


@pytest.mark.parametrize("evals", [200, 20_000])
def test_evaluations_after_the_last_class_are_excluded_from_the_cost(evals):
    results = [
        run_script(GridProblem(h=h, classes=5), gap=10, seed=seed, evals=evals)
        for h in (4, 5)
        for seed in range(3)
    ]
    assert list_costs(report_scaling(results)[0]["fits"][0]["later"]) == [10, 10]


@pytest.mark.usefixtures("empty_ground_truth_cache", "no_ground_truth_time")
def test_without_a_census_the_budget_after_the_last_class_is_not_a_cost():
    results = [
        run_script(GridProblem(h=h, classes=5, instance=instance), gap=10, evals=20_000)
        for h in (4, 5)
        for instance in range(3)
    ]
    assert list_costs(report_scaling(results)[0]["fits"][0]["later"]) == [10, 10]


def test_single_class_has_no_cost_per_further_solution():
    series, _ = report_scaling(run_series({4: 10, 5: 20}, classes=1))
    assert series["fits"][0]["later"]["points"] == []


def test_cost_of_a_size_is_the_median_over_non_empty_instances():
    gaps = {4: [10, 10, 20, 90], 5: [10, 30, 5000, 5000]}
    results = [
        run_script(SometimesEmpty(h=h, instance=instance), gap=gap, goal=1)
        for h in gaps
        for instance, gap in enumerate(gaps[h])
    ]
    series, text = report_scaling(results)
    assert list_costs(series["fits"][0]["first"]) == [20, math.inf]
    assert [size["empty_instances"] for size in series["rungs"]] == [1, 1]
    assert "2 instances with an empty census" in text
    assert "Scatter between instances" in text


@pytest.mark.parametrize("component", ["problem", "searcher"])
def test_each_version_forms_a_separate_size_series(component):
    def edit_version(result):
        edited_component = getattr(result.record, component).model_copy(
            update={"code_version": "edited"}
        )
        return edit_record(result, **{component: edited_component})

    results = [*run_series({4: 10, 5: 10}), *map(edit_version, run_series({6: 500, 7: 500}))]
    all_series = vb.report(results, only="scaling").data["scaling"].values()
    fits = [fit for series in all_series for fit in series["fits"] if fit["unit"] == "evaluations"]
    assert [list_costs(fit["first"]) for fit in fits] == [[11, 11], [501, 501]]


def test_contended_times_get_no_trend():
    results = [edit_record(run, cpu_wait_seconds=100.0) for run in run_series({4: 10, 5: 10_000})]
    series, _ = report_scaling(results)
    trends = {fit["unit"]: fit["first"]["trend"] for fit in series["fits"]}
    assert trends == {"evaluations": "rises", "seconds": "unknown"}


def test_trend_without_significant_endpoint_ratio_is_explained():
    gaps = {4: [20, 200, 2000], 5: [20, 21, 22], 6: [100, 101, 102], 7: [500, 501, 502]}
    results = [
        run_script(GridProblem(h=h), gap=gaps[h][seed % 3], seed=seed, evals=1e4, goal=1)
        for h in gaps
        for seed in range(3 if h == 4 else 12)
    ]
    series, text = report_scaling(results)
    assert series["fits"][0]["first"]["ratio"]["low"] < 1
    assert "not by the two ends alone" in text


@pytest.mark.usefixtures("empty_ground_truth_cache", "no_ground_truth_time")
def test_unsolved_instance_without_a_census_is_reported_as_possibly_empty():
    results = [
        run_script(SometimesEmpty(h=h, instance=instance), gap=10, goal=1)
        for h in (4, 5)
        for instance in range(3)
    ]
    series, text = report_scaling(results)
    assert [size["empty_instances"] for size in series["rungs"]] == [0, 0]
    assert "perhaps empty: 2 instances" in text
