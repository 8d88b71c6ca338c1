"""The parameters that both genetic algorithms share."""

import vacuabench as vb


class GeneticSettings(vb.Searcher):
    """The defaults are those of the paper."""

    population: int = vb.parameter(250, "individuals per generation", ge=2, le=10**6)
    generations: int = vb.parameter(300, "generations between restarts", ge=2, le=10**12)
    mutation_rate: float = vb.parameter(0.004, "probability that a bit flips", ge=0, le=1)
    alpha: float = vb.parameter(3.0, "selection probability of the best over the worst", ge=1)
    keep_best: bool = vb.parameter(True, "copy the best individual to the next generation")

    @property
    def elite_count(self) -> int:
        """The number of individuals that are copied to the next generation."""
        return 1 if self.keep_best else 0

    @property
    def child_count(self) -> int:
        """The number of individuals that are bred in each generation."""
        return self.population - self.elite_count
