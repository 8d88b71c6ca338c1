"""`Struct`, a record whose fields and `@kernel` methods work from Python and inside kernels."""

import ctypes
import functools
import threading
import typing
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, dataclass_transform

import numpy as np
from numba import from_dtype, types

from vacuabench.jit.fingerprint import get_fingerprint
from vacuabench.jit.numba_internals import Field, StructType, compiler_lock
from vacuabench.utils.annotations import evaluate_annotations, split_alternatives
from vacuabench.utils.errors import ContractError
from vacuabench.utils.introspection import is_built_in

type Var[T] = Annotated[T, "mutable"]
"""Marks a mutable field of a `Struct`, as in `count: Var[int]`. All other fields are immutable."""
type Const[T] = Annotated[T, "constant"]
"""Marks a number field that is a compile-time constant, so that loops over it unroll. Each value
is compiled separately."""

_SCALAR_TYPES: frozendict[Any, Any] = frozendict(
    {
        (bool, np.bool_): types.boolean,
        (int, np.integer): types.int64,
        (float, np.floating): types.float64,
    }
)
_REQUIRED: Any = sentinel("_REQUIRED")


@dataclass_transform(kw_only_default=True)
class Struct:
    """A record whose fields and `@kernel` methods work both from Python and inside kernels.

    Declare the fields as annotations. A field contains an int, a float, a bool, a C-contiguous
    array or another struct. It is immutable unless it is marked `Var`. A kernel is compiled for
    each struct class that it is called with, so one generic searcher inlines every problem.

    Args:
        **fields: A value for each field that has no default.

    Raises:
        TypeError: If a field is unknown or missing, or its value has an unsupported type.

    Example:
        ```python
        class Counter(vb.Struct):
            step: int
            total: vb.Var[int] = 0

            @vb.kernel
            def advance(self):
                self.total += self.step
        ```
    """

    _defaults: ClassVar[dict[str, Any]] = {}
    _shares_its_lock: ClassVar[bool] = False
    """Whether each struct that contains this one uses its lock, which serialises their calls."""

    # Inside a kernel, `x.name(...)` calls `_name_in_kernel` if the class has one. That leaves
    # `name` free for a Python method that accepts more types.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        defaults: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            defaults |= vars(base).get("_defaults", {})
        for name, annotation in evaluate_annotations(cls, {"Var": Var, "Const": Const}).items():
            if ClassVar not in (annotation, typing.get_origin(annotation)):
                defaults[name] = vars(cls).get(name, _REQUIRED)
                setattr(cls, name, _FieldDescriptor(name, annotation))
        cls._defaults = defaults

    def __init__(self, **fields: Any) -> None:
        cls = type(self)
        values = cls._defaults | fields
        unknown_names = [name for name in values if name not in cls._defaults]
        missing_names = [name for name, value in values.items() if value is _REQUIRED]
        if unknown_names or missing_names:
            raise TypeError(
                f"{cls.__name__}: unknown fields {unknown_names}, missing fields {missing_names}"
            )
        typed_fields = tuple(getattr(cls, name).infer_type(value) for name, value in values.items())
        self._numba_type_, layout = _create_layout(cls, _get_fingerprint(cls), typed_fields)  # type: ignore[arg-type]
        self._memory = layout()
        self._address = ctypes.addressof(self._memory)
        self._references: dict[str, Any] = {}
        """The Python objects to which `_memory` points."""
        for name, value in values.items():
            getattr(cls, name).store_value(self, value)
        member_locks = (
            member._shared_lock
            for member in self._references.values()
            if isinstance(member, Struct)
        )
        member_lock = next(filter(None, member_locks), None)
        self._lock: Any = member_lock or threading.RLock()
        self._shared_lock: Any = self._lock if member_lock or cls._shares_its_lock else None
        self._handle = SimpleNamespace(
            _numba_type_=self._numba_type_,
            _address=self._address,
            keep_alive=(self._memory, self._references),
        )

    def __reduce__(self) -> Any:
        raise ContractError(
            f"A {type(self).__name__} cannot be copied or sent to another process, where its "
            "evaluations would not be counted. Use it in this process, from any thread."
        )


class Callback:
    """A struct field that a kernel can pass to `call_python`, with one integer.

    Args:
        method: Called with the owner and that integer.
        owner: By default, the struct that contains the field. The reference is weak, since a cycle
            would keep gigabytes alive after a run.
    """

    def __init__(self, method: Callable[[Any, int], object], owner: object = None) -> None:
        self.method = method
        self.owner: Any = None if owner is None else weakref.ref(owner)

    def __call__(self, argument: int) -> None:
        self.method(self.owner(), argument)


