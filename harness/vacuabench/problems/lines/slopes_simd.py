"""The `slope` count for products of any size, in LLVM vector instructions.

Each of the 63 triples (c_1, c_2, c_3), up to sign, has a 16-bit lane. For 16 lanes at a time, the
minimum and maximum of c·m_u for the five values of c_4 stay in registers while the loop runs over
the directions. numba's vectoriser keeps them in memory instead, which is four times as slow.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vacuabench import Ints, kernel

_COEFFICIENTS = range(-2, 3)
_LANE_COUNT = 16
_INT16 = ir.IntType(16)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_VECTOR = ir.VectorType(_INT16, _LANE_COUNT)
_ZERO_TRIPLE = (0, 0, 0)
_TRIPLES = [c for c in itertools.product(_COEFFICIENTS, repeat=3) if c >= _ZERO_TRIPLE]

type Triple = tuple[int, ...]


@kernel(inline=True)
def count_one_signed(products: Ints) -> int:
    """Count the one-signed combinations. Each word of `products` is one m_u, as four int16."""
    return _count_at_address(products.ctypes.data, len(products))


@intrinsic  # type: ignore[untyped-decorator]
def _count_at_address(_typing_context: Any, address: Any, direction_count: Any) -> Any:
    def emit_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        products = builder.inttoptr(arguments[0], _INT16.as_pointer())
        count = _INT64(0)
        for triples in itertools.batched(_TRIPLES, _LANE_COUNT, strict=False):
            count = builder.add(count, _emit_count(builder, products, arguments[1], triples))
        return count

    return types.int64(types.uint64, types.int64), emit_code


def _emit_count(
    builder: Any, products: Any, direction_count: Any, triples: tuple[Triple, ...]
) -> Any:
    """Emit the count of the one-signed combinations that start with one of up to 16 `triples`."""
    zero = _VECTOR(None)
    padded_triples = [*triples, *[_ZERO_TRIPLE] * (_LANE_COUNT - len(triples))]
    coefficients = [_VECTOR(list(column)) for column in zip(*padded_triples, strict=True)]
    minima = {c4: cgutils.alloca_once_value(builder, zero) for c4 in _COEFFICIENTS}
    maxima = {c4: cgutils.alloca_once_value(builder, zero) for c4 in _COEFFICIENTS}
    with cgutils.for_range(builder, direction_count) as loop:
        row = builder.gep(products, [builder.mul(loop.index, _INT64(4))])
        m = [_emit_broadcast(builder, builder.gep(row, [_INT32(a)])) for a in range(4)]
        partial_sum = zero
        for a in range(3):
            partial_sum = builder.add(partial_sum, builder.mul(coefficients[a], m[a]))
        for c4 in _COEFFICIENTS:
            total = builder.add(partial_sum, builder.mul(_VECTOR([c4] * _LANE_COUNT), m[3]))
            _emit_update(builder, "<", minima[c4], total)
            _emit_update(builder, ">", maxima[c4], total)
    count = _INT64(0)
    for c4 in _COEFFICIENTS:
        has_negative = builder.icmp_signed("<", builder.load(minima[c4]), zero)
        has_positive = builder.icmp_signed(">", builder.load(maxima[c4]), zero)
        one_signed = builder.bitcast(builder.xor(has_negative, has_positive), _INT16)
        # The mask excludes the padding, and the negatives of the combinations (0, 0, 0, c_4).
        mask = sum(1 << lane for lane, triple in enumerate(triples) if any(triple) or c4 > 0)
        masked_lanes = builder.and_(builder.zext(one_signed, _INT64), _INT64(mask))
        count = builder.add(count, builder.ctpop(masked_lanes))
    return count


def _emit_broadcast(builder: Any, pointer: Any) -> Any:
    vector = builder.insert_element(_VECTOR(ir.Undefined), builder.load(pointer), _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, _LANE_COUNT)(None))


def _emit_update(builder: Any, comparison: str, extremum_pointer: Any, value: Any) -> None:
    extremum = builder.load(extremum_pointer)
    is_new_extremum = builder.icmp_signed(comparison, value, extremum)
    builder.store(builder.select(is_new_extremum, value, extremum), extremum_pointer)
