"""Selection of the completion fields: those whose signs the rejection sampler does not draw.

The drawn fields leave a remainder, which three groups of fields must cancel:

- The table: the smallest weights, with all their signed sums in sorted order.
- A superincreasing sequence: each weight exceeds the sum of all smaller completion weights plus D,
  so the remainder determines its sign.
- The band: nearly equal weights above the sequence. The remainder determines how many are +1.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vacuabench import Floats, Ints
from vacuabench.problems.adk.meet_in_the_middle import compute_signed_sums

_MAX_TABLE_SIZE = 20
_TABLE_SIZE_STEP = 4
_MAX_REPLACED_WEIGHTS = 4
"""The band may replace up to this many of the largest superincreasing weights."""
_FIELDS_PER_BAND_FIELD = 64
"""Shuffling a band above 1/64 of all fields would take longer than drawing the other fields."""
_SMALL_BAND_SIZE = 8
"""A band of this size is allowed at any N."""


class Completion(NamedTuple):
    """The completion fields, as indices into the sorted weights."""

    table_size: int
    table_sums: Ints
    table_signs: Ints
    """For each of `table_sums`, a bit mask of the fields that are +1."""
    max_window_count: int
    """c_max: the largest number of `table_sums` within one window."""
    superincreasing_indices: list[int]
    band: slice
    max_sum: int
    """The sum of the table's weights and the superincreasing weights."""
    max_log_weight: float
    """An upper bound of ln(subsets of the band with the required size) + |β| · remainder."""


def select_completion(
    sorted_weights: Ints, window_width: int, abs_beta: float, table_size: int | None = None
) -> Completion:
    """Return the completion with the highest acceptance probability.

    Args:
        sorted_weights: The integer weights in ascending order.
        window_width: The difference between the highest and the lowest sum of a solution.
        abs_beta: |β|, per unit of the integer weights.
        table_size: The number of weights in the table, or None to optimise it too.
    """

    def compute_log_acceptance(completion: Completion) -> float:
        groups = (
            sorted_weights[: completion.table_size],
            sorted_weights[completion.superincreasing_indices],
            sorted_weights[completion.band],
        )
        exponents = abs_beta * np.concatenate(groups)
        log_partition = np.logaddexp(exponents, -exponents).sum()
        return log_partition - math.log(completion.max_window_count) - completion.max_log_weight

    sizes = range(0, _MAX_TABLE_SIZE + 1, _TABLE_SIZE_STEP) if table_size is None else [table_size]
    candidates = (
        _create_without_band(sorted_weights, size, window_width, abs_beta)
        for size in sorted({min(size, len(sorted_weights)) for size in sizes})
    )
    without_band = max(candidates, key=compute_log_acceptance)
    with_bands = _generate_with_bands(without_band, sorted_weights, abs_beta)
    return max([without_band, *with_bands], key=compute_log_acceptance)


def compute_log_binomials(count: int) -> Floats:
    """Return ln C(count, k) for k from 0 to `count`."""
    k = np.arange(1, count + 1)
    return np.cumsum(np.r_[0, np.log((count + 1 - k) / k)])


def _create_without_band(
    sorted_weights: Ints, table_size: int, window_width: int, abs_beta: float
) -> Completion:
    sums, signs = compute_signed_sums(sorted_weights[:table_size])
    max_sum = int(sums[-1])
    window_ends = np.searchsorted(sums, sums + np.minimum(window_width, max_sum - sums), "right")
    indices: list[int] = []
    while True:
        first_larger = int(np.searchsorted(sorted_weights, max_sum + window_width // 2, "right"))
        index = max(table_size, first_larger)
        if index >= len(sorted_weights):
            break
        if abs_beta * (max_sum + int(sorted_weights[index]) + window_width / 2) > 1:
            break
        indices.append(index)
        max_sum += int(sorted_weights[index])
    return Completion(
        table_size=table_size,
        table_sums=sums,
        table_signs=signs,
        max_window_count=int((window_ends - np.arange(len(sums))).max()),
        superincreasing_indices=indices,
        band=slice(0),
        max_sum=max_sum,
        max_log_weight=abs_beta * max_sum,
    )


def _generate_with_bands(
    without_band: Completion, sorted_weights: Ints, abs_beta: float
) -> Iterator[Completion]:
    max_band_size = max(_SMALL_BAND_SIZE, len(sorted_weights) // _FIELDS_PER_BAND_FIELD)
    indices = without_band.superincreasing_indices
    for prefix_length in range(len(indices))[-_MAX_REPLACED_WEIGHTS:]:
        start = indices[prefix_length]
        max_sum = without_band.max_sum - int(sorted_weights[indices[prefix_length:]].sum())
        for exponent in range(1, min(max_band_size, len(sorted_weights) - start).bit_length()):
            band_size = 2**exponent
            band = slice(start, start + band_size)
            # With k fields at +1, the band's sum is largest if they have the k largest weights.
            top_sums = np.cumsum(np.r_[0, sorted_weights[band][::-1]])
            max_band_sums = 2.0 * top_sums - top_sums[-1]
            log_weights = compute_log_binomials(band_size) + abs_beta * (max_band_sums + max_sum)
            yield without_band._replace(
                superincreasing_indices=indices[:prefix_length],
                band=band,
                max_sum=max_sum,
                max_log_weight=float(np.max(log_weights)),
            )
