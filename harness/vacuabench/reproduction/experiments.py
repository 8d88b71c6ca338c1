"""The runs behind `vacuabench reproduce`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench.api import run_campaign
from vacuabench.registry.components import problem as create_problem
from vacuabench.reproduction import line_bundle_scan
from vacuabench.runner.plan import plan_jobs
from vacuabench.runner.suite import Suite
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import State
from vacuabench.utils.files import atomic_file
from vacuabench.utils.grouping import group_by

type RunsByExperiment = dict[str, list[Result]]
type SuiteSettings = dict[str, Any]

WINDOWS = {10**6: 1e-10, 10**4: 1e-7, 10**3: 1e-6}
"""δ for each N. Single flips cannot reach the paper's 1e-10 at the two smaller N."""
RESHUFFLES = (100, 3000, 50_000)
GA_RUN_EVALUATIONS = 250 * 300
"""The paper's population times its generations."""
LARGE_MONADS = ("monad:manifold=tetraquadric", "monad:manifold=cicy7447")
"""The monads at h = 4 and 5, which are too large for a census."""
_SMALL_MONADS = ("monad", "monad:manifold=triple-trilinear")
_MONAD_SEARCHERS = ("metropolis", "ga-compiled", "tempering")
_DISTRIBUTIONS = ("constant", "stepwise", "uniform", "normal")
_TARGETS = (0.0, 0.5, 0.85)
_STEPWISE_SIZE = 99_999


def run_experiments(
    output_directory: Path, quick: bool, worker_count: int | None
) -> RunsByExperiment:
    """Run every experiment, or reuse its stored runs.

    Args:
        output_directory: Where runs are stored.
        quick: Whether to use fewer seeds and shorter campaigns.
        worker_count: The number of runs at a time, or None for one per core.
    """
    start_path = output_directory / "stepwise-start.npy"
    with atomic_file(start_path) as file:
        np.save(file, _create_unbalanced_solution())
    # The longest experiments come first, so that all cores stay busy to the end.
    experiments = (
        line_bundle_scan.list_experiments(quick)
        | _define_monad_experiments(quick)
        | _define_adk_experiments(quick, start_path)
    )
    plans = {name: plan_jobs(Suite.from_settings(suite)) for name, suite in experiments.items()}
    jobs = {job.identity: job for plan in plans.values() for job in plan}
    results = run_campaign(list(jobs.values()), output_directory, worker_count=worker_count)
    results_by_identity = dict(zip(jobs, results, strict=True))
    return {
        name: [results_by_identity[job.identity] for job in plan] for name, plan in plans.items()
    }


def get_parameter(run: Result, name: str) -> str:
    """Return the value of a parameter of a run's problem or searcher, as a spec writes it."""
    return (run.record.searcher.parameters | run.record.problem.parameters)[name]


def group_by_parameter(runs: Iterable[Result], name: str) -> dict[str, list[Result]]:
    """Return the runs for each value of the parameter `name`."""
    return group_by(runs, lambda run: get_parameter(run, name))


def _define_suite(problems: Any, searchers: Any, **settings: Any) -> SuiteSettings:
    return {"problems": problems, "searchers": searchers, **settings}


