"""The built-in problems, registered through the same hook as a plugin's problems."""

from vacuabench import Entry, hookimpl

_PROBLEM_NAMES = ("adk", "monad", "lines", "flux", "polytopes")


@hookimpl
def vacuabench_problems() -> list[Entry]:
    return [Entry(name, f"{__name__}.{name}:{name.title()}") for name in _PROBLEM_NAMES]
