"""The `Searcher` interface."""

import importlib
from collections.abc import Mapping
from typing import ClassVar

from vacuabench.core.parameters import Configurable
from vacuabench.core.problem import Problem
from vacuabench.utils.errors import ContractError

# Listing searchers must not import numba.
lazy from vacuabench.engine.run import Run


class Searcher(Configurable):
    """A search algorithm. A subclass defines `search`, and parameters as annotated attributes.

    Example:
        ```python
        class Guess(vb.Searcher):
            batch: int = 100

            def search(self, run):
                while True:
                    run.evaluate(run.random_states(self.batch))
        ```
    """

    white_box: ClassVar[bool] = False
    """Set this if the searcher reads more of a problem than its bounds, features and notation.
    Its evaluation counts are then not comparable, so it is ranked by seconds alone. A run that
    reads more without this declaration is also marked white-box."""

    preload: ClassVar[tuple[str, ...]] = ()
    """The modules that `search` imports. They are imported before the clock starts."""

    repeats_exactly: ClassVar[bool] = True
    """Whether a seed gives the same run on every processor. If not, as with torch, a leaderboard
    verifies the searcher's results within the variation between its seeds."""

    rehearsal: ClassVar[int] = 0
    """The number of evaluations of a warm-up run, which precedes the searcher's first run on a
    built-in problem in each process. It keeps first-call costs out of the search time, and is safe
    only for a searcher without side effects."""

    def search(self, run: Run) -> None:
        """Evaluate states until the run raises `RunOver`. An infinite loop is expected.

        To end the search early, return or call `run.stop(reason)`.

        Args:
            run: The run, which evaluates, counts and records, and has the seeded generators.

        Raises:
            Skip: If the searcher does not support the problem.
            ContractError: If a subclass does not define this method.
        """
        raise ContractError(f"The searcher '{self.name}' has no `search` method.")

    def check_problem(self, problem: Problem) -> None:
        """Validate the searcher's parameters against a problem, before any run starts.

        Args:
            problem: One of the problems of the campaign.

        Raises:
            InputError: If a parameter is invalid for `problem`.
        """

    def resolve_defaults(self, problem: Problem) -> Mapping[str, float | str | None]:
        """Return the values that parameters left at None take on a problem, for frames and tables.

        Args:
            problem: The problem of a run that has ended.
        """
        return {}

    def prepare(self) -> None:
        """Do untimed set-up before the search. By default, import the modules in `preload`."""
        for module_name in self.preload:
            importlib.import_module(module_name)
