"""The output of `explain` and the columns of exports: terms, Kähler class and spectrum."""

from fractions import Fraction
from typing import Any

import numpy as np

from vacuabench import Ints
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.cohomology.solver import DEFAULT_WORK_LIMIT, get_solver
from vacuabench.problems.geometry.notation import format_sum, format_sums
from vacuabench.problems.lines.kahler import find_kahler_classes
from vacuabench.problems.lines.parameters import EXOTICS_PENALTY, LineSumParameters
from vacuabench.problems.lines.spectrum import compute_spectra, has_exotics
from vacuabench.problems.lines.terms import OBSTRUCTED, TERM_COUNT, TERM_NAMES, LineSumTerms

_NO_KAHLER_CLASS_FOUND = "none was found"
_NOT_COMPUTED = "not computed"
_REDUCED_WORK_LIMIT = DEFAULT_WORK_LIMIT // 100
"""The limit for states that fail `slope` or `mirrors`, which are common and costly to compute."""


def compute_terms(
    parameters: LineSumParameters, terms: LineSumTerms, k: Ints
) -> tuple[dict[str, int], dict[str, Fraction]]:
    """Return the count and the exact penalty of each term for the matrix `k`, by name."""
    term_counts = np.zeros(TERM_COUNT, np.int64)
    terms.write_counts(k, term_counts)
    term_counts[OBSTRUCTED] = not term_counts.any() and terms.is_obstructed(k)
    counts = dict(zip(TERM_NAMES, term_counts.tolist(), strict=True))
    penalties = {
        name: Fraction(counts[name] * weight, terms.denominator)
        for name, weight in zip(TERM_NAMES, terms.weights.tolist(), strict=True)
    }
    if parameters.spectrum:
        solver = get_solver(parameters.cicy)
        is_candidate = not term_counts.any()
        counts["exotics"] = int(is_candidate and has_exotics(solver, parameters.gamma, k[None])[0])
        penalties["exotics"] = counts["exotics"] * EXOTICS_PENALTY
    return counts, penalties


def explain_sum(parameters: LineSumParameters, terms: LineSumTerms, k: Ints) -> dict[str, Any]:
    """Return the counts, the penalties, a Kähler class and the spectrum of the matrix `k`."""
    cicy = parameters.cicy
    counts, penalties = compute_terms(parameters, terms, k)
    is_obstructed = bool(terms.is_obstructed(k))
    kahler_class: list[float] | str = "there is none"
    if not is_obstructed:
        kahler_class = _list_kahler_classes(cicy, k[None])[0] or _NO_KAHLER_CLASS_FOUND
    work_limit = _REDUCED_WORK_LIMIT if counts["slope"] or counts["mirrors"] else DEFAULT_WORK_LIMIT
    indices = terms.chern.compute_indices(k).tolist()
    return {
        "bundle": format_sum(k.tolist()),
        **counts,
        "index": sum(indices),
        "obstructed": is_obstructed,
        "indices": indices,
        "c2": _compute_c2(cicy, k[None])[0].tolist(),
        "c2(TX)": cicy.c2.tolist(),
        "euler_number": cicy.euler_number,
        "kahler_class": kahler_class,
        "value": -sum(penalties.values(), Fraction()),
        "solution": not any(penalties.values()),
        "spectrum": _describe_spectrum(cicy, k, work_limit),
        "penalties": penalties,
    }


def annotate_sums(cicy: Cicy, sums: Ints) -> dict[str, list[Any]]:
    """Return the additional columns of an export of `sums`, which has shape (sums, 5, h)."""
    kahler_classes = _list_kahler_classes(cicy, sums)
    columns: dict[str, list[Any]] = {
        "bundle": format_sums(sums),
        "c2": [" ".join(map(str, c2)) for c2 in _compute_c2(cicy, sums).tolist()],
        "kahler_class": [" ".join(map(str, t)) or _NO_KAHLER_CLASS_FOUND for t in kahler_classes],
    }
    spectra = compute_spectra(get_solver(cicy), sums)
    for name, counts in spectra.count_multiplets().items():
        columns[name] = np.where(spectra.is_computed, counts.astype(object), _NOT_COMPUTED).tolist()
    return columns


def _describe_spectrum(cicy: Cicy, k: Ints, work_limit: int) -> dict[str, int] | str:
    spectra = compute_spectra(get_solver(cicy), k[None], work_limit)
    if not spectra.is_computed[0]:
        return _NOT_COMPUTED
    return {name: int(counts[0]) for name, counts in spectra.count_multiplets().items()}


def _compute_c2(cicy: Cicy, sums: Ints) -> Ints:
    return -cicy.compute_squares(sums).sum(axis=1) // 2


def _list_kahler_classes(cicy: Cicy, sums: Ints) -> list[list[float]]:
    """Return a Kähler class for each sum, or an empty list where none was found."""
    classes = find_kahler_classes(cicy.intersections, sums).round(10)
    return [[] if np.isnan(t[0]) else t for t in classes.tolist()]
