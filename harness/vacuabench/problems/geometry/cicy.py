"""The topology of a complete intersection Calabi-Yau threefold (CICY)."""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from vacuabench import Ints
from vacuabench.problems.geometry.symmetry import collect_group, iterate_symmetries

MAX_FACTORS = 12


@dataclass(frozen=True)
class Cicy:
    """A threefold in a product of projective spaces. `create_cicy` validates a user's matrix."""

    configuration: tuple[tuple[int, ...], ...]
    """The matrix Q: a row with the sum n + 1 for each factor Pⁿ, and a column per equation."""
    h11: int | None = field(default=None, compare=False)
    """The Hodge number, if the source of the configuration states it."""

    @property
    def h(self) -> int:
        """The number of factors."""
        return len(self.configuration)

    @functools.cached_property
    def factor_dimensions(self) -> tuple[int, ...]:
        """The dimension n of each factor Pⁿ."""
        return tuple(sum(row) - 1 for row in self.configuration)

    @functools.cached_property
    def equation_degrees(self) -> tuple[tuple[int, ...], ...]:
        """The multidegree of each equation: the columns of Q."""
        return tuple(zip(*self.configuration, strict=True))

    @functools.cached_property
    def intersections(self) -> Ints:
        """d_ijl: the coefficient of the top class in J_i J_j J_l Π_r (Σ_i Q_ir J_i)."""
        # A term of the product is keyed by the exponents of its complement in the top class.
        terms = Counter({self.factor_dimensions: 1})
        for degrees in self.equation_degrees:
            product = Counter[tuple[int, ...]]()
            for complement, coefficient in terms.items():
                for i, degree in enumerate(degrees):
                    if degree and complement[i]:
                        reduced_complement = (
                            *complement[:i],
                            complement[i] - 1,
                            *complement[i + 1 :],
                        )
                        product[reduced_complement] += degree * coefficient
            terms = product
        intersections = np.zeros((self.h,) * 3, np.int64)
        for complement, coefficient in terms.items():
            indices = [i for i, exponent in enumerate(complement) for _ in range(exponent)]
            for triple in itertools.permutations(indices):
                intersections[triple] = coefficient
        return intersections

    @functools.cached_property
    def c2(self) -> Ints:
        """c₂(TX)·J_i = ½ d_ijl (Σ_r Q_jr Q_lr - δ_jl (n_j + 1)), by adjunction."""
        q = np.array(self.configuration)
        return np.einsum("ijl,jl->i", self.intersections, q @ q.T - np.diag(q.sum(axis=1))) // 2

    @functools.cached_property
    def euler_number(self) -> int:
        """χ = ⅓ d_ijl (δ_ijl (n_i + 1) - Σ_r Q_ir Q_jr Q_lr), by adjunction."""
        q = np.array(self.configuration)
        ambient_part = np.einsum("iii,i", self.intersections, q.sum(axis=1))
        normal_part = (self.compute_squares(q.T) * q.T).sum()
        return int(ambient_part - normal_part) // 3

    @functools.cached_property
    def directions(self) -> Ints:
        """The distinct primitive directions R_u of the non-zero vectors d_·jl, one per row."""
        vectors = self.intersections.reshape(-1, self.h)
        vectors = vectors[vectors.any(axis=1)]
        return np.unique(vectors // np.gcd.reduce(vectors, axis=1)[:, None], axis=0)

    @functools.cached_property
    def symmetry_group(self) -> Ints:
        """G: the permutations of the factors that preserve d_ijl and c₂(TX), one per row."""
        return collect_group(iterate_symmetries(self.intersections, self.c2))

    @functools.cached_property
    def automorphism_group(self) -> Ints:
        """Aut(Q): the permutations of the rows that preserve Q up to the order of its columns.

        It is a subgroup of G. Cohomology is invariant under Aut(Q), but in general not under G.
        """
        columns = np.array(self.equation_degrees)
        sorted_columns = sorted(columns.tolist())
        group = self.symmetry_group
        return group[[sorted(columns[:, element].tolist()) == sorted_columns for element in group]]

    def compute_squares(self, bundles: Ints) -> Ints:
        """Return d_ijl k^j k^l for each line bundle k along the last axis of `bundles`."""
        squares = [((bundles @ form) * bundles).sum(axis=-1) for form in self.intersections]
        return np.stack(squares, axis=-1)
