"""Lower bounds on the number of classes, from how often searchers found the same ones."""

import math

import numpy as np

from vacuabench.statistics.estimates import SIGNIFICANCE, compute_t_critical_value
from vacuabench.utils.arrays import Floats, Ints

MIN_CHAO_RUNS = 3
_DRAW_COUNT = 4000
_MAX_POISSON_RATE = 1e15


def compute_chao_bound(seen_count: int, incidence_counts: Ints) -> int | None:
    """Return the lower end of the 95% interval of Chao's estimate, or None with too few runs.

    A run finds related classes together, so the interval is the wider of two: one from Poisson
    counts, and one from the jackknife over runs.

    Args:
        seen_count: The number of classes that any run found.
        incidence_counts: For each run, how many of its classes were found by exactly one, two and
            three runs.
    """
    run_count = len(incidence_counts)
    if run_count < MIN_CHAO_RUNS:
        return None
    run_singletons, run_doubletons, run_tripletons = incidence_counts.T
    singleton_count = int(run_singletons.sum())
    doubleton_count = int(run_doubletons.sum()) // 2
    if not doubleton_count:  # disjoint runs may only have searched different regions
        return seen_count
    rng = np.random.default_rng(0)
    rates = _draw_rates(rng, singleton_count) ** 2 / (2 * _draw_rates(rng, doubleton_count + 0.5))
    poisson_bound = _compute_unseen_bound(rates * (run_count - 1) / run_count, rng)
    log_unseen = _compute_log_unseen(singleton_count, doubleton_count, run_count)
    jackknife_logs = _compute_log_unseen(
        singleton_count - run_singletons + run_doubletons,
        doubleton_count - run_doubletons + run_tripletons,
        run_count - 1,
    )
    standard_error = math.sqrt((run_count - 1) * np.var(jackknife_logs))
    margin = compute_t_critical_value(run_count - 1) * standard_error
    return seen_count + int(min(poisson_bound, math.exp(log_unseen - margin)))


def compute_chapman_bound(first_count: int, second_count: int, shared_count: int) -> int | None:
    """Return the lower end of the 95% interval of the capture-recapture estimate.

    It is a lower bound if the two samples are independent or favour the same classes. It is None
    if they share no class.

    Args:
        first_count: The number of classes in one sample.
        second_count: The number of classes in the other sample.
        shared_count: The number of classes in both samples.
    """
    if not shared_count:
        return None
    rng = np.random.default_rng(0)
    only_first = _draw_rates(rng, first_count - shared_count)
    only_second = _draw_rates(rng, second_count - shared_count)
    rates = only_first * only_second / _draw_rates(rng, shared_count)
    return first_count + second_count - shared_count + _compute_unseen_bound(rates, rng)


def _compute_log_unseen(singletons: Ints | int, doubletons: Ints | int, run_count: int) -> Floats:
    unseen = (run_count - 1) / run_count * np.square(singletons, dtype=float) / (2 * doubletons + 2)
    return np.log(np.maximum(unseen, 0.5))


def _draw_rates(rng: np.random.Generator, count: float) -> Floats:
    """Draw the means that a Poisson count may have had, under Jeffreys's prior."""
    return rng.gamma(count + 0.5, size=_DRAW_COUNT)


def _compute_unseen_bound(rates: Floats, rng: np.random.Generator) -> int:
    unseen_counts = rng.poisson(np.minimum(rates, _MAX_POISSON_RATE))
    return int(np.quantile(unseen_counts, SIGNIFICANCE / 2, method="lower"))
