"""The base class of the compiled monad and line bundle landscapes."""

from vacuabench import Ints, Landscape, Random, State, kernel
from vacuabench.problems.geometry.canonical_forms import Canonicalizer
from vacuabench.problems.geometry.range_sampler import InRangeSampler


class SummandLandscape(Landscape):
    """Draws in-range start states, and computes canonical forms by sorting the summands."""

    sampler: InRangeSampler
    canonicalizer: Canonicalizer

    @kernel(inline=True)
    def canonical(self, state: State, out: Ints) -> None:
        self.canonicalizer.write_form(state, out)

    @kernel(inline=True)
    def draw(self, random: Random, out: State) -> None:
        self.sampler.draw_state(random, out)

    def log_start_count(self) -> float:
        return self.sampler.compute_log_count()

    def is_reversible(self) -> bool:
        return True
