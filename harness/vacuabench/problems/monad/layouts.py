"""Conversion of a user's B and C to a state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vacuabench import Floats, InputError, LayoutError, State
from vacuabench.problems.geometry.layouts import (
    list_interpretations,
    to_float_array,
    to_line_bundles,
)
from vacuabench.problems.monad.parameters import MonadParameters


def encode_monad(parameters: MonadParameters, entries: Any, layout: str | None) -> State:
    """Return the state of a monad.

    Args:
        parameters: The parameters of the problem.
        entries: The entries of a state, the pair (B, C), a mapping with those keys, or one matrix
            of both, nested or flattened.
        layout: "rows" or "columns" for the axis of the line bundles, or None to detect it.

    Raises:
        LayoutError: If `entries` has the wrong shape, or fits both layouts.
        InputError: If c₁(V) is not 0, or a degree is outside the box.
    """
    if isinstance(entries, Mapping):
        fields = {str(key).upper(): value for key, value in entries.items()}
        entries = [fields.get("B"), fields.get("C")]
    array = to_float_array(entries)
    if array is not None and array.shape == (parameters.space.dimension,) and layout != "columns":
        return parameters.space.as_states(entries)[0]
    matrix = _select_interpretation(parameters, entries, layout)
    b, c = np.split(to_line_bundles(matrix, parameters.h, "B and C"), [parameters.rank_b])
    c1 = b.sum(axis=0) - c.sum(axis=0)
    if c1.any():
        raise InputError(f"c₁(V) is {c1.tolist()}, not 0.")
    # Only the last line bundle of C may be outside the box, so such a line bundle goes last.
    is_outside = ((c < parameters.c_min) | (c > parameters.c_max)).any(axis=1)
    if is_outside.sum() > 1 or b.min() < parameters.b_min or b.max() > parameters.b_max:
        raise InputError(
            f"It is outside the box: b from {parameters.b_min} to {parameters.b_max}, "
            f"and c from {parameters.c_min} to {parameters.c_max}."
        )
    stored_c = c[np.argsort(is_outside, kind="stable")][:-1]
    return np.concatenate([b, stored_c]).ravel().astype(np.int8)


def _select_interpretation(parameters: MonadParameters, entries: Any, layout: str | None) -> Floats:
    """Return all line bundles, one per row."""
    ranks = (parameters.rank_b, parameters.rank_c)
    interpretations = list_interpretations([entries], [sum(ranks)], parameters.h, layout)
    if not interpretations and isinstance(entries, list | tuple) and len(entries) == 2:
        interpretations = list_interpretations(entries, ranks, parameters.h, layout)
    if not interpretations:
        layout_text = f" as {layout}" if layout else ""
        raise LayoutError(
            f"Expected B and C with {parameters.rank_b} and {parameters.rank_c} line bundles of "
            f"{parameters.h} degrees each{layout_text}, or a state, which has "
            f"{parameters.space.dimension} entries."
        )
    if len(interpretations) > 1:
        raise LayoutError(
            "The line bundles could be the rows or the columns of this matrix. "
            "Specify --layout rows or --layout columns."
        )
    return interpretations[0]
