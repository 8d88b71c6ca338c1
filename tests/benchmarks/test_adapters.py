"""Benchmarks of programs and environments. `extra_info` has the cost of one evaluation."""

import subprocess

import gymnasium
import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, require_program

ENVIRONMENT_ID = "vacuabench.gym:vacuabench/Problem-v0"
STEP_COUNT = 200


@pytest.mark.benchmark(group="a C program on the bicubic")
@pytest.mark.parametrize(
    ("name", "evaluations"), [("anneal", 10**5), ("random_batches", 2 * 10**6)]
)
def test_program(benchmark, name, evaluations):
    source = ROOT / f"examples/programs/{name}.c"
    subprocess.run([require_program("cc"), "-O2", "-o", name, source, "-lm"], check=True)
    result = benchmark.pedantic(
        lambda: vb.run("monad", f"./{name}", evals=evaluations), rounds=3, warmup_rounds=1
    )
    benchmark.extra_info["microseconds per evaluation"] = 1e6 * result.seconds / evaluations
    assert result.evaluations == evaluations


@pytest.mark.benchmark(group=f"{STEP_COUNT} steps of a vector environment on the bicubic")
@pytest.mark.parametrize("count", [1, 64, 1024, 16_384])
def test_vector_environment(benchmark, count):
    environments = gymnasium.make_vec(ENVIRONMENT_ID, count, problem="monad")
    environments.reset(seed=0)
    action_count = environments.single_action_space.n
    actions = np.random.default_rng(0).integers(action_count, size=(STEP_COUNT, count))

    def take_steps():
        for step_actions in actions:
            environments.step(step_actions)

    benchmark.pedantic(take_steps, rounds=5, warmup_rounds=1)
    benchmark.extra_info["steps per second"] = actions.size / benchmark.stats.stats.median
    assert environments.result().evaluations >= 6 * actions.size  # 5 rounds and 1 warm-up
