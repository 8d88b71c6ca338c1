"""Pilots and replicas of population annealing on a problem, and what a set of replicas shows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vacuabench.core.problem import Problem, get_compiled_landscape
from vacuabench.core.validated_calls import compute_orbit_sizes
from vacuabench.ground_truth.annealing import Schedule, anneal, choose_schedule
from vacuabench.ground_truth.class_list import compute_class_keys, require_solutions
from vacuabench.ground_truth.population import BoxPopulation, Population
from vacuabench.statistics.counts import (
    Count,
    compute_variation,
    estimate_count,
    estimate_lower_bound,
)
from vacuabench.utils.arrays import Bools, Floats, Ints, States
lazy from vacuabench.engine.landscape import Landscape
lazy from vacuabench.ground_truth.walk_population import WalkPopulation

MAX_VARIATION = 0.2
"""Replicas with a larger coefficient of variation give only a lower bound."""
_MAX_SAMPLE_ROWS = 1024
_MAX_SAMPLE_ENTRIES = 1 << 19
_VERIFIED_ROWS = 32
_MAX_DRIFT = 0.1
_MAX_DRIFT_STANDARD_ERRORS = 4


class Replica(NamedTuple):
    """One unbiased estimate of the counts, with a subsample of its weighted solutions."""

    log_counts: Floats
    """The log counts of states and of classes. The second is NaN if orbit sizes are unknown."""
    stage_log_counts: Floats
    """The log count of states, estimated from each of the final stages alone."""
    min_variance: Floats
    """A scalar: the relative variance of a replica whose chains mix perfectly."""
    states: States
    log_weights: Floats
    """The log weight of each row of `states`. The weights add up to the estimated state count."""
    class_keys: Ints
    orbit_sizes: Floats
    """The orbit size of each row of `states`, or 1 if it is unknown."""


class ReplicaSummary(NamedTuple):
    """The counts that a set of replicas supports."""

    states: Count
    classes: Count
    variation: float
    """The larger coefficient of variation of the two, or infinity if a consistency check fails."""

    @property
    def relative_error(self) -> float:
        """The largest distance from a count to an end of its interval, on the log scale."""
        margins = [
            count.log_high - count.log_value
            for count in (self.states, self.classes)
            if count.log_high is not None and count.log_value is not None
        ]
        return max(margins, default=math.inf)


def get_reversible_landscape(problem: Problem) -> Landscape | None:
    """Return the problem's compiled landscape, if annealing may use its draws and its moves."""
    landscape = get_compiled_landscape(problem)
    if landscape is not None and isinstance(landscape, Landscape) and landscape.is_reversible():
        return landscape
    return None


def run_pilot(
    problem: Problem,
    size: int,
    move_count: float,
    max_evaluations: int,
    rng: np.random.Generator,
    cancelled: Bools,
) -> Schedule:
    """Return the schedule that a pilot of `size` states chooses: see `choose_schedule`."""
    population = _create_population(problem.but(), size, rng, cancelled)
    return choose_schedule(population, move_count, max_evaluations, rng)


def run_replica(
    problem: Problem, size: int, schedule: Schedule, rng: np.random.Generator, cancelled: Bools
) -> Replica:
    """Anneal `size` states along `schedule`. It is safe to call from several threads.

    Raises:
        ContractError: If a state with the value 0 fails `verify`.
    """
    problem = problem.but()  # a copy, because `value` may keep scratch memory
    solutions = anneal(_create_population(problem, size, rng, cancelled), schedule, rng)
    log_state_count = np.logaddexp.reduce(solutions.log_weights)
    log_class_count = -math.inf
    orbit_sizes = np.ones(len(solutions.states))
    if len(solutions.states):
        log_class_count = math.nan
        if (known_sizes := compute_orbit_sizes(problem, solutions.states)) is not None:
            orbit_sizes = known_sizes.astype(float)
            log_class_count = np.logaddexp.reduce(solutions.log_weights - np.log(orbit_sizes))
    row_limit = min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_ENTRIES // problem.space.dimension)
    rows = rng.permutation(len(solutions.states))[:row_limit]
    states = solutions.states[rows]
    log_weights = solutions.log_weights[rows]
    if len(rows):
        log_weights += log_state_count - np.logaddexp.reduce(log_weights)
        require_solutions(problem, states[:_VERIFIED_ROWS], "The estimate")
    return Replica(
        log_counts=np.array([log_state_count, log_class_count]),
        stage_log_counts=solutions.stage_log_counts,
        min_variance=np.array(solutions.min_variance),
        states=states,
        log_weights=log_weights,
        class_keys=compute_class_keys(problem, states),
        orbit_sizes=orbit_sizes[rows],
    )


def summarize_replicas(replicas: Sequence[Replica], size: int) -> ReplicaSummary:
    """Return intervals where the replicas of `size` states agree, and lower bounds otherwise."""
    state_logs, class_logs = np.transpose([replica.log_counts for replica in replicas])
    if np.isneginf(state_logs).all():
        return ReplicaSummary(Count(), Count(), math.inf)
    class_keys = np.concatenate([replica.class_keys for replica in replicas])
    _, first_rows = np.unique(class_keys, return_index=True)
    orbit_sizes = np.concatenate([replica.orbit_sizes for replica in replicas])
    # The term 1 / size is the resolution of the fraction of solutions in a population.
    min_variation = math.sqrt(np.mean([replica.min_variance for replica in replicas])) + 1 / size
    has_drift = _has_drift(replicas)

    def summarize_count(log_estimates: Floats, known_count: float) -> tuple[Count, float]:
        log_known_count = math.log(known_count)
        variation = compute_variation(log_estimates)
        count = estimate_count(log_estimates, min_variation).raise_to(log_known_count)
        if has_drift or count.value is None:
            variation = math.inf
        if variation > MAX_VARIATION:
            count = estimate_lower_bound(log_estimates).raise_to(log_known_count)
        return count, variation

    states, state_variation = summarize_count(state_logs, orbit_sizes[first_rows].sum())
    if np.isnan(class_logs).any():
        return ReplicaSummary(states, Count(), state_variation)
    classes, class_variation = summarize_count(class_logs, len(first_rows))
    return ReplicaSummary(states, classes, max(state_variation, class_variation))


def _create_population(
    problem: Problem, size: int, rng: np.random.Generator, cancelled: Bools
) -> Population:
    if landscape := get_reversible_landscape(problem):
        return WalkPopulation(landscape, problem.space, size, rng, cancelled)
    return BoxPopulation(problem, size, rng, cancelled)


def _has_drift(replicas: Sequence[Replica]) -> bool:
    """Return whether early and late stages disagree, although each is unbiased.

    This happens when all replicas are out of equilibrium in the same way, which their scatter
    does not show.
    """
    log_counts = np.array([replica.stage_log_counts for replica in replicas])
    half = log_counts.shape[1] // 2
    if not half:
        return False
    counts = np.exp(log_counts - log_counts.max())
    drifts = (counts[:, -half:].mean(axis=1) - counts[:, :half].mean(axis=1)) / counts.mean()
    standard_error = drifts.std(ddof=1) / math.sqrt(len(drifts))
    return bool(abs(drifts.mean()) > max(_MAX_DRIFT, _MAX_DRIFT_STANDARD_ERRORS * standard_error))
