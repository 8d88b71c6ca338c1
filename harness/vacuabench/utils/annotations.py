"""Evaluation of the annotations that declare parameters and struct fields."""

import annotationlib
import collections.abc
import sys
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final, NamedTuple, NewType, TypeAliasType, TypeVar, Union

_STANDARD_NAMES = vars(typing) | vars(collections.abc) | {"Path": Path}
"""Names that linters move under `TYPE_CHECKING`, and whose meaning matters at run time."""


class Alternative(NamedTuple):
    """One member of a union, without aliases, and the `Annotated` metadata that applies to it."""

    bare_type: Any
    metadata: tuple[Any, ...]


class _UndefinedMeta(type):
    def __getitem__(cls, _: object) -> type:
        return cls

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __instancecheck__(cls, _: object) -> bool:
        return True


class _Undefined(metaclass=_UndefinedMeta):
    """Replaces a name that only a type checker imports. Every value is an instance of it."""


def read_annotation_texts(cls: type) -> dict[str, str]:
    """Return the source text of each annotation in the body of `cls`, without evaluating it."""
    return annotationlib.get_annotations(cls, format=annotationlib.Format.STRING)


def evaluate_annotations(
    cls: type, fallback_names: Mapping[str, Any] = frozendict()
) -> dict[str, Any]:
    """Evaluate the annotations in the body of `cls`. An undefined name stands for any type.

    Args:
        cls: The class. Its bases are not included.
        fallback_names: The values of names that the module of `cls` may leave undefined.
    """
    annotations = annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    module_names = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    local_names: dict[str, Any] = {
        parameter.__name__: parameter for parameter in cls.__type_params__
    }
    holder = type("Holder", (), {"__annotations__": annotations})
    fallback_names = _STANDARD_NAMES | dict(fallback_names)
    while True:
        try:
            return typing.get_type_hints(holder, module_names, local_names, include_extras=True)
        except NameError as error:
            name = str(error.name)
            if name in local_names:
                raise
            local_names[name] = vars(cls).get(name) or fallback_names.get(name, _Undefined)


def split_alternatives(
    annotation: Any, type_arguments: Mapping[TypeVar, Any] = frozendict()
) -> list[Alternative]:
    """Flatten unions, `type` aliases, `Annotated`, `NewType`, `Final` and type variables.

    Args:
        annotation: An evaluated annotation.
        type_arguments: The value of each type variable. An unlisted one means its bound.
    """
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin is Annotated:
        return [
            Alternative(bare_type, metadata + arguments[1:])
            for bare_type, metadata in split_alternatives(arguments[0], type_arguments)
        ]
    if origin in (Union, Final):
        members = arguments
    elif isinstance(origin, TypeAliasType):
        members = (_substitute_alias_arguments(origin, arguments),)
    elif isinstance(annotation, TypeAliasType):
        members = (_evaluate_alias(annotation),)
    elif isinstance(annotation, NewType):
        members = (annotation.__supertype__,)
    elif isinstance(annotation, TypeVar) and annotation in type_arguments:
        members = (type_arguments[annotation],)
    elif isinstance(annotation, TypeVar):
        members = annotation.__constraints__ or (annotation.__bound__ or Any,)
    elif annotation is None:
        return [Alternative(type(None), ())]
    else:
        return [Alternative(Any if annotation is _Undefined else annotation, ())]
    return [item for member in members for item in split_alternatives(member, type_arguments)]


def find_type_arguments(cls: type) -> dict[TypeVar, Any]:
    """Return the types that `cls` and its ancestors pass to their generic bases."""
    type_arguments = {}
    for ancestor in cls.__mro__:
        for base in vars(ancestor).get("__orig_bases__", ()):
            variables = getattr(typing.get_origin(base), "__parameters__", ())
            for variable, argument in zip(variables, typing.get_args(base), strict=False):
                if argument is not variable:
                    type_arguments[variable] = argument
    return type_arguments


def _evaluate_alias(alias: TypeAliasType) -> Any:
    try:
        return alias.__value__
    except NameError:
        return Any


def _substitute_alias_arguments(alias: TypeAliasType, arguments: tuple[Any, ...]) -> Any:
    value = _evaluate_alias(alias)
    by_variable = dict(zip(alias.__type_params__, arguments, strict=False))
    if isinstance(value, TypeVar):
        return by_variable.get(value, value)
    variables = getattr(value, "__parameters__", ())
    if not variables:
        return value
    return value[tuple(by_variable.get(variable, variable) for variable in variables)]
