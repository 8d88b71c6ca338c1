"""The moves between monads. Each changes two degrees in one factor, and preserves c₁(V) = 0.

A *column* is the index of a line bundle in the concatenation of B and C.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vacuabench import Array
from vacuabench.problems.monad.packed_degeneracy import BYTE_ONES, MAX_ROWS
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.summand_cache import DEGREE_BITS

MAX_STEP = 3
STEP_BITS = 2 * MAX_STEP
"""A step mask has this many bits for each column: for +1, +2 and +3, and then for -1, -2 and -3."""

_MOVE_DTYPE = np.dtype(
    [
        ("step_mask", "i8"),
        ("key_changes", "i8", 2),
        ("gap_changes", "i8", MAX_ROWS),
        ("columns", "u1", 2),
        ("steps", "i1", 2),
        ("factor", "u2"),
        ("inverse", "u2"),
    ]
)

type StepPair = tuple[tuple[int, int], tuple[int, int]]
"""The column and the step of each of the two changes of a move."""


class MoveTable(NamedTuple):
    """The moves of the paper, followed by the transfers."""

    moves: Array
    paper_move_count: int


@functools.lru_cache(maxsize=16)
def build_move_table(parameters: MonadParameters) -> MoveTable:
    """Precompute the effect of each move on the keys and the gap words."""
    paper_pairs = _list_joint_steps(parameters, [1])
    transfer_pairs = _list_joint_steps(parameters, range(2, MAX_STEP + 1)) + [
        ((target, step), (source, -step))
        for target, source in itertools.permutations(range(parameters.rank_b), 2)
        for step in range(1, MAX_STEP + 1)
    ]
    pairs = paper_pairs + transfer_pairs
    columns, steps = np.repeat(pairs, parameters.h, axis=0).transpose(2, 0, 1)
    factors = np.tile(np.arange(parameters.h), len(pairs))
    moves = np.zeros(len(factors), _MOVE_DTYPE)
    moves["columns"] = columns
    moves["steps"] = steps
    moves["factor"] = factors
    moves["key_changes"] = steps << (DEGREE_BITS * factors[:, None])
    step_bits = STEP_BITS * columns + abs(steps) - 1 + np.where(steps < 0, MAX_STEP, 0)
    moves["step_mask"] = (1 << step_bits).sum(axis=1)
    b_changes = (steps << (8 * columns)).sum(axis=1, where=columns < parameters.rank_b)
    for a in range(parameters.rank_c):
        c_changes = steps.sum(axis=1, where=columns == parameters.rank_b + a)
        moves["gap_changes"][:, a] = c_changes * BYTE_ONES - b_changes
    moves["inverse"] = np.repeat(_find_inverses(pairs), parameters.h) * parameters.h + factors
    return MoveTable(moves, len(paper_pairs) * parameters.h)


def _list_joint_steps(parameters: MonadParameters, sizes: Iterable[int]) -> list[StepPair]:
    """Return the changes of one line bundle of B and one of C by the same step."""
    steps = [sign * size for size in sizes for sign in (1, -1)]
    return [
        ((b_column, step), (parameters.rank_b + a, step))
        for b_column in range(parameters.rank_b)
        for a in range(parameters.rank_c)
        for step in steps
    ]


def _find_inverses(pairs: list[StepPair]) -> list[int]:
    """Return the index of the inverse of each of `pairs`, in which the order does not matter."""
    indices = {frozenset(pair): index for index, pair in enumerate(pairs)}
    return [indices[frozenset((column, -step) for column, step in pair)] for pair in pairs]
