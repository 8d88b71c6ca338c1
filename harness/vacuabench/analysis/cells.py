"""Table cells for estimates, costs and ranks. Each cell stores its exact numbers for exports."""

import math
from collections.abc import Callable

from vacuabench.core.document import Text, Tone
from vacuabench.formats import numbers
from vacuabench.statistics.estimates import Estimate
from vacuabench.statistics.ranking import Ranking

RANK_LEGEND = (
    "A rank is one more than the number of searchers that are shown to be better. A shared rank "
    "does not show that searchers are equal."
)


def format_estimate_cell(
    estimate: Estimate | None,
    format_number: Callable[[float], str] = numbers.format_float,
    tone: Tone = "plain",
    unit: str = "",
) -> Text:
    """Return the cell of an estimate with its interval, or of a missing value for None."""
    if estimate is None:
        return Text(numbers.MISSING, numbers=(None, None, None))
    text = estimate.format(format_number, unit)
    return Text(text, tone, numbers=(estimate.value, estimate.low, estimate.high))


def format_cost_cell(cost: Estimate | None, unit: str, tone: Tone = "plain") -> Text:
    """Return the cell of a cost in evaluations, or in seconds with a single time unit."""
    if cost is None or unit != "seconds":
        return format_estimate_cell(cost, lambda value: numbers.format_compact(max(value, 1)), tone)
    typical_seconds = (cost.low or 0) if math.isinf(cost.value) else cost.value
    unit_name, unit_seconds = numbers.select_time_unit(typical_seconds)
    return format_estimate_cell(
        cost, lambda seconds: numbers.format_float(seconds / unit_seconds), tone, unit_name
    )


def format_rank_cell(rank: int | None, is_sole_leader: bool = False) -> Text:
    """Return the cell of a `Place.rank`, which is blank for None."""
    if rank is None:
        return Text("", numbers=(None,))
    return Text(str(rank), "good" if is_sole_leader else "plain", numbers=(rank,))


def format_rank_cells(ranking: Ranking) -> dict[str, Text]:
    """Return the rank cell of each searcher. The cell is blank if there is only one searcher."""
    entries = ranking.places
    if len(entries) < 2:
        return {entry.searcher: Text("", numbers=(entry.rank,)) for entry in entries}
    has_sole_leader = entries[1].rank > 1
    return {
        entry.searcher: format_rank_cell(entry.rank, has_sole_leader and entry.rank == 1)
        for entry in entries
    }
