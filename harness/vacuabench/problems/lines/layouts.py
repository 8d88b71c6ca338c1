"""Conversion of a user's matrix K to a state."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from vacuabench import InputError, Ints, LayoutError, States
from vacuabench.problems.geometry.layouts import (
    list_interpretations,
    to_float_array,
    to_line_bundles,
)
from vacuabench.problems.geometry.notation import format_sums
from vacuabench.problems.lines.parameters import RANK, LineSumParameters

_MATRIX_KEYS = ("k", "kmatrix", "k_matrix", "matrix", "solution", "state", "model")


def list_candidate_states(
    parameters: LineSumParameters, entries: Any, layout: str | None
) -> States:
    """Return the states that `entries` can denote: two if h = 5 and both layouts are valid.

    Args:
        parameters: The parameters of the problem.
        entries: The entries of a state, the matrix K, or a mapping that contains either.
        layout: "rows" or "columns" for the axis of the line bundles, or None to try both.

    Raises:
        LayoutError: If `entries` has the wrong shape.
        InputError: If c₁(V) is not 0, a degree is outside the box, or two keys disagree.
    """
    if isinstance(entries, Mapping):
        return _convert_mapping(parameters, entries, layout)
    h = parameters.h
    interpretations = list_interpretations([entries], [RANK], h, layout)
    if not interpretations:
        array = to_float_array(entries)
        dimension = parameters.space.dimension
        if array is None or array.shape not in ((dimension,), (1, dimension), (RANK - 1, h)):
            raise LayoutError(f"Expected a matrix K of five line bundles with {h} degrees each.")
        return parameters.space.as_states(array.ravel())
    matrices = [to_line_bundles(matrix, h, "K") for matrix in interpretations]
    zero_sum_matrices = [k for k in matrices if not k.sum(axis=0).any()]
    if not zero_sum_matrices:
        raise InputError(f"c₁(V) is {matrices[0].sum(axis=0).tolist()}, not 0.")
    states = [
        state for k in zero_sum_matrices if (state := _drop_last_summand(parameters, k)) is not None
    ]
    if not states:
        raise InputError(
            f"It is outside the box from k_min={parameters.c_min} to k_max={parameters.c_max}."
        )
    return np.array(states, np.int8)


def _convert_mapping(
    parameters: LineSumParameters, entries: Mapping[Any, Any], layout: str | None
) -> States:
    """Convert the value of the first known key, and compare it with the other keys' values."""
    fields = {str(key).lower(): value for key, value in entries.items()}
    keys = [key for key in _MATRIX_KEYS if key in fields]
    states = list_candidate_states(parameters, fields[keys[0]] if keys else None, layout)
    for key in keys[1:]:
        # A value of another shape is metadata, such as the number of the model.
        with contextlib.suppress(LayoutError):
            other_states = list_candidate_states(parameters, fields[key], layout)
            if _collect_sums(parameters, states).isdisjoint(
                _collect_sums(parameters, other_states)
            ):
                raise InputError(f"The keys '{keys[0]}' and '{key}' hold different bundles.")
    return states


def _collect_sums(parameters: LineSumParameters, states: States) -> set[str]:
    return set(format_sums(parameters.compute_summands(states)))


def _drop_last_summand(parameters: LineSumParameters, k: Ints) -> Ints | None:
    """Return the state of `k`, or None. Only k_5 may be outside the box, so it is sorted last."""
    is_outside = ((k < parameters.c_min) | (k > parameters.c_max)).any(axis=1)
    if is_outside.sum() > 1:
        return None
    return k[np.argsort(is_outside, kind="stable")][:-1].ravel()
