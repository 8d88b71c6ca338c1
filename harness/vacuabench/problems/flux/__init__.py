"""Perturbatively flat type IIB flux vacua, after Demirtas, Kim, McAllister and Moritz."""

from vacuabench.problems.flux.problem import Flux

__all__ = ["Flux"]
