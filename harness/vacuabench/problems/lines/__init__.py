"""Sums of five line bundles on a Calabi-Yau threefold that give three families of SU(5)."""

from vacuabench.problems.lines.problem import Lines

__all__ = ["Lines"]
