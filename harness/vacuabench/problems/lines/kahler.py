"""Numerical search for a Kähler class at which the slopes of all summands vanish."""

import numpy as np

from vacuabench import Floats, Ints

_START_COUNT = 16
_MAX_ITERATIONS = 40
_SLOPE_TOLERANCE = 1e-11
_STOPPING_TOLERANCE = _SLOPE_TOLERANCE / 100
"""The iteration ends early once every slope of every sum is below this value."""
_DAMPING = 1e-10
_MIN_RELATIVE_ENTRY = 1e-3
"""A class with an entry below this fraction of its largest entry is on the cone's boundary."""


def find_kahler_classes(intersections: Ints, line_bundle_sums: Ints) -> Floats:
    """Return a t > 0 with d_ijl k^i t^j t^l = 0 for each sum, or NaN where none was found.

    Args:
        intersections: The intersection numbers d_ijl.
        line_bundle_sums: The degrees k, of shape (sums, summands, h), for h projective factors.
    """
    h = len(intersections)
    normalized_intersections = intersections / intersections.max()
    kahler_classes = np.full((len(line_bundle_sums), h), np.nan)
    starts = np.random.default_rng(0).normal(size=(_START_COUNT, h))
    starts[0] = 0
    for start in starts:
        unsolved_rows = np.flatnonzero(np.isnan(kahler_classes[:, 0]))
        if len(unsolved_rows):
            slope_forms = np.einsum(
                "sai,ijl->sajl", line_bundle_sums[unsolved_rows], normalized_intersections
            )
            kahler_classes[unsolved_rows] = _run_gauss_newton(slope_forms, start)
    return kahler_classes


def _run_gauss_newton(slope_forms: Floats, start: Floats) -> Floats:
    """Take least-squares steps in log t, for all sums at once. The largest entry of t stays 1."""
    log_t = np.tile(start, (len(slope_forms), 1))
    for _ in range(_MAX_ITERATIONS):
        t = np.exp(log_t - log_t.max(axis=1, keepdims=True))
        gradients = 2 * np.einsum("sajl,sl->saj", slope_forms, t) * t[:, None]
        slopes = gradients.sum(axis=2) / 2
        if np.abs(slopes).max() < _STOPPING_TOLERANCE:
            break
        # Project out the overall scale of t, which reduces every slope without approaching a zero.
        gradients -= gradients.mean(axis=2, keepdims=True)
        gram_matrix = gradients @ gradients.mT + _DAMPING * np.eye(slope_forms.shape[1])
        step = (gradients.mT @ np.linalg.solve(gram_matrix, slopes[..., None]))[..., 0]
        log_t -= step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
    has_converged = np.abs(slopes).max(axis=1) < _SLOPE_TOLERANCE
    is_interior = t.min(axis=1) > _MIN_RELATIVE_ENTRY
    return np.where((has_converged & is_interior)[:, None], t, np.nan)
