"""Skipping proposals of large weights must not change any result."""

import numpy as np
import pytest

import vacuabench as vb
from support import search_with
from vacuabench.problems.adk import proposal_filter


@vb.kernel
def record_proposals(walkers, max_loss, max_count, use_peek_until, out):
    """Write the move and value of each proposal that loses at most `max_loss`."""
    value = walkers.value(0)
    for row in range(len(out)):
        if use_peek_until:
            move, proposed_value = walkers.peek_until(0, value - max_loss, max_count)
        else:
            for _ in range(max(max_count, 1)):
                move = walkers.propose(0)
                proposed_value = walkers.peek(0, move)
                if proposed_value >= value - max_loss:
                    break
        out[row, 0] = move
        out[row, 1] = proposed_value
        if proposed_value > value - max_loss / 50:
            walkers.commit(0, move)
            value = proposed_value
        if row % 97 == 0:
            walkers.propose(0)  # a draw that bypasses the filter


@pytest.mark.parametrize("max_loss", [1e3, 7e5, 1.4e6, 1e8])
@pytest.mark.parametrize("max_count", [-100, 0, 1, 7, 3000])
def test_peek_until_equals_repeated_peeks(max_loss, max_count):
    def run_search(use_peek_until):
        proposals = np.zeros((20_000, 2))

        def search(run):
            record_proposals(run.walkers(), max_loss, max_count, use_peek_until, proposals)
            run.stop("all proposals are recorded")

        result = search_with(search, "adk:n=2000,delta=5e-8", evals=1e9)
        return proposals.tolist(), result.evaluations, result.found.stamps["evaluations"].tolist()

    assert run_search(use_peek_until=True) == run_search(use_peek_until=False)


@pytest.mark.parametrize("dist", ["normal", "uniform"])
def test_metropolis_results_do_not_depend_on_the_filter(monkeypatch, dist):
    problem = vb.problem(f"adk:n=1e4,delta=1e-8,dist={dist}")
    walk = problem.landscape().walk(np.empty((1, 10_000), np.int8), False)
    assert walk.proposal_filter.min_large_weight > 0
    filtered = vb.run(problem, "metropolis", evals=1_000_003).found
    monkeypatch.setattr(proposal_filter, "_MAX_SMALL_FRACTION", 0)
    unfiltered = vb.run(problem, "metropolis", evals=1_000_003).found
    assert len(unfiltered) > 10
    assert filtered.keys.tolist() == unfiltered.keys.tolist()
    assert filtered.stamps["evaluations"].tolist() == unfiltered.stamps["evaluations"].tolist()
