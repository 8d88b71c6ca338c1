"""An outside optimiser as a leaderboard entry. It needs `pip install fcmaes`."""

import numpy as np
from fcmaes.decpp import DE_C
from scipy.optimize import Bounds

import vacuabench as vb

LARGEST_DIMENSION = 4096


class DifferentialEvolution(vb.AskTell):
    """The differential evolution of fcmaes, with its own defaults, on the box around the states."""

    name = "fcmaes-de"
    generations: int = vb.parameter(1000, "after which it starts afresh", ge=1)

    def start(self, run):
        space = run.space
        if space.dimension > LARGEST_DIMENSION:
            raise vb.Skip(f"it is too slow above {LARGEST_DIMENSION:,} entries")
        margin = space.step / 2  # so that the outermost levels get their share after rounding
        box = Bounds(np.asarray(space.low - margin, float), np.asarray(space.high + margin, float))
        self.generations_left = self.generations
        return DE_C(space.dimension, box, rg=run.rng)

    def ask(self, optimiser):
        self.generations_left -= 1
        return optimiser.ask() if self.generations_left >= 0 else None

    def tell(self, optimiser, values):
        optimiser.tell(-values)
