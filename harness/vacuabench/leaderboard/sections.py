"""The report sections of leaderboards: the ranking tables, followed by the details."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from vacuabench.analysis.cells import RANK_LEGEND, format_estimate_cell
from vacuabench.analysis.ranking_text import describe_required_runs, list_adjacent_comparisons
from vacuabench.core.document import Row, Section, Table, Text, create_method_note
from vacuabench.formats import numbers
from vacuabench.leaderboard import definition
from vacuabench.leaderboard.cells import format_entry_rank, format_score_cell, format_searcher_cell
from vacuabench.leaderboard.detail_sections import (
    build_anytime_figure,
    build_case_section,
    build_scaling_section,
)
from vacuabench.leaderboard.entries import get_label
from vacuabench.leaderboard.ranking import TrackRanking
from vacuabench.leaderboard.reservations import (
    describe_best_values,
    describe_reservations,
    describe_unranked_searchers,
)
from vacuabench.leaderboard.results import LeaderboardResults

_ANYTIME_METHOD = (
    "A score is the fraction of the goal that a run has found, averaged over 21 checkpoints from a "
    "hundredth of the budget to all of it, and then over cases and seeds. 'found' is that fraction "
    "at the end. Intervals are 95%, over seeds. Best values order the searchers that score 0."
)
_DISTANCE_METHOD = (
    "A distance is the root mean square difference between a sample's marginals and the exact "
    "ones, net of what a fair sample would show. So a fair sampler scatters about 0, and lower is "
    "better. It is averaged over cases and seeds. Intervals are 95%, over seeds."
)
_MIN_WHOLE_PERCENT_FRACTION = 0.1
_MAX_INCOMPLETE_FRACTION = 0.99
"""A fraction below 1 is capped at this value, so that it is not rounded to 100%."""


def build_leaderboard_sections(
    results: LeaderboardResults, highlighted: Collection[str] = (), details: bool = True
) -> list[Section]:
    """Return the sections of one leaderboard.

    Args:
        results: The leaderboard's rankings.
        highlighted: The specs of the searchers to mark.
        details: Whether to show the figures, and a table for each case.
    """
    leaderboard = results.leaderboard
    title = f"{leaderboard.name}, version {leaderboard.suite.version}"
    section = Section(title, [Text(leaderboard.suite.description)])
    if not results.runs:
        return [section]
    tables = [_build_main_table(results, highlighted), _build_white_box_table(results, highlighted)]
    section.blocks += [table for table in tables if table.rows]
    notes = [RANK_LEGEND, *describe_unranked_searchers(results)]
    if results.cpu:
        notes.append(f"Seconds are from {results.cpu}.")
    section.blocks += [Text(note, "note") for note in notes]
    section.blocks += _describe_unseparated_pairs(results.evaluations_ranking, highlighted)
    method = _DISTANCE_METHOD if leaderboard.rules.ranks_by else _ANYTIME_METHOD
    section.blocks.append(create_method_note(method))
    if references := leaderboard.rules.references:
        rows = [[reference.label, reference.result] for reference in references]
        section.blocks.append(Table(["for reference, not ranked", "result"], rows, "ll"))
    section.blocks.append(build_anytime_figure(results, details))
    sections = [section]
    if results.scaling:
        sections.append(build_scaling_section(results, details))
    if details:
        sections.append(build_case_section(results))
    return sections


def _build_main_table(results: LeaderboardResults, highlighted: Collection[str]) -> Table:
    ranking = results.evaluations_ranking
    is_distance = bool(ranking.track.metric)
    timed_searchers = _list_timed_searchers(results, results.seconds_ranking, white_box=False)
    columns = ["rank", "searcher", *(["distance"] if is_distance else ["score", "found"])]
    if timed_searchers:
        columns += [f"rank {_format_time_budget()}", f"score {_format_time_budget()}"]
    rows: list[Row] = []
    for searcher in dict.fromkeys([*ranking.entries, *timed_searchers]):
        kind = "white-box" if searcher in results.white_box_searchers else ""
        cells = [
            format_entry_rank(ranking, searcher),
            format_searcher_cell(searcher, highlighted, kind),
            format_score_cell(ranking.entries.get(searcher)),
        ]
        if not is_distance:
            cells.append(_format_found_fraction(ranking, searcher))
        if timed_searchers:
            cells += _format_timed_cells(results, results.seconds_ranking, searcher)
        rows.append(cells)
    notes = [
        *describe_reservations(results, ranking),
        *describe_reservations(results, results.seconds_ranking),
        *describe_best_values(ranking),
    ]
    subject = "All searchers" if is_distance else "Black-box searchers"
    return Table(
        columns,
        rows,
        "rllrrl"[: len(columns)],
        f"{subject}, {_format_budget(results)}",
        name="ranking",
        notes=list(dict.fromkeys(notes)),
    )


def _build_white_box_table(results: LeaderboardResults, highlighted: Collection[str]) -> Table:
    ranking = results.white_box_ranking
    rows: list[Row] = []
    for searcher in _list_timed_searchers(results, ranking, white_box=True):
        rank, score = _format_timed_cells(results, ranking, searcher)
        rows.append([rank, format_searcher_cell(searcher, highlighted), score])
    columns = ["rank", "searcher", f"score {_format_time_budget()}"]
    notes = list(describe_reservations(results, ranking))
    return Table(columns, rows, "rll", "White-box searchers", notes=notes)


def _list_timed_searchers(
    results: LeaderboardResults, ranking: TrackRanking, white_box: bool
) -> list[str]:
    searchers = [*ranking.entries, *results.unranked_entries]
    return [
        searcher for searcher in searchers if (searcher in results.white_box_searchers) == white_box
    ]


def _format_timed_cells(
    results: LeaderboardResults, ranking: TrackRanking, searcher: str
) -> list[Text]:
    """Return the rank and the score on the seconds track. An unranked score is in parentheses."""
    rank = format_entry_rank(ranking, searcher)
    if unranked_entry := results.unranked_entries.get(searcher):
        score = format_score_cell(unranked_entry, with_interval=False)
        return [rank, replace(score, text=f"({score.text})")]
    return [rank, format_score_cell(ranking.entries.get(searcher))]


def _format_found_fraction(ranking: TrackRanking, searcher: str) -> Text:
    if searcher not in ranking.entries:
        return replace(format_estimate_cell(None), numbers=(None,))
    runs = ranking.runs[searcher]
    fraction = float(np.mean([ranking.track.compute_goal_fractions(run)[-1] for run in runs]))
    if _MIN_WHOLE_PERCENT_FRACTION <= fraction < 1:
        text = f"{min(fraction, _MAX_INCOMPLETE_FRACTION):.0%}"
    else:
        text = numbers.format_percent(float(f"{fraction:.2g}"))
    return Text(text, numbers=(fraction,))


def _format_time_budget() -> str:
    return f"in {definition.TRACK_SECONDS:g} s"


def _format_budget(results: LeaderboardResults) -> str:
    """Return the effective budgets and the seed count of the evaluations track."""
    track = results.evaluations_ranking.track
    limits = sorted(
        track.get_evaluation_limit(budget) if track.metric else track.get_checkpoints(budget)[-1]
        for budget in {run.budget for run in results.runs if track.contains(run)}
    )
    seeds = numbers.format_count(len({run.seed for run in results.runs}), "seed")
    if not limits:
        return seeds
    limit_range = dict.fromkeys(map(numbers.format_compact, (limits[0], limits[-1])))
    return f"{' to '.join(limit_range)} evaluations, {seeds}"


def _describe_unseparated_pairs(
    ranking: TrackRanking, highlighted: Collection[str]
) -> Iterator[Text]:
    """Yield a note on each pair of neighbours. It is a detail unless one is `highlighted`."""
    for pair in list_adjacent_comparisons(ranking.ranking):
        if pair.winner:
            continue
        lead = f" (a lead of {pair.lead.format('{:.3f}'.format)})" if pair.lead else ""
        names = f"{get_label(pair.first)} from {get_label(pair.second)}"
        text = f"The runs do not separate {names}{lead}; {describe_required_runs(pair)}."
        is_highlighted = pair.first in highlighted or pair.second in highlighted
        yield Text(text, "note", detail=not is_highlighted)
