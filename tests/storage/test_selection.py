"""Selection and relabelling of runs by spec."""

from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from support import SumOfSquares, write_file
from vacuabench.formats.spec import format_value
from vacuabench.formats.spec_values import is_same_value
from vacuabench.storage.selection import relabel_searchers, select_by_problem, select_by_searchers


class Tunable(vb.Searcher):
    rate: float | None = None
    steps: int = 10
    greedy: bool = False
    mode: Literal["fast", "slow"] = "fast"
    layers: tuple[int, ...] = (4,)
    tag: str = "x"

    def search(self, run):
        run.evaluate(run.random_states(1))


class FromFile(vb.Problem):
    data: Path | None = None
    space = vb.Space(1, 0, 3)

    def value(self, states):
        return -states[:, 0]


def run_settings(*settings):
    return [vb.run(SumOfSquares, Tunable(**values), evals=5) for values in settings]


def list_specs(results):
    return [result.record.searcher.spec for result in results]


@pytest.mark.parametrize(
    ("settings", "spec"),
    [
        ({"rate": 1}, "tunable:rate=1.0"),
        ({"rate": 0.02}, "tunable:rate=2e-2"),
        ({"steps": 100_000}, "tunable:steps=100000"),
        ({"steps": 1000}, "Tunable: Steps = 1E3"),
        ({"greedy": True}, "tunable:greedy=Yes"),
        ({"mode": "slow"}, "tunable:mode=SLOW"),
        ({"layers": (8, 16)}, "tunable:layers=[8,16]"),
        ({"rate": 3, "steps": 5}, "tunable:steps=5,rate=3."),
        ({"rate": 3}, "tunable:rate=3,steps=10"),
        ({}, "tunable:rate=auto"),
    ],
)
def test_spec_selects_its_run_in_any_spelling(settings, spec):
    results = run_settings({"rate": 7, "steps": 3}, settings)
    assert list_specs(select_by_searchers(results, {spec: "Ours"})) == ["Ours"]


def test_text_values_that_differ_in_case_stay_distinct():
    results = run_settings({"tag": "a"}, {"tag": "A"})
    assert select_by_searchers(results, "tunable:tag=A") == results[1:]


def test_spec_with_other_value_is_refused():
    with pytest.raises(vb.InputError, match="Unknown searcher 'tunable:steps=11'"):
        select_by_searchers(run_settings({}), "tunable:steps=11")


def test_label_keeps_the_parameters_that_distinguish_settings():
    results = run_settings({}, {"rate": 1, "steps": 2}, {"rate": 1, "steps": 3})
    relabelled = relabel_searchers(results, {"tunable:rate=1.0": "Hot", "tunable": "Base"})
    assert list_specs(relabelled) == ["Base", "Hot:steps=2", "Hot:steps=3"]


def test_equal_labels_are_refused():
    results = run_settings({"rate": 1}, {"rate": 2})
    with pytest.raises(vb.InputError, match="cannot both be labelled 'A'"):
        relabel_searchers(results, {"tunable:rate=1": "A", "tunable:rate=2": "A"})


def test_absolute_path_selects_runs_that_named_a_relative_one():
    path = write_file("data.txt", "1")
    results = [vb.run(FromFile(data=path), Tunable, evals=5), vb.run(FromFile, Tunable, evals=5)]
    (selected,) = select_by_problem(results, FromFile(data=path.absolute()))
    assert selected.record == results[0].record


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(-1e3, 1e3))
def test_numbers_match_exactly_if_equal(recorded, other):
    assert is_same_value(repr(recorded), format_value(recorded))
    assert is_same_value(repr(other), format_value(recorded)) == (other == recorded)
