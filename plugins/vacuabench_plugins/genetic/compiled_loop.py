"""The generation loop of `ga-compiled`, as a kernel."""

import numpy as np

import vacuabench as vb
from vacuabench_plugins.genetic.fitness import LOG_CAPACITY, FitnessEvaluator
from vacuabench_plugins.genetic.operators import cross_parents, mutate_genomes, select_parents
from vacuabench_plugins.genetic.settings import GeneticSettings

_GENERATIONS_PER_FLUSH = LOG_CAPACITY - 1
"""One row of the log is reserved for the initial population."""


def evolve_in_kernel(run: vb.Run, settings: GeneticSettings) -> None:
    """Evolve random populations, one after another, until the run ends."""
    with FitnessEvaluator.open(run, settings.population) as evaluator:
        children = np.zeros((settings.child_count, evaluator.genome_length), np.uint8)
        parent_indices = np.zeros(settings.child_count, np.int64)
        while True:
            genomes = evaluator.draw_genomes()
            evaluator.evaluate_genomes(genomes)
            for generation in range(1, settings.generations, _GENERATIONS_PER_FLUSH):
                _evolve_population(
                    evaluator,
                    genomes,
                    parent_indices,
                    children,
                    settings.alpha,
                    settings.mutation_rate,
                    min(_GENERATIONS_PER_FLUSH, settings.generations - generation),
                )
                evaluator.flush_log()


@vb.kernel
def _evolve_population(
    evaluator: FitnessEvaluator,
    genomes: vb.Array,
    parent_indices: vb.Ints,
    children: vb.Array,
    alpha: float,
    mutation_rate: float,
    generation_count: int,
) -> None:
    random = evaluator.run.random
    elite_count = len(genomes) - len(children)
    for _ in range(generation_count):
        select_parents(random, evaluator.values, alpha, parent_indices)
        cross_parents(random, genomes, parent_indices, children)
        mutate_genomes(random, children, mutation_rate)
        vb.copy(genomes[np.argmax(evaluator.values)], genomes[0])
        for index in range(len(children)):
            vb.copy(children[index], genomes[elite_count + index])
        evaluator.evaluate_genomes(genomes)
