"""The threefolds of the monad problem: q equations of degree g in every factor of (Pⁿ)ʰ."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from vacuabench import Ints, unknown_choice
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.layouts import to_line_bundles
lazy from vacuabench.problems.monad.sections import MonadGeometry

ManifoldName = Literal["bicubic", "triple-trilinear", "tetraquadric", "cicy7447"]


@dataclass(frozen=True)
class Manifold:
    """A threefold of the monad problem. `monad.manifold(name)` returns one."""

    name: str
    h: int
    """The number of factors."""
    n: int
    """The dimension of each factor."""
    q: int
    """The number of equations."""
    g: int
    """The degree of each equation in each factor."""
    flop: int
    """ρ in the flop k_j += ρ k_i, or 0 if the manifold has no flops."""
    gamma: int
    """The default order of the freely acting symmetry."""

    @functools.cached_property
    def cicy(self) -> Cicy:
        """The configuration and its topology."""
        return Cicy(((self.g,) * self.q,) * self.h, h11=self.h)

    @property
    def intersections(self) -> Ints:
        """The intersection numbers d_ijl."""
        return self.cicy.intersections

    @property
    def c2(self) -> Ints:
        """c₂(TX)·J_i for each factor."""
        return self.cicy.c2

    @functools.cached_property
    def geometry(self) -> MonadGeometry:
        """The compiled form, for kernels."""
        return MonadGeometry.from_cicy(self.cicy, self.flop)

    def index(self, k: Sequence[int]) -> int:
        """Compute the index of a line bundle.

        Args:
            k: The degree in each factor.

        Returns:
            h⁰ - h¹ + h² - h³.

        Raises:
            InputError: If `k` is not a list of h integers.
        """
        return self.geometry.chern.compute_index(to_line_bundles([k], self.h, "k")[0])

    def h0(self, k: Sequence[int]) -> int:
        """Count the sections of a line bundle.

        Args:
            k: The degree in each factor.

        Returns:
            The dimension h⁰.

        Raises:
            InputError: If `k` is not a list of h integers.
        """
        return self.geometry.count_sections(to_line_bundles([k], self.h, "k")[0], 1)


MANIFOLDS = frozendict(
    (threefold.name, threefold)
    for threefold in (
        Manifold("bicubic", h=2, n=2, q=1, g=3, flop=0, gamma=9),
        Manifold("triple-trilinear", h=3, n=2, q=3, g=1, flop=2, gamma=9),
        Manifold("tetraquadric", h=4, n=1, q=1, g=2, flop=2, gamma=4),
        Manifold("cicy7447", h=5, n=1, q=2, g=1, flop=1, gamma=4),
    )
)


def manifold(name: str) -> Manifold:
    """Look up a threefold of the monad problem.

    Args:
        name: Its name, in any letter case.

    Returns:
        The threefold.

    Raises:
        InputError: If `name` is unknown.
    """
    if name.lower() not in MANIFOLDS:
        raise unknown_choice("manifold", name, MANIFOLDS)
    return MANIFOLDS[name.lower()]
