"""The named CICYs, and the validation of a user's configuration matrix."""

import contextlib
import functools

import numpy as np

from vacuabench import Array, InputError, Ints
from vacuabench.problems.geometry.cicy import MAX_FACTORS, Cicy

MAX_EQUATIONS = 24
MAX_EQUATION_DEGREE = 999

_NAMED_CONFIGURATIONS = {
    "cicy7884": "3 3",
    "cicy7669": "111 111 111",
    "cicy7862": "2 2 2 2",
    "tetraquadric": "2 2 2 2",
    "cicy7447": "11 11 11 11 11",
    "cicy7487": "02 11 11 11 11",
    "cicy6770": "11 11 11 20 02",
    "cicy5302": "011 011 110 110 101 101",
    "cicy2544": "110000 001010 001010 000101 000101 101001 010110",
}
"""Favourable CICYs, numbered as in the list of Candelas, Dale, Lütken and Schimmrigk."""


@functools.cache
def get_named_cicy(name: str) -> Cicy:
    """Return the threefold with a name such as "cicy7447"."""
    return parse_favourable_cicy(_NAMED_CONFIGURATIONS[name])


def parse_favourable_cicy(text: str) -> Cicy:
    """Return the favourable threefold whose rows `text` lists, with one digit per entry."""
    rows = tuple(tuple(map(int, row)) for row in text.split())
    return Cicy(rows, h11=len(rows))


def create_cicy(matrix: Array, h11: int | None = None) -> Cicy:
    """Validate a configuration matrix, and return its threefold.

    Args:
        matrix: The matrix, with or without a leading column of dimensions, and with or without the
            header 0, 1, 2, ... that pandas writes.
        h11: The Hodge number, if it is known.

    Raises:
        InputError: If the matrix does not define a connected, irredundant Calabi-Yau threefold.
    """
    # No matrix is a valid threefold both with and without this row, so the header is unambiguous.
    if len(matrix) > 1 and (matrix[0] == np.arange(matrix.shape[1])).all():
        with contextlib.suppress(InputError):
            return create_cicy(matrix[1:], h11)
    _check_entries(matrix)
    q = _remove_dimension_column(matrix.astype(np.int64))
    _check_threefold(q)
    cicy = Cicy(tuple(map(tuple, q.tolist())), h11)
    rank = np.linalg.matrix_rank(cicy.intersections.reshape(cicy.h, -1))
    if rank < cicy.h:
        raise InputError(
            f"Its {cicy.h} rows are redundant: the intersection numbers have rank {rank}, so each "
            "bundle would be counted many times. Give a matrix without the redundancy."
        )
    return cicy


def _check_entries(matrix: Array) -> None:
    row_count, column_count = matrix.shape
    if row_count > MAX_FACTORS or column_count > MAX_EQUATIONS:
        raise InputError(
            f"It has {row_count} rows and {column_count} columns. The limits are {MAX_FACTORS} "
            f"factors (rows) and {MAX_EQUATIONS} equations (columns)."
        )
    if (matrix < 0).any():
        raise InputError(f"It has the negative entry {matrix.min():g}; degrees must be at least 0.")
    is_valid = (matrix <= MAX_EQUATION_DEGREE) & (matrix == np.floor(matrix))
    if not is_valid.all():
        raise InputError(
            f"Degrees must be integers up to {MAX_EQUATION_DEGREE}, got {matrix[~is_valid][0]:g}."
        )


def _remove_dimension_column(q: Ints) -> Ints:
    # No matrix is a threefold both with and without its first column.
    if _compute_dimension(q) == 3 or q.shape[1] == 1:
        return q
    if (q[:, 0] == q[:, 1:].sum(axis=1) - 1).all():
        return q[:, 1:]
    return q


def _check_threefold(q: Ints) -> None:
    if not q.any(axis=0).all():
        raise InputError(f"Equation {q.any(axis=0).argmin() + 1} is an empty column.")
    if (q.sum(axis=1) < 2).any():
        raise InputError(
            f"Row {q.sum(axis=1).argmin() + 1} has a sum below 2, so its factor is P⁰ or empty."
        )
    if (dimension := _compute_dimension(q)) != 3:
        raise InputError(
            f"It has dimension {dimension}, expected 3. By the Calabi-Yau condition a row with the "
            "sum n + 1 is a factor Pⁿ, and each column reduces the dimension by 1."
        )
    shares_equation = q @ q.T > 0
    if not np.linalg.matrix_power(shares_equation, len(q)).all():
        raise InputError("It splits into blocks, so it is a product such as K3 × T².")


def _compute_dimension(q: Ints) -> int:
    factor_count, equation_count = q.shape
    return int(q.sum()) - factor_count - equation_count
