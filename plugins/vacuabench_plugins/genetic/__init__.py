"""The genetic algorithm of Abel, Constantin, Harvey and Lukas, "String Model Building,
Reinforcement Learning and Genetic Algorithms"."""

import vacuabench as vb
from vacuabench_plugins.genetic.settings import GeneticSettings
lazy from vacuabench_plugins.genetic.compiled_loop import evolve_in_kernel
lazy from vacuabench_plugins.genetic.pygad_loop import evolve_with_pygad


class Ga(GeneticSettings):
    """The paper's genetic algorithm, driven by PyGAD."""

    results_version = 1
    rehearsal = 600
    results_depend_on = ("pygad",)
    preload = (f"{__name__}.pygad_loop",)

    def search(self, run: vb.Run) -> None:
        evolve_with_pygad(run, self)


class GaCompiled(GeneticSettings):
    """The same operators in a compiled loop, for long campaigns."""

    results_version = 1
    rehearsal = 600
    preload = (f"{__name__}.compiled_loop",)

    def search(self, run: vb.Run) -> None:
        evolve_in_kernel(run, self)
