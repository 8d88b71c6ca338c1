"""The resolved parameters of the `lines` problem, and the sizes of its kernels' buffers."""

from dataclasses import dataclass
from fractions import Fraction

from vacuabench import Ints
from vacuabench.problems.geometry.cicy import MAX_FACTORS, Cicy
from vacuabench.problems.geometry.summand_box import SummandBox

RANK = 5
MAX_ENTRIES = RANK * MAX_FACTORS
MAX_DIRECTIONS = MAX_FACTORS * (MAX_FACTORS + 1) // 2
EXOTICS_PENALTY = Fraction(1, 10)


@dataclass(frozen=True)
class LineSumParameters(SummandBox):
    """The box of the five summands, the manifold, and the conditions on a solution."""

    cicy: Cicy
    gamma: int
    equivariance: bool
    spectrum: bool

    @property
    def class_group(self) -> Ints:
        """The permutations of the factors that define classes. G can change the spectrum."""
        return self.cicy.automorphism_group if self.spectrum else self.cicy.symmetry_group
