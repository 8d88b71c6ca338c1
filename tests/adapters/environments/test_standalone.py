"""Tests of the environments that create their run, standalone and in Gymnasium and SB3 vectors."""

import contextlib
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import vacuabench as vb
from support import SumOfSquares, as_set
from vacuabench.analysis.pooling import group_by_searcher

ENVIRONMENT_ID = "vacuabench.gym:vacuabench/Problem-v0"
SMALL_ADK = "adk:n=12,delta=0.02"


def step_randomly(environment):
    """Take random actions until the run ends."""
    environment.reset()
    while True:
        _, _, is_terminated, is_truncated, _ = environment.step(environment.action_space.sample())
        if is_terminated or is_truncated:
            environment.reset()


def get_independent_runs(results):
    (runs,) = group_by_searcher(results).values()
    return runs


@pytest.mark.parametrize("problem", ["monad", "adk:n=16", SumOfSquares])
def test_environment_passes_gymnasiums_checker(problem):
    with vb.environment(problem) as environment:
        check_env(environment, skip_render_check=True)
    assert environment.result().evaluations > 0


def test_budget_ends_external_training_loop_and_run_is_stored():
    with vb.environment(SumOfSquares, agent="a2c", evals=1500) as environment:
        A2C("MlpPolicy", environment, n_steps=50, seed=0, device="cpu").learn(10**9)
    environment.result().save("runs")
    (result,) = vb.load("runs")
    assert result.status == "evals"
    assert result.evaluations == 1500
    assert result.classes > 0
    assert result.record.searcher.spec == "gymnasium:agent=a2c"


def test_wrapped_environment_raises_run_over_and_keeps_its_result():
    environment = gymnasium.make(ENVIRONMENT_ID, problem="monad", evals=50)
    with pytest.raises(vb.RunOver), environment:
        step_randomly(environment)
    assert environment.unwrapped.result().evaluations == 50
    assert gymnasium.Wrapper.__exit__.__module__ == "gymnasium.core"


def test_list_render_mode_collects_frames():
    environment = gymnasium.make(ENVIRONMENT_ID, problem="monad", render_mode="ansi_list")
    environment.reset()
    environment.step(0)
    assert [type(frame) for frame in environment.render()] == [str, str]


def test_action_mask_marks_the_actions_that_change_the_state():
    environment = vb.environment(SumOfSquares, seed=0)
    previous_observation, _ = environment.reset()
    masks = []
    for action in np.repeat(range(4), 10):
        masks.append(environment.action_masks()[action])
        observation, *_ = environment.step(action)
        assert masks[-1] == (observation != previous_observation).any()
        previous_observation = observation
    assert set(masks) == {False, True}


def test_clock_starts_at_the_first_reset():
    environment = vb.environment("monad", evals=5, seconds=100)
    time.sleep(0.05)
    reset_time = time.monotonic()
    environment.reset()
    assert environment.result().seconds <= time.monotonic() - reset_time


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_gymnasium_vector_results_merge_into_one_run(mode):
    environments = gymnasium.make_vec(ENVIRONMENT_ID, 2, mode, problem=SMALL_ADK, evals=300)
    with contextlib.closing(environments):
        with contextlib.suppress(vb.RunOver):
            environments.reset(seed=0)
            while True:
                environments.step(environments.action_space.sample())
        results = environments.call("result")
    for result in results:
        result.save("runs")
    (merged_run,) = get_independent_runs(vb.load("runs"))
    first_hit_evaluations = min(result.found.stamps["evaluations"][0] for result in results)
    assert max(result.evaluations for result in results) == 300
    assert merged_run.evaluations == sum(result.evaluations for result in results)
    assert as_set(merged_run.solutions) == as_set(
        np.vstack([result.solutions for result in results])
    )
    assert merged_run.found.hits.sum() == sum(result.found.hits.sum() for result in results)
    assert merged_run.found.stamps["evaluations"][0] == pytest.approx(
        2 * first_hit_evaluations, rel=0.2, abs=1
    )


@pytest.mark.slow
def test_sb3_subprocess_results_merge_into_one_run():
    options = {"problem": SMALL_ADK, "evals": 100}
    environments = make_vec_env(ENVIRONMENT_ID, 2, env_kwargs=options, vec_env_cls=SubprocVecEnv)
    with contextlib.closing(environments):
        with pytest.raises(vb.RunOver):
            A2C("MlpPolicy", environments, device="cpu").learn(10**9)
        results = environments.env_method("result")
    assert max(result.evaluations for result in results) == 100
    assert len(get_independent_runs(results)) == 1


def test_sb3_vector_has_distinct_start_states_and_counts_as_one_run():
    environments = make_vec_env(ENVIRONMENT_ID, n_envs=2, env_kwargs={"problem": "monad"})
    first_state, second_state = environments.reset()
    environments.step(np.zeros(2, int))
    (merged_run,) = get_independent_runs(environments.env_method("result"))
    assert (first_state != second_state).any()
    assert merged_run.evaluations == 2 * 2  # One reset and one step per environment.


def test_environments_of_local_problem_class_have_equal_versions():
    class LocalProblem(vb.Problem):
        space = vb.Space(2, 0, 3)

        def value(self, states):
            return -states.sum(axis=1)

    results = [vb.environment(LocalProblem).result() for _ in range(2)]
    assert results[0].record.problem.version == results[1].record.problem.version


def test_sequentially_stepped_environments_are_independent_runs():
    environments = [vb.environment(SMALL_ADK, evals=100) for _ in range(3)]
    for environment in environments:
        with contextlib.suppress(vb.RunOver):
            step_randomly(environment)
    assert len(get_independent_runs([environment.result() for environment in environments])) == 3
