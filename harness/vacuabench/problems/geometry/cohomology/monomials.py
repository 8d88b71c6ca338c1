"""Monomial bases of the cohomology of O(degree) on one projective space Pⁿ."""

import functools
import itertools
import math

import numpy as np

from vacuabench import Ints

type Monomial = tuple[int, ...]
"""The exponents of the n + 1 coordinates."""


def count_basis(n: int, degree: int) -> int:
    """Return the total dimension of the cohomology of O(`degree`) on Pⁿ, by Bott's formula."""
    return math.comb(degree + n, n) if degree >= 0 else math.comb(-degree - 1, n)


@functools.cache
def get_basis(n: int, degree: int) -> dict[Monomial, int]:
    """Return the index of each basis monomial of the cohomology of O(`degree`) on Pⁿ.

    H⁰ has the monomials without a negative exponent, and Hⁿ those with only negative exponents.
    """
    if degree >= 0:
        products = itertools.combinations_with_replacement(range(n + 1), degree)
        monomials = [tuple(map(product.count, range(n + 1))) for product in products]
    elif degree < -n:
        monomials = [tuple(-1 - power for power in dual) for dual in get_basis(n, -degree - n - 1)]
    else:
        monomials = []
    return {monomial: index for index, monomial in enumerate(monomials)}


def multiply_monomials(first: Monomial, second: Monomial) -> Monomial:
    """Return the product of two Laurent monomials."""
    return tuple(map(int.__add__, first, second, strict=True))


def count_block_entries(n: int, source_degree: int, target_degree: int) -> int:
    """Return the number of columns of `get_block_pattern`, without computing it."""
    source_count = count_basis(n, source_degree)
    target_count = count_basis(n, target_degree)
    if source_degree < 0 <= target_degree:
        return source_count * target_count
    return min(source_count, target_count) * count_basis(n, target_degree - source_degree)


@functools.cache
def get_block_pattern(n: int, source_degree: int, target_degree: int) -> Ints:
    """Return the sparsity pattern, on one factor, of a map between two cohomology groups.

    Within H⁰ or within Hⁿ, the map multiplies by a polynomial, which has a coefficient for each
    monomial. From Hⁿ to H⁰ it is dense, and has a coefficient for each pair in row-major order.

    Returns:
        Three rows: the target index, the source index and the coefficient index of each entry.
    """
    sources = get_basis(n, source_degree)
    targets = get_basis(n, target_degree)
    if source_degree < 0 <= target_degree:
        pairs = np.indices((len(targets), len(sources))).reshape(2, -1)
        return np.vstack([pairs, np.arange(pairs.shape[1])])
    multipliers = get_basis(n, target_degree - source_degree)
    entries = [
        (targets[product], source_index, multiplier_index)
        for source, source_index in sources.items()
        for multiplier, multiplier_index in multipliers.items()
        if (product := multiply_monomials(source, multiplier)) in targets
    ]
    return np.array(entries).T
