"""The overview table, with every searcher's score and rank on every leaderboard."""

import statistics
from collections.abc import Collection, Mapping, Sequence

from vacuabench.analysis.cells import RANK_LEGEND
from vacuabench.core.document import Row, Section, Table, Text
from vacuabench.formats import numbers
from vacuabench.leaderboard import definition
from vacuabench.leaderboard.cells import format_entry_rank, format_score_cell, format_searcher_cell
from vacuabench.leaderboard.ranking import TrackRanking
from vacuabench.leaderboard.reservations import format_labels
from vacuabench.leaderboard.results import LeaderboardResults

type _Rankings = Mapping[str, TrackRanking]
"""Rankings by the name of their leaderboard."""


def build_overview_section(
    all_results: Sequence[LeaderboardResults], highlighted: Collection[str] = ()
) -> Section:
    """Return the overview of several leaderboards, with the `highlighted` searchers marked."""
    evaluation_rankings = {
        results.leaderboard.name: results.evaluations_ranking for results in all_results
    }
    white_box_rankings = {
        results.leaderboard.name: results.white_box_ranking for results in all_results
    }
    white_box_title = f"White-box searchers: score (rank) in {definition.TRACK_SECONDS:g} s"
    tables = [
        _build_table(evaluation_rankings, "Score (rank) by evaluations", highlighted),
        _build_table(white_box_rankings, white_box_title, highlighted),
    ]
    legend = "A score is between 0 and 1, and higher is better."
    if distance_names := [
        name for name, ranking in evaluation_rankings.items() if ranking.track.metric
    ]:
        legend += (
            f" On {numbers.format_list(distance_names)} it is a distance, and lower is better."
        )
    section = Section("Overview", [table for table in tables if table.rows])
    section.blocks.append(Text(f"{legend} {RANK_LEGEND}", "note"))
    unranked_searchers = dict.fromkeys(
        searcher
        for results in all_results
        for searcher in results.unranked_entries
        if searcher in results.white_box_searchers
    )
    if unranked_searchers:
        note = "Left out where timed on another processor, or while waiting for a CPU"
        section.blocks.append(Text(f"{note}: {format_labels(unranked_searchers)}.", "note"))
    return section


def _build_table(rankings: _Rankings, title: str, highlighted: Collection[str]) -> Table:
    rankings = {name: ranking for name, ranking in rankings.items() if ranking.entries}
    positions: dict[str, list[int]] = {}
    for ranking in rankings.values():
        for searcher, entry in ranking.entries.items():
            positions.setdefault(searcher, []).append(entry.position)
    # A searcher that is on one leaderboard only comes after all the others.
    searchers = sorted(
        positions, key=lambda name: (len(positions[name]) == 1, statistics.mean(positions[name]))
    )
    rows: list[Row] = [
        [
            format_searcher_cell(searcher, highlighted),
            *(_format_cell(name, ranking, searcher) for name, ranking in rankings.items()),
        ]
        for searcher in searchers
    ]
    columns = ["searcher", *rankings]
    return Table(columns, rows, "l" * len(columns), title, notes=_build_notes(rankings))


def _format_cell(leaderboard_name: str, ranking: TrackRanking, searcher: str) -> Text:
    entry = ranking.entries.get(searcher)
    score = format_score_cell(entry, with_interval=False)
    if entry is None:
        return score
    rank = format_entry_rank(ranking, searcher)
    if ranking.is_partial(entry):
        # A partial entry is ranked on fewer cases, so its rank is not comparable in this column.
        rank = Text("partial")
    # A no-break space keeps both on one line of a narrow table.
    text = f"{score.text}\N{NO-BREAK SPACE}({rank.text})"
    extra = {f"{leaderboard_name} rank": None if ranking.is_partial(entry) else entry.rank}
    return Text(text, rank.tone, numbers=score.numbers, extra=extra)


def _build_notes(rankings: _Rankings) -> list[str]:
    notes = []
    if any(
        ranking.is_partial(entry)
        for ranking in rankings.values()
        for entry in ranking.entries.values()
    ):
        notes.append(
            "A partial score is on only some of the cases. The leaderboard's own table says why, "
            "and gives the rank on those cases."
        )
    if entries := _list_truncated_entries(rankings):
        notes.append(f"A safety limit ended runs early, so the score may be too low: {entries}.")
    return notes


def _list_truncated_entries(rankings: _Rankings) -> str:
    phrases = []
    for name, ranking in rankings.items():
        if searchers := [
            searcher for searcher, entry in ranking.entries.items() if entry.cut_short
        ]:
            phrases.append(f"{format_labels(searchers)} on {name}")
    return "; ".join(phrases)
