"""The reduced monad, in which the line bundles common to B and C are cancelled.

The value does not depend on the reduced monad, which gives two further tests of stability.
"""

from typing import NamedTuple

from vacuabench import Array, Ints, copy, kernel
from vacuabench.problems.geometry.chern import count_copies
from vacuabench.problems.monad.degeneracy import count_splits, write_pattern
from vacuabench.problems.monad.terms import MonadTerms


class Reduction(NamedTuple):
    """The properties of a reduced monad."""

    cancelled_count: int
    """The number of pairs of line bundles that cancel."""
    splits: bool
    has_sections: bool


@kernel
def reduce_monad(terms: MonadTerms, b: Ints, c: Ints, out_b: Ints, out_c: Ints) -> Reduction:
    """Write the reduced monad of `b` and `c` to the first rows of `out_b` and `out_c`."""
    rank_b = _subtract_multiset(b, c, out_b)
    rank_c = _subtract_multiset(c, b, out_c)
    write_pattern(out_b[:rank_b], out_c[:rank_c], terms.pattern)
    return Reduction(
        len(b) - rank_b,
        count_splits(terms.pattern, rank_b, rank_c) > 0,
        _has_sections(terms, out_b[:rank_b], out_c[:rank_c]),
    )


@kernel
def reduce_monads(
    terms: MonadTerms, monads: Ints, rank_b: int, out_summands: Ints, out_properties: Array
) -> None:
    """Reduce each of `monads`, and write a record with the fields of its `Reduction`."""
    for row in range(len(monads)):
        monad = monads[row]
        reduced = out_summands[row]
        reduction = reduce_monad(
            terms, monad[:rank_b], monad[rank_b:], reduced[:rank_b], reduced[rank_b:]
        )
        out_properties[row].cancelled_count = reduction.cancelled_count
        out_properties[row].splits = reduction.splits
        out_properties[row].has_sections = reduction.has_sections


@kernel
def _subtract_multiset(bundles: Ints, removed_bundles: Ints, out: Ints) -> int:
    count = 0
    for i in range(len(bundles)):
        if count_copies(bundles[:i], bundles[i]) >= count_copies(removed_bundles, bundles[i]):
            copy(bundles[i], out[count])
            count += 1
    return count


@kernel
def _has_sections(terms: MonadTerms, b: Ints, c: Ints) -> bool:
    """Return whether some part of B has more sections than the part of C that it maps to.

    That proves h⁰(V) > 0, so V is not stable. The converse does not hold.
    """
    for row_mask in range(1 << len(c)):
        excess = 0
        for a in range(len(c)):
            if (row_mask >> a) & 1:
                excess -= terms.geometry.count_sections(c[a], 1)
        for i in range(len(b)):
            maps_to_other_rows = False
            for a in range(len(c)):
                maps_to_other_rows |= terms.pattern[a, i] != 0 and not (row_mask >> a) & 1
            if not maps_to_other_rows:
                excess += terms.geometry.count_sections(b[i], 1)
        if excess > 0:
            return True
    return False
