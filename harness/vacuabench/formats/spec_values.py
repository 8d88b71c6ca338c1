"""Comparison and ordering of specs by the values of their parameters."""

import ast
import functools
import os
import re
from decimal import Decimal, InvalidOperation

from vacuabench.utils.files import expand_user_path

_NUMERIC_VALUE = re.compile(r"(?<==)(-?\d+(?:\.\d+)?(?:e-?\d+)?)(?=,|$)")
_KEYWORD_SPELLINGS = {
    "none": {"none", "auto"},
    "true": {"true", "t", "yes", "y", "on", "1"},
    "false": {"false", "f", "no", "n", "off", "0"},
}
"""The spellings that parameter validation accepts, by the text that is recorded."""


@functools.lru_cache(maxsize=4096)
def get_spec_sort_key(recorded_spec: str) -> tuple[str | float, ...]:
    """Return a key that sorts specs by their text, but numeric values by size: 500 before 1000."""
    pieces = _NUMERIC_VALUE.split(recorded_spec)
    return tuple(float(piece) if index % 2 else piece for index, piece in enumerate(pieces))


def is_key_in_spec(key: str, recorded_spec: str) -> bool:
    """Return whether a recorded spec names `key`, which it does unless the value is the default."""
    return f":{key}=" in recorded_spec or f",{key}=" in recorded_spec


def is_same_value(typed_text: str, recorded_text: str) -> bool:
    """Return whether a user's `typed_text` spells the value recorded as `recorded_text`.

    It needs no parameter declaration, so it also works for plugins that are not installed.
    """
    if typed_text.casefold() in _KEYWORD_SPELLINGS.get(recorded_text, {recorded_text.casefold()}):
        return True
    return (
        _is_same_number(typed_text, recorded_text)
        or _is_same_collection(typed_text, recorded_text)
        or _is_same_path(typed_text, recorded_text)
    )


def _is_same_number(typed_text: str, recorded_text: str) -> bool:
    try:
        typed_number = Decimal(typed_text)
        recorded_number = Decimal(recorded_text)
        if recorded_number == recorded_number.to_integral_value():
            return typed_number == recorded_number  # Large integers would collide as floats.
        return float(typed_number) == float(recorded_number)
    except InvalidOperation, ValueError:
        return False


def _is_same_collection(typed_text: str, recorded_text: str) -> bool:
    if not recorded_text.startswith(("(", "[", "{")):
        return False
    try:
        typed_value = ast.literal_eval(typed_text)
        recorded_value = ast.literal_eval(recorded_text)
        return bool(type(recorded_value)(typed_value) == recorded_value)
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return False


def _is_same_path(typed_text: str, recorded_text: str) -> bool:
    if os.sep not in typed_text + recorded_text:
        return False
    typed_path = os.path.abspath(expand_user_path(typed_text))  # noqa: PTH100 (resolves no links)
    return typed_path == os.path.abspath(recorded_text)  # noqa: PTH100
