"""Serialisation of classes from scripts and notebooks, for worker processes."""

import annotationlib
import io
from types import FunctionType, LazyImportType
from typing import Any, TypeAliasType

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Adds lazy imports, `type` aliases and deferred annotations, on which cloudpickle fails."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LazyImportType):
            return _return_argument, (value.resolve(),)
        if isinstance(value, TypeAliasType) and value.__module__ == "__main__":
            try:
                aliased_type = value.__value__
            except NameError:  # it names a type that only a type checker imports
                aliased_type = Any
            return _create_alias, (value.__name__, aliased_type, value.__type_params__)
        if isinstance(value, FunctionType):
            _replace_undefined_annotations(value)
        return super().reducer_override(value)


def serialize(value: Any) -> bytes:
    """Pickle `value`. Definitions that a worker cannot import are included by value."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def _replace_undefined_annotations(function: FunctionType) -> None:
    """Turn annotations that cannot be evaluated into text, since cloudpickle evaluates them."""
    try:
        annotationlib.get_annotations(function)
    except NameError:
        function.__annotations__ = annotationlib.get_annotations(
            function, format=annotationlib.Format.STRING
        )


def _return_argument(value: Any) -> Any:
    return value


def _create_alias(name: str, value: Any, type_parameters: tuple[Any, ...]) -> Any:
    constructor: Any = TypeAliasType
    return constructor(name, value, type_params=type_parameters)
