"""Scores, ranks and their reservations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from leaderboard_support import create_runs, run_track
from vacuabench.analysis.run_summaries import summarize_run
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.overview import build_overview_section
from vacuabench.leaderboard.ranking import rank_track
from vacuabench.leaderboard.results import LeaderboardResults
from vacuabench.leaderboard.sections import build_leaderboard_sections
from vacuabench.leaderboard.tracks import Track
from vacuabench.rendering.markdown import render_markdown

EVALUATIONS_TRACK = Track("evaluations")


def render_page(leaderboard, runs):
    results = LeaderboardResults(leaderboard, runs)
    sections = build_leaderboard_sections(results, details=False)
    return render_markdown([build_overview_section([results]), *sections])


def list_ranks(ranking):
    return [(searcher, entry.rank) for searcher, entry in ranking.entries.items()]


@given(st.integers(0, 50), st.sampled_from([None, 1000, 10_000, 50_000]), st.sampled_from([3, 500]))
def test_score_is_the_mean_fraction_of_the_goal_at_the_checkpoints(seed, max_evaluations, goal):
    result = vb.run("monad", "tempering", seed=seed, evals=1e5, goal=goal)
    budget = {None: 1e5, 50_000: 10**4.6}.get(max_evaluations, max_evaluations)
    costs = result.found.stamps["evaluations"][result.found.first_of_class]
    fractions = [(costs <= round(budget * 10 ** (-step / 10))).sum() / goal for step in range(21)]
    score = Track("evaluations", max_evaluations).compute_score(summarize_run(result))
    assert score == pytest.approx(np.mean(fractions))


def test_score_at_reduced_budget_equals_score_of_shorter_run(leaderboard):
    long_runs = run_track(leaderboard, "tempering")
    short_runs = run_track(leaderboard, "tempering", max_evaluations=10_000)
    recomputed_scores = list(map(Track("evaluations", 10_000).compute_score, long_runs))
    assert recomputed_scores == list(map(EVALUATIONS_TRACK.compute_score, short_runs))
    assert recomputed_scores != list(map(EVALUATIONS_TRACK.compute_score, long_runs))


def test_rank_counts_the_searchers_that_are_shown_to_be_better():
    # Only the first and the last of these are separated.
    fractions = {"high": 0.504, "middle": 0.502, "low": 0.5}
    runs = [
        run.model_copy(update={"counts": [run.progress + run.seed // 2] * 31})
        for searcher, fraction in fractions.items()
        for run in create_runs(searcher, "p", fraction)
    ]
    ranking = rank_track(runs, ["p"], EVALUATIONS_TRACK)
    assert ranking.entries["middle"].not_separated_from == ["high", "low"]
    assert list_ranks(ranking) == [("high", 1), ("middle", 1), ("low", 2)]


def test_searcher_that_skips_a_case_is_ranked_on_its_own_cases(leaderboard):
    runs = [
        *create_runs("all", "small", 0.5),
        *create_runs("all", "large", 0.0),
        *create_runs("good", "small", 0.9),
        *create_runs("good", "large", 0.9),
        *create_runs("some", "small", 0.4),
        *create_runs("some", "large", 0, status=vb.Status.SKIPPED, reason="too large"),
    ]
    # 0.4 exceeds the mean 0.25 of "all", but not its 0.5 on the shared case.
    ranking = rank_track(runs, ["small", "large"], EVALUATIONS_TRACK)
    assert list_ranks(ranking) == [("good", 1), ("all", 2), ("some", 3)]
    page = render_page(leaderboard, runs)
    assert "| 3 | some |" in page
    assert "1 of 2 cases, among all searchers that have those: some (too large)" in page
    assert "(partial)" in page


def test_best_values_order_zero_scores_without_separating_them():
    runs = [
        *create_runs("early", "p", 0, best_values=[-1.0] * 31),
        *create_runs("late", "p", 0, best_values=[-9.0] * 25 + [-0.1] * 6),
    ]
    assert list_ranks(rank_track(runs, ["p"], EVALUATIONS_TRACK)) == [("late", 1), ("early", 1)]
    shorter_track = Track("evaluations", 1000)
    assert list_ranks(rank_track(runs, ["p"], shorter_track)) == [("early", 1), ("late", 1)]


def test_safety_limit_is_reported_only_if_it_truncates_the_scored_budget(leaderboard):
    fields = {"status": vb.Status.SECONDS, "evaluations": 2000, "counts": [100] * 24}
    runs = create_runs("slow", "p", 0.1, **fields)
    assert "ended runs early: 5 runs of slow" in render_page(leaderboard, runs)
    shorter_results = LeaderboardResults(leaderboard, runs, max_evaluations=1000)
    assert shorter_results.evaluations_ranking.entries["slow"].cut_short == 0


@pytest.mark.parametrize("white_box", [False, True])
def test_contended_times_have_no_rank(leaderboard, white_box):
    fields = {"budget": vb.Budget(seconds=1, goal=1000), "white_box": white_box, "cpu": "A"}
    runs = [
        *create_runs("idle", "p", 0.1, timed_counts=[100] * 21, **fields),
        *create_runs("busy", "p", 0.9, timed_counts=[900] * 21, **fields),
    ]
    runs[-1] = runs[-1].model_copy(update={"contended": True})
    rows = LeaderboardResults(leaderboard, runs).build_json_rows()
    assert [(row["searcher"], row["seconds"]["rank"]) for row in rows] == [
        ("idle", 1),
        ("busy", None),
    ]
    page = render_page(leaderboard, runs)
    assert "(0.900)" in page
    assert "because runs waited for a CPU: busy" in page


def test_toggling_tiny_weights_counts_as_one_separated_solution():
    class Toggler(vb.Searcher):
        white_box = True

        def search(self, run):
            walkers = run.walkers()
            tiny_positions = np.argsort(run.problem.weights)[:40]
            walkers.place(0, vb.run(run.problem, "swap", goal=1, evals=1e8).solutions[0])
            while True:
                move = tiny_positions[run.rng.integers(40)]
                if walkers.peek(0, move) == 0:
                    walkers.commit(0, move)

    leaderboard = Leaderboard.load("adk-throughput")
    problem = vb.problem("adk:n=1e5,delta=1e-8")
    toggler_run = leaderboard.summarize_run(vb.run(problem, Toggler, goal=5000, evals=1e6))
    swap_run = leaderboard.summarize_run(vb.run(problem, "swap", goal=5000, evals=1e6))
    assert toggler_run.classes == 5000
    assert swap_run.classes == 5000
    assert toggler_run.progress == 1
    assert swap_run.progress == 100
    assert EVALUATIONS_TRACK.compute_score(toggler_run) == pytest.approx(0.01)
