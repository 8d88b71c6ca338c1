"""Tests of `gflownet`, against brute force on small spaces."""

import numpy as np
import pytest
from scipy import special, stats

import vacuabench as vb
from support import enumerate_states
from vacuabench.measures.sampling.phases import count_sampling_hits
from vacuabench_plugins.gflownet.model import AutoregressiveModel, DigitLayout
from vacuabench_plugins.gflownet.reward import Reward


class SumToSix(vb.Problem):
    space = vb.Space(4, 0, 4)

    def value(self, states):
        return -np.abs(states.sum(axis=1) - 6.0)


@pytest.mark.parametrize(
    "space",
    [vb.Space(3, [0, 5, -1], [2, 5, 4]), vb.Space.spins(4), vb.Space(2, [-150, 0], [150, 2])],
    ids=repr,
)
def test_samples_follow_the_normalised_probabilities_of_the_model(space):
    rng = np.random.default_rng(0)
    layout = DigitLayout.from_space(space)
    shapes = AutoregressiveModel.get_parameter_shapes(layout, 8)
    model = AutoregressiveModel(layout, [rng.normal(0, 0.25, shape) for shape in shapes])
    all_levels = (enumerate_states(space) - space.low) // space.step
    expected_logs = model.compute_log_probabilities(all_levels).detach().double().numpy()
    levels, log_probabilities = model.sample_levels(50_000, vb.Random.seeded_by(rng), 0.0)
    indices = np.ravel_multi_index(levels.T, space.levels)
    counts = np.bincount(indices, minlength=len(all_levels))
    assert special.logsumexp(expected_logs) == pytest.approx(0, abs=1e-5)
    assert np.allclose(log_probabilities, expected_logs[indices], atol=1e-4)
    assert stats.chisquare(counts, special.softmax(expected_logs) * len(levels)).pvalue > 1e-3


@pytest.mark.parametrize("novelty", [0, 2])
def test_log_z_matches_brute_force(novelty):
    curves = vb.run(SumToSix, f"gflownet:novelty={novelty},sharpness=0.5", evals=8000).curves
    reward = Reward(curves["reward scale"].values[0], curves["reward exponent"].values[0])
    values = SumToSix().value(enumerate_states(SumToSix.space))
    expected_log_z = special.logsumexp(reward.compute_logs(values))
    assert curves["log Z"].values[-2] == pytest.approx(expected_log_z, abs=0.15)


def test_trained_sampler_is_nearly_uniform_over_the_solutions():
    searcher = "gflownet:novelty=0,sharpness=1,learning_rate=3e-3,training=15000"
    result = vb.run(SumToSix, searcher, evals=55_000)
    hits = count_sampling_hits(result)
    assert result.record.sampling_start.evaluations == 15_000
    assert np.count_nonzero(hits) == vb.census(SumToSix).classes
    assert hits.sum() > 0.8 * 40_000
    assert hits.std() < 0.5 * hits.mean()


@pytest.mark.parametrize("value", [0.0, -np.inf])
def test_constant_value_does_not_break_training(value):
    class Constant(vb.Problem):
        space = vb.Space(3, 0, 2)

        def value(self, states):
            return np.full(len(states), value)

    result = vb.run(Constant, "gflownet", evals=2500)
    assert result.status == "evals"
    assert np.isfinite(result.curves["loss"].values).all()


def test_300_entries_are_supported():
    assert vb.run("adk:n=300,delta=1e-2", "gflownet:width=8", evals=800).status == "evals"


def compute_median_classes(problem, searcher, evaluations):
    results = [vb.run(problem, searcher, evals=evaluations, seed=seed) for seed in range(5)]
    return np.median([result.classes for result in results])


@pytest.mark.slow
def test_finds_150_bicubic_classes_in_100_000_evaluations():
    assert compute_median_classes("monad", "gflownet", 1e5) >= 150


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["monad", "lines"])
def test_finds_more_classes_than_actor_critic_in_2_million_evaluations(problem):
    actor_critic_count = compute_median_classes(problem, "actor-critic", 2e6)
    assert compute_median_classes(problem, "gflownet", 2e6) > actor_critic_count
