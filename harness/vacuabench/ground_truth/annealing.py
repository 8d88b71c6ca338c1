"""Population annealing: a pilot that chooses a schedule, and replicas that follow it.

The target distribution at inverse temperature β is proportional to exp(β · value). Solutions have
the value 0, so their number is Z(β) times their probability, at every β.
"""

import bisect
import math
from typing import NamedTuple

import numpy as np

from vacuabench.ground_truth.population import Population
from vacuabench.utils.arrays import Array, Floats, Ints

MEASURED_STAGE_COUNT = 6
"""The solutions of this many final stages enter the estimate."""
_EFFECTIVE_SIZE_FRACTION = 0.9
_FINAL_SOLUTION_FRACTION = 0.2
_PLATEAU_FRACTION = 0.85
"""If this fraction of the states share the best value, the effective size cannot set a step."""
_MAX_PLATEAU_STAGES = 20
_MAX_STAGES = 2000
_MAX_VALUE_CORRELATION = 0.6
_MAX_STEPS_PER_MOVE = 30
_LOG_INCREMENTS = np.arange(-700, 700, 0.02)
"""Candidates for the logarithm of an increase in β."""


class Schedule(NamedTuple):
    """The stages after the first, which has β = 0 and needs no steps."""

    inverse_temperatures: Floats
    step_counts: Ints
    """The Metropolis steps that each state makes in each stage."""

    def count_evaluations(self, population_size: int) -> int:
        """Return the cost of one replica of `population_size` states."""
        return population_size * (1 + int(self.step_counts.sum()))


class AnnealedSolutions(NamedTuple):
    """The solutions of a replica's final stages. Their weights add up to its estimate."""

    states: Array
    log_weights: Floats
    stage_log_counts: Floats
    """The estimate from each of those stages alone."""
    min_variance: float
    """The relative variance that the estimate would have if the chains mixed perfectly."""


def choose_schedule(
    population: Population, move_count: float, max_evaluations: int, rng: np.random.Generator
) -> Schedule:
    """Anneal a pilot population adaptively, and return the schedule that it followed.

    It ends when a fifth of the states are solutions, when the best value stops improving, or when
    another stage could exceed `max_evaluations`.

    Args:
        population: A fresh population, which must not enter the estimate.
        move_count: The number of accepted moves that each state should make per stage.
        max_evaluations: The budget of the pilot.
        rng: The source of randomness for resampling.
    """
    inverse_temperatures: list[float] = []
    step_counts: list[int] = []
    remaining_steps = max_evaluations // len(population.values) - 1
    inverse_temperature = 0.0
    plateau_stage_count = 0
    while (
        np.mean(population.values == 0) < _FINAL_SOLUTION_FRACTION
        and np.isfinite(population.values).any()
        and plateau_stage_count < _MAX_PLATEAU_STAGES
        and len(step_counts) < _MAX_STAGES
        and remaining_steps > 0
    ):
        values = population.values[np.isfinite(population.values)]
        if np.mean(values == values.max()) < _PLATEAU_FRACTION:
            increment = _find_increment(values)
            plateau_stage_count = 0
        else:
            # This makes a solution e times as likely, so that one can appear in equilibrium.
            increment = 1 / (-values.max() or 1)
            plateau_stage_count += 1
        inverse_temperature += increment
        _resample(population, increment, rng)
        step_count = _equilibrate(population, inverse_temperature, move_count, remaining_steps)
        remaining_steps -= step_count
        inverse_temperatures.append(inverse_temperature)
        step_counts.append(step_count)
    return Schedule(np.array(inverse_temperatures), np.array(step_counts, np.int64))


def anneal(
    population: Population, schedule: Schedule, rng: np.random.Generator
) -> AnnealedSolutions:
    """Take a fresh population through a fixed schedule, and return its weighted solutions.

    The sum of the weights is an unbiased estimate of the number of solutions, however slowly the
    chains mix.
    """
    size = len(population.values)
    stage_count = len(schedule.step_counts) + 1
    measured_count = min(MEASURED_STAGE_COUNT, stage_count)
    increments = np.diff(schedule.inverse_temperatures, prepend=0)
    log_partition = population.log_start_count
    min_variance = 0.0
    solutions = []
    log_weights = []
    for stage in range(stage_count):
        if stage and np.isfinite(population.values).any():
            log_mean_weight, weight_variance = _resample(population, increments[stage - 1], rng)
            log_partition += log_mean_weight
            min_variance += weight_variance / size
            inverse_temperature = float(schedule.inverse_temperatures[stage - 1])
            population.advance(inverse_temperature, int(schedule.step_counts[stage - 1]))
        if stage >= stage_count - measured_count:
            solutions.append(population.states[population.values == 0])
            log_weights.append(log_partition - math.log(size))
    solution_counts = [len(stage_solutions) for stage_solutions in solutions]
    with np.errstate(divide="ignore"):
        stage_log_counts = np.log(solution_counts) + log_weights
    return AnnealedSolutions(
        states=np.concatenate(solutions),
        log_weights=np.repeat(log_weights, solution_counts) - math.log(measured_count),
        stage_log_counts=stage_log_counts,
        min_variance=min_variance,
    )


def _compute_weights(values: Floats, increment: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(increment * (values - values.max()))


def _find_increment(values: Floats) -> float:
    """Return the increase in β whose weights have the target effective sample size."""

    def is_too_large(log_increment: float) -> bool:
        weights = _compute_weights(values, math.exp(log_increment))
        return bool(weights.mean() ** 2 < _EFFECTIVE_SIZE_FRACTION * np.mean(weights**2))

    index = bisect.bisect_left(_LOG_INCREMENTS, True, key=is_too_large)
    return math.exp(_LOG_INCREMENTS[max(index - 1, 0)])


def _resample(
    population: Population, increment: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Resample systematically. Return the log of the mean weight, and the relative variance."""
    weights = _compute_weights(population.values, increment)
    log_mean_weight = increment * population.values.max() + math.log(weights.mean())
    cumulative_weights = np.cumsum(weights)
    quantiles = (1 - rng.random() + np.arange(len(weights))) / len(weights)
    rows = np.searchsorted(cumulative_weights, quantiles * cumulative_weights[-1])
    population.states = population.states[rows]
    population.values = population.values[rows]
    return float(log_mean_weight), float(weights.var() / weights.mean() ** 2)


def _equilibrate(
    population: Population, inverse_temperature: float, move_count: float, max_step_count: int
) -> int:
    """Step until the states have moved and their values decorrelated. Return the step count."""
    size, dimension = population.states.shape
    initial_values = population.values.copy()
    acceptance_limit = math.ceil(_MAX_STEPS_PER_MOVE * move_count)
    correlation_limit = max(acceptance_limit, dimension)
    step_count = 0
    accepted_count = 0
    while step_count < max_step_count:
        block_size = step_count // 4 + 1 if step_count else math.ceil(move_count)
        block_size = min(block_size, max_step_count - step_count)
        accepted_count += population.advance(inverse_temperature, block_size)
        step_count += block_size
        has_moved = accepted_count >= move_count * size or step_count >= acceptance_limit
        if has_moved and (
            step_count >= correlation_limit or not _is_correlated(initial_values, population.values)
        ):
            break
    return step_count


def _is_correlated(first: Floats, second: Floats) -> bool:
    covariance = np.mean((first - first.mean()) * (second - second.mean()))
    return bool(covariance > _MAX_VALUE_CORRELATION * first.std() * second.std())
