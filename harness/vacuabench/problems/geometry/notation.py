"""Parsing and formatting of sums of line bundles in the notation O(1,0)^3 + O(0,1)^3."""

import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np

from vacuabench import InputError, Ints
from vacuabench.problems.geometry.unique_rows import find_unique_rows

_SUMMAND = re.compile(
    r"O(?:_?X)?\((?P<degrees>-?\d{1,6}(?:,-?\d{1,6})*)\)(?:\^?(?P<power>[1-9]\d?))?", re.IGNORECASE
)
_TO_ASCII = str.maketrans(
    {"⊕": "+", "−": "-", "→": "->", **dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789", strict=True))}
)

type Bundles = Sequence[Sequence[int]]


def normalize_text(text: str) -> str:
    """Return `text` without whitespace, and with ASCII in place of typeset symbols."""
    return "".join(text.translate(_TO_ASCII).split())


def format_sum(bundles: Bundles) -> str:
    """Format a sum of line bundles, sorted, and with a power for each repeated summand."""
    terms = []
    for degrees, copies in itertools.groupby(sorted(map(tuple, bundles))):
        term = f"O({','.join(map(str, degrees))})"
        multiplicity = len(list(copies))
        terms.append(f"{term}^{multiplicity}" if multiplicity > 1 else term)
    return " + ".join(terms) or "0"


def format_sums(sums: Ints) -> list[str]:
    """Format an array of shape (sums, summands, h). Each distinct sum is formatted once."""
    if not sums.size:
        return [format_sum([])] * len(sums)
    bundles, bundle_indices = find_unique_rows(sums.reshape(-1, sums.shape[2]))
    sorted_indices = np.sort(bundle_indices.reshape(len(sums), -1), axis=1)
    unique_sums, sum_indices = find_unique_rows(sorted_indices)
    h = sums.shape[2]
    unique_degrees = bundles[unique_sums].astype(np.int64)
    texts = [_format_packed_sum(degrees.tobytes(), h) for degrees in unique_degrees]
    return np.array(texts, object)[sum_indices].tolist()


@functools.lru_cache(maxsize=1 << 15)
def _format_packed_sum(degrees: bytes, h: int) -> str:
    """Format int64 `degrees` as a sum. Cached, because imports and exports repeat the same sums."""
    return format_sum(np.frombuffer(degrees, np.int64).reshape(-1, h).tolist())


def parse_sum(text: str) -> Bundles:
    """Return the line bundles of a sum.

    Raises:
        InputError: If a term of `text` is not a line bundle.
    """
    bundles = []
    for term in normalize_text(text).split("+"):
        summand = _SUMMAND.fullmatch(term)
        if summand is None:
            raise InputError(f"'{term[:40]}' is not a line bundle such as O(1,0) or O(1,0)^3.")
        degrees = list(map(int, summand["degrees"].split(",")))
        bundles += [degrees] * int(summand["power"] or 1)
    return bundles
