"""Machine operations that numba does not expose. They work inside kernels only."""

import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from vacuabench.jit import numba_internals

CLOCK = time.CLOCK_MONOTONIC
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_INT128 = ir.IntType(128)
_DOUBLE = ir.DoubleType()
# The arguments of llvm.prefetch.
_PREFETCH_READ = _INT32(0)
_PREFETCH_ALL_LEVELS = _INT32(3)
_PREFETCH_DATA = _INT32(1)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def stack_array(_context: Any, length: Any) -> Any:
    """Allocate scratch space on the stack, inside a kernel.

    Args:
        length: The number of entries, which must be a compile-time constant.

    Returns:
        A zeroed int64 array, which is valid until the calling kernel returns.
    """
    return numba_internals.define_stack_array(length)


@intrinsic  # type: ignore[untyped-decorator]
def call_python(_context: Any, callback: Any, argument: Any) -> Any:
    """Call a struct's `Callback` with one integer. An exception in it unwinds the kernel."""
    return types.none(types.int64, types.int64), numba_internals.emit_python_call


def _define_intrinsic(result_type: Any, *operand_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that turns an LLVM emitter of one or two operands into an intrinsic."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate_code(context: Any, builder: Any, _signature: Any, operands: Any) -> Any:
            return emit(context, builder, *operands)

        # numba reads the number of operands from the signature of the definition.
        def define_unary(_context: Any, operand: Any) -> Any:
            return result_type(*operand_types), generate_code

        def define_binary(_context: Any, left: Any, right: Any) -> Any:
            return result_type(*operand_types), generate_code

        definition: Any = define_unary if len(operand_types) == 1 else define_binary
        definition.__name__ = emit.__name__
        definition.__doc__ = emit.__doc__
        return intrinsic(definition)

    return decorate


def _emit_call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, function_type, name)
    return builder.call(function, arguments)


# Without this instruction, a step on the bicubic takes about 10% longer.
@_define_intrinsic(types.int64, types.int64)
def popcount(_context: Any, _builder: Any, word: Any) -> Any:
    """Return the number of set bits in an integer, inside a kernel.

    Args:
        word: A 64-bit integer.
    """
    return _builder.ctpop(word)


# Each random draw calls `multiply_high`. Four 32-bit products make a step about 5% slower.
@_define_intrinsic(types.uint64, types.uint64, types.uint64)
def multiply_high(_context: Any, _builder: Any, left: Any, right: Any) -> Any:
    """Return the upper 64 bits of the 128-bit product."""
    product = _builder.mul(_builder.zext(left, _INT128), _builder.zext(right, _INT128))
    return _builder.trunc(_builder.lshr(product, _INT128(64)), _INT64)


# Prefetching halves the time of an ADK step once the weights exceed the processor's caches.
@_define_intrinsic(types.none, types.uint64)
def prefetch(_context: Any, _builder: Any, address: Any) -> Any:
    """Start loading memory into the processor's cache, inside a kernel.

    Args:
        address: A byte address, such as `array.ctypes.data + offset`.
    """
    pointer = _builder.inttoptr(address, ir.IntType(8).as_pointer())
    hints = (_PREFETCH_READ, _PREFETCH_ALL_LEVELS, _PREFETCH_DATA)
    _emit_call(_builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)
    return _context.get_dummy_value()


@_define_intrinsic(types.float64, types.int64)
def read_clock(_context: Any, _builder: Any, clock_id: Any) -> Any:
    """Return `time.clock_gettime(clock_id)`, without taking the GIL."""
    with _builder.goto_entry_block():
        timespec = _builder.alloca(_INT64, 2)
    _emit_call(_builder, "clock_gettime", _INT32, _builder.trunc(clock_id, _INT32), timespec)
    seconds, nanoseconds = (
        _builder.sitofp(_builder.load(_builder.gep(timespec, [_INT32(index)])), _DOUBLE)
        for index in range(2)
    )
    return _builder.fadd(seconds, _builder.fmul(nanoseconds, _DOUBLE(1e-9)))
