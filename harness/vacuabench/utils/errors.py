"""The exceptions of the harness, and helpers that build their messages."""

import difflib
from collections.abc import Iterable

_MIN_SUGGESTION_SIMILARITY = 0.5


class InputError(ValueError):
    """Raised for invalid input from the user. The message names the cause.

    A command prints the message without a traceback, and exits with 2.
    """


class LayoutError(InputError):
    """Raised when numbers are not arranged as a state, or when their arrangement is ambiguous."""


class ContractError(RuntimeError):
    """Raised when a searcher, a problem or a measure violates the contract of its interface."""


class CompileError(ContractError):
    """Raised when numba cannot compile a kernel."""


class Skip(Exception):
    """Raised by a searcher that does not support a problem. The run is stored with the reason."""


class RunOver(BaseException):
    """Raised inside an evaluation to end a search. `except Exception` does not catch it."""


def unknown_choice(kind: str, typed: str, choices: Iterable[str]) -> InputError:
    """Create the error for an unknown name.

    Args:
        kind: The category of the name, such as "manifold".
        typed: The name that the user gave.
        choices: The valid names.

    Returns:
        An error whose message suggests the closest choice and lists all of them.
    """
    valid_names = list(choices)
    matches = difflib.get_close_matches(
        typed.lower(), valid_names, n=1, cutoff=_MIN_SUGGESTION_SIMILARITY
    )
    suggestion = f" Did you mean '{matches[0]}'?" if matches else ""
    choices_text = f"Valid choices: {', '.join(valid_names)}." if valid_names else "There are none."
    return InputError(f"Unknown {kind} '{typed}'.{suggestion} {choices_text}")


def format_error(error: BaseException) -> str:
    """Return the message of `error`, prefixed by its type unless the harness defines that type."""
    if isinstance(error, InputError | ContractError):
        return str(error)
    return f"{type(error).__name__}: {error}"
