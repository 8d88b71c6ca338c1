"""The searchers' headline figures, which `make bench BENCH_FLAGS="-m slow -s"` prints."""

import numpy as np
import pytest

import vacuabench as vb

pytestmark = pytest.mark.slow
GA_EPISODE_EVALUATIONS = 250 * 300
"""The population size times the number of generations."""
BICUBIC_CLASS_COUNT = 693
PUBLISHED_CLASS_COUNT = 639


def run_seeds(benchmark, problem, searcher, seed_count=10, **budget):
    results = []
    benchmark.pedantic(
        lambda: results.append(vb.run(problem, searcher, seed=len(results), **budget)),
        rounds=seed_count,
    )
    return results


def record_figures(benchmark, **figures):
    benchmark.extra_info.update(
        {name: np.asarray(value).tolist() for name, value in figures.items()}
    )
    print(benchmark.name, benchmark.extra_info)


def test_tempering_on_the_bicubic(benchmark):
    results = run_seeds(benchmark, "monad", "tempering", goal=BICUBIC_CLASS_COUNT, seconds=30)
    class_index = PUBLISHED_CLASS_COUNT - 1
    stamps = np.array(
        [result.found.stamps[result.found.first_of_class[class_index]] for result in results]
    )
    record_figures(
        benchmark,
        evaluations_to_639=np.median(stamps["evaluations"]),
        seconds_to_639=np.median(stamps["seconds"]),
        seconds_to_693=np.median([result.seconds for result in results]),
        complete_run_count=sum(result.classes == BICUBIC_CLASS_COUNT for result in results),
    )
    assert np.median([result.classes for result in results]) == BICUBIC_CLASS_COUNT


@pytest.mark.parametrize("searcher", ["tempering", "metropolis"])
def test_classes_in_a_second_on_the_triple_trilinear(benchmark, searcher):
    results = run_seeds(benchmark, "monad:manifold=triple-trilinear", searcher, seconds=1)
    record_figures(benchmark, classes=np.median([result.classes for result in results]))
    assert all(result.classes for result in results)


@pytest.mark.parametrize(
    ("problem", "goal", "seed_count"),
    [
        ("lines", 93, 10),
        ("lines:manifold=cicy5302", 398, 10),
        ("monad:manifold=triple-trilinear", 1_986_808, 5),
    ],
)
def test_tempering_to_a_goal(benchmark, problem, goal, seed_count):
    """The goal is the whole census for the first problem, and 90% of it for the other two."""
    costs = []

    def run_next_seed():
        result = vb.run(problem, "tempering", seed=len(costs), goal=goal, seconds=90)
        assert result.classes == goal
        costs.append((result.evaluations, result.seconds))

    benchmark.pedantic(run_next_seed, rounds=seed_count)
    evaluations, seconds = np.transpose(costs)
    record_figures(
        benchmark,
        evaluations=np.median(evaluations),
        seconds=np.median(seconds),
        all_seconds=seconds,
    )


def test_thousand_ga_runs(benchmark):
    (result,) = run_seeds(
        benchmark, "monad", "ga-compiled", seed_count=1, evals=1000 * GA_EPISODE_EVALUATIONS
    )
    record_figures(
        benchmark,
        classes=result.classes,
        ns_per_individual=1e9 * result.seconds / result.evaluations,
    )
    assert result.classes >= 500


@pytest.mark.parametrize(
    ("problem", "searcher", "seed_count", "evals", "max_length"),
    [
        ("monad", "actor-critic", 10, 1.5e6, 30),
        ("monad", "reinforce", 10, 1.8e6, 30),
        ("monad:manifold=triple-trilinear", "actor-critic", 1, 1e7, 64),
    ],
)
def test_seconds_to_learn(benchmark, problem, searcher, seed_count, evals, max_length):
    def measure_learning_seconds(result):
        evaluations, success_rate = result.curves["success rate"]
        is_trained = (success_rate >= 0.99) & (result.curves["episode length"].values < max_length)
        if not is_trained.any():
            return np.inf
        return evaluations[is_trained][0] / result.evaluations * result.seconds

    times = [
        measure_learning_seconds(result)
        for result in run_seeds(benchmark, problem, searcher, seed_count, evals=evals)
    ]
    record_figures(benchmark, seconds=np.round(times, 1))
    assert np.isfinite(np.median(times))


def test_classes_from_a_minute_of_actor_critic(benchmark):
    (result,) = run_seeds(benchmark, "monad", "actor-critic", seed_count=1, seconds=60)
    record_figures(
        benchmark, classes=result.classes, success=result.curves["success rate"].values[-20:].mean()
    )
    assert result.classes > 0
