"""Entries for github-action-benchmark, which alerts on a high ratio of new to previous values."""

import itertools

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import vacuabench as vb
from vacuabench.analysis.cost_metrics import EVALUATIONS_METRIC, RECALL_METRIC, TIME_METRIC
from vacuabench.regression.action_json import build_action_entries
from vacuabench.regression.samples import group_into_cases
from vacuabench.storage.score_files import RunSummary

COST_METRICS = [EVALUATIONS_METRIC, TIME_METRIC, RECALL_METRIC]
RUN_FIELDS = {
    "problem": "monad",
    "searcher": "random",
    "seed": 0,
    "budget": vb.Budget(seconds=1, goal=5),
    "status": vb.Status.GOAL,
    "evaluations": 100,
    "seconds": 0.5,
    "classes": 5,
    "target": 5,
    "progress": 5,
    "counts": [1] * 11,
}


def build_entries(metrics, **fields):
    return build_action_entries(group_into_cases([RunSummary(**RUN_FIELDS | fields)]), metrics)


@given(st.integers(-(10**6), 10**6), st.integers(1, 10**6), st.booleans(), st.booleans())
def test_ratio_exceeds_1_when_a_metric_worsens(low, gap, higher_is_better, relative):
    assume(low >= 0 or not relative)
    metric = vb.Metric("m", higher_is_better=higher_is_better, relative=relative)
    values = [low / 100, (low + gap) / 100]
    previous, new = (
        build_entries([metric], measured={"m": value})[0]
        for value in (values[::-1] if higher_is_better else values)
    )
    assert previous["value"] >= 0
    assert new["value"] > previous["value"]
    assert new["name"] == previous["name"]
    assert new["unit"] == previous["unit"]


def test_each_entry_name_has_one_unit():
    variants = [
        {},
        {"calibration_seconds": 1e-3},
        {"status": vb.Status.SECONDS},
        {"status": vb.Status.SECONDS, "counts": [1] * 21},
        {"status": vb.Status.SECONDS, "counts": [], "classes": 0},
    ]
    entries = list(itertools.chain(*(build_entries(COST_METRICS, **fields) for fields in variants)))
    units_by_name = {entry["name"]: entry["unit"] for entry in entries}
    assert len(units_by_name) == 7
    assert all(entry["unit"] == units_by_name[entry["name"]] for entry in entries)


@pytest.mark.parametrize(("contended", "entry_count"), [(False, 1), (True, 0)])
def test_contended_times_are_excluded(contended, entry_count):
    assert len(build_entries([TIME_METRIC], contended=contended)) == entry_count
