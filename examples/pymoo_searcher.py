"""pymoo as a searcher: vacuabench run -p monad -s examples/pymoo_searcher.py"""

from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.problems.static import StaticProblem

import vacuabench as vb


class DifferentialEvolution(vb.AskTell):
    """pymoo's differential evolution, on the continuous relaxation of the space."""

    population: int = 50
    generations: int = 100

    def start(self, run):
        margin = run.space.step / 2  # After rounding, every level then has the same width.
        bounds = Problem(run.space.dimension, xl=run.space.low - margin, xu=run.space.high + margin)
        seed = int(run.rng.integers(2**31))
        return DE(self.population).setup(bounds, termination=("n_gen", self.generations), seed=seed)

    def ask(self, optimiser):
        self.candidates = optimiser.ask() if optimiser.has_next() else None
        return None if self.candidates is None else self.candidates.get("X")

    def tell(self, optimiser, values):
        Evaluator().eval(StaticProblem(optimiser.problem, F=-values[:, None]), self.candidates)
        optimiser.tell(infills=self.candidates)
