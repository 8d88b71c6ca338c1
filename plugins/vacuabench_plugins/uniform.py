"""Exactly uniform sampling of solutions, the reference for measuring bias."""

import numpy as np

import vacuabench as vb

_BATCH_SIZE = 1024
_MAX_DIMENSION_FOR_EMPTINESS_TEST = 32
"""Up to this dimension, `log_solution_count` is fast enough to call before sampling."""


class Uniform(vb.Searcher):
    """Exactly uniform solutions, from the problem's own sampler or else from its census."""

    white_box = True
    results_version = 2

    def search(self, run: vb.Run) -> None:
        sampler = run.problem.uniform_sampler()
        if sampler is None:
            sampler = _CensusSampler(run)
        elif (
            run.space.dimension <= _MAX_DIMENSION_FOR_EMPTINESS_TEST
            and run.problem.log_solution_count() == -np.inf
        ):
            run.stop("there is no solution")
        while True:
            states = sampler.draw(run.rng)
            if len(states):
                run.evaluate(states)
            else:
                run.charge()


class _CensusSampler:
    """Draws a class with probability proportional to its size, and then a state of that class."""

    def __init__(self, run: vb.Run) -> None:
        try:
            self._census = vb.census(run.problem, progress=lambda *_: run.check_limits())
        except vb.InputError as error:
            raise vb.Skip(str(error)) from None
        if not self._census.classes:
            run.stop("there is no solution")
        if self._census.orbit_sizes is None:
            raise vb.Skip(
                "the problem has classes_only=True, so its states have no uniform measure"
            )
        self._cumulative_sizes = np.cumsum(self._census.orbit_sizes)

    def draw(self, rng: np.random.Generator) -> vb.States:
        state_indices = rng.integers(self._cumulative_sizes[-1], size=_BATCH_SIZE)
        class_indices = np.searchsorted(self._cumulative_sizes, state_indices, "right")
        representatives = self._census.representatives[class_indices]
        states = self._census.problem.random_images(representatives, rng)
        if states is None:
            raise vb.Skip("the problem has a symmetry, but no `random_images`")
        return states
