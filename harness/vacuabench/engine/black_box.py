"""Detection of white-box access by a searcher that declares itself a black box.

It catches accidental access, and is not a security boundary.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from vacuabench.core.problem import Problem

_BLACK_BOX_MEMBERS = frozenset(
    {"name", "spec", "settings", "parameters", "size", "size_parameters"}
    | {"space", "hints", "features"}
    | {"canonical", "compute_orbit_sizes", "random_images", "classes_only"}
    | {"encode", "decode", "parse", "nest", "columns", "split_records", "format_records"}
)


class ProblemView:
    """A proxy for a problem, which reports each access to a member that a black box may not use.

    Args:
        problem: The problem.
        report_access: Called with a description of each such access.
    """

    def __init__(self, problem: Problem, report_access: Callable[[str], None]) -> None:
        self._problem = problem
        self._report_access = report_access
        # Parameters are visible in the spec, except for arrays such as the weights.
        scalar_parameters = {
            parameter.attribute
            for parameter in problem.parameters().values()
            if not hasattr(getattr(problem, parameter.attribute), "__array__")
        }
        self._allowed_members = _BLACK_BOX_MEMBERS | scalar_parameters

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._problem)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._problem, name)
        if name not in self._allowed_members and not name.startswith("__"):
            self._report_access(f"read `problem.{name}`")
        return member

    def __reduce_ex__(self, protocol: Any) -> Any:
        self._report_access("copied the problem")
        return self._problem.__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(self._problem)


_active_view: ContextVar[ProblemView | None] = ContextVar("active_view", default=None)


@contextmanager
def monitor_problem_access(problem: Any) -> Iterator[None]:
    """If `problem` is a `ProblemView`, also report any use of an equal problem in this block."""
    token = _active_view.set(problem if type(problem) is ProblemView else None)
    try:
        yield
    finally:
        _active_view.reset(token)


def unwrap_problem(problem: Any) -> Problem:
    """Return `problem` without its proxy. If a black box is searching it, report the access."""
    is_view = type(problem) is ProblemView
    view = problem if is_view else _active_view.get()
    if view is not None and view.spec == problem.spec:
        view._report_access("used the problem outside the run, as `vb.census` or `vb.problem` does")
    return problem._problem if is_view else problem
