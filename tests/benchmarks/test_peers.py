"""Benchmarks of the built-in searchers against PyGAD and stable-baselines3, at equal budgets."""

import pygad
import pytest

import vacuabench as vb
from support import ROOT
from vacuabench_plugins.genetic.fitness import FitnessEvaluator


class StockPygad(vb.Searcher):
    """Uses PyGAD's default operators with the same batch fitness function as `ga`."""

    def search(self, run):
        with FitnessEvaluator.open(run, 250) as evaluator:

            def evaluate_batch(_ga, genomes, _indices):
                return run.evaluate(
                    run.space.low + genomes.reshape(len(genomes), -1, 3) @ [4, 2, 1]
                )

            pygad.GA(
                num_generations=299,
                num_parents_mating=249,
                fitness_func=evaluate_batch,
                fitness_batch_size=250,
                initial_population=evaluator.draw_genomes(),
                gene_type=int,
                gene_space=[0, 1],
                mutation_probability=0.004,
                parent_selection_type="rank",
                random_seed=0,
                suppress_warnings=True,
            ).run()


@pytest.mark.benchmark(group="300 generations")
@pytest.mark.parametrize("searcher", [StockPygad, "ga", "ga-compiled"])
def test_generations(benchmark, searcher):
    result = benchmark.pedantic(
        lambda: vb.run("monad", searcher, evals=75_000), rounds=3, warmup_rounds=1
    )
    assert result.evaluations > 0


@pytest.mark.benchmark(group="50,000 RL steps, 128 environments")
@pytest.mark.parametrize(
    "searcher", ["sb3_searcher.py", "actor-critic", "reinforce:environments=128"]
)
def test_rl_steps(benchmark, searcher):
    spec = str(ROOT / "examples" / searcher) if searcher.endswith(".py") else searcher
    result = benchmark.pedantic(
        lambda: vb.run("monad", spec, evals=50_000), rounds=3, warmup_rounds=1
    )
    assert result.evaluations == 50_000
