"""The resolved parameters of the `monad` problem."""

from dataclasses import dataclass

from vacuabench import Ints
from vacuabench.problems.geometry.summand_box import SummandBox
from vacuabench.problems.monad.manifolds import Manifold


@dataclass(frozen=True)
class MonadParameters(SummandBox):
    """The ranks and the box, the manifold, and the order `gamma` of its symmetry."""

    manifold: Manifold
    gamma: int

    @property
    def class_group(self) -> Ints:
        """The permutations of the factors that define classes, which is all of them."""
        return self.manifold.cicy.symmetry_group
