"""The search loop of `swap`."""

import numpy as np

import vacuabench as vb
from vacuabench_plugins.signed_sum import SignedSum

_CANDIDATES_PER_SIDE = 32
_TOLERANCE_IN_WEIGHT_GAPS = 32
_MAX_TOLERANCE = 1 << 62
_NO_FIELD = -1


def search_by_swaps(run: vb.Run) -> None:
    """Flip pairs of fields until the run ends."""
    signed_sum = SignedSum.create(run)
    sorted_fields = _argsort_stably(signed_sum.weights)
    sorted_weights = signed_sum.weights[sorted_fields]
    field_count = len(sorted_fields)
    median_weight = int(sorted_weights[field_count // 2])
    # A swap may miss the window by a few gaps between weights. Otherwise the walk could get stuck.
    tolerance = min(_TOLERANCE_IN_WEIGHT_GAPS * median_weight // field_count, _MAX_TOLERANCE)
    _swap_fields(signed_sum, sorted_fields, sorted_weights, tolerance)


def _argsort_stably(weights: vb.Ints) -> vb.Ints:
    """Return a stable argsort, faster than numpy's when there are few ties.

    numpy's default sort orders ties differently on different processors, so ties are sorted again.
    """
    order = np.argsort(weights)
    tie_starts = np.flatnonzero(np.diff(weights[order]) == 0)
    if len(tie_starts) > len(order) // 8:
        return np.argsort(weights, kind="stable")
    tie_indices = np.union1d(tie_starts, tie_starts + 1)
    tied_fields = order[tie_indices]
    order[tie_indices] = tied_fields[np.lexsort((tied_fields, weights[tied_fields]))]
    return order


@vb.kernel
def _swap_fields(
    signed_sum: SignedSum, sorted_fields: vb.Ints, sorted_weights: vb.Ints, tolerance: int
) -> None:
    field_count = len(sorted_fields)
    steps_without_progress = 0
    while True:
        first_field = signed_sum.run.random.below(field_count)
        residual = signed_sum.residual - 2 * signed_sum.get_term(first_field)
        second_field = _find_cancelling_field(
            signed_sum, sorted_fields, sorted_weights, first_field, residual
        )
        if second_field != _NO_FIELD:
            residual -= 2 * signed_sum.get_term(second_field)
        is_stalled = steps_without_progress > field_count
        if (
            signed_sum.is_in_window(residual)
            or abs(residual) <= max(abs(signed_sum.residual), tolerance)
            or is_stalled
        ):
            # Swapping two equal weights leaves the residual unchanged, and is not progress.
            if residual == signed_sum.residual and not is_stalled:
                steps_without_progress += 1
            else:
                steps_without_progress = 0
            signed_sum.flip_field(first_field)
            if second_field != _NO_FIELD:
                signed_sum.flip_field(second_field)
            signed_sum.walkers.value(0)
        else:
            steps_without_progress += 1
            signed_sum.run.charge()


@vb.kernel
def _find_cancelling_field(
    signed_sum: SignedSum,
    sorted_fields: vb.Ints,
    sorted_weights: vb.Ints,
    excluded_field: int,
    residual: int,
) -> int:
    """Return the field whose flip reduces |residual| most, or `_NO_FIELD` if none reduces it."""
    target_weight = abs(residual) // 2
    sign = 1 if residual > 0 else -1
    if target_weight // 2 > sorted_weights[-1]:
        return _NO_FIELD  # Far from the window, single flips in the right direction suffice.
    start = np.searchsorted(sorted_weights, target_weight)
    if start + 1 < len(sorted_weights) and sorted_weights[start] == sorted_weights[start + 1]:
        # With a fixed start among equal weights, the first few would soon all have the same sign.
        tie_end = np.searchsorted(sorted_weights, sorted_weights[start], "right")
        start += signed_sum.run.random.below(tie_end - start)
    best_field = _NO_FIELD
    best_error = abs(residual)
    for step in range(2 * _CANDIDATES_PER_SIDE):
        # The offsets from `start` are 0, -1, 1, -2, 2, ...
        index = start + (step >> 1 if step & 1 == 0 else -1 - (step >> 1))
        if 0 <= index < len(sorted_fields):
            field = sorted_fields[index]
            new_residual = residual - 2 * sign * sorted_weights[index]
            if (
                field != excluded_field
                and signed_sum.walkers.entry(0, field) == sign
                and abs(new_residual) < best_error
            ):
                best_field = field
                best_error = abs(new_residual)
                if signed_sum.is_in_window(new_residual):
                    break
    return best_field
