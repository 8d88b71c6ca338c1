"""The generation loop of `ga`, run by PyGAD with the paper's operators.

PyGAD's own operators differ from the paper's: rank weights run from N to 1, a pair has one child,
the crossover point can be 0, and a child that equals a parent is not evaluated.
"""

import logging
from typing import Any

import numpy as np
import pygad

import vacuabench as vb
from vacuabench_plugins.genetic.fitness import LOG_CAPACITY, FitnessEvaluator
from vacuabench_plugins.genetic.operators import cross_parents, mutate_genomes, select_parents
from vacuabench_plugins.genetic.settings import GeneticSettings

# PyGAD's default logger prints each exception before it is raised.
_SILENT_LOGGER = logging.Logger(__name__, logging.CRITICAL + 1)


def evolve_with_pygad(run: vb.Run, settings: GeneticSettings) -> None:
    """Evolve random populations, one after another, until the run ends."""
    with FitnessEvaluator.open(run, settings.population) as evaluator:
        while True:
            _PygadEvolution(evaluator, settings).run()


class _PygadEvolution(pygad.GA):  # type: ignore[misc]
    def __init__(self, evaluator: FitnessEvaluator, settings: GeneticSettings) -> None:
        self._evaluator = evaluator
        random = evaluator.run.random
        consecutive_indices = np.arange(settings.child_count)

        def run_selection(fitness: vb.Floats, count: int, _: Any) -> tuple[vb.Array, vb.Ints]:
            parent_indices = np.empty(count, np.int64)
            select_parents(random, fitness, settings.alpha, parent_indices)
            return self.population[parent_indices], parent_indices

        def run_crossover(parents: vb.Array, shape: tuple[int, int], _: Any) -> vb.Array:
            children = np.empty(shape, np.uint8)
            cross_parents(random, parents, consecutive_indices, children)
            return children

        def run_mutation(children: vb.Array, _: Any) -> vb.Array:
            mutate_genomes(random, children, settings.mutation_rate)
            return children

        super().__init__(
            initial_population=evaluator.draw_genomes(),
            gene_type=np.uint8,
            num_generations=settings.generations - 1,
            num_parents_mating=settings.child_count,
            # PyGAD requires this argument, but `cal_pop_fitness` below never calls it.
            fitness_func=lambda _ga, _genome, _index: 0.0,
            parent_selection_type=run_selection,
            crossover_type=run_crossover,
            mutation_type=run_mutation,
            keep_elitism=settings.elite_count,
            keep_parents=0,
            suppress_warnings=True,
            logger=_SILENT_LOGGER,
        )

    def cal_pop_fitness(self) -> vb.Floats:
        """Evaluate the whole population in one batch. PyGAD's version skips repeated genomes."""
        if self._evaluator.log_length == LOG_CAPACITY:
            self._evaluator.flush_log()
        self._evaluator.evaluate_genomes(self.population)
        return self._evaluator.values.copy()

    # The overrides below skip PyGAD's per-gene validation and conversion, which the operators make
    # unnecessary. Without them, `ga` is nine times slower.

    def prepare_operator_output(self, offspring: vb.Array, **_: Any) -> vb.Array:
        return offspring

    def change_population_dtype_and_round(self, population: Any) -> vb.Array:
        return np.array(population, np.uint8)

    def _validate_population_fitness(self, fitness: vb.Floats, *_: Any, **__: Any) -> vb.Floats:
        return fitness

    def steady_state_selection(self, fitness: vb.Floats, num_parents: int) -> tuple[Any, Any]:
        best_indices = np.argsort(-fitness, kind="stable")[:num_parents]
        return self.population[best_indices], best_indices
