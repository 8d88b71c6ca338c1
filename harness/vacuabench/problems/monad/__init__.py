"""Monad bundles on a Calabi-Yau threefold that give three families of SO(10).

The problem follows Abel, Constantin, Harvey and Lukas, "String Model Building, Reinforcement
Learning and Genetic Algorithms". docs/monad.md marks the terms that this project reconstructed.
"""

from vacuabench.problems.monad.manifolds import Manifold, manifold
from vacuabench.problems.monad.problem import Monad, explain

__all__ = ["Manifold", "Monad", "explain", "manifold"]
