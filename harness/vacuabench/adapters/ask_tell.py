"""A searcher base class for optimisers with an ask-and-tell interface."""

from typing import Any

from numpy.typing import ArrayLike

from vacuabench.engine.searcher import Searcher
from vacuabench.utils.arrays import Floats
lazy from vacuabench.engine.run import Run


class AskTell(Searcher):
    """A searcher that wraps an optimiser which proposes points and receives their values.

    A subclass implements `start`, `ask` and `tell`. Each point is rounded to the nearest state.
    """

    def start(self, run: Run) -> Any:
        """Create an optimiser.

        Args:
            run: Supplies the bounds `run.space.low` and `.high`, and seeds from `run.rng`.

        Returns:
            The optimiser, which is passed to `ask` and `tell`.
        """
        raise NotImplementedError

    def ask(self, optimiser: Any) -> ArrayLike | None:
        """Get the next points from the optimiser.

        Args:
            optimiser: The object that `start` returned.

        Returns:
            One point per row, or None to restart with a new optimiser.
        """
        raise NotImplementedError

    def tell(self, optimiser: Any, values: Floats) -> None:
        """Pass the values of the last points to the optimiser.

        Args:
            optimiser: The object that `start` returned.
            values: One value per point. Higher is better, so negate them for a minimiser.
        """
        raise NotImplementedError

    def search(self, run: Run) -> None:
        """Alternate `ask` and `tell` until the run ends.

        Args:
            run: Evaluates the points.
        """
        while True:
            optimiser = self.start(run)
            evaluations_before = run.evaluations()
            while (points := self.ask(optimiser)) is not None:
                self.tell(optimiser, run.evaluate(run.space.nearest(points)))
            if run.evaluations() == evaluations_before:
                run.stop("a new optimiser proposed no points")
