"""The terms that depend only on which entries of the map f: B -> C are zero or constant.

A *pattern* has a row for each line bundle of C and a column for each of B. An entry is 0 where f_ai
is zero. Otherwise it is `NONZERO_FLAG` plus a bit for each factor of positive degree.
"""

from vacuabench import Array, Ints, kernel, popcount, stack_array
from vacuabench.problems.monad.sections import MonadGeometry

NONZERO_FLAG = 0x80
MAX_RANK_B = 32
MAX_RANK_C = 8


@kernel
def write_pattern(b: Ints, c: Ints, pattern: Array) -> None:
    """Write the pattern of a generic map between `b` and `c`, which have a line bundle per row."""
    for a in range(len(c)):
        for i in range(len(b)):
            entry = NONZERO_FLAG
            has_negative_degree = False
            for factor in range(b.shape[1]):
                entry |= (c[a, factor] > b[i, factor]) << factor
                has_negative_degree |= c[a, factor] < b[i, factor]
            pattern[a, i] = 0 if has_negative_degree else entry


@kernel
def compute_degeneracy_dimension(
    geometry: MonadGeometry, pattern: Array, rank_b: int, rank_c: int
) -> int:
    """Return the dimension of the locus where a generic f drops rank, or -1 if it is empty.

    The rank drops where λ·f = 0 for a covector λ. Each possible support of λ gives one stratum.
    """
    row_masks = stack_array(MAX_RANK_B)
    factor_masks = stack_array(MAX_RANK_B)
    max_dimension = -1
    for support in range(1, 1 << rank_c):
        equation_count = _list_columns(pattern, rank_b, rank_c, support, row_masks, factor_masks)
        dimension = compute_stratum_dimension(
            geometry, support, row_masks, factor_masks, equation_count
        )
        max_dimension = max(max_dimension, dimension)
    return max_dimension


@kernel
def compute_stratum_dimension(
    geometry: MonadGeometry, support: int, row_masks: Ints, factor_masks: Ints, equation_count: int
) -> int:
    """Return the dimension of one stratum, or -1. Each non-zero column of f is an equation.

    Args:
        geometry: The manifold.
        support: A bit mask of the rows in which λ is not 0.
        row_masks: For each equation, the rows of `support` in which its column is not 0.
        factor_masks: For each equation, the factors on which it depends.
        equation_count: The number of equations.
    """
    dimension = compute_expected_dimension(popcount(support), equation_count)
    if dimension >= 0 and _is_solvable(geometry, support, row_masks, factor_masks, equation_count):
        return dimension
    return -1


@kernel(inline=True)
def compute_expected_dimension(row_count: int, equation_count: int) -> int:
    """Return the dimension of a stratum whose equations are independent."""
    return min(3, 2 + row_count - equation_count)


@kernel
def count_splits(pattern: Array, rank_b: int, rank_c: int) -> int:
    """Return the number of components, minus 1, of the graph of the non-zero entries of f."""
    row_masks = stack_array(MAX_RANK_B)
    factor_masks = stack_array(MAX_RANK_B)
    all_rows = (1 << rank_c) - 1
    column_count = _list_columns(pattern, rank_b, rank_c, all_rows, row_masks, factor_masks)
    zero_column_count = rank_b - column_count
    return _count_components(all_rows, row_masks, (1 << column_count) - 1) + zero_column_count - 1


@kernel(inline=True)
def _list_columns(
    pattern: Array, rank_b: int, rank_c: int, support: int, row_masks: Ints, factor_masks: Ints
) -> int:
    """Write the masks of the columns that are non-zero in the rows `support`, and count them."""
    count = 0
    for i in range(rank_b):
        row_mask = 0
        factor_mask = 0
        for a in range(rank_c):
            entry = pattern[a, i] * ((support >> a) & 1)
            row_mask |= (entry != 0) << a
            factor_mask |= entry
        row_masks[count] = row_mask
        factor_masks[count] = factor_mask & ~NONZERO_FLAG
        count += row_mask != 0
    return count


@kernel(inline=True)
def _is_solvable(
    geometry: MonadGeometry, support: int, row_masks: Ints, factor_masks: Ints, equation_count: int
) -> bool:
    """Return whether no subset of the equations is larger than its number of variables."""
    for subset in range(1, 1 << equation_count):
        factor_mask = 0
        for i in range(equation_count):
            factor_mask |= factor_masks[i] * ((subset >> i) & 1)
        excess = popcount(subset) - geometry.compute_image_dimension(factor_mask)
        if excess > 0 and excess > popcount(support) - _count_components(
            support, row_masks, subset
        ):
            return False
    return True


@kernel
def _count_components(rows: int, row_masks: Ints, columns: int) -> int:
    """Count the components of the set `rows`, where each of `columns` connects its `row_masks`."""
    count = 0
    while rows:
        component = rows & -rows
        previous = 0
        while component != previous:
            previous = component
            i = 0
            while columns >> i:
                is_adjacent = ((columns >> i) & 1) * ((row_masks[i] & previous) != 0)
                component |= row_masks[i] * is_adjacent
                i += 1
        rows &= ~component
        count += 1
    return count
