"""The ranking of a leaderboard's entries on one track."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vacuabench.leaderboard.tracks import Track
from vacuabench.statistics.estimates import Estimate
from vacuabench.statistics.ranking import (
    Ranking,
    compute_log_distances,
    rank_distances,
    rank_scores,
)
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.grouping import group_by

type _RunsByCase = dict[str, list[RunSummary]]


@dataclass(frozen=True)
class RankingEntry:
    """One searcher in a `TrackRanking`. The field names are keys of `leaderboard --json`."""

    searcher: str
    score: Estimate
    """The mean over cases and seeds, with its interval over seeds."""
    position: int
    """The searcher's position in the order of the scores, from 1."""
    rank: int
    """`Place.rank`: one more than the number of searchers that are shown to be better."""
    not_separated_from: list[str]
    cases: list[str]
    """The cases on which it is ranked, against all searchers that have a score on each of them."""
    best_value: float | None
    """The geometric mean of the best values, if no run has found a solution."""
    cut_short: int
    """The number of its runs that a safety limit or a failure ended."""


@dataclass(frozen=True)
class TrackRanking:
    """The searchers that are comparable on one track, in order."""

    track: Track
    cases: list[str]
    entries: dict[str, RankingEntry]
    """The entry of each searcher, best first. Entries that lack a case come last."""
    ranking: Ranking
    """The tests between the searchers that have every case."""
    runs: Mapping[str, list[RunSummary]]
    """The runs of each searcher, on the cases on which it is ranked."""

    def is_partial(self, entry: RankingEntry) -> bool:
        """Return whether an entry is ranked on only some of the cases."""
        return len(entry.cases) < len(self.cases)


def rank_track(runs: Sequence[RunSummary], cases: Sequence[str], track: Track) -> TrackRanking:
    """Rank searchers by their mean score.

    Args:
        runs: Runs of any track and case.
        cases: The problem specs that count. A searcher that lacks some is ranked on the others.
        track: The track.
    """
    track_runs = (run for run in runs if run.problem in cases and track.contains(run))
    scored_runs = {
        searcher: scored_cases
        for searcher, searcher_runs in group_by(track_runs, lambda run: run.searcher).items()
        if (scored_cases := _select_scored_cases(searcher_runs, cases, track))
    }
    runs_by_searcher = {
        searcher: _concatenate_runs(runs_by_case, list(runs_by_case))
        for searcher, runs_by_case in scored_runs.items()
    }
    searchers_by_cases = group_by(scored_runs, lambda searcher: tuple(scored_runs[searcher]))
    rankings = {
        case_subset: _rank_on_cases(scored_runs, case_subset, track)
        for case_subset in {tuple(cases), *searchers_by_cases}
    }
    entries = {}
    for case_subset in sorted(searchers_by_cases, key=len, reverse=True):
        ranking = rankings[case_subset]
        for position, ranked_entry in enumerate(ranking.places, 1):
            if ranked_entry.searcher not in searchers_by_cases[case_subset]:
                continue
            searcher_runs = runs_by_searcher[ranked_entry.searcher]
            found_nothing = not ranked_entry.successes and not track.metric
            entries[ranked_entry.searcher] = RankingEntry(
                searcher=ranked_entry.searcher,
                score=ranked_entry.cost,
                position=position,
                rank=ranked_entry.rank,
                not_separated_from=ranking.list_unseparated(ranked_entry.searcher),
                cases=list(case_subset),
                best_value=_average_best_values(searcher_runs, track) if found_nothing else None,
                cut_short=sum(map(track.is_truncated, searcher_runs)),
            )
    return TrackRanking(track, list(cases), entries, rankings[tuple(cases)], runs_by_searcher)


def _select_scored_cases(runs: list[RunSummary], cases: Sequence[str], track: Track) -> _RunsByCase:
    """Keep the cases on which every seed has a score. Dropping single seeds would bias the mean."""
    runs_by_case = group_by(sorted(runs, key=lambda run: run.seed), lambda run: run.problem)
    seed_count = max(map(len, runs_by_case.values()))
    return {
        case: runs_by_case[case]
        for case in cases
        if len(runs_by_case.get(case, ())) == seed_count
        and all(track.compute_score(run) is not None for run in runs_by_case[case])
    }


def _rank_on_cases(
    scored_runs: Mapping[str, _RunsByCase], cases: Sequence[str], track: Track
) -> Ranking:
    seed_scores = {}
    best_values = {}
    for searcher, runs_by_case in scored_runs.items():
        if not runs_by_case.keys() >= set(cases):
            continue
        scores = [[track.compute_score(run) for run in runs_by_case[case]] for case in cases]
        seed_scores[searcher] = np.array(scores, float).mean(axis=0)
        if not track.metric and not seed_scores[searcher].any():
            best_value = _average_best_values(_concatenate_runs(runs_by_case, cases), track)
            if best_value is not None:
                best_values[searcher] = best_value
    return rank_distances(seed_scores) if track.metric else rank_scores(seed_scores, best_values)


def _concatenate_runs(runs_by_case: _RunsByCase, cases: Sequence[str]) -> list[RunSummary]:
    return [run for case in cases for run in runs_by_case[case]]


def _average_best_values(runs: list[RunSummary], track: Track) -> float | None:
    values = [track.get_best_value(run) for run in runs]
    if None in values:
        return None
    return -math.exp(compute_log_distances(np.array(values, float)).mean())
