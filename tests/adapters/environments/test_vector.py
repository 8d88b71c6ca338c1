"""Tests of `VectorEnvironment` and its stable-baselines3 adapter."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

import vacuabench as vb
from support import search_with

ENVIRONMENT_ID = "vacuabench.gym:vacuabench/Problem-v0"
ENVIRONMENT_COUNT = 6
DECREMENT = np.zeros(ENVIRONMENT_COUNT, np.int64)
INCREMENT = np.ones(ENVIRONMENT_COUNT, np.int64)


class Countdown(vb.Problem):
    """One entry from 0 to 4, of which 0 is the solution. The observation is the state."""

    space = vb.Space(1, 0, 4)

    def value(self, states):
        return -states[:, 0].astype(float)

    def features(self, states):
        return states


def create_environments(**options):
    return gymnasium.make_vec(
        ENVIRONMENT_ID, ENVIRONMENT_COUNT, problem=Countdown, seed=0, **options
    )


def test_make_vec_gives_one_run_with_batched_spaces():
    environments = gymnasium.make_vec(ENVIRONMENT_ID, ENVIRONMENT_COUNT, problem="monad")
    observations, info = environments.reset(seed=0)
    assert isinstance(environments, vb.VectorEnvironment)
    assert environments.observation_space.contains(observations)
    assert environments.single_observation_space.contains(observations[0])
    assert environments.action_space.shape == (ENVIRONMENT_COUNT,)
    assert info["value"].shape == (ENVIRONMENT_COUNT,)
    assert environments.result().evaluations == ENVIRONMENT_COUNT


def test_next_step_mode_resets_in_the_step_after_the_end():
    environments = create_environments()
    previous_observations, _ = environments.reset()
    was_terminated = np.zeros(ENVIRONMENT_COUNT, bool)
    for _ in range(12):
        observations, rewards, terminations, truncations, _ = environments.step(DECREMENT)
        assert (observations[~was_terminated] == previous_observations[~was_terminated] - 1).all()
        assert (observations[was_terminated] > 0).all()
        assert (rewards[was_terminated] == 0).all()
        assert rewards[terminations] == pytest.approx(0.2 - 0.1 + 20)
        assert np.array_equal(terminations, observations[:, 0] == 0)
        assert not truncations.any()
        previous_observations = observations
        was_terminated = terminations
    assert environments.result().classes == 1


def test_same_step_mode_returns_the_final_observation_in_the_info():
    environments = create_environments(autoreset_mode="SameStep")
    previous_observations, _ = environments.reset()
    assert environments.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    for _ in range(12):
        observations, _, terminations, _, info = environments.step(DECREMENT)
        assert np.array_equal(terminations, previous_observations[:, 0] == 1)
        assert (observations > 0).all()
        assert ("final_obs" in info) == terminations.any()
        for index in np.flatnonzero(terminations):
            assert info["final_obs"][index].tolist() == [0]
            assert info["final_info"]["is_success"][index]
            assert np.array_equal(info["_final_obs"], terminations)
        previous_observations = observations


def test_disabled_mode_requires_a_masked_reset():
    environments = create_environments(autoreset_mode=AutoresetMode.DISABLED)
    environments.reset()
    terminations = np.zeros(ENVIRONMENT_COUNT, bool)
    while not terminations.any():
        previous_observations, _, terminations, _, _ = environments.step(DECREMENT)
    with pytest.raises(gymnasium.error.ResetNeeded):
        environments.step(DECREMENT)
    observations, _ = environments.reset(options={"reset_mask": terminations})
    assert (observations > 0).all()
    assert np.array_equal(observations[~terminations], previous_observations[~terminations])
    environments.step(DECREMENT)


@pytest.mark.parametrize("length_keyword", ["episode_length", "max_episode_steps"])
def test_truncation_masks_and_episode_statistics(length_keyword):
    environments = create_environments(**{length_keyword: 3})
    recorder = gymnasium.wrappers.vector.RecordEpisodeStatistics(environments)
    observations, _ = recorder.reset()
    for _ in range(3):
        expected_masks = np.hstack([observations > 0, observations < 4])
        assert np.array_equal(environments.action_masks(), expected_masks)
        observations, _, _, truncations, info = recorder.step(torch.from_numpy(INCREMENT))
    assert truncations.all()
    assert (info["episode"]["l"] == 3).all()


def test_seed_determines_the_start_states():
    environments = gymnasium.make_vec(ENVIRONMENT_ID, 2, problem="monad")
    first, _ = environments.reset(seed=1)
    assert not np.array_equal(first[0], first[1])
    assert not np.array_equal(environments.reset(seed=2)[0], first)
    assert np.array_equal(environments.reset(seed=1)[0], first)


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_render_gives_one_frame_per_environment(render_mode):
    environments = create_environments(render_mode=render_mode)
    observations, _ = environments.reset()
    for frame, entry in zip(environments.render(), observations[:, 0].astype(int), strict=True):
        if render_mode == "ansi":
            assert frame == f"[{entry}]: -{entry}"
        else:
            assert np.array_equal(frame, np.full((16, 16, 3), 255 * entry // 4))


def test_budget_ends_the_block_and_keeps_the_result():
    with create_environments(evals=100) as environments:
        environments.reset()
        while True:
            environments.step(DECREMENT)
    result = environments.result()
    assert result.status == "evals"
    assert result.evaluations == 100
    assert result.classes == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count must be"),
        ({"autoreset_mode": "Sometimes"}, "Valid choices: NextStep"),
        ({"render_mode": "human"}, "render_mode must be"),
    ],
)
def test_invalid_argument_is_rejected(options, message):
    with pytest.raises(vb.InputError, match=message):
        search_with(lambda run: vb.VectorEnvironment(run, **{"count": 2} | options), Countdown)


def test_sb3_adapter_resets_in_the_same_step_and_exposes_masks():
    environments = vb.Sb3VecEnv(create_environments())
    previous_observations = environments.reset()
    for _ in range(8):
        observations, _, dones, infos = environments.step(DECREMENT)
        masks = np.stack(environments.env_method("action_masks"))
        assert np.array_equal(dones, previous_observations[:, 0] == 1)
        assert (observations > 0).all()
        assert np.array_equal(masks[:, 1], observations[:, 0] < 4)
        for info, is_done in zip(infos, dones, strict=True):
            assert info.get("terminal_observation") == ([0] if is_done else None)
            assert not info["TimeLimit.truncated"]
        previous_observations = observations


def test_sb3_learns_the_optimal_policy():
    with create_environments(evals=4000) as environments:
        monitor = VecMonitor(vb.Sb3VecEnv(environments))
        agent = PPO(
            "MlpPolicy", monitor, learning_rate=3e-3, n_steps=64, n_epochs=3, seed=0, device="cpu"
        )
        agent.learn(10**9)
    # The optimal mean length is 2.5, and a uniform policy's mean length is 15.
    assert np.mean([episode["l"] for episode in agent.ep_info_buffer]) < 3.5
    assert environments.result().evaluations == 4000
