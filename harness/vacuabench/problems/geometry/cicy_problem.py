"""The base class of the problems that can be posed on any CICY."""

import functools
from pathlib import Path

from vacuabench import InputError, Problem, parameter
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.configurations import get_named_cicy
lazy from vacuabench.problems.geometry.cicy_list import read_cicy
lazy from vacuabench.problems.geometry.random_cicys import get_random_cicy


class CicyProblem(Problem):
    """A problem whose manifold is selected by name, from a file, or at random.

    A subclass declares `manifold` again, with its own choices and default.
    """

    manifold: str = parameter("cicy7447", "the threefold")
    configuration: Path | None = parameter(
        None, "a configuration matrix or a CICY list, in place of manifold"
    )
    number: int | None = parameter(None, "the number of an entry in that list", ge=1)
    h: int | None = parameter(None, "selects a random favourable CICY with this h11", ge=1)
    instance: int = parameter(0, "the index of that random CICY", ge=0)

    def check(self) -> None:
        defaults = self.parameters()
        selectors = [
            f"{key}={getattr(self, key)}"
            for key in ("manifold", "configuration", "h")
            if getattr(self, key) != defaults[key].default
        ]
        if len(selectors) > 1:
            raise InputError(
                f"{self.name}: give only one of manifold, configuration and h, "
                f"got {' and '.join(selectors)}."
            )
        if self.number is not None and self.configuration is None:
            raise InputError(
                f"{self.name}: number={self.number} needs configuration=FILE with your copy of the "
                "CICY list, which vacuabench does not include."
            )
        if self.instance and self.h is None:
            raise InputError(
                f"{self.name}: instance={self.instance} selects a random CICY, so it needs h, "
                f"as in {self.name}:h=7,instance={self.instance}."
            )

    @property
    def selects_cicy(self) -> bool:
        """Whether `configuration` or `h` selects the threefold, in place of `manifold`."""
        return self.configuration is not None or self.h is not None

    @functools.cached_property
    def cicy(self) -> Cicy:
        """The threefold."""
        if self.configuration is not None:
            return read_cicy(self.configuration, self.number)
        if self.h is not None:
            return get_random_cicy(self.h, self.instance)
        return get_named_cicy(self.manifold)

    @property
    def has_instances(self) -> bool:
        return self.h is not None

    @property
    def size_parameters(self) -> tuple[str, ...]:
        return ("manifold", "configuration", "number", "h")
