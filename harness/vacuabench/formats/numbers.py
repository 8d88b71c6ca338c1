"""Formatters for numbers, durations, counts and lists in reports and messages."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

MISSING = "–"
_ROUNDS_TO_THOUSAND = 999.5
_ROUNDS_TO_MILLION = 999_500
_APPROXIMATE_UNIT_LIMIT = 90
"""The number of seconds or minutes from which an estimated duration uses the next larger unit."""
_SI_SUFFIXES = {"M": 1e6, "G": 1e9, "T": 1e12}


class _TimeUnit(NamedTuple):
    name: str
    seconds: float
    max_value: float
    """The value, in this unit, from which the next larger unit is used."""


_TIME_UNITS = (
    _TimeUnit("ns", 1e-9, _ROUNDS_TO_THOUSAND),
    _TimeUnit("µs", 1e-6, _ROUNDS_TO_THOUSAND),
    _TimeUnit("ms", 1e-3, _ROUNDS_TO_THOUSAND),
    _TimeUnit("s", 1, _ROUNDS_TO_THOUSAND),
    _TimeUnit("min", 60, 180),
    _TimeUnit("h", 3600, 72),
    _TimeUnit("days", 86_400, math.inf),
)


def format_integer(number: float) -> str:
    """Format a count in full below a million, and to three significant figures above."""
    if number < _ROUNDS_TO_MILLION:
        return f"{round(number):,}"
    for suffix, magnitude in _SI_SUFFIXES.items():
        if number < _ROUNDS_TO_THOUSAND * magnitude:
            return f"{number / magnitude:.3g}{suffix}"
    return format_float(number)


def format_compact(number: float) -> str:
    """Format a count to at most three significant figures, such as `12.3k`."""
    if _ROUNDS_TO_THOUSAND <= number < _ROUNDS_TO_MILLION:
        return f"{format_float(number / 1000)}k"
    if 100 <= number < math.inf:
        return format_integer(number)
    return format_float(number)


def format_float(number: float | None, significant_figures: int = 3) -> str:
    """Format a number, in scientific notation only below 1e-4 and from 1e6."""
    if number is None:
        return MISSING
    if math.isinf(number):
        return "∞" if number > 0 else "-∞"
    text = f"{number:z.{significant_figures}g}"
    if 10**significant_figures - 0.5 <= abs(number) < 1e6:
        return f"{round(float(text)):,}"
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def format_ratio(ratio: float) -> str:
    """Format a ratio to two significant figures, or to three if it is close to 1."""
    return format_float(ratio, significant_figures=3 if 0.9 < ratio < 1.1 else 2)


def select_time_unit(seconds: float) -> tuple[str, float]:
    """Return the name of the most readable unit for a duration, and that unit in seconds."""
    for unit in _TIME_UNITS:
        if seconds and seconds < unit.max_value * unit.seconds:
            return unit.name, unit.seconds
    return "s", 1


def format_duration(seconds: float) -> str:
    """Format a duration with its unit."""
    unit_name, unit_seconds = select_time_unit(seconds)
    return f"{format_float(seconds / unit_seconds)} {unit_name}"


def format_approximate_duration(seconds: float) -> str:
    """Format an estimated duration in whole seconds, in minutes or in hours."""
    if seconds < _APPROXIMATE_UNIT_LIMIT:
        return f"{math.ceil(seconds)} s"
    minutes = seconds / 60
    if minutes < _APPROXIMATE_UNIT_LIMIT:
        return f"{format_float(minutes, significant_figures=2)} min"
    return f"{format_float(minutes / 60, significant_figures=2)} h"


def format_cost(number: float, unit: str) -> str:
    """Format a cost whose `unit` is "evaluations" or "seconds"."""
    return format_duration(number) if unit == "seconds" else f"{format_compact(number)} {unit}"


def format_percent(fraction: float | None) -> str:
    """Format a fraction as a percentage. A fraction below 1 is never rounded up to 100%."""
    if fraction is None:
        return MISSING
    return "99.9%" if 0.999 < fraction < 1 else f"{format_float(100 * fraction)}%"


def format_count(count: int, noun: str) -> str:
    """Format a count with a singular or plural noun, such as `2 classes`."""
    if count == 1:
        return f"1 {noun}"
    plural_suffix = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{plural_suffix}"


def format_list(names: Iterable[str]) -> str:
    """Join one or more names as in a sentence: `a, b and c`."""
    *leading_names, last_name = names
    return f"{', '.join(leading_names)} and {last_name}" if leading_names else last_name


def format_property(value: object) -> str:
    """Format a value of any type that a problem reports about itself or about a state."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, Fraction) and value.denominator > 1:
        return f"{value} ≈ {format_float(float(value), significant_figures=4)}"
    return format_float(value, significant_figures=6) if isinstance(value, float) else str(value)
