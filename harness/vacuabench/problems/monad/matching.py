"""A SIMD comparison of one word with twelve, which saves a sixth of the time of a walk step."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from vacuabench import Ints, kernel

MATCH_LANES = 12
_VECTOR_LANES = 4
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_VECTOR = ir.VectorType(_INT64, _VECTOR_LANES)


@kernel(inline=True)
def find_matches(words: Ints, word: int) -> int:
    """Return a mask whose bit i is set if `words[i] == word`, for i below `MATCH_LANES`."""
    return _find_matches_at_address(words.ctypes.data, word)


@intrinsic  # type: ignore[untyped-decorator]
def _find_matches_at_address(_typing_context: Any, address: Any, word: Any) -> Any:
    def emit_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vectors = builder.inttoptr(arguments[0], _VECTOR.as_pointer())
        first_lane = builder.insert_element(_VECTOR(ir.Undefined), arguments[1], _INT32(0))
        zero_indices = ir.VectorType(_INT32, _VECTOR_LANES)(None)
        broadcast = builder.shuffle_vector(first_lane, first_lane, zero_indices)
        mask = _INT64(0)
        # With separate vectors, LLVM removes a comparison whose bits the caller masks out.
        for index in range(MATCH_LANES // _VECTOR_LANES):
            vector = builder.load(builder.gep(vectors, [_INT32(index)]), align=8)
            is_equal = builder.icmp_signed("==", vector, broadcast)
            bits = builder.zext(builder.bitcast(is_equal, ir.IntType(_VECTOR_LANES)), _INT64)
            mask = builder.or_(mask, builder.shl(bits, _INT64(_VECTOR_LANES * index)))
        return mask

    return types.int64(types.uint64, types.int64), emit_code
