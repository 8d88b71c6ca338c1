"""The definition of the flux problem in exact arithmetic, independent of the compiled evaluator."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from vacuabench import Array, Bools, Ints
from vacuabench.problems.flux.geometry import Geometry

VIOLATIONS_PER_UNIT = 20
"""Each violated integrality condition or cone inequality costs the reciprocal of this."""
SINGULAR_PENALTY = 2
C2_MODULUS = 24
_BATCH_SIZE = 1 << 13


class FlatDirections(NamedTuple):
    """p = N⁻¹K for several states, as fractions with a common denominator."""

    numerators: Array
    denominators: Array
    """|det N|. Where that is 0, the numerators are 0 too."""


def solve_exactly(kappa: Ints, states: Array) -> FlatDirections:
    """Solve N p = K by fraction-free Gauss-Jordan elimination.

    Args:
        kappa: The intersection numbers.
        states: One state in each row. With the dtype `object` nothing overflows, and with int64
            the product of two minors of (N | K) must fit.
    """
    m, k = np.hsplit(states, 2)
    matrices = np.tensordot(m, kappa.astype(states.dtype), 1)
    augmented = np.concatenate([matrices, k[:, :, None]], axis=2)
    indices = np.arange(len(states))
    pivots = np.ones(len(states), states.dtype)
    for column in range(len(kappa)):
        # A zero pivot makes the whole matrix 0, so any divisor is correct after one.
        divisors = np.where(pivots == 0, 1, pivots)
        pivot_indices = column + (augmented[:, column:, column] != 0).argmax(axis=1)
        pivot_rows = augmented[indices, pivot_indices]
        pivots = pivot_rows[:, column]
        pivot_rows[pivots == 0] = 0
        augmented[indices, pivot_indices] = augmented[:, column]
        products = augmented[:, :, column, None] * pivot_rows[:, None]
        augmented = (augmented * pivots[:, None, None] - products) // divisors[:, None, None]
        augmented[:, column] = pivot_rows
    return FlatDirections(augmented[:, :, -1] * np.sign(pivots)[:, None], np.abs(pivots))


def count_integrality_violations(geometry: Geometry, m: Ints) -> Ints:
    """Count the odd Σ_j κ_iij M_j, plus 1 unless 24 divides c₂·M, for each row of `m`."""
    odd_counts = (m @ np.einsum("iij->ji", geometry.kappa) % 2).sum(axis=-1)
    return odd_counts + (m @ geometry.c2 % C2_MODULUS != 0)


def compute_tadpoles(states: Ints) -> Ints:
    """Return -M·K, which is twice the D3 charge, for each row of `states`."""
    m, k = np.split(states, 2, axis=-1)
    return -(m * k).sum(axis=-1)


def verify_states(geometry: Geometry, states: Ints) -> Bools:
    """Return whether each row of `states` is a perturbatively flat vacuum."""
    tadpoles = compute_tadpoles(states)
    is_solution = (tadpoles >= 0) & (tadpoles <= geometry.tadpole_bound)
    is_solution &= count_integrality_violations(geometry, states[:, : geometry.h]) == 0
    for start in range(0, len(states), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        numerators = _solve_without_overflow(geometry, states[batch]).numerators
        # The numerators are 0 if det N = 0 or K = 0, which the cone then rejects.
        is_solution[batch] &= (numerators @ geometry.hyperplanes.T > 0).all(axis=1)
        is_solution[batch] &= (numerators * states[batch, geometry.h :]).sum(axis=1) == 0
    return is_solution


def compute_flat_directions(geometry: Geometry, states: Ints) -> list[list[Fraction] | None]:
    """Return p = N⁻¹K for each row of `states`, or None where N is singular."""
    numerators, denominators = _solve_without_overflow(geometry, states)
    return [
        [Fraction(numerator, denominator) for numerator in row] if denominator else None
        for row, denominator in zip(numerators.tolist(), denominators.tolist(), strict=True)
    ]


def compute_penalties(geometry: Geometry, state: Ints) -> dict[str, Fraction]:
    """Return each term of one state's value, by name."""
    m, k = np.split(state, 2)
    tadpole = int(compute_tadpoles(state))
    excess = max(-tadpole, tadpole - geometry.tadpole_bound, 0)
    penalties = {
        "integrality": Fraction(
            int(count_integrality_violations(geometry, m)), VIOLATIONS_PER_UNIT
        ),
        "tadpole": Fraction(excess, excess + geometry.tadpole_bound),
        "singular": Fraction(),
        "cone": Fraction(),
        "flatness": Fraction(),
    }
    (p,) = compute_flat_directions(geometry, state[None])
    if p is None or not k.any():
        return penalties | {"singular": Fraction(SINGULAR_PENALTY)}
    q = geometry.hyperplanes.astype(object) @ np.array(p)
    penalties["cone"] = Fraction(sum(-q[q < 0]), sum(abs(q)))
    penalties["cone"] += Fraction(int(np.count_nonzero(q <= 0)), VIOLATIONS_PER_UNIT)
    terms = k.astype(object) * np.array(p)
    if sum(terms):
        penalties["flatness"] = Fraction(abs(sum(terms)), sum(abs(terms)))
    return penalties


def _solve_without_overflow(geometry: Geometry, states: Ints) -> FlatDirections:
    minor_bound = geometry.compute_intermediate_bound(int(np.abs(states).max(initial=1)))
    return solve_exactly(geometry.kappa, states.astype(np.int64 if minor_bound < 2**31 else object))
