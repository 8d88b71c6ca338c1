"""The particle spectrum of a line bundle sum V, and the conditions of `spectrum=true`."""

from typing import NamedTuple

import numpy as np

from vacuabench import Bools, InputError, Ints
from vacuabench.problems.geometry.cohomology.perturbation import WorkLimitError
from vacuabench.problems.geometry.cohomology.solver import DEFAULT_WORK_LIMIT, CohomologySolver
from vacuabench.problems.geometry.notation import format_sum
from vacuabench.problems.geometry.unique_rows import find_unique_rows
from vacuabench.problems.lines.parameters import RANK

_FIRST_OF_PAIR, _SECOND_OF_PAIR = np.triu_indices(RANK, 1)


class Spectra(NamedTuple):
    """The cohomology of some line bundle sums on the covering manifold, with a row per sum."""

    bundle_cohomology: Ints
    """h⁰ to h³ of V."""
    wedge_cohomology: Ints
    """h⁰ to h³ of ∧²V."""
    is_computed: Bools
    """False where a line bundle exceeds the work limit. Those rows are meaningless."""

    def count_multiplets(self) -> dict[str, Ints]:
        """Return the number of each SU(5) multiplet."""
        return {
            "10": self.bundle_cohomology[:, 1],
            "10bar": self.bundle_cohomology[:, 2],
            "5bar": self.wedge_cohomology[:, 1],
            "5": self.wedge_cohomology[:, 2],
        }


def compute_spectra(
    solver: CohomologySolver, sums: Ints, work_limit: int = DEFAULT_WORK_LIMIT
) -> Spectra:
    """Compute the cohomology of V and ∧²V.

    Args:
        solver: The solver of the manifold.
        sums: The matrices K, with shape (sums, 5, h).
        work_limit: The maximum number of terms for one line bundle.
    """
    if not len(sums):
        return Spectra(np.zeros((0, 4), np.int64), np.zeros((0, 4), np.int64), np.zeros(0, bool))
    pair_sums = sums[:, _FIRST_OF_PAIR] + sums[:, _SECOND_OF_PAIR]
    bundles, indices = find_unique_rows(np.hstack([sums, pair_sums]).reshape(-1, sums.shape[2]))
    indices = indices.reshape(len(sums), -1)
    table = np.zeros((len(bundles), 4), np.int64)
    is_computed = np.ones(len(sums), bool)
    # The largest line bundles come first, so that little work precedes a failure.
    for index in np.argsort(-(bundles**2).sum(axis=1)).tolist():
        try:
            table[index] = solver.compute_cohomology(bundles[index].tolist(), work_limit)
        except WorkLimitError:
            is_computed &= (indices != index).all(axis=1)
            if not is_computed.any():
                break
    cohomology = table[indices]
    return Spectra(cohomology[:, :RANK].sum(axis=1), cohomology[:, RANK:].sum(axis=1), is_computed)


def has_exotics(solver: CohomologySolver, gamma: int, sums: Ints) -> Bools:
    """Return whether each of `sums` violates the conditions on the spectrum.

    The conditions are from Abel, Constantin, Harvey, Lukas and Nutricati: h⁰ and h³ of V and ∧²V
    vanish, there is no 10bar, and the number of 5s is from 1 to 2 · `gamma`.

    Raises:
        InputError: If a spectrum exceeds the work limit.
    """
    spectra = compute_spectra(solver, sums)
    if not spectra.is_computed.all():
        model = format_sum(sums[spectra.is_computed.argmin()].tolist())
        raise InputError(
            f"spectrum=true: the spectrum of {model} is not computed, since a line bundle exceeds "
            f"the work limit of {DEFAULT_WORK_LIMIT:,} terms. Narrow the box with k_min and k_max, "
            "or set spectrum=false."
        )
    multiplets = spectra.count_multiplets()
    has_h0_or_h3 = (spectra.bundle_cohomology + spectra.wedge_cohomology)[:, [0, 3]].any(axis=1)
    has_valid_higgs_count = (multiplets["5"] >= 1) & (multiplets["5"] <= 2 * gamma)
    return has_h0_or_h3 | (multiplets["10bar"] > 0) | ~has_valid_higgs_count
