"""Tests of the physical assumptions on a manifold: favourability, and a free symmetry."""

import functools

import numpy as np

from vacuabench.problems.geometry.cicy import Cicy
lazy from vacuabench.problems.geometry.cohomology.perturbation import WorkLimitError
lazy from vacuabench.problems.geometry.cohomology.solver import get_solver

_FAVOURABILITY_WORK_LIMIT = 10**6


def describe_caveats(cicy: Cicy, gamma: int = 1) -> dict[str, str]:
    """Describe each assumption that is false or unproven on `cicy`.

    Args:
        cicy: The manifold.
        gamma: The order of the freely acting symmetry that the models assume.

    Returns:
        The text under the key "caveats", or an empty dictionary if there is nothing to report.
    """
    caveats = []
    if cicy.h11 is not None and cicy.h11 != cicy.h:
        caveats.append(
            f"The manifold is not favourable: h11 = {cicy.h11}, and only {cicy.h} divisor classes "
            "come from the ambient space."
        )
    elif cicy.h11 is None and not is_provably_favourable(cicy):
        caveats.append(
            f"The manifold is not known to be favourable: h11 may exceed its {cicy.h} factors."
        )
    if cicy.euler_number // 2 % gamma:
        caveats.append(
            f"The manifold has no free symmetry of order gamma={gamma}, which does not divide "
            f"χ/2 = {cicy.euler_number // 2}."
        )
    return {"caveats": " ".join(caveats)} if caveats else {}


@functools.cache
def is_provably_favourable(cicy: Cicy) -> bool:
    """Apply a sufficient test: h¹(O(q)) = 0 for each equation, and h²(O(e)) = 0 for each factor.

    By the Euler and normal sequences, H¹(Ω_X) then comes from the ambient space.
    """
    solver = get_solver(cicy)
    conditions = [(degrees, 1) for degrees in cicy.equation_degrees]
    conditions += [(tuple(row), 2) for row in np.eye(cicy.h, dtype=int).tolist()]
    try:
        return not any(
            solver.compute_cohomology(k, _FAVOURABILITY_WORK_LIMIT)[degree]
            for k, degree in conditions
        )
    except WorkLimitError:
        return False
