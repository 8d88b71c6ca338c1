"""Conversion of users' nested lists to arrays of line bundles, in row or column layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vacuabench import Floats, InputError, Ints

MAX_DEGREE = 10_000


def to_float_array(entries: Any) -> Floats | None:
    """Return nested lists as an array, or None if they are ragged or not numeric."""
    try:
        return np.array(entries, dtype=float)
    except TypeError, ValueError, OverflowError:
        return None


def list_interpretations(
    matrices: Sequence[Any], ranks: Sequence[int], h: int, layout: str | None
) -> list[Floats]:
    """Return each distinct interpretation of some matrices as one list of line bundles.

    Args:
        matrices: The matrices, each nested or flattened.
        ranks: The number of line bundles in each matrix.
        h: The number of degrees of a line bundle.
        layout: "rows" or "columns" for the axis of the line bundles, or None to try both.

    Returns:
        Up to two arrays, each with one line bundle per row.
    """
    interpretations: list[Floats] = []
    arrays = list(map(to_float_array, matrices))
    for candidate_layout in [layout] if layout else ["rows", "columns"]:
        parts = [
            part
            for array, rank in zip(arrays, ranks, strict=True)
            if (part := _orient_matrix(array, rank, h, candidate_layout)) is not None
        ]
        if len(parts) < len(arrays):
            continue
        bundles = np.concatenate(parts)
        if not interpretations or not np.array_equal(interpretations[0], bundles):
            interpretations.append(bundles)
    return interpretations


def to_line_bundles(rows: object, h: int, parameter_name: str) -> Ints:
    """Validate a user's line bundles, and return an array with one per row.

    Args:
        rows: A list of line bundles, each a list of degrees.
        h: The number of degrees of a line bundle.
        parameter_name: The name of `rows` in error messages.

    Raises:
        InputError: If the shape is wrong, or a degree is not an integer within `MAX_DEGREE`.
    """
    array = to_float_array(rows)
    if array is None or array.ndim != 2 or array.shape[1] != h or not len(array):
        raise InputError(
            f"{parameter_name}: each line bundle on this manifold is a list of {h} integers."
        )
    is_valid = (np.abs(array) <= MAX_DEGREE) & (array == np.floor(array))
    if not is_valid.all():
        raise InputError(
            f"{parameter_name}: degrees must be integers within ±{MAX_DEGREE:,}, "
            f"got {array[~is_valid][0]:g}."
        )
    return np.ascontiguousarray(array, np.int64)


def _orient_matrix(matrix: Floats | None, rank: int, h: int, layout: str) -> Floats | None:
    shape = (rank, h) if layout == "rows" else (h, rank)
    if matrix is None or matrix.shape not in (shape, (rank * h,)):
        return None
    return matrix.reshape(shape) if layout == "rows" else matrix.reshape(shape).T
