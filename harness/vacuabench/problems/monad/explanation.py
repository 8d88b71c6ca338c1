"""The output of `explain`: each term of a monad's value, and its reduced monad."""

from fractions import Fraction
from typing import Any

import numpy as np

from vacuabench import InputError
from vacuabench.problems.geometry.caveats import describe_caveats
from vacuabench.problems.geometry.layouts import to_line_bundles
from vacuabench.problems.monad.degeneracy import MAX_RANK_B, MAX_RANK_C
from vacuabench.problems.monad.notation import format_monad
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.reduction import reduce_monad
from vacuabench.problems.monad.terms import MonadTerms


def explain_monad(parameters: MonadParameters, b_entries: Any, c_entries: Any) -> dict[str, Any]:
    """Return every term for a monad of any ranks, given as two lists of line bundles.

    Raises:
        InputError: If a line bundle does not fit the manifold, or a rank exceeds its limit.
    """
    b = to_line_bundles(b_entries, parameters.h, "B")
    c = to_line_bundles(c_entries, parameters.h, "C")
    if len(b) > MAX_RANK_B or len(c) > MAX_RANK_C:
        raise InputError(
            f"B can have up to {MAX_RANK_B} line bundles and C up to {MAX_RANK_C}, "
            f"got {len(b)} and {len(c)}."
        )
    terms = MonadTerms.from_parameters(parameters)
    penalties = terms.compute_penalties(b, c)
    denominator = terms.denominator
    reduced_b = np.zeros_like(b)
    reduced_c = np.zeros_like(c)
    reduction = reduce_monad(terms, b, c, reduced_b, reduced_c)
    reduced_b = reduced_b[: len(b) - reduction.cancelled_count]
    reduced_c = reduced_c[: len(c) - reduction.cancelled_count]
    return {
        "manifold": parameters.manifold.name,
        "monad": format_monad(b.tolist(), c.tolist()),
        "B": b.tolist(),
        "C": c.tolist(),
        "c1": (b.sum(axis=0) - c.sum(axis=0)).tolist(),
        "index": terms.compute_index(b, c),
        "c2": [terms.compute_c2(b, c, factor) for factor in range(parameters.h)],
        "d_deg": penalties.bundle // denominator - 1,
        "n_split": penalties.splits // denominator,
        "equivariance": penalties.equivariance // denominator,
        "n_trivial": penalties.trivial // denominator,
        "hoppe": terms.compute_hoppe_bound(b, c, 1),
        "hoppe_dual": terms.compute_hoppe_bound(b, c, -1),
        "out_of_range": penalties.range // denominator,
        "penalties": {
            name: Fraction(penalty, denominator) for name, penalty in penalties._asdict().items()
        },
        "value": Fraction(-sum(penalties), denominator),
        "solution": sum(penalties) == 0,
        "reduced": format_monad(reduced_b.tolist(), reduced_c.tolist()),
        "reduced_splits": reduction.splits,
        "has_sections": reduction.has_sections,
        **describe_caveats(parameters.manifold.cicy, parameters.gamma),
    }
