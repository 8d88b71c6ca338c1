"""Parsing and formatting of monads in the notation O(1,0)^3 + O(0,1)^3 -> O(1,1) + O(2,2)."""

from vacuabench import InputError, Ints
from vacuabench.problems.geometry.notation import (
    Bundles,
    format_sum,
    format_sums,
    normalize_text,
    parse_sum,
)


def format_monad(b: Bundles, c: Bundles) -> str:
    """Format the monad with the line bundles `b` and `c`."""
    return f"{format_sum(b)} -> {format_sum(c)}"


def format_monads(b: Ints, c: Ints) -> list[str]:
    """Format many monads, from two arrays of shape (monads, line bundles, h)."""
    return [
        f"{left} -> {right}" for left, right in zip(format_sums(b), format_sums(c), strict=True)
    ]


def parse_monad(text: str) -> tuple[Bundles, Bundles] | None:
    """Return B and C, or None if `text` is in another notation.

    Raises:
        InputError: If `text` has an arrow, but is not a monad.
    """
    sides = normalize_text(text).split("->")
    is_mathematica = sides[0].startswith(("<|", "{"))  # Its rules contain arrows too.
    if len(sides) == 1 or is_mathematica:
        return None
    if len(sides) > 2:
        raise InputError(f"Write a monad with one arrow, as B -> C; got {len(sides) - 1} arrows.")
    return parse_sum(sides[0]), parse_sum(sides[1])
