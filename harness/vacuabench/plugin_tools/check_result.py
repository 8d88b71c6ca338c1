"""`CheckResult`, the outcome of one contract check."""

from collections.abc import Callable
from typing import NamedTuple

from vacuabench.utils.errors import ContractError, InputError, format_error
from vacuabench.utils.tracebacks import format_error_location


class CheckResult(NamedTuple):
    """The outcome of one check. It has passed if `error_message` is empty."""

    name: str
    error_message: str = ""
    advice: str = ""
    """How to fix the error."""


def run_check(name: str, check: Callable[[], object], advice: str) -> CheckResult:
    """Run one check.

    Args:
        name: The name of the check.
        check: A function that fails by raising an exception.
        advice: How to fix a failure.
    """
    try:
        check()
    except (ContractError, InputError) as error:
        return CheckResult(name, str(error), advice)
    except Exception as error:
        return CheckResult(name, format_error(error) + format_error_location(error), advice)
    return CheckResult(name)
