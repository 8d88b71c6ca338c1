"""The `@kernel` decorator, which compiles a function with numba on first use and caches it."""

import annotationlib
import functools
import importlib
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import FunctionType, NoneType
from typing import Any, ClassVar, NamedTuple, cast, overload

from vacuabench.jit.errors import translate_compile_error
from vacuabench.jit.fingerprint import clear_plugin_fingerprints, get_fingerprint
from vacuabench.utils.arrays import Array
from vacuabench.utils.errors import ContractError
from vacuabench.utils.introspection import is_built_in

# Defining a kernel must not import numba.
lazy from vacuabench.jit.numba_internals import KernelType, create_dispatcher

_CALLS_BEFORE_FAST_PATH = 200
"""Looking up a method's entry point costs about as much as it saves in this many calls."""
_MAX_FAST_PATH_ARGUMENTS = 2


class _CachedDispatcher(NamedTuple):
    dispatcher: Any
    fingerprint: str
    """The fingerprint of the kernel when `dispatcher` was created."""


class Kernel:
    """A compiled function that Python and other kernels can call.

    Args:
        function: The Python function.
        inline: Whether it is always inlined into other kernels.
    """

    is_kernel = True
    bounds_checks_enabled: ClassVar[bool] = False
    """Whether calls from Python currently use code that checks each index."""
    _plugin_kernels: ClassVar[weakref.WeakSet[Kernel]] = weakref.WeakSet()
    __name__: str

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        functools.update_wrapper(self, function)
        self._definition = function
        # numba evaluates annotations, which may name types that only a type checker imports.
        self.function = FunctionType(
            function.__code__,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
            function.__kwdefaults__,
        )
        self.inline = inline
        self._dispatchers: dict[bool, _CachedDispatcher] = {}
        """Keyed by whether bounds are checked."""

    def get_dispatcher(self) -> Any:
        """Return numba's callable, which compiles the kernel for each new set of argument types."""
        check_bounds = Kernel.bounds_checks_enabled
        if check_bounds not in self._dispatchers:
            # An intrinsic such as `vb.popcount` must be registered before numba infers types.
            importlib.import_module("vacuabench.jit.intrinsics")
            dispatcher = create_dispatcher(self, check_bounds)
            self._dispatchers[check_bounds] = _CachedDispatcher(dispatcher, get_fingerprint(self))
            if not is_built_in(self):
                Kernel._plugin_kernels.add(self)
        return self._dispatchers[check_bounds].dispatcher

    @property
    def _numba_type_(self) -> Any:
        return KernelType(self)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        lock: Any = nullcontext()
        for argument in (*arguments, *keywords.values()):
            lock = getattr(argument, "_shared_lock", None) or lock
        try:
            with lock:
                return self.get_dispatcher()(*arguments, **keywords)
        except Exception as error:
            raise self._translate_error(error) from error.__cause__

    def __get__(self, struct: Any, owner: type | None = None) -> Any:
        if struct is None:
            return self
        dispatcher = self.get_dispatcher()
        # The closure holds the handle, so that the struct can cache it without a reference cycle.
        handle = struct._handle
        lock = struct._lock

        def bound_method(*arguments: Any, **keywords: Any) -> Any:
            try:
                with lock:
                    return dispatcher(handle, *arguments, **keywords)
            except Exception as error:
                raise self._translate_error(error) from error.__cause__

        argument_count = self._integer_argument_count
        if argument_count is not None and argument_count <= _MAX_FAST_PATH_ARGUMENTS:
            bound_method = self._add_fast_path(bound_method, argument_count, handle, lock)
        bound_method.__doc__ = self.__doc__
        is_overridden = getattr(type(struct), self.__name__, None) is not self
        if not is_overridden:  # an overridden method is reached through `super`
            setattr(struct, self.__name__, bound_method)
        return bound_method

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._definition, self.inline)

    def _add_fast_path(
        self, bound_method: Callable[..., Any], argument_count: int, handle: Any, lock: Any
    ) -> Any:
        """Wrap a method of up to two integers so that it calls its machine code directly.

        Dispatching on types, and packing `*arguments`, each take longer than one step of a walk.
        """
        address = handle._address
        first_type = int if argument_count >= 1 else NoneType
        second_type = int if argument_count >= 2 else NoneType
        slow_call_count = 0
        entry_point: Any = None

        def call_fast_path(first: Any = None, second: Any = None, /, **keywords: Any) -> Any:
            if (
                not entry_point
                or keywords
                or type(first) is not first_type
                or type(second) is not second_type
            ):
                return call_slow_path(first, second, keywords)
            try:
                with lock:
                    if argument_count == 2:
                        return entry_point(address, first, second)
                    return entry_point(address, first) if argument_count else entry_point(address)
            except Exception as error:
                raise self._translate_error(error) from error.__cause__

        def call_slow_path(first: Any, second: Any, keywords: dict[str, Any]) -> Any:
            nonlocal slow_call_count, entry_point
            slow_call_count += 1
            if slow_call_count == _CALLS_BEFORE_FAST_PATH:
                entry_point = compile_entry_point(self, handle, *[0] * argument_count)
            if second is not None:
                return bound_method(first, second, **keywords)
            if first is not None:
                return bound_method(first, **keywords)
            return bound_method(**keywords)

        call_fast_path.__qualname__ = self.function.__qualname__
        return call_fast_path

    @functools.cached_property
    def _integer_argument_count(self) -> int | None:
        """The number of a method's arguments if all are annotated as `int`, or else None."""
        code = self.function.__code__
        if code.co_kwonlyargcount or code.co_flags & (CO_VARARGS | CO_VARKEYWORDS):
            return None
        hints = annotationlib.get_annotations(self._definition, format=annotationlib.Format.STRING)
        names = code.co_varnames[1 : code.co_argcount]
        return len(names) if all(hints.get(name) == "int" for name in names) else None

    def _translate_error(self, error: Exception) -> Exception:
        return translate_compile_error(error, self.function.__qualname__)


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](*, inline: bool) -> Callable[[Function], Function]: ...
def kernel(function: Callable[..., Any] | None = None, /, *, inline: bool = False) -> Any:
    """Compile a function, or a method of a `Struct`, with numba.

    A kernel takes numbers, arrays, the run, walkers and structs. It cannot allocate: create arrays
    in Python and pass them in. Indices into your own arrays are checked only by `check` and with
    `--debug`. Global numbers and arrays are read at compile time, and a kernel is recompiled at the
    start of a run if one of them has changed.

    Args:
        function: The function, when this is used as a bare decorator.
        inline: Whether to force inlining of a small, frequently called function.

    Returns:
        A function that can be called from Python and from other kernels.

    Raises:
        ContractError: On the first call, if numba cannot compile it.

    Example:
        ```python
        @vb.kernel
        def walk_randomly(walkers):
            while True:
                walkers.commit(0, walkers.propose(0))
                walkers.value(0)
        ```
    """
    if function is None:
        return functools.partial(Kernel, inline=inline)
    return Kernel(function, inline)


