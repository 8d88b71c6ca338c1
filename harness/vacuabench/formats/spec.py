"""The parser and formatter of specs: `name` or `name:key=value,key=value`."""

import enum
import hashlib
import os
import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from pathlib import PurePath
from types import NoneType
from typing import Any

lazy import numpy as np

from vacuabench.utils.errors import InputError
lazy from vacuabench.utils.value_digest import ValueDigester

PROGRAM_NAME = "program"
"""The name of the searcher that runs an executable file."""

_DIGEST_LENGTH = 12
_LITERAL_TYPES = (NoneType, int, float, str, bytes)
_PLUGIN_FILE_SPEC = re.compile(
    r"(?P<path>.*?\.py)(?P<class_suffix>@\w+)?\s*(?::\s*(?P<parameters>[\w-]*\s*(?:=.*)?))?", re.S
)
_NAME_WITH_PARAMETER = re.compile(r"[\w-]+\s*:\s*[\w-]+\s*=")
# A comma separates parameters only where a key follows it, so a file name may contain one.
_PARAMETER_SEPARATOR = re.compile(r",(?=\s*[\w-]*\s*(?:=|$))")
_PROGRAM_ARGUMENTS_KEY = re.compile(r"(?:^|,)\s*args\s*=", re.IGNORECASE)
_FORMATTED_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
_KEYWORD_VALUES = frozendict({"none": None, "true": True, "false": False})
_MAX_INTEGER_DIGITS = 40


def normalize_key(key: str) -> str:
    """Return a parameter's name in lower case, with underscores for hyphens."""
    return key.strip().lower().replace("-", "_")


def parse_spec(text: str) -> tuple[str, dict[str, str]]:
    """Split a spec into its name, which may be the path of a .py file, and its parameters.

    Raises:
        InputError: If `text` is not a spec, or gives a parameter twice.
    """
    name, parameter_text = _split_name(text)
    return name, _parse_parameters(parameter_text, text)


