"""`Configurable`, whose typed and validated parameters are declared as annotated attributes."""

import ast
import contextlib
import enum
import functools
import inspect
import re
import time
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, Self, dataclass_transform

lazy import pydantic

from vacuabench.formats.spec import (
    find_opaque_type,
    format_spec,
    format_value,
    normalize_key,
    parse_integer,
)
from vacuabench.utils.annotations import (
    Alternative,
    evaluate_annotations,
    find_type_arguments,
    read_annotation_texts,
    split_alternatives,
)
from vacuabench.utils.errors import InputError, unknown_choice
from vacuabench.utils.files import expand_user_path

REQUIRED: Any = sentinel("REQUIRED", repr="required")
_COLLECTION_TYPES = frozenset({tuple, list, dict, set, frozenset, Sequence})
_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


@dataclass(frozen=True)
class Parameter:
    """One declared parameter of a problem, a searcher or a measure."""

    default: Any
    help: str = ""
    bounds: Mapping[str, float] = field(default_factory=dict)
    key: str = ""
    """The parameter's name in a spec."""
    attribute: str = ""
    annotated_types: tuple[Alternative, ...] = ()

    @functools.cached_property
    def alternatives(self) -> tuple[Any, ...]:
        """The types that it may have."""
        return tuple(alternative.bare_type for alternative in self.annotated_types)

    @functools.cached_property
    def choices(self) -> dict[str, Any]:
        """The values that a `Literal` or an enum lists, keyed by their text in a spec."""
        values: list[Any] = []
        for alternative in self.alternatives:
            if typing.get_origin(alternative) is Literal:
                values += typing.get_args(alternative)
            elif isinstance(alternative, enum.EnumType):
                values += alternative
        return {format_value(value): value for value in values}

    @property
    def takes_file(self) -> bool:
        """Whether its value may be a `Path`."""
        return Path in self.alternatives

    def validate(self, value: Any, owner_name: str) -> Any:
        """Convert a value, or its text in a spec, to the declared type.

        Args:
            value: The value or the text.
            owner_name: The name of the problem, searcher or measure, for error messages.

        Raises:
            InputError: If `value` has the wrong type, or is out of bounds.
        """
        try:
            validated = self._adapter.validate_python(self._parse_text(value))
        except pydantic.ValidationError as error:
            accepts_numbers = int in self.alternatives or float in self.alternatives
            if self.choices and not accepts_numbers:
                raise unknown_choice(f"{owner_name} {self.key}", str(value), self.choices) from None
            reason = error.errors()[0]["msg"].replace("Input should", "it should")
            choices_text = "".join(f", or '{choice}'" for choice in self.choices)
            raise InputError(
                f"{owner_name}: {self.key}={format_value(value)} is not valid: "
                f"{reason}{choices_text}."
            ) from None
        if validated is not self.default and (type_name := find_opaque_type(validated)):
            raise InputError(
                f"{owner_name}: {self.key} is not valid: it holds a {type_name}, whose value "
                "cannot be recorded. Pass data from which the plugin creates it."
            )
        return validated

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_adapter"}

    def _parse_text(self, value: Any) -> Any:
        """Parse the forms that pydantic rejects, such as 1e6, or a choice in another case."""
        if not isinstance(value, str):
            return value
        if value in self.choices:
            return self.choices[value]
        for text, choice in self.choices.items():
            if text.lower() == value.lower():
                return choice
        if value.lower() in ("none", "auto") and NoneType in self.alternatives:
            return None
        if self.takes_file:
            return expand_user_path(value)
        origins = {typing.get_origin(member) or member for member in self.alternatives}
        if origins & _COLLECTION_TYPES and str not in origins:
            with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                return ast.literal_eval(value)
        integer = parse_integer(value) if origins & {int, Literal} else None
        return value if integer is None else integer

    @functools.cached_property
    def _adapter(self) -> Any:
        members: list[Any] = []
        for member, metadata in self.annotated_types:
            if member in (int, float):
                metadata = (*metadata, self)
            constraints = [
                pydantic.Field(**item.bounds) if isinstance(item, Parameter) else item  # type: ignore[call-overload]
                for item in metadata
            ]
            is_fixed_value = member is NoneType or typing.get_origin(member) is Literal
            if constraints and not is_fixed_value:
                member = Annotated[member, *constraints]
            members.append(member)
        config = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        union: Any = typing.Union[tuple(members)]  # noqa: UP007
        return pydantic.TypeAdapter(union, config=config)