def drop_outdated_kernels() -> None:
    """Discard the compiled code of each plugin kernel whose global values have changed."""
    clear_plugin_fingerprints()
    for plugin_kernel in list(Kernel._plugin_kernels):
        fingerprint = get_fingerprint(plugin_kernel)
        plugin_kernel._dispatchers = {
            check_bounds: cached
            for check_bounds, cached in plugin_kernel._dispatchers.items()
            if cached.fingerprint == fingerprint
        }


@contextmanager
def enable_bounds_checks(enabled: bool = True) -> Iterator[None]:
    """If `enabled`, make an index out of range in a kernel raise `IndexError` in this block."""
    previous_setting = Kernel.bounds_checks_enabled
    Kernel.bounds_checks_enabled = previous_setting or enabled
    try:
        yield
    finally:
        Kernel.bounds_checks_enabled = previous_setting


def compile_entry_point(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """Compile a kernel for one signature.

    Args:
        function: The kernel.
        *examples: Arguments whose types give the signature.

    Returns:
        The machine code as a callable, which does not check the types of its arguments.

    Raises:
        CompileError: If numba cannot compile the kernel.
    """
    target_kernel = cast(Kernel, function)
    dispatcher = target_kernel.get_dispatcher()
    try:
        return dispatcher.compile(tuple(map(dispatcher.typeof_pyval, examples)))
    except Exception as error:
        raise target_kernel._translate_error(error) from None


@kernel(inline=True)
def copy(source: Array, out: Array) -> None:
    """Copy a 1-D array into the start of another, which `out[:] = source` cannot do in a kernel.

    Args:
        source: The array to read.
        out: The array to write, at least as long.

    Raises:
        ContractError: If `out` is shorter than `source`.
    """
    if len(out) < len(source):
        raise ContractError("copy: out is too short, expected len(out) >= len(source).")
    for index in range(len(source)):
        out[index] = source[index]
