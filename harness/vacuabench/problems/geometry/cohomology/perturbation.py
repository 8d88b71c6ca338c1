"""The coefficients of one block of the differential D = π δ Σ_r (-Hδ)^r.

A block multiplies by a set of equations. It takes some factors, the *lowered* ones, from Čech
degree n to 0, and on every other factor it is multiplication by a polynomial. So the homotopy is
applied to the lowered factors alone, with polynomials in the other coordinates as coefficients. The
result does not depend on the degrees in those other factors, and many line bundles share it.
"""

import functools
import itertools
import math
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy import flint

from vacuabench import InputError, Ints
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.cohomology.monomials import (
    Monomial,
    count_basis,
    get_basis,
    multiply_monomials,
)

PRIME = 2**31 - 1

_GLOBAL_SECTION = 0
"""The value of `charts` for a global section, which is the sum over all single charts."""
_FIRST_CHART = 1
_COCHAIN_WORK = 20
"""The work of one operation on a cochain, where the work of one matrix entry is 1."""


class WorkLimitError(InputError):
    """Raised when the cohomology of a line bundle needs more terms than the work limit allows."""


class WorkCounter:
    """Counts terms, so that a result does not depend on the speed of the machine."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.total = 0

    def add_work(self, term_count: int) -> None:
        """Count `term_count` terms, and raise `WorkLimitError` if the total exceeds the limit."""
        self.total += term_count
        if self.total > self.limit:
            raise WorkLimitError(f"it exceeds the work limit of {self.limit:,} terms")


class Cochain(NamedTuple):
    """A basis element of the Čech complex of one factor."""

    monomial: Monomial
    charts: int
    """A bit mask of the charts. It includes each coordinate with a negative exponent."""


class Term(NamedTuple):
    """A basis element of the double complex, restricted to the lowered factors."""

    equations: tuple[int, ...]
    """The equations of the block that δ has not yet multiplied by."""
    cochains: tuple[Cochain, ...]


class BlockKey(NamedTuple):
    """The data that determine the coefficients of a block."""

    equations: tuple[int, ...]
    lowered_factors: tuple[int, ...]
    source_degrees: tuple[int, ...]
    """The degree of the source in each lowered factor."""


type Polynomial = flint.nmod_mpoly
type Chain = dict[Term, Polynomial]


class GenericEquations:
    """The equations of a CICY, with random coefficients modulo `PRIME`."""

    def __init__(self, cicy: Cicy, seed: int) -> None:
        self._cicy = cicy
        ends = list(itertools.accumulate(n + 1 for n in cicy.factor_dimensions))
        self._coordinate_slices = [slice(*bounds) for bounds in itertools.pairwise([0, *ends])]
        self._ring = flint.nmod_mpoly_ctx.get(("x", ends[-1]), modulus=PRIME)
        rng = random.Random(seed)
        self._coefficients = [
            {
                monomials: rng.randrange(1, PRIME)
                for monomials in itertools.product(
                    *map(get_basis, cicy.factor_dimensions, degrees, strict=True)
                )
            }
            for degrees in cicy.equation_degrees
        ]
        self._get_expansion = functools.cache(self._expand_equation)
        self._block_cache: dict[BlockKey, tuple[Ints, int]] = {}

    def get_block_coefficients(self, key: BlockKey, work: WorkCounter) -> Ints:
        """Return a block's coefficients, with an axis per factor as `get_block_pattern` indexes it.

        A cached block adds the same amount to `work` as a new one.
        """
        if key in self._block_cache:
            work.add_work(self._block_cache[key][1])
        else:
            initial_work = work.total
            coefficients = self._compute_block(key, work)
            self._block_cache[key] = (coefficients, work.total - initial_work)
        return self._block_cache[key][0]

    def _compute_block(self, key: BlockKey, work: WorkCounter) -> Ints:
        dimensions = self._cicy.factor_dimensions
        degrees = self._sum_degrees(key.equations)
        source_bases = []
        for factor, source_degree in zip(key.lowered_factors, key.source_degrees, strict=True):
            source_bases.append(get_basis(dimensions[factor], source_degree))
            degrees[factor] += source_degree
        # The monomials of the polynomial, or of the target in a lowered factor.
        shape = list(map(count_basis, dimensions, degrees, strict=True))
        for factor, basis in zip(key.lowered_factors, source_bases, strict=True):
            shape[factor] *= len(basis)
        work.add_work(math.prod(shape))
        bases = list(map(get_basis, dimensions, degrees, strict=True))
        coefficients = np.zeros(shape, np.int64)
        for source in itertools.product(*source_bases):
            for target, polynomial in self._apply_differential(key, source, work):
                work.add_work(_COCHAIN_WORK * len(polynomial))
                lowered_indices = {
                    factor: bases[factor][target[i]] * len(basis) + basis[source[i]]
                    for i, (factor, basis) in enumerate(
                        zip(key.lowered_factors, source_bases, strict=True)
                    )
                }
                for exponents, coefficient in polynomial.terms():
                    index = self._index_monomial(exponents, bases, lowered_indices)
                    coefficients[index] = (coefficients[index] + int(coefficient)) % PRIME
        return coefficients

    def _index_monomial(
        self, exponents: Monomial, bases: list[dict[Monomial, int]], lowered_indices: dict[int, int]
    ) -> tuple[int, ...]:
        return tuple(
            lowered_indices[factor] if factor in lowered_indices else basis[exponents[coordinates]]
            for factor, (basis, coordinates) in enumerate(
                zip(bases, self._coordinate_slices, strict=True)
            )
        )

    def _apply_differential(
        self, key: BlockKey, source: tuple[Monomial, ...], work: WorkCounter
    ) -> Iterator[tuple[list[Monomial], Polynomial]]:
        """Apply π δ (-Hδ)^r to one source, and yield each target with its coefficient."""
        cochains = tuple(Cochain(monomial, (1 << len(monomial)) - 1) for monomial in source)
        chain = {Term(key.equations, cochains): self._ring.constant(1)}
        for _ in key.equations:
            chain = self._apply_step(chain, key.lowered_factors, work)
        for term, polynomial in chain.items():
            yield [cochain.monomial for cochain in term.cochains], polynomial

    def _apply_step(self, chain: Chain, factors: tuple[int, ...], work: WorkCounter) -> Chain:
        """Apply -Hδ, or πδ if this multiplies by the last equation."""
        result: Chain = {}
        for term, polynomial in chain.items():
            for sign, product, multiplier in self._apply_koszul(term, factors, work):
                for image_sign, image in _contract_term(product):
                    summand = polynomial * multiplier * (sign * image_sign % PRIME)
                    work.add_work(_COCHAIN_WORK + len(summand))
                    result[image] = result[image] + summand if image in result else summand
        return {term: polynomial for term, polynomial in result.items() if not polynomial.is_zero()}

    def _apply_koszul(
        self, term: Term, factors: tuple[int, ...], work: WorkCounter
    ) -> Iterator[tuple[int, Term, Polynomial]]:
        """Yield the terms of δ(`term`) that can reach a target, with sign and coefficient."""
        for position, equation in enumerate(term.equations):
            remaining_equations = term.equations[:position] + term.equations[position + 1 :]
            remaining_degrees = self._sum_degrees(remaining_equations)
            expansion = self._get_expansion(equation, factors)
            work.add_work(_COCHAIN_WORK * len(expansion))
            for monomials, multiplier in expansion.items():
                cochains = tuple(map(_multiply_cochain, term.cochains, monomials, strict=True))
                # The remaining equations must be able to cancel every negative exponent.
                if all(
                    _compute_pole_order(cochain.monomial) <= remaining_degrees[factor]
                    for factor, cochain in zip(factors, cochains, strict=True)
                ):
                    yield (-1) ** position, Term(remaining_equations, cochains), multiplier

    def _expand_equation(
        self, equation: int, factors: tuple[int, ...]
    ) -> dict[tuple[Monomial, ...], Polynomial]:
        """Write an equation as a sum of monomials in `factors`, times polynomials in the others."""
        expansion: dict[tuple[Monomial, ...], dict[Monomial, int]] = {}
        for monomials, coefficient in self._coefficients[equation].items():
            exponents = tuple(
                0 if factor in factors else exponent
                for factor, monomial in enumerate(monomials)
                for exponent in monomial
            )
            key = tuple(monomials[factor] for factor in factors)
            expansion.setdefault(key, {})[exponents] = coefficient
        return {key: self._ring.from_dict(terms) for key, terms in expansion.items()}

    def _sum_degrees(self, equations: tuple[int, ...]) -> list[int]:
        return [sum(row[equation] for equation in equations) for row in self._cicy.configuration]


def _contract_term(term: Term) -> Iterator[tuple[int, Term]]:
    """Yield the signed terms of -H(`term`), or of π(`term`) if it has no equation left.

    H is the sum over the factors of π ⊗ … ⊗ π ⊗ h ⊗ 1 ⊗ … ⊗ 1.
    """
    sign = -((-1) ** len(term.equations))
    projections: list[Cochain] = []
    for position, cochain in enumerate(term.cochains):
        homotopy_sign, lowered_cochain = _apply_homotopy(cochain)
        if term.equations and homotopy_sign:
            cochains = (*projections, lowered_cochain, *term.cochains[position + 1 :])
            yield sign * homotopy_sign, Term(term.equations, cochains)
        projection = _project_cochain(cochain)
        if projection is None:
            return
        if projection.charts != _GLOBAL_SECTION:
            sign *= (-1) ** (projection.charts.bit_count() - 1)
        projections.append(projection)
    if not term.equations:
        yield 1, Term((), tuple(projections))


@functools.cache
def _apply_homotopy(cochain: Cochain) -> tuple[int, Cochain]:
    """Remove the chart of the first non-negative exponent. The sign is 0 if the result is 0."""
    for coordinate, exponent in enumerate(cochain.monomial):
        if exponent >= 0:
            chart = 1 << coordinate
            if not cochain.charts & chart or cochain.charts == chart:
                break
            position = (cochain.charts & (chart - 1)).bit_count()
            return (-1) ** position, Cochain(cochain.monomial, cochain.charts ^ chart)
    return 0, cochain


@functools.cache
def _project_cochain(cochain: Cochain) -> Cochain | None:
    """Return the projection to cohomology, or None if it is 0."""
    if max(cochain.monomial) < 0:
        return cochain
    if min(cochain.monomial) >= 0 and cochain.charts in (_FIRST_CHART, _GLOBAL_SECTION):
        return Cochain(cochain.monomial, _GLOBAL_SECTION)
    return None


@functools.cache
def _multiply_cochain(cochain: Cochain, monomial: Monomial) -> Cochain:
    return Cochain(multiply_monomials(cochain.monomial, monomial), cochain.charts)


@functools.cache
def _compute_pole_order(monomial: Monomial) -> int:
    return -sum(exponent for exponent in monomial if exponent < 0)