def parameter(default: Any = REQUIRED, help: str = "", *, key: str = "", **bounds: float) -> Any:
    """Declare a parameter with a help text and bounds.

    Args:
        default: Its value if a spec omits it. Without a default it is required.
        help: Its description in `vacuabench list` and `help()`.
        key: Its name in a spec, if that differs from the attribute's.
        **bounds: Any of `ge`, `gt`, `le` and `lt`, for a number.

    Returns:
        The declaration, to assign to an annotated class attribute.

    Example:
        ```python
        steps: int = vb.parameter(2000, "moves between restarts", ge=1)
        ```
    """
    return Parameter(default, help, bounds, key)


@dataclass_transform(kw_only_default=True)
class Configurable:
    """The base class of problems, searchers and measures: a name, and immutable parameters.

    Args:
        **values: The parameters, as values or as their text in a spec.

    Raises:
        InputError: If a parameter is unknown, missing or invalid.
    """

    name: ClassVar[str]
    """The component's name in a spec. By default the class `HillClimb` is named `hill-climb`."""
    results_version: ClassVar[int] = 0
    """For built-in classes: incremented with each change that alters results. Any other class is
    versioned by its source."""
    results_depend_on: ClassVar[tuple[str, ...]] = ()
    """For built-in classes: the libraries whose version can alter results."""
    _reserved: ClassVar[frozenset[str]] = frozenset({"name"})
    """The annotated attributes that are not parameters."""
    _keys_in_name: ClassVar[tuple[str, ...]] = ()
    """The parameters that determine the name, and that the spec therefore omits."""
    __definition_time__: ClassVar[float] = 0.0
    """When this process defined the class. A source file that is newer has been edited since."""
    _summary: ClassVar[str] = ""
    _recorded_settings: dict[str, Any] | None = None
    _declarations: ClassVar[dict[str, Parameter]] = {}
    """The results of `parameter`, by attribute name."""
    _parameters: ClassVar[dict[str, Parameter] | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__init__" in vars(cls):
            raise TypeError(
                f"{cls.__name__} defines __init__, whose arguments no spec could record. Declare "
                "them as annotated attributes (`steps: int = 10`), and compute anything else in "
                "a functools.cached_property."
            )
        if "name" not in vars(cls):
            cls.name = _WORD_BOUNDARY.sub("-", cls.__name__).lower()
        declarations: dict[str, Parameter] = {}
        for base in reversed(cls.__mro__):
            declarations |= vars(base).get("_declarations", {})
        for attribute, value in list(vars(cls).items()):
            if isinstance(value, Parameter):
                declarations[attribute] = value
                setattr(cls, attribute, value.default)
        cls._declarations = declarations
        cls._parameters = None
        cls.__definition_time__ = time.time()
        docstring = inspect.cleandoc(cls.__doc__ or "")
        cls._summary = docstring.partition("\n")[0]
        cls.__doc__ = (docstring + _format_parameter_help(cls)).strip()

    def __init__(self, **values: Any) -> None:
        parameters = self.parameters()
        validated_values = {}
        for name, value in values.items():
            key = normalize_key(name)
            if key not in parameters:
                raise unknown_choice(f"{self.name} parameter", name, parameters)
            validated_values[key] = parameters[key].validate(value, self.name)
        for key, declaration in parameters.items():
            value = validated_values.get(key, declaration.default)
            if value is REQUIRED:
                raise InputError(f"{self.name} needs a value for {key}: {self.name}:{key}=...")
            object.__setattr__(self, declaration.attribute, value)
        self.check()

    def check(self) -> None:
        """Validate the combination of parameters. It runs at construction, so keep it fast.

        Raises:
            InputError: If the parameters are inconsistent.
        """

    def derive(self, **values: Any) -> None:
        """From inside `check`, set parameters whose values follow from the others.

        Args:
            **values: The new values, by attribute name.
        """
        for attribute, value in values.items():
            object.__setattr__(self, attribute, value)

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """Return the declared parameters, by their names in a spec."""
        if cls._parameters is None:
            cls._parameters = _collect_parameters(cls)
        return cls._parameters

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every parameter, by its name in a spec."""
        return {
            key: getattr(self, declaration.attribute)
            for key, declaration in self.parameters().items()
        }

    @functools.cached_property
    def spec(self) -> str:
        """The name, followed by the parameters that differ from their defaults."""
        return format_spec_without(self)

    def but(self, **changes: Any) -> Self:
        """Return a copy with some parameters replaced.

        Args:
            **changes: The new values.

        Raises:
            InputError: If a parameter is unknown or invalid.
        """
        replacements = {normalize_key(name): value for name, value in changes.items()}
        return type(self)(**self.settings | replacements)

    def __setattr__(self, attribute: str, value: Any) -> None:
        if any(attribute == declaration.attribute for declaration in self.parameters().values()):
            raise AttributeError(f"Parameters are immutable. Use .but({attribute}=...) for a copy.")
        super().__setattr__(attribute, value)

    def __getstate__(self) -> dict[str, Any]:
        # A worker recomputes cached attributes, which may take gigabytes or contain raw pointers.
        attributes = (declaration.attribute for declaration in self.parameters().values())
        return {attribute: getattr(self, attribute) for attribute in attributes}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.spec}>"


def get_summary(cls: type[Configurable]) -> str:
    """Return the first line of a class's own docstring."""
    return cls._summary


def get_recorded_settings(component: Configurable) -> dict[str, Any]:
    """Return the parameter values for a run's record, as the user gave them."""
    return component._recorded_settings or component.settings


def set_recorded_settings(component: Configurable, settings: dict[str, Any]) -> None:
    """Make records show `settings`, such as the user's paths when a worker reads copied files."""
    component._recorded_settings = settings
    component.spec = format_spec_without(component)


def format_spec_without(component: Configurable, *omitted_keys: str) -> str:
    """Return the spec of a problem or a searcher, without the parameters `omitted_keys`."""
    parameters = component.parameters()
    omitted_keys += component._keys_in_name
    changed_settings = {
        key: value
        for key, value in get_recorded_settings(component).items()
        if key not in omitted_keys and format_value(value) != format_value(parameters[key].default)
    }
    return format_spec(component.name, changed_settings)


def _collect_parameters(cls: type[Configurable]) -> dict[str, Parameter]:
    annotations: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        # Evaluating only private annotations could trigger an unnecessary lazy import.
        if _list_parameter_attributes(cls, base):
            annotations |= evaluate_annotations(base)
    type_arguments = find_type_arguments(cls)
    parameters = {}
    for attribute, annotation in annotations.items():
        is_class_variable = ClassVar in (annotation, typing.get_origin(annotation))
        if is_class_variable or attribute in cls._reserved or attribute.startswith("_"):
            continue
        declaration = cls._declarations.get(attribute, Parameter(REQUIRED))
        key = normalize_key(declaration.key or attribute)
        parameters[key] = replace(
            declaration,
            default=getattr(cls, attribute, REQUIRED),
            key=key,
            attribute=attribute,
            annotated_types=tuple(split_alternatives(annotation, type_arguments)),
        )
    return parameters


def _list_parameter_attributes(cls: type[Configurable], base: type) -> list[str]:
    return [
        name
        for name, text in read_annotation_texts(base).items()
        if not name.startswith("_") and name not in cls._reserved and "ClassVar" not in text
    ]


def _format_parameter_help(cls: type[Configurable]) -> str:
    """Format the docstring section that lists the parameters, without evaluating their types."""
    lines = {}
    for base in reversed(cls.__mro__):
        for name in _list_parameter_attributes(cls, base):
            declaration = cls._declarations.get(name, Parameter(REQUIRED))
            default = format_value(getattr(cls, name, REQUIRED))
            lines[name] = f"    {declaration.key or name}: {declaration.help} (default: {default})"
    return "\n\nParameters:\n" + "\n".join(lines.values()) if lines else ""
