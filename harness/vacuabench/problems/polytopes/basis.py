"""A change of basis in GL(d, Z) that brings a set of lattice points into a box.

Each row of a basis is an integer linear form, and is represented by its values on the points.
"""

import itertools

import numpy as np

from vacuabench import Bools, Ints

_LOVASZ_CONSTANT = 0.99
_MAX_COEFFICIENT = 3
_MAX_CANDIDATES = 24


def fit_into_box(points: Ints, low: int, high: int) -> Ints | None:
    """Find an image of `points` under GL(d, Z) with all entries from `low` to `high`.

    The search reduces the basis with LLL, and then tries the shortest combinations of its rows.

    Args:
        points: One point in each row.
        low: The smallest allowed entry.
        high: The largest allowed entry.

    Returns:
        The transformed points, which are `points` if they fit already, or None if none is found.
    """

    def test_rows(rows: Ints) -> Bools:
        return (rows.min(axis=1) >= low) & (rows.max(axis=1) <= high)

    dimension = points.shape[1]
    if test_rows(points.T).all():
        return points
    if np.linalg.matrix_rank(points) < dimension:
        return None
    basis = _reduce_with_lll(points.T)
    if test_rows(basis).all():
        return basis.T

    # Of each pair ±c of coefficient vectors, the second half of this grid has one.
    grid = np.indices((2 * _MAX_COEFFICIENT + 1,) * dimension).reshape(dimension, -1).T
    coefficients = grid[len(grid) // 2 + 1 :] - _MAX_COEFFICIENT
    coefficients[~test_rows(coefficients @ basis)] *= -1
    coefficients = coefficients[test_rows(coefficients @ basis)]
    norms = ((coefficients @ basis) ** 2).sum(axis=1)
    candidates = coefficients[np.argsort(norms, kind="stable")[:_MAX_CANDIDATES]]
    if len(candidates) < dimension:
        return None
    matrices = candidates[np.array(list(itertools.combinations(range(len(candidates)), dimension)))]
    unimodular = matrices[np.rint(np.abs(np.linalg.det(matrices))) == 1]
    return (unimodular[0] @ basis).T if len(unimodular) else None


def _reduce_with_lll(rows: Ints) -> Ints:
    """Return an LLL-reduced basis. Floats only select the row operations, which are exact."""
    basis = rows.copy()
    index = 1
    while index < len(basis):
        triangular = np.linalg.qr(basis[: index + 1].T, mode="r")
        for earlier in reversed(range(index)):
            quotient = round(triangular[earlier, index] / triangular[earlier, earlier])
            basis[index] -= quotient * basis[earlier]
            triangular[:, index] -= quotient * triangular[:, earlier]
        projected_norm = (triangular[index - 1 :, index] ** 2).sum()
        if projected_norm >= _LOVASZ_CONSTANT * triangular[index - 1, index - 1] ** 2:
            index += 1
        else:
            basis[[index - 1, index]] = basis[[index, index - 1]]
            index = max(index - 1, 1)
    return basis
