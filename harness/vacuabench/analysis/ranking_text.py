"""Sentences about rankings. Searchers that the runs do not separate are never called tied."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from vacuabench.formats import numbers
from vacuabench.statistics.estimates import Estimate, format_seed_count
from vacuabench.statistics.ranking import PairwiseComparison, Ranking

_MAX_DESCRIBED_PAIRS = 4


def list_adjacent_comparisons(ranking: Ranking) -> list[PairwiseComparison]:
    """Return the comparison of each searcher with the next one."""
    pairs = itertools.pairwise(ranking.places)
    return [ranking.get_comparison(first.searcher, second.searcher) for first, second in pairs]


def format_ratio(ratio: Estimate) -> str:
    """Format a ratio with its interval, or its bound if the value is 0 or infinite."""
    if math.isinf(ratio.value):
        return f"over {numbers.format_ratio(ratio.low or 0)}×"
    if ratio.value == 0 and ratio.high:
        return f"under {numbers.format_ratio(ratio.high)}×"
    value, _, interval = ratio.format(numbers.format_ratio).partition(" ")
    return f"{value}× {interval}".strip()


def format_difference(difference: Estimate) -> str:
    """Format a difference of scores with its interval."""
    return difference.format("{:+z.2f}".format)


def describe_required_runs(comparison: PairwiseComparison, replicates: str = "seeds") -> str:
    """Return a clause that says which runs would separate an unseparated pair.

    Args:
        comparison: The comparison of the pair.
        replicates: The `Ranking.replicates` of its ranking.
    """
    if comparison.seeds_needed is None:
        has_estimate = comparison.lead is not None or replicates == "seeds"
        required_runs = "longer runs" if has_estimate else "longer runs on shared instances"
    else:
        required_runs = format_seed_count(comparison.seeds_needed, replicates)
    return f"{required_runs} are needed to separate them"


def describe_unseparated_pairs(
    ranking: Ranking, quantity: str, format_lead: Callable[[Estimate], str] = format_ratio
) -> list[str]:
    """Return a sentence for each adjacent pair that the runs do not separate.

    Args:
        ranking: The ranking.
        quantity: The name of the ranked quantity, such as "evaluations".
        format_lead: Formats the `lead` of a comparison.
    """
    adjacent_comparisons = list(
        zip(itertools.pairwise(ranking.places), list_adjacent_comparisons(ranking), strict=True)
    )
    sentences = []
    for (first, second), comparison in adjacent_comparisons:
        if comparison.winner or math.isinf(first.cost.value):
            continue
        names = f"{first.searcher} from {second.searcher}"
        if first.cost == second.cost:
            sentences.append(f"In {quantity}, this case does not discriminate {names}.")
            continue
        lead = f" ({format_lead(comparison.lead)})" if comparison.lead else ""
        required_runs = describe_required_runs(comparison, ranking.replicates)
        sentences.append(f"In {quantity}, the runs do not separate {names}{lead}; {required_runs}.")
    if (omitted_count := len(sentences) - _MAX_DESCRIBED_PAIRS) > 0:
        omitted_pairs = numbers.format_count(omitted_count, "further adjacent pair")
        sentences[_MAX_DESCRIBED_PAIRS:] = [f"The runs do not separate {omitted_pairs} either."]
    return sentences


def describe_interval_conflict(*rankings: Ranking) -> list[str]:
    """Return an explanation if the test of some pair disagrees with the overlap of its intervals.

    Args:
        *rankings: The rankings that one table shows.
    """
    if not any(map(_has_interval_conflict, rankings)):
        return []
    return [
        "Ranks come from a test of all pairs together, so they can differ from what the overlap of "
        "two intervals suggests."
    ]


def _has_interval_conflict(ranking: Ranking) -> bool:
    low = np.array([entry.cost.low for entry in ranking.places], float)
    high = np.array([entry.cost.high for entry in ranking.places], float)
    has_interval = ~np.isnan(low)
    high = np.where(np.isnan(high), np.inf, high)
    are_disjoint = (high[:, None] < low) | (low[:, None] > high)
    is_conflict = np.triu(are_disjoint != ranking.is_separated, 1)
    return bool(is_conflict[np.ix_(has_interval, has_interval)].any())