class _FieldDescriptor:
    def __init__(self, name: str, annotation: Any) -> None:
        self.name = name
        (bare_type, markers), *other_types = split_alternatives(annotation)
        self.is_mutable = "mutable" in markers
        self.is_constant = "constant" in markers
        # Without a declared scalar type, as in a generic class, the value determines the type.
        self.scalar_type = None if other_types else _find_scalar_type(bare_type)
        has_declared_type = bare_type is not Any and not other_types
        if self.is_constant and has_declared_type and self.scalar_type is None:
            raise TypeError(
                f"The Const field '{name}' must be an int, a float or a bool, got {bare_type}"
            )

    def infer_type(self, value: Any) -> Field:
        if (scalar_type := self.scalar_type or _find_scalar_type(type(value))) is not None:
            numba_type = scalar_type
        elif isinstance(value, np.ndarray) and value.flags.c_contiguous:
            numba_type = _get_array_type(value.dtype, value.ndim)
        elif isinstance(value, Callback):
            numba_type = types.int64
        elif isinstance(value, Struct):
            numba_type = value._numba_type_
        else:
            raise TypeError(
                f"The field '{self.name}' must be a number, a C-contiguous array or a struct, got "
                f"{type(value).__name__}"
            )
        constant = _get_c_type(numba_type)(value).value if self.is_constant else None
        return Field(self.name, numba_type, self.is_mutable, constant)

    def store_value(self, struct: Struct, value: Any) -> None:
        if self.scalar_type is None and isinstance(value, np.ndarray | Struct | Callback):
            struct._references[self.name] = value
            if isinstance(value, np.ndarray):
                value = (value.ctypes.data, *value.shape)
            elif isinstance(value, Struct):
                value = value._address
            else:
                value.owner = value.owner or weakref.ref(struct)
                value = id(value)
        setattr(struct._memory, self.name, value)

    def __get__(self, struct: Struct | None, owner: type | None = None) -> Any:
        if struct is None:
            return self
        if self.name in struct._references:
            return struct._references[self.name]
        return getattr(struct._memory, self.name)

    def __set__(self, struct: Struct, value: Any) -> None:
        if not self.is_mutable:
            raise AttributeError(f"The field '{self.name}' is immutable. Declare it as Var[...].")
        if self.scalar_type is None:
            expected_type = struct._numba_type_.fields[self.name].numba_type
            actual_type = self.infer_type(value).numba_type
            if actual_type != expected_type:
                raise TypeError(
                    f"The field '{self.name}' must keep its type {expected_type}, got {actual_type}"
                )
        self.store_value(struct, value)


def _find_scalar_type(python_type: Any) -> Any:
    if isinstance(python_type, type):
        for classes, numba_type in _SCALAR_TYPES.items():
            if issubclass(python_type, classes):
                return numba_type
    return None


def _get_c_type(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Array):  # the data pointer, then the shape
        return ctypes.c_int64 * (1 + numba_type.ndim)
    if numba_type == types.float64:
        return ctypes.c_double
    return ctypes.c_bool if numba_type == types.boolean else ctypes.c_int64


# These cached functions hold the compiler lock, so that a run's clock excludes their time.
_get_plugin_fingerprint = compiler_lock(get_fingerprint)
_get_built_in_fingerprint = functools.cache(_get_plugin_fingerprint)


def _get_fingerprint(cls: type) -> str:
    """Skip the lock for a built-in class, which cannot change. Taking it halts the clock."""
    return _get_built_in_fingerprint(cls) if is_built_in(cls) else _get_plugin_fingerprint(cls)


@functools.cache
@compiler_lock  # type: ignore[untyped-decorator]
def _get_array_type(dtype: np.dtype[Any], dimension_count: int) -> Any:
    return types.Array(from_dtype(dtype), dimension_count, "C")


@functools.cache
@compiler_lock  # type: ignore[untyped-decorator]
def _create_layout(
    cls: type, _fingerprint: str, fields: tuple[Field, ...]
) -> tuple[StructType, type[ctypes.Structure]]:
    members = [(field.name, _get_c_type(field.numba_type)) for field in fields]
    layout = type("Layout", (ctypes.Structure,), {"_fields_": members})
    offsets = {field.name: getattr(layout, field.name).offset for field in fields}
    return StructType(cls, fields, offsets), layout