def _parse_parameters(parameter_text: str, text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in filter(None, _PARAMETER_SEPARATOR.split(parameter_text)):
        key, equals_sign, value = (part.strip() for part in pair.partition("="))
        if not (key and equals_sign and value):
            raise InputError(f"Cannot read '{pair}' in '{text}'. Write each parameter key=value.")
        if normalize_key(key) in values:
            raise InputError(f"'{text}' gives {key} twice.")
        values[normalize_key(key)] = value
    return values


def parse_searcher_spec(text: str) -> tuple[str, dict[str, str]]:
    """Split a searcher's spec like `parse_spec`, with additional rules for programs.

    A name that is a path, but not of a .py file, stands for `program:file=PATH`. The parameter
    `args` of a program takes the rest of the spec.

    Raises:
        InputError: If `text` is not a spec, or gives a parameter twice.
    """
    name, _, parameter_text = (part.strip() for part in text.partition(":"))
    is_program_path = os.sep in name and not _PLUGIN_FILE_SPEC.fullmatch(name)
    if not is_program_path and name.lower() != PROGRAM_NAME:
        return parse_spec(text)
    parameter_text, *arguments = _PROGRAM_ARGUMENTS_KEY.split(parameter_text, maxsplit=1)
    values = _parse_parameters(parameter_text, text)
    if is_program_path and values.setdefault("file", name) != name:
        raise InputError(f"'{text}' gives file twice.")
    if arguments:
        values["args"] = arguments[0].strip()
    return PROGRAM_NAME, values


def _split_name(text: str) -> tuple[str, str]:
    if match := _PLUGIN_FILE_SPEC.fullmatch(text.strip()):
        path = match["path"]
        # `name:key=helper.py` is not a path, unless that file exists.
        if not _NAME_WITH_PARAMETER.match(path) or os.path.isfile(path):  # noqa: PTH113
            return path + (match["class_suffix"] or ""), match["parameters"] or ""
    name, _, parameter_text = text.partition(":")
    if "=" in name or "," in name:
        raise InputError(f"Cannot read '{text}'. A spec is name or name:key=value,key=value.")
    return name.strip(), parameter_text.strip()


def format_spec(name: str, values: Mapping[str, Any]) -> str:
    """Return the spec with this name and these parameter values."""
    pairs = ",".join(f"{key}={format_value(value)}" for key, value in values.items())
    return f"{name}:{pairs}" if pairs else name


def format_value(value: Any) -> str:
    """Return the shortest text that parses back to a value.

    A value without a text form is shown as a digest of its contents.
    """
    if isinstance(value, enum.Enum):
        return format_value(value.value)
    if getattr(value, "ndim", None) == 0:  # a numpy scalar
        return format_value(value.item())
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _format_number(value)
    if isinstance(value, str | PurePath | Fraction | Decimal | sentinel):
        return str(value)
    if type(value) is np.ndarray and value.ndim == 1 and value.dtype == np.float64:
        return f"array-{hashlib.sha256(value.tobytes()).hexdigest()[:_DIGEST_LENGTH]}"
    if literal := _format_literal(value):
        return literal
    name = value.__name__.strip("<>") if callable(value) and hasattr(value, "__name__") else ""
    digest = ValueDigester().compute_digest(value)[:_DIGEST_LENGTH]
    return f"{name or type(value).__name__.lower()}-{digest}"


def find_opaque_type(value: Any) -> str:
    """Return the name of a type in `value` whose contents `format_value` cannot read, or ""."""
    if isinstance(value, (*_LITERAL_TYPES, PurePath, np.ndarray)):
        return ""
    digester = ValueDigester()
    digester.compute_digest(value)
    return min(digester.opaque_type_names, default="")


def _format_literal(value: Any) -> str:
    """Return `value` as a Python literal with its sets sorted, or "" if it is not a literal."""
    if isinstance(value, np.generic):
        return _format_literal(value.item())
    if isinstance(value, _LITERAL_TYPES):
        return repr(value)
    if type(value) not in (list, tuple, set, frozenset, dict):
        return ""
    items = [_format_literal(item) for item in value]
    if isinstance(value, dict):
        value_texts = [_format_literal(item) for item in value.values()]
        items = [
            f"{key}: {text}" if key and text else ""
            for key, text in zip(items, value_texts, strict=True)
        ]
    elif isinstance(value, set | frozenset):
        items.sort()
    if not all(items):
        return ""
    text = ", ".join(items)
    if isinstance(value, tuple):
        return f"({text},)" if len(items) == 1 else f"({text})"
    if isinstance(value, list):
        return f"[{text}]"
    return f"{{{text}}}" if items or isinstance(value, dict) else "set()"


def _format_number(number: float) -> str:
    text = repr(float(number) if isinstance(number, float) else number).removesuffix(".0")
    if match := re.fullmatch(r"(?P<digits>-?\d*[1-9])(?P<zeros>0{5,})", text):
        return f"{match['digits']}e{len(match['zeros'])}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def parse_integer(text: str) -> int | None:
    """Return the integer that text such as `1e6` denotes, or None if it is not an integer."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    if not number.is_finite() or number.adjusted() >= _MAX_INTEGER_DIGITS:
        return None
    return int(number) if number == number.to_integral_value() else None


def split_values(text: str) -> list[str]:
    """Split a list of values at the commas that are outside brackets."""
    values = [""]
    depth = 0
    for character in text:
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        if character == "," and depth <= 0:
            values.append("")
        else:
            values[-1] += character
    return [value.strip() for value in values if value.strip()]


def parse_value(text: str) -> Any:
    """Invert `format_value` for numbers, booleans and None. Other text is returned unchanged."""
    if text in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text]
    if not _FORMATTED_NUMBER.fullmatch(text):
        return text
    integer = parse_integer(text)
    return integer if integer is not None and abs(integer) < 2**63 else float(text)
