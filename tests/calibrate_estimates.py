"""Measures how often the intervals of `vb.estimate_counts` contain a known count.

`python tests/calibrate_estimates.py [CASE...]` prints the figures that docs/measures.md quotes.
"""

import math
import statistics
import sys
import time

import vacuabench as vb
from known_counts import FluxShell, IsolatedSpins, Partitions
from vacuabench.registry.standard import read_recorded_censuses

SMALL_LINES_BOX = "k_min=-2,k_max=2"
CASES = {
    "adk, N = 32": ("adk:n=32,delta=1e-3", 44),
    "adk, N = 40, narrow": ("adk:n=40,delta=1e-5,dist=uniform", 30),
    "numpy partitions": (Partitions(), 30),
    "numpy isolated spins": (IsolatedSpins(), 20),
    "numpy flux shell": (FluxShell(), 20),
    "monads, h = 2": ("monad", 7),
    "monads, h = 3": ("monad:manifold=triple-trilinear", 7),
    "monads, h = 4": ("monad:manifold=tetraquadric,b_min=-1,b_max=1,c_max=2", 8),
    "monads, h = 5": ("monad:manifold=cicy7447,b_min=-1,b_max=1,c_max=2", 6),
    "lines, h = 4": (f"lines:manifold=cicy7862,{SMALL_LINES_BOX}", 6),
    "lines, h = 5": (f"lines:{SMALL_LINES_BOX}", 6),
    "lines, h = 6": (f"lines:manifold=cicy5302,{SMALL_LINES_BOX}", 6),
    "lines, h = 7": (f"lines:manifold=cicy2544,{SMALL_LINES_BOX}", 6),
    "lines, default box": ("lines", 4),
}
"""Maps a case name to its problem and the number of estimates to compute."""


def count_exactly(problem):
    """Return the numbers of states and of classes."""
    if recorded_census := read_recorded_censuses().get(problem.spec):
        return recorded_census.states, recorded_census.classes
    if hasattr(problem, "count_exactly"):
        return problem.count_exactly()
    state_count = round(math.exp(problem.log_solution_count()))
    return state_count, state_count


def is_covered(count, expected):
    """Return whether an interval contains `expected`. A lower bound has no upper end."""
    return count.low is not None and count.low <= expected <= (count.high or math.inf)


def calibrate_case(name):
    spec, estimate_count = CASES[name]
    problem = vb.problem(spec)
    state_count, class_count = count_exactly(problem)
    start = time.process_time()
    estimates = [
        vb.estimate_counts(problem, seed=seed, fresh=True) for seed in range(estimate_count)
    ]
    intervals = [estimate.classes for estimate in estimates if estimate.classes.value]
    half_widths = [(count.high - count.low) / (2 * count.value) for count in intervals]
    return {
        "estimates": estimate_count,
        "classes covered": sum(is_covered(estimate.classes, class_count) for estimate in estimates),
        "states covered": sum(is_covered(estimate.states, state_count) for estimate in estimates),
        "lower bounds": estimate_count - len(intervals),
        "true classes": class_count,
        "mean ratio": round(statistics.mean(count.value / class_count for count in intervals), 3),
        "median half-width": round(statistics.median(half_widths), 3),
        "median evaluations": statistics.median(estimate.evaluations for estimate in estimates),
        "CPU seconds each": round((time.process_time() - start) / estimate_count, 1),
    }


if __name__ == "__main__":
    for case_name in sys.argv[1:] or CASES:
        print(case_name, calibrate_case(case_name), flush=True)
