"""Reflexive lattice polytopes, with the value of Berglund, He, Heyes, Hirst, Jejjala and Lukas."""

from vacuabench.problems.polytopes.problem import Polytopes

__all__ = ["Polytopes"]
