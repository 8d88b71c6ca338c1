"""A run is marked white-box if its searcher reads the problem's internals."""

import pytest

import vacuabench as vb
from support import search_with


@pytest.mark.parametrize(
    "search",
    [
        lambda run: run.problem.value(run.random_states(2)),
        lambda run: run.problem.verify(run.random_states(2)),
        lambda run: vb.census(run.problem),
        lambda run: run.problem.list_known_solutions(),
        lambda run: run.problem.weights,
    ],
)
def test_reading_internals_marks_the_run_white_box(search):
    assert search_with(search, "adk:n=12").record.searcher.white_box


@pytest.mark.parametrize("member", ["space", "n", "canonical", "features", "classes_only"])
def test_reading_public_member_keeps_the_run_black_box(member):
    result = search_with(lambda run: getattr(run.problem, member), "adk:n=12")
    assert not result.record.searcher.white_box
