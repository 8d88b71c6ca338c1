"""The table of line bundles that can be summands of a solution, and the cost of a census."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vacuabench import Bools, InputError, Ints, kernel, stack_array
from vacuabench.problems.geometry.cicy import MAX_FACTORS
from vacuabench.problems.lines.matrices import compute_dot
from vacuabench.problems.lines.parameters import LineSumParameters
from vacuabench.problems.lines.terms import LineSumTerms

MAX_WORK = 5e13
"""The limit on comparisons of two line bundles before pruning: an hour or two on one core."""
_MAX_BOX_SIZE = 1e8
"""Keeps the time to build the table, which uses one core and is not cached, below half a minute."""
_CHUNK_SIZE = 1 << 20
_BUNDLE_SAMPLE_SIZE = 200_000
_PAIR_SAMPLE_SIZE = 200


class LineBundleTable(NamedTuple):
    """Line bundles, sorted by their keys."""

    bundles: Ints
    keys: Ints
    """A linear function of the degrees that is injective on the box."""
    orbit_indices: Ints
    """The index of each line bundle's orbit under G. Orbits are sorted by Euclidean norm."""
    representatives: Ints
    """The row of the first line bundle of each orbit."""


def compute_key_weights(parameters: LineSumParameters) -> Ints:
    """Return the vector whose scalar product with a line bundle is its key."""
    return (parameters.c_max - parameters.c_min + 1) ** np.arange(parameters.h)


def build_table(parameters: LineSumParameters, terms: LineSumTerms) -> LineBundleTable:
    """List the line bundles with -3|Γ| ≤ ind ≤ 0 that are not one-signed."""
    box_size = _count_box(parameters)
    chunks = (
        np.arange(start, min(box_size, start + _CHUNK_SIZE))
        for start in range(0, box_size, _CHUNK_SIZE)
    )
    bundles = np.concatenate([_filter_summands(parameters, terms, chunk) for chunk in chunks])
    key_weights = compute_key_weights(parameters)
    keys = bundles @ key_weights
    orbit_indices = np.full(len(bundles), -1)
    representatives: list[int] = []
    for row in np.argsort((bundles**2).sum(axis=1), kind="stable").tolist():
        if orbit_indices[row] < 0:
            orbit_keys = bundles[row][parameters.cicy.symmetry_group] @ key_weights
            orbit_indices[np.searchsorted(keys, orbit_keys)] = len(representatives)
            representatives.append(row)
    return LineBundleTable(bundles, keys, orbit_indices, np.array(representatives, np.int64))


def check_feasibility(parameters: LineSumParameters, terms: LineSumTerms, spec: str) -> None:
    """Raise `InputError` if the census of `spec` is too large, and suggest a smaller box."""
    if _estimate_work(parameters, terms) <= MAX_WORK:
        return
    advice = "No box is small enough on this manifold."
    for bound in range(max(-parameters.c_min, parameters.c_max) - 1, 0, -1):
        k_min = max(parameters.c_min, -bound)
        k_max = min(parameters.c_max, bound)
        if _estimate_work(replace(parameters, c_min=k_min, c_max=k_max), terms) <= MAX_WORK:
            advice = f"The box k_min={k_min},k_max={k_max} would do."
            break
    raise InputError(f"The census of {spec} is out of reach. {advice}")


def _count_box(parameters: LineSumParameters) -> int:
    return (parameters.c_max - parameters.c_min + 1) ** parameters.h


def _estimate_work(parameters: LineSumParameters, terms: LineSumTerms) -> float:
    """Estimate the number of comparisons in a census, from a sample of the box."""
    box_size = _count_box(parameters)
    if box_size > _MAX_BOX_SIZE:
        return np.inf
    box_indices = np.random.default_rng(0).integers(box_size, size=_BUNDLE_SAMPLE_SIZE)
    sample = _filter_summands(parameters, terms, box_indices)
    table_size = box_size * len(sample) / _BUNDLE_SAMPLE_SIZE
    subsample = sample[:_PAIR_SAMPLE_SIZE]
    pair_sums = (subsample + subsample[:, None]).reshape(-1, parameters.h)
    pair_indices = terms.chern.compute_indices(pair_sums)
    is_compatible = (pair_indices <= 0) & (pair_indices >= -3 * parameters.gamma)
    partner_count = table_size * is_compatible.sum() / max(is_compatible.size, 1)
    orbit_count = table_size / len(parameters.cicy.symmetry_group)
    return float(orbit_count * (table_size + partner_count**2))


def _filter_summands(parameters: LineSumParameters, terms: LineSumTerms, box_indices: Ints) -> Ints:
    """Decode `box_indices` to line bundles, and return those that can be summands."""
    width = parameters.c_max - parameters.c_min + 1
    is_summand = np.zeros(len(box_indices), bool)
    _mark_summands(terms, box_indices, parameters.c_min, width, is_summand)
    offsets = box_indices[is_summand, None] // compute_key_weights(parameters) % width
    return offsets + parameters.c_min


@kernel
def _mark_summands(
    terms: LineSumTerms, box_indices: Ints, min_degree: int, width: int, out: Bools
) -> None:
    k = stack_array(MAX_FACTORS)
    for row in range(len(box_indices)):
        quotient = np.uint32(box_indices[row])  # 32-bit division is faster.
        for i in range(terms.chern.h):
            k[i] = min_degree + quotient % np.uint32(width)
            quotient = np.uint32(quotient // np.uint32(width))
        if -3 * terms.gamma <= terms.chern.compute_index(k) <= 0:
            has_positive = False
            has_negative = False
            for u in range(len(terms.directions)):
                product = compute_dot(k, terms.directions[u])
                has_positive |= product > 0
                has_negative |= product < 0
            out[row] = has_positive & has_negative
