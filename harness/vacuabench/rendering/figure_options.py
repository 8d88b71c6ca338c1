"""The user's options for exported figures, and lookup of a figure by name."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from vacuabench.utils.errors import InputError, unknown_choice

FIGURE_FORMATS = ("pdf", "svg", "png")

_MIN_INCHES = 1.5
_MAX_INCHES = 50


@dataclass(frozen=True)
class FigureOptions:
    """The size and titles of figures.

    Raises:
        InputError: If `size` is not two numbers in the supported range.
    """

    size: tuple[float, float] | None = None
    """The width and height in inches. By default they follow from the panels."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """A title above a figure, by its name or the start of its name."""
    panel_titles: bool = True
    """Whether panels have their titles."""

    def __post_init__(self) -> None:
        if self.size is None:
            return
        try:
            width, height = map(float, self.size)
        except TypeError, ValueError:
            width = height = math.nan
        if not (_MIN_INCHES <= width <= _MAX_INCHES and _MIN_INCHES <= height <= _MAX_INCHES):
            raise InputError(
                f"The figure size must be a width and a height from {_MIN_INCHES} to {_MAX_INCHES} "
                f"inches, got {self.size!r}."
            )

    def resolve_titles(self, names: Iterable[str]) -> dict[str, str]:
        """Return the titles by the full figure names in `names`.

        Raises:
            InputError: If a key of `titles` matches no figure.
        """
        names = list(names)
        return {find_figure_name(key, names): title for key, title in self.titles.items()}


def find_figure_name(name: str, names: Iterable[str]) -> str:
    """Return the element of `names` that equals `name`, or else the first that starts with it.

    Raises:
        InputError: If there is none.
    """
    names = list(names)
    matches = [name] if name in names else [other for other in names if other.startswith(name)]
    if not matches:
        raise unknown_choice("figure", name, names)
    return matches[0]
