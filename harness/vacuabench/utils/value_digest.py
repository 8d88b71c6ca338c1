"""Digests of arbitrary Python values that are the same in every process.

Neither `repr`, which truncates and shows addresses, nor `pickle`, whose bytes depend on the hash
seed and on object identity, can identify a value.
"""

import contextlib
import copyreg
import functools
import hashlib
import sys
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from types import (
    CodeType,
    FunctionType,
    LazyImportType,
    MappingProxyType,
    ModuleType,
    NoneType,
)
from typing import Any, TypeAliasType

import numpy as np

from vacuabench.utils.introspection import is_importable

_SCALAR_TYPES = (NoneType, bool, int, float, complex, str, bytes, bytearray, range)
_PICKLE_PROTOCOL = 4
_DERIVED_CLASS_ATTRIBUTES = frozenset({"_parameters", "_declarations", "_abc_impl"})
"""Cache attributes, which are excluded because they change while the class's code does not."""


class ValueDigester:
    """Computes digests from the contents of values.

    Functions and classes that no other process can import, such as those of a notebook, are
    digested by their code and by the globals that it names. All others are digested by name.

    Attributes:
        module_names: The visited modules, and the modules of visited classes and functions.
        opaque_type_names: The types whose contents could not be read.
    """

    def __init__(self) -> None:
        self.module_names: set[str] = set()
        self.opaque_type_names: set[str] = set()
        # Each value is kept alive, so that its id is not reused.
        self._visited: dict[int, tuple[object, bytes]] = {}

    def compute_digest(self, value: object) -> str:
        """Return 16 hexadecimal digits that depend on the whole of `value`."""
        return self._visit(value).hex()[:16]

    def _visit(self, value: object) -> bytes:
        if id(value) not in self._visited:
            self._visited[id(value)] = value, b"reference cycle"
            digest = hashlib.sha256(type(value).__qualname__.encode())
            for part in self._list_parts(value):
                digest.update(part)
            self._visited[id(value)] = value, digest.digest()
        return self._visited[id(value)][1]

    def _list_parts(self, value: Any) -> Iterable[bytes]:
        if type(value) in _SCALAR_TYPES or isinstance(value, PurePath):
            return [repr(value).encode()]
        if type(value) in (list, tuple):
            return map(self._visit, value)
        if isinstance(value, set | frozenset):
            return sorted(map(self._visit, value))
        if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
            contents = self._visit(value.tolist()) if value.dtype.hasobject else value.tobytes()
            return [repr((value.dtype, value.shape)).encode(), contents]
        try:
            return [self._visit(self._decompose(value))]
        except Exception:
            self.opaque_type_names.add(type(value).__name__)
            return []

    def _decompose(self, value: Any) -> object:
        """Return simpler values that determine `value`."""
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):  # its pickle contains a memory address
            return str(value.dtype), value.detach().cpu().tolist()
        match value:
            case MappingProxyType():
                return dict(value)
            case _ if type(value) is dict:
                return list(value.items())
            case LazyImportType():
                return value.resolve()
            case ModuleType():
                self.module_names.add(value.__name__)
                return value.__name__
            case type() | FunctionType() | TypeAliasType():
                return self._decompose_definition(value)
            case CodeType():
                return value.co_code, value.co_consts, value.co_names
            case property():
                return value.fget
            case functools.cached_property():
                return value.func
            case classmethod() | staticmethod():
                return value.__func__
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
        if isinstance(reduced, str):  # a global, such as a ufunc or a cached function
            return reduced, getattr(value, "__wrapped__", None)
        # The optional fourth and fifth items iterate over the contents of a container.
        return reduced[:3], [list(items or ()) for items in reduced[3:5]]

    def _decompose_definition(self, definition: Any) -> object:
        if isinstance(definition, TypeAliasType):
            return definition.__name__
        self.module_names.add(definition.__module__ or "builtins")
        if is_importable(definition):
            return definition.__module__, definition.__qualname__
        if isinstance(definition, type):
            members = {
                name: member
                for name, member in vars(definition).items()
                if name not in _DERIVED_CLASS_ATTRIBUTES
                and (not name.startswith("__") or isinstance(member, FunctionType))
            }
            members.pop("__annotate_func__", None)
            return definition.__name__, definition.__bases__, sorted(members.items())
        closure_values = []
        for cell in definition.__closure__ or ():
            with contextlib.suppress(ValueError):  # the variable has not been assigned yet
                closure_values.append(cell.cell_contents)
        return (
            definition.__code__,
            definition.__defaults__,
            definition.__kwdefaults__,
            closure_values,
            _select_globals(definition.__code__, definition.__globals__),
        )


def _select_globals(code: CodeType, namespace: Mapping[str, object]) -> dict[str, object]:
    referenced_globals = {name: namespace[name] for name in code.co_names if name in namespace}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            referenced_globals |= _select_globals(constant, namespace)
    return referenced_globals
