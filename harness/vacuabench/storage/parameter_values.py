"""The values of parameters that their spec text does not determine, for the record of a run."""

import contextlib
from collections.abc import Mapping

import numpy as np

from vacuabench.core.parameters import Configurable
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.formats.spec import parse_value

type Scalar = bool | int | float | str
type ParameterValue = Scalar | None


def resolve_parameters(component: Configurable, problem: Problem | None) -> dict[str, Scalar]:
    """Return the resolved defaults of `component`, and its text values that look like numbers.

    Args:
        component: A problem or a searcher.
        problem: The problem of the run, or None if no method of either may be called.
    """
    settings = component.settings
    values: dict[str, Scalar] = {
        key: value
        for key, value in settings.items()
        if type(value) is str and parse_value(value) != value
    }
    if problem is None or not any(value is None for value in settings.values()):
        return values
    # An error in a plugin's code must not lose the run that is being recorded.
    with contextlib.suppress(Exception):
        for key, value in _find_defaults(component, problem).items():
            scalar = value.item() if isinstance(value, np.generic) else value
            if settings.get(key, "") is None and isinstance(scalar, bool | int | float | str):
                values[key] = scalar
    return values


def _find_defaults(component: Configurable, problem: Problem) -> Mapping[str, object]:
    """Return the resolved defaults. A problem has a property for each, named after its key."""
    if isinstance(component, Searcher):
        return component.resolve_defaults(problem)
    return {
        key: getattr(component, key, None)
        for key, parameter in component.parameters().items()
        if parameter.attribute != key and not parameter.takes_file
    }