def _define_monad_experiments(quick: bool) -> dict[str, SuiteSettings]:
    ga_run_count = 1000 if quick else 10_000
    experiments = {
        "ga campaign": _define_suite(
            "monad", "ga-compiled", evals=ga_run_count * GA_RUN_EVALUATIONS
        )
    }
    if not quick:
        experiments["rl at h=3"] = _define_suite(
            "monad:manifold=triple-trilinear", "actor-critic", evals=1.2e7
        )
    plain_policies = ["reinforce", "actor-critic:revisit=0,shaping=0,entropy_decay=0"]
    return experiments | {
        "rl": _define_suite("monad", plain_policies, evals=2.5e6 if quick else 6e6),
        "two ga campaigns": _define_suite(
            "monad",
            "ga-compiled",
            evals=(500 if quick else 2000) * GA_RUN_EVALUATIONS,
            seeds=[1, 2],
        ),
        "ga runs": _define_suite(
            "monad",
            "ga-compiled",
            evals=GA_RUN_EVALUATIONS,
            seeds=list(range(100, 140 if quick else 300)),
        ),
        "random": _define_suite("monad", "random", evals=5e6 if quick else 2e7),
        "equal cost": _define_suite(
            LARGE_MONADS, _MONAD_SEARCHERS, evals=1e6 if quick else 1e7, seeds=3
        ),
        "h": _define_suite(
            [*_SMALL_MONADS, *LARGE_MONADS],
            _MONAD_SEARCHERS,
            goal=100,
            evals=3e6 if quick else 1e7,
            seeds=4 if quick else 10,
        ),
    }


def _define_adk_experiments(quick: bool, start_path: Path) -> dict[str, SuiteSettings]:
    def define_sampling(
        problems: Any, searchers: Any = "metropolis", **settings: Any
    ) -> SuiteSettings:
        defaults = {"goal": 100, "evals": 2e9, "seeds": 3 if quick else 10}
        return _define_suite(problems, searchers, **defaults | settings)

    def list_specs(size: int, delta: float, distributions: Iterable[str]) -> list[str]:
        return [f"adk:n={size},delta={delta},dist={name}" for name in distributions]

    paper_sampler = "metropolis:on_stall=stop,max_steps=1e6"
    sizes = [1e3, 1e4, 1e5, 1e6] if quick else [1e3, 1e4, 1e5, 1e6, 1e7]
    experiments = {
        f"n={size}": define_sampling(list_specs(size, delta, _DISTRIBUTIONS))
        for size, delta in WINDOWS.items()
    }
    return experiments | {
        "path": define_sampling(
            f"adk:n={_STEPWISE_SIZE},dist=stepwise",
            f"metropolis:start={start_path}",
            seeds=1,
            sweep={"reshuffle": [100, 1000, 10_000]},
        ),
        "reshuffle": define_sampling(
            list_specs(10**5, 1e-8, _DISTRIBUTIONS), seeds=1, sweep={"reshuffle": RESHUFFLES}
        ),
        "mu": define_sampling(
            list_specs(10**6, 1e-10, ["uniform"]), seeds=1, sweep={"mu": _TARGETS}
        ),
        "fine window": define_sampling(
            list_specs(1000, 1e-10, ["uniform", "normal"]), paper_sampler
        ),
        "step limit": define_sampling("adk:n=1e6,delta=1e-10,mu=0.85", paper_sampler),
        "restarts": define_sampling("adk", ["metropolis:reshuffle=restart", "uniform"]),
        "near-equal": define_sampling(
            "adk", ["metropolis", "swap"], sweep={"n": sizes}, seeds=4 if quick else 10
        ),
        "precision": _define_suite(
            ["adk:n=1e4,delta=1e-7", "adk:n=1e4,delta=1e-11"],
            ["metropolis", "swap", "differencing"],
            seconds=0.5 if quick else 2,
            goal=50_000,
        ),
    }


def _create_unbalanced_solution() -> State:
    """Return the start of Figure 4: a solution whose three weights have very unequal counts."""
    problem: Any = create_problem("adk", n=_STEPWISE_SIZE, dist="stepwise")
    weights = (1, 3, 7)
    spins_per_weight = problem.n // len(weights)
    high_weight_sum = round(problem.n * problem.target + sum(weights) * spins_per_weight) // 2
    high_counts = {3: spins_per_weight // 5, 7: 7 * spins_per_weight // 10}
    high_counts[1] = high_weight_sum - 3 * high_counts[3] - 7 * high_counts[7]
    blocks = [np.arange(spins_per_weight) < high_counts[weight] for weight in weights]
    return np.where(np.concatenate(blocks), 1, -1).astype(np.int8)
