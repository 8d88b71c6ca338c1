"""Fingerprints of all that numba compiles into a kernel: its bytecode, and each value it reads.

Compiled code is cached under these fingerprints, so it is never reused for other code or values. A
value that cannot be described, such as a function that numba itself compiled, makes the fingerprint
valid in the current process only.
"""

import dis
import enum
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, EllipsisType, FunctionType, LazyImportType, ModuleType, NoneType
from typing import Any

import numpy as np

from vacuabench.utils.digests import compute_digest, compute_file_digest
from vacuabench.utils.introspection import is_built_in, is_local

PROCESS_LOCAL_MARKER = "unshared"
"""Marks a fingerprint, and any name derived from it, that must not be a key of the disk cache."""

# Functions of these packages read no user values, and their versions are in the cache key.
_LIBRARY_PACKAGES = sys.stdlib_module_names | {"numpy", "numba", "vacuabench"}
_TYPES_WITH_EXACT_REPR = (int, float, complex, str, bytes, NoneType, EllipsisType, slice, np.dtype)
_plugin_fingerprints: dict[Any, str] = {}


def get_fingerprint(definition: Any) -> str:
    """Return the fingerprint of a kernel, or of all the kernel methods of a class."""
    if is_built_in(definition):
        return _get_built_in_fingerprint(definition)
    if definition not in _plugin_fingerprints:
        _plugin_fingerprints[definition] = _compute_fingerprint(definition)
    return _plugin_fingerprints[definition]


def clear_plugin_fingerprints() -> None:
    """Discard the cached fingerprints of plugins, whose global values may have changed."""
    _plugin_fingerprints.clear()


def _compute_fingerprint(definition: Any) -> str:
    description: Any
    if isinstance(definition, type):
        members: dict[str, Any] = {}
        for base in reversed(definition.__mro__):
            members |= vars(base)
        description = {
            name: get_fingerprint(member) for name, member in members.items() if _is_kernel(member)
        }
    else:
        description = (definition.inline, _describe_function(definition.function, {definition}))
    text = repr((definition.__module__, definition.__qualname__, description))
    if is_local(definition) or PROCESS_LOCAL_MARKER in text:
        return f"{PROCESS_LOCAL_MARKER}{compute_digest(text, id(definition))}"
    return compute_digest(text)


_get_built_in_fingerprint = functools.cache(_compute_fingerprint)


def _is_kernel(value: Any) -> bool:
    return getattr(type(value), "is_kernel", False) is True


def _describe_function(function: FunctionType, ancestors: set[Any]) -> Any:
    code_objects = list(_iterate_code_objects(function.__code__))
    names = {name for code in code_objects for name in code.co_names}
    _resolve_lazy_globals(function, code_objects, names)
    referenced_values = [
        *(constant for code in code_objects for constant in code.co_consts),
        *(function.__globals__[name] for name in sorted(names & function.__globals__.keys())),
        *(cell.cell_contents for cell in function.__closure__ or ()),
        function.__defaults__,
        tuple((function.__kwdefaults__ or {}).items()),
    ]
    bytecode = [
        (code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable)
        for code in code_objects
    ]
    return bytecode, [_describe_value(value, names, ancestors) for value in referenced_values]


def _resolve_lazy_globals(
    function: FunctionType, code_objects: list[CodeType], names: set[str]
) -> None:
    """Import what `function` reads lazily, since numba would find a proxy in its globals."""
    namespace = function.__globals__
    lazy_names = {name for name in names if isinstance(namespace.get(name), LazyImportType)}
    if not lazy_names:
        return
    for code in code_objects:
        for instruction in dis.get_instructions(code):
            if instruction.opname == "LOAD_GLOBAL" and instruction.argval in lazy_names:
                lazy_names.remove(instruction.argval)
                namespace[instruction.argval] = namespace[instruction.argval].resolve()


def _iterate_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_code_objects(constant)


def _describe_value(value: Any, names: set[str], ancestors: set[Any]) -> Any:
    """Return a structure whose `repr` identifies `value` as far as a kernel can observe it.

    Args:
        value: A constant, a global or a closure variable of a kernel.
        names: The global and attribute names in the kernel's bytecode.
        ancestors: The kernels and modules that are being described, to stop at a cycle.
    """
    if isinstance(value, enum.Enum):
        return repr(value), _describe_value(type(value), names, ancestors)
    if isinstance(value, np.ndarray | np.generic):
        contents_digest = hashlib.sha256(value.tobytes()).hexdigest()
        return str(value.dtype), value.shape, value.strides, contents_digest
    if isinstance(value, _TYPES_WITH_EXACT_REPR):
        return repr(value)
    if isinstance(value, tuple):
        items = [_describe_value(item, names, ancestors) for item in value]
        return getattr(value, "_fields", ()), items
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, CodeType):
        return value.co_name  # `_iterate_code_objects` covers its contents
    if isinstance(value, type):
        enum_members = dict(getattr(value, "__members__", {}))
        tuple_fields = (getattr(value, "_fields", ()), getattr(value, "_field_defaults", {}))
        return value.__module__, value.__qualname__, repr(enum_members), repr(tuple_fields)
    if _is_kernel(value) and is_built_in(value):
        return get_fingerprint(value)
    if (_is_kernel(value) or isinstance(value, ModuleType)) and value in ancestors:
        return "cycle"
    if _is_kernel(value):
        return value.inline, _describe_function(value.function, ancestors | {value})
    if isinstance(value, ModuleType):
        return _describe_module(value, names, ancestors | {value})
    if type(value).__name__ == "_Intrinsic" and is_built_in(value):
        return value.__name__, compute_file_digest(sys.modules[value.__module__].__file__ or "")
    if _is_library_function(value):
        return value.__name__, getattr(value, "__module__", None)
    # numba rejects lists, dicts and plain objects, so this global only shares an attribute's name.
    if not callable(value) and not hasattr(value, "_numba_type_"):
        return None
    return PROCESS_LOCAL_MARKER, id(value)


def _is_library_function(value: Any) -> bool:
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    package = getattr(module, "__name__", "").partition(".")[0]
    is_ctypes_function = hasattr(value, "argtypes")
    return package in _LIBRARY_PACKAGES and hasattr(value, "__name__") and not is_ctypes_function


def _describe_module(module: ModuleType, names: set[str], ancestors: set[Any]) -> Any:
    if module.__name__.partition(".")[0] in _LIBRARY_PACKAGES:
        return module.__name__
    members = {name: getattr(module, name) for name in names if hasattr(module, name)}
    # A kernel may pass the module to another, so include data that `names` omits.
    members |= {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, int | float | tuple | np.ndarray | np.generic)
        and not name.startswith("__")
    }
    return {name: _describe_value(members[name], names, ancestors) for name in sorted(members)}
