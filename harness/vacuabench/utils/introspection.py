"""Queries about where a class or a function is defined."""

import sys
from typing import Any

BUILT_IN_PACKAGES = ("vacuabench", "vacuabench_plugins")


def is_built_in(definition: Any) -> bool:
    """Return whether a class or a function is part of vacuabench."""
    return str(definition.__module__).partition(".")[0] in BUILT_IN_PACKAGES


def is_local(definition: Any) -> bool:
    """Return whether a class or a function is defined inside a function, and has no import path."""
    return "<locals>" in definition.__qualname__


def is_importable(definition: Any) -> bool:
    """Return whether another process gets a class or a function by importing its name."""
    is_anonymous = "<" in definition.__qualname__  # local, or a lambda
    module_name = definition.__module__ or "builtins"
    return not is_anonymous and module_name != "__main__" and module_name in sys.modules
