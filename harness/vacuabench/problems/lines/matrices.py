"""Kernels for the matrix K, which has one line bundle per row."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vacuabench import Ints, State, kernel
from vacuabench.problems.lines.parameters import MAX_ENTRIES, RANK

_INT64 = ir.IntType(64)
_ITEM_SIZE = _INT64(8)


def _define_allocation(_typing_context: Any, h: Any) -> Any:
    matrix_type = types.Array(types.int64, 2, "C")

    def emit_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        matrix = context.make_array(matrix_type)(context, builder)
        context.populate_array(
            matrix,
            data=cgutils.alloca_once(builder, _INT64, size=MAX_ENTRIES),
            shape=[_INT64(RANK), arguments[0]],
            strides=[builder.mul(arguments[0], _ITEM_SIZE), _ITEM_SIZE],
            itemsize=_ITEM_SIZE,
            meminfo=None,
        )
        return matrix._getvalue()

    return matrix_type(types.int64), emit_code


allocate_matrix: Callable[[int], Ints] = intrinsic(_define_allocation)
"""Returns an uninitialised (5, h) matrix on the caller's stack. A kernel cannot return an array."""


@kernel(inline=True)
def unpack_state(state: State, k: Ints) -> None:
    """Write the five line bundles of `state` to the rows of `k`."""
    h = k.shape[1]
    for i in range(h):
        k[RANK - 1, i] = 0
        for a in range(RANK - 1):
            k[a, i] = state[a * h + i]
            k[RANK - 1, i] -= k[a, i]


@kernel(inline=True)
def compute_dot(first: Ints, second: Ints) -> int:
    """Return the scalar product of `second` with as many leading entries of `first`."""
    total = 0
    for i in range(len(second)):
        total += first[i] * second[i]
    return total
