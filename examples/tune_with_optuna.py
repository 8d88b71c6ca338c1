"""Tune Metropolis with Optuna on one manifold, and report on held-out problems.

Run it as `python tune_with_optuna.py [TRIALS]`.
"""

import sys

import numpy as np
import optuna

import vacuabench as vb

TUNING_PROBLEM = "lines"
HELD_OUT_PROBLEMS = ["lines:gamma=4", "lines:manifold=cicy6770"]
EVALUATIONS = 3e5


def measure_mean_classes(trial):
    searcher = vb.searcher(
        "metropolis",
        temperature=trial.suggest_float("temperature", 0.01, 0.2, log=True),
        restart_every=trial.suggest_int("restart_every", 1000, 100_000, log=True),
    )
    results = [vb.run(TUNING_PROBLEM, searcher, seed=seed, evals=EVALUATIONS) for seed in range(3)]
    return np.mean([result.classes for result in results])


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(measure_mean_classes, n_trials=int(sys.argv[1]) if len(sys.argv) > 1 else 30)

tuned_searcher = vb.searcher("metropolis", **study.best_params)
results = [
    vb.run(problem, searcher, seed=seed, evals=EVALUATIONS)
    for problem in HELD_OUT_PROBLEMS
    for searcher in (tuned_searcher, "metropolis")
    for seed in range(5)
]
labels = {tuned_searcher.spec: "tuned", "metropolis": "default"}
vb.report(results, only="efficiency", searchers=labels).show()
