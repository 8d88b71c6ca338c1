"""The reader and the validation of JSON geometry files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
lazy from scipy.optimize import linprog

from vacuabench import InputError, Ints, read_text
from vacuabench.problems.flux.definition import solve_exactly
from vacuabench.problems.flux.geometry import MAX_H, Geometry
from vacuabench.problems.geometry.layouts import to_float_array

_REQUIRED_KEYS = ("kappa", "c2", "h21")
_MAX_ENTRY = 10**6
_MAX_HYPERPLANES = 1000
_SINGULARITY_TRIALS = 4


def read_geometry(path: Path) -> Geometry:
    """Read a JSON object with the keys `kappa`, `c2`, `h21` and optionally `hyperplanes`.

    Raises:
        InputError: If the file cannot be read, or the geometry is malformed or degenerate.
    """
    text = read_text(path)
    try:
        geometry = _parse_geometry(text)
        _check_intersection_numbers(geometry.kappa)
        _check_cone(geometry.hyperplanes)
    except InputError as error:
        raise InputError(f"flux: geometry={path}: {error}") from None
    return geometry


def _parse_geometry(text: str) -> Geometry:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise InputError(f"expected a JSON object with the keys {', '.join(_REQUIRED_KEYS)}.")
    values = {key.lower(): value for key, value in document.items() if value is not None}
    for key in _REQUIRED_KEYS:
        if key not in values:
            raise InputError(f"the key '{key}' is missing.")
    kappa = _read_integers(values, "kappa", 3)
    h = len(kappa)
    if kappa.shape != (h, h, h):
        raise InputError(f"kappa must have the shape (h, h, h), got {kappa.shape}.")
    if h > MAX_H:
        raise InputError(f"kappa has h={h}, and the limit is h={MAX_H}.")
    c2 = _read_integers(values, "c2", 1)
    if len(c2) != h:
        raise InputError(f"c2 must have h={h} entries, got {len(c2)}.")
    values.setdefault("hyperplanes", np.eye(h))
    hyperplanes = _read_integers(values, "hyperplanes", 2)
    if hyperplanes.shape[1] != h or len(hyperplanes) > _MAX_HYPERPLANES:
        raise InputError(
            f"hyperplanes must have h={h} columns and at most {_MAX_HYPERPLANES:,} rows, got the "
            f"shape {hyperplanes.shape}."
        )
    h21 = int(_read_integers(values, "h21", 0))
    if h21 < 0:
        raise InputError(f"h21 must be at least 0, got {h21}.")
    return Geometry(kappa, c2, hyperplanes, h21)


def _read_integers(values: dict[str, Any], key: str, axis_count: int) -> Ints:
    array = to_float_array(values[key])
    if array is None or array.ndim != axis_count or not array.size:
        expected = f"a {axis_count}-dimensional array of integers" if axis_count else "an integer"
        raise InputError(f"{key} must be {expected}.")
    is_invalid = ~(np.abs(array) <= _MAX_ENTRY) | (np.rint(array) != array)
    if is_invalid.any():
        raise InputError(
            f"{key} must hold integers within ±{_MAX_ENTRY:,}, got {array[is_invalid][0]:g}."
        )
    return array.astype(np.int64)


def _check_intersection_numbers(kappa: Ints) -> None:
    for axes in ((1, 0, 2), (0, 2, 1)):  # these transpositions generate all permutations
        mismatches = np.argwhere(kappa != kappa.transpose(axes))
        if len(mismatches):
            index = mismatches[0].tolist()
            image = [index[axis] for axis in axes]
            raise InputError(
                f"kappa must be symmetric, but kappa{index} is {kappa[*index]} and kappa{image} "
                f"is {kappa[*image]}."
            )
    # A non-zero polynomial of degree h vanishes at a random point with probability below h / 2^30.
    fluxes = np.random.default_rng(0).integers(1 << 30, size=(_SINGULARITY_TRIALS, 2 * len(kappa)))
    if not solve_exactly(kappa, fluxes.astype(object)).denominators.any():
        raise InputError("kappa is degenerate: N = κ·M is singular for every M.")


def _check_cone(hyperplanes: Ints) -> None:
    row_count, h = hyperplanes.shape
    rank = np.linalg.matrix_rank(hyperplanes)
    if rank < h:
        raise InputError(f"hyperplanes must have rank h={h}, got rank {rank}.")
    if (hyperplanes.sum(axis=1) > 0).all():  # the cone contains p = (1, ..., 1)
        return
    if not linprog(np.zeros(h), -hyperplanes, -np.ones(row_count), bounds=(None, None)).success:
        raise InputError("the Kähler cone is empty: no p has hyperplanes · p > 0 in every row.")
