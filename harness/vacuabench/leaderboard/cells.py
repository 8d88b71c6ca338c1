"""The cells of leaderboard tables: a searcher's name, its score and its rank."""

from collections.abc import Collection
from dataclasses import replace

from vacuabench.analysis.cells import format_estimate_cell, format_rank_cell
from vacuabench.core.document import Text, create_name_cell
from vacuabench.leaderboard.entries import get_label
from vacuabench.leaderboard.ranking import RankingEntry, TrackRanking

_HIGHLIGHT_MARK = "◀"
_MIN_SHOWN_SCORE = 0.0005


def format_searcher_cell(searcher: str, highlighted: Collection[str] = (), kind: str = "") -> Text:
    """Return a searcher's label, with its `kind` if given, and marked if it is `highlighted`."""
    cell = create_name_cell(get_label(searcher), kind)
    return replace(cell, tone="good", mark=_HIGHLIGHT_MARK) if searcher in highlighted else cell


def format_entry_rank(ranking: TrackRanking, searcher: str) -> Text:
    """Return a searcher's rank, or an empty cell if it has none."""
    entry = ranking.entries.get(searcher)
    if entry is None:
        return format_rank_cell(None)
    is_sole_leader = entry.rank == 1 and not entry.not_separated_from
    return format_rank_cell(entry.rank, is_sole_leader and not ranking.is_partial(entry))


def format_score_cell(entry: RankingEntry | None, with_interval: bool = True) -> Text:
    """Return a score with three decimals. A positive score is never shown as 0."""
    cell = format_estimate_cell(entry.score if entry else None, "{:z.3f}".format)
    if entry and 0 < entry.score.value < _MIN_SHOWN_SCORE:
        return replace(cell, text="< 0.001")
    return cell if with_interval else replace(cell, text=cell.text.partition(" ")[0])
