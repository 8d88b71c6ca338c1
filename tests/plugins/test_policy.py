"""Tests of `reinforce` and `actor-critic`, and of saving and loading policies."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

import vacuabench as vb
from vacuabench_plugins.policy.agent import Transitions
from vacuabench_plugins.policy.learning import compute_returns
from vacuabench_plugins.policy_file import read_policy

RL_SEARCHERS = ["reinforce", "actor-critic"]


class SingleSolution(vb.Problem):
    space = vb.Space(6, 0, 4)

    def value(self, states):
        return -np.abs(states - 1).sum(axis=1)


def test_returns_stop_at_the_end_of_an_episode():
    rewards = np.array([[1.0], [2.0], [4.0]])
    ended = np.array([[False], [True], [False]])
    returns = compute_returns(Transitions(None, None, rewards, ended, None), np.array([8.0]), 0.5)
    assert returns.ravel().tolist() == [2, 2, 8]


@pytest.mark.parametrize("searcher", RL_SEARCHERS)
def test_policy_is_trained_saved_and_reused_without_training(searcher):
    training = vb.run(SingleSolution, f"{searcher}:save=p{{seed}}.npz", evals=100_000)
    assert set(training.curves) == {"loss", "return", "episode length", "success rate"}
    assert training.record.pretraining is None

    sampling = vb.run(SingleSolution, f"{searcher}:policy=p0.npz", evals=20_000, seed=1)
    assert "loss" not in sampling.curves
    assert sampling.record.sampling_start.evaluations == 0
    assert sampling.curves["success rate"].values.min() >= 0.99
    assert sampling.curves["episode length"].values.max() < 15
    assert sampling.record.pretraining.evaluations == 100_000
    assert sampling.record.pretraining.seconds == pytest.approx(training.seconds)

    assert vb.run("monad", f"{searcher}:policy=p0.npz", evals=10).status == "skipped"
    with pytest.raises(vb.InputError, match="exists already"):
        vb.run(SingleSolution, f"{searcher}:save=p0.npz", evals=10)


@pytest.mark.parametrize("searcher", ["actor-critic", "gflownet"])
def test_training_continues_from_the_policy_stored_with_a_run(searcher):
    first = vb.run(SingleSolution, f"{searcher}:training=2000", evals=2500, out="runs")
    first_path = vb.load("runs")[0].output_directory / "policy.npz"
    first_policy = read_policy(first_path)
    assert first_policy.evaluations == first.record.sampling_start.evaluations

    continued_searcher = vb.searcher(searcher, continue_from=first_path, learning_rate=1e-5)
    second = vb.run(SingleSolution, continued_searcher, evals=3000, seed=1)
    second_policy = read_policy(second.output_directory / "policy.npz")
    max_weight_change = np.abs(second_policy.arrays[0] - first_policy.arrays[0]).max()
    assert second.record.pretraining.evaluations == first_policy.evaluations
    assert second_policy.evaluations == first_policy.evaluations + 3000
    assert 0 < max_weight_change < 1e-3


@pytest.mark.parametrize("path", ["file/policy.npz", "file/{seed}/policy.npz", "x" * 300])
def test_unwritable_save_path_is_rejected_before_training(path):
    Path("file").touch()
    with pytest.raises(vb.InputError, match="cannot be written"):
        vb.searcher("reinforce", save=path).check_problem(SingleSolution())


def test_policy_of_another_searcher_is_skipped():
    vb.run(SingleSolution, "gflownet:save=p.npz", evals=10)
    assert vb.run(SingleSolution, "reinforce:policy=p.npz", evals=10).status == "skipped"


def test_pickle_is_rejected_as_a_policy():
    Path("p.npz").write_bytes(pickle.dumps([1]))
    with pytest.raises(vb.InputError, match="not a policy"):
        vb.run("monad", "reinforce:policy=p.npz", evals=10)


def test_global_torch_state_is_restored():
    torch.set_num_threads(2)
    rng_state = torch.get_rng_state()
    vb.run(SingleSolution, "actor-critic", evals=3000)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    assert thread_count == 2
    assert torch.equal(torch.get_rng_state(), rng_state)


@pytest.mark.parametrize("searcher", [*RL_SEARCHERS, "ga", "ga-compiled"])
def test_unsupported_dimension_is_skipped_with_a_reason(searcher):
    result = vb.run("adk:n=1e6", searcher, evals=10)
    assert result.status == "skipped"
    assert "1,000,000 entries" in result.record.reason


@pytest.mark.parametrize("searcher", [*RL_SEARCHERS, "ga", "ga-compiled"])
def test_beats_random_search_on_a_small_adk_model(searcher):
    problem = "adk:n=64,mu=0.5,delta=1e-3"
    baseline_count = vb.run(problem, "random", evals=200_000).classes
    class_count = vb.run(problem, searcher, evals=200_000).classes
    assert class_count > baseline_count + 3 * baseline_count**0.5


@pytest.mark.slow
@pytest.mark.parametrize("searcher", RL_SEARCHERS)
def test_nearly_every_episode_succeeds_on_the_bicubic(searcher):
    curves = vb.run("monad", searcher, evals=3e6).curves
    assert ((curves["success rate"].values >= 0.99) & (curves["episode length"].values < 30)).any()


@pytest.mark.slow
def test_actor_critic_keeps_finding_classes():
    assert vb.run("monad", "actor-critic", evals=5e6).classes >= 400
