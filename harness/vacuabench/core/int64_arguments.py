"""Wrappers that convert the `states` argument of a problem's methods to int64.

States are stored as int8 or int16, in which numpy arithmetic overflows without a warning.
"""

import functools
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

import numpy as np

from vacuabench.utils.arrays import to_numpy

_INT64 = np.dtype(np.int64)
_WRAPPER_MARKER = "converts_states_to_int64"


def wrap_state_methods(cls: type, method_names: Iterable[str]) -> None:
    """Make the methods that `cls` itself defines receive their first argument as int64.

    Args:
        cls: The class, which is modified.
        method_names: The methods whose first argument is a state or an array of states.
    """
    for name in method_names:
        member = vars(cls).get(name)
        if isinstance(member, FunctionType):
            setattr(cls, name, _wrap_function(member, states_index=1))
        elif isinstance(member, classmethod):
            setattr(cls, name, classmethod(_wrap_function(member.__func__, states_index=1)))
        elif isinstance(member, staticmethod):
            setattr(cls, name, staticmethod(_wrap_function(member.__func__, states_index=0)))


def _wrap_function(function: Callable[..., Any], states_index: int) -> Callable[..., Any]:
    if getattr(function, _WRAPPER_MARKER, False):
        return function
    parameter_names = function.__code__.co_varnames if isinstance(function, FunctionType) else ()
    states_keywords = parameter_names[states_index : states_index + 1]

    @functools.wraps(function)
    def call_with_int64(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) <= states_index:
            for keyword in keywords.keys() & states_keywords:
                keywords[keyword] = _convert_to_int64(keywords[keyword])
            return function(*arguments, **keywords)
        states = arguments[states_index]
        if type(states) is np.ndarray and states.dtype is _INT64:
            return function(*arguments, **keywords)
        converted = list(arguments)
        converted[states_index] = _convert_to_int64(states)
        return function(*converted, **keywords)

    setattr(call_with_int64, _WRAPPER_MARKER, True)
    return call_with_int64


def _convert_to_int64(states: Any) -> Any:
    """Convert integral `states` to int64. Other input is unchanged, for the method to reject."""
    try:
        array = to_numpy(states)
    except ValueError:
        return states
    if array.dtype.kind in "bi":
        return array.astype(np.int64)
    if array.dtype.kind not in "uf":
        return states
    with np.errstate(invalid="ignore"):
        converted = array.astype(np.int64)
    return converted if (converted == array).all() else states
