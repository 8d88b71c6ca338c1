"""The sentences under a leaderboard's tables that qualify its scores and ranks."""

from collections.abc import Collection, Iterator

from vacuabench.core.budget import Status
from vacuabench.formats.numbers import format_count, format_float, format_list
from vacuabench.leaderboard.entries import get_label
from vacuabench.leaderboard.ranking import TrackRanking
from vacuabench.leaderboard.results import LeaderboardResults
from vacuabench.utils.grouping import group_by


def describe_reservations(results: LeaderboardResults, ranking: TrackRanking) -> Iterator[str]:
    """Yield the sentences on missing cases, truncated runs and zero scores of one ranking."""
    partial_entries = filter(ranking.is_partial, ranking.entries.values())
    groups = group_by(
        partial_entries,
        lambda entry: (len(entry.cases), describe_missing_score(results, entry.searcher)),
    )
    for (case_count, reason), entries in groups.items():
        yield (
            f"Ranked on {case_count} of {len(ranking.cases)} cases, among all searchers that have "
            f"those: {format_labels([entry.searcher for entry in entries])} ({reason})."
        )
    truncated_runs = [
        f"{format_count(entry.cut_short, 'run')} of {get_label(searcher)}"
        for searcher, entry in ranking.entries.items()
        if entry.cut_short
    ]
    if truncated_runs:
        yield (
            f"The score by {ranking.track.unit} may be too low where a safety limit or a failure "
            f"ended runs early: {format_list(truncated_runs)}."
        )


def describe_best_values(ranking: TrackRanking) -> Iterator[str]:
    """Yield the sentence on the best values of the searchers that found nothing, if any did."""
    values = [
        f"{get_label(searcher)} {format_float(entry.best_value, 2)}"
        for searcher, entry in ranking.entries.items()
        if entry.best_value is not None
    ]
    if values:
        yield f"Best values where nothing was found: {', '.join(values)}."


def describe_unranked_searchers(results: LeaderboardResults) -> Iterator[str]:
    """Yield the sentences on the searchers that have runs, but no rank on some track."""
    scored_searchers = set(results.unranked_entries).union(
        *(ranking.entries for ranking in results.rankings)
    )
    if results.max_evaluations:  # The track of the white-box searchers is not shown.
        scored_searchers |= results.white_box_searchers
    unscored_searchers = [
        searcher for searcher in results.runs_by_searcher if searcher not in scored_searchers
    ]
    groups = group_by(
        unscored_searchers, lambda searcher: describe_missing_score(results, searcher)
    )
    for reason, searchers in groups.items():
        yield f"No score on any case: {format_labels(searchers)} ({reason})."
    if searchers := [
        searcher for searcher in results.unranked_entries if searcher in results.other_cpu_searchers
    ]:
        yield (
            "Not ranked by seconds, because timed on another processor: "
            f"{format_labels(searchers)}. --rerun times all entries on this one."
        )
    if searchers := [
        searcher for searcher in results.unranked_entries if searcher in results.contended_searchers
    ]:
        yield (
            f"Not ranked by seconds, because runs waited for a CPU: {format_labels(searchers)}. "
            "Run again on an idle machine, or with fewer --jobs."
        )


def format_labels(searchers: Collection[str]) -> str:
    """Return the labels of searchers as a list in a sentence."""
    return format_list(map(get_label, searchers))


def describe_missing_score(results: LeaderboardResults, searcher: str) -> str:
    """Return why a searcher has no score on some case."""
    is_distance = bool(results.leaderboard.rules.ranks_by)
    if results.max_evaluations and searcher in results.white_box_searchers and not is_distance:
        return "it is white-box, and so is ranked by seconds alone"
    runs = results.runs_by_searcher[searcher]
    if any(run.status is Status.FAILED for run in runs):
        return "a run failed"
    skip_reasons = (run.reason.split(". ")[0] for run in runs if run.status is Status.SKIPPED)
    return next(skip_reasons, "it does not find enough solutions within the budget")
