"""The published leaderboards: their completeness, their pages, and their known results."""

import json

import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, run_cli
from vacuabench.api import run_campaign
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.entries import create_searcher
from vacuabench.leaderboard.overview import build_overview_section
from vacuabench.leaderboard.replay import EntryReplay
from vacuabench.leaderboard.results import LeaderboardResults
from vacuabench.leaderboard.sections import build_leaderboard_sections
from vacuabench.registry.standard import read_recorded_censuses
from vacuabench.rendering.markdown import render_markdown

LEADERBOARDS = {leaderboard.name: leaderboard for leaderboard in Leaderboard.load_all()}
BUNDLE_LEADERBOARDS = [name for name in LEADERBOARDS if not name.startswith("adk")]
PLAIN_ACTOR_CRITIC = vb.searcher("actor-critic:revisit=0,shaping=0,entropy_decay=0").spec
SLOW_SEARCHERS = ("actor-critic", "reinforce", "fcmaes")


def load_results(name):
    return LeaderboardResults(LEADERBOARDS[name], LEADERBOARDS[name].recorded_runs)


def create_built_in_entries(name):
    return [create_searcher(spec) for spec in LEADERBOARDS[name].suite.searchers]


@pytest.fixture(scope="module")
def json_rows():
    """The rows of `leaderboard --json`, by leaderboard and searcher."""
    data = json.loads(run_cli("leaderboard", "--json").stdout)
    return {name: {row["searcher"]: row for row in rows} for name, rows in data.items()}


@pytest.mark.parametrize("name", LEADERBOARDS)
def test_every_entry_has_ten_seeds_on_every_case_at_the_full_budget(name):
    leaderboard = LEADERBOARDS[name]
    assert leaderboard.seed_count == 10
    for searcher in create_built_in_entries(name):
        assert EntryReplay.plan(leaderboard, searcher).is_complete, searcher.spec

    def list_run_keys(spec):
        runs = leaderboard.recorded_runs
        return {(run.problem, run.seed, run.budget) for run in runs if run.searcher == spec}

    # The library of the external entry need not be installed.
    assert list_run_keys("fcmaes-de") == list_run_keys("random")


@pytest.mark.parametrize("name", LEADERBOARDS)
def test_page_is_up_to_date(name):
    directory = LEADERBOARDS[name].directory
    page_lines = set((directory / "README.md").read_text().splitlines())
    for section in build_leaderboard_sections(load_results(name)):
        section.blocks = [block for block in section.blocks if not isinstance(block, vb.Figure)]
        assert set(render_markdown([section]).splitlines()) <= page_lines
    assert (directory / "anytime.svg").exists()


def test_overview_is_up_to_date():
    overview = render_markdown([build_overview_section(list(map(load_results, LEADERBOARDS)))])
    assert overview in (ROOT / "leaderboards/README.md").read_text()


@pytest.mark.parametrize("name", BUNDLE_LEADERBOARDS)
def test_every_black_box_searcher_has_a_score_and_a_rank(name, json_rows):
    specs = [searcher.spec for searcher in create_built_in_entries(name) if not searcher.white_box]
    for spec in [*specs, "fcmaes-de"]:
        row = json_rows[name][spec]
        assert 0 <= row["low"] <= row["score"] <= row["high"] <= 1
        assert 1 <= row["rank"] <= row["position"]
        assert row["cut_short"] == 0
        assert row["seconds"]["rank"] >= 1


@pytest.mark.parametrize("name", [name for name in LEADERBOARDS if name != "adk-bias"])
def test_best_score_is_neither_near_zero_nor_saturated(name, json_rows):
    assert 0.3 < max(row["score"] or 0 for row in json_rows[name].values()) < 0.8


@pytest.mark.parametrize("name", [name for name in BUNDLE_LEADERBOARDS if name != "h-scaling"])
def test_at_least_three_cases_with_a_census_are_held_out(name):
    results = load_results(name)
    assert len(results.cases) == len(results.problems) - 1
    assert len(results.cases) >= 3
    assert set(results.problems) <= set(read_recorded_censuses())


@pytest.mark.parametrize("spec", ["actor-critic", "reinforce", PLAIN_ACTOR_CRITIC])
def test_budget_is_large_enough_for_reinforcement_learning(spec, json_rows):
    rows = json_rows["bicubic-completeness"]
    assert rows[spec]["score"] > 10 * rows["random"]["score"]


@pytest.mark.parametrize(("problem", "sizes"), [("monad", [2, 3, 4, 5]), ("lines", [4, 5, 6, 7])])
def test_size_series_of_h_scaling_has_local_exponents(problem, sizes, json_rows):
    points = json_rows["h-scaling"]["tempering"]["scaling"][problem]["points"]
    costs = [point["cost"]["value"] for point in points]
    slopes = np.diff(np.log(costs)) / np.diff(np.log(sizes))
    assert [point["size"] for point in points] == sizes
    assert [point["local_exponent"]["value"] for point in points[1:]] == pytest.approx(slopes)
    assert costs[-1] > costs[0]


def test_exact_sampler_is_unbiased_and_a_markov_chain_is_biased(json_rows):
    uniform = json_rows["adk-bias"]["uniform"]
    swap = json_rows["adk-bias"]["swap"]
    assert uniform["not_separated_from"] == []
    assert uniform["low"] < 0 < uniform["high"]
    assert uniform["rank"] == 1
    assert swap["rank"] > 1
    assert swap["low"] > 0.05


@pytest.mark.parametrize("columns", [80, 120])
def test_leaderboards_fit_the_terminal(columns):
    overview = run_cli("leaderboard", columns=columns).stdout
    names = ("bicubic-completeness", "h-scaling")
    details = run_cli("leaderboard", *names, "--details", columns=columns).stdout
    assert all(name in overview for name in LEADERBOARDS)
    assert max(map(len, (overview + details).splitlines())) <= columns
    assert "core-days" in details


def test_published_entries_replay_from_their_seeds():
    options = ("--verify", "--seeds", 1, "-s", "metropolis", "-s", "uniform", "--jobs", 1)
    assert run_cli("leaderboard", "adk-bias", *options).stdout.count("3 runs replayed exactly") == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", LEADERBOARDS)
def test_separated_entries_keep_their_order_with_fresh_seeds(name, tmp_path):
    """Omits the entries that take hours: the external one, RL, and those that hit a limit."""
    leaderboard = LEADERBOARDS[name]
    recorded = load_results(name).evaluations_ranking
    specs = [
        spec
        for spec, entry in recorded.entries.items()
        if not entry.cut_short and not spec.startswith(SLOW_SEARCHERS)
    ]
    jobs = leaderboard.plan_jobs(map(create_searcher, specs), "evaluations", seeds=[*range(10, 20)])
    runs = list(map(leaderboard.summarize_run, run_campaign(jobs, tmp_path)))
    fresh_ranking = LeaderboardResults(leaderboard, runs).evaluations_ranking.ranking
    order = [entry.searcher for entry in fresh_ranking.places]
    separated_pairs = [
        pair
        for pair in recorded.ranking.duels
        if pair.winner and {pair.first, pair.second} <= set(order)
    ]
    assert separated_pairs
    assert all(order.index(pair.first) < order.index(pair.second) for pair in separated_pairs)
