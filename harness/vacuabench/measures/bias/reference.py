"""The best reference for uniform solutions that a problem has."""

import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.study import Study
from vacuabench.core.ground_truth import Sampler
from vacuabench.core.problem import Problem
from vacuabench.ground_truth.census import Census
from vacuabench.ground_truth.class_list import compute_class_keys, split_rows
from vacuabench.measures.bias.levels import LevelEvents
from vacuabench.measures.bias.samples import has_kinds
from vacuabench.statistics.frequencies import ReferenceFrequencies, pool_replica_frequencies
from vacuabench.utils.arrays import Bools, Floats, Ints, States

_MAX_DRAWS = 20_000
_MIN_DRAWS = 500
_MAX_DRAWN_ENTRIES = 10**7
_MAX_ENTRIES_WITHOUT_MARGINALS = 10**8
_SAMPLER_TIMEOUT_SECONDS = 2.0


@dataclass(frozen=True)
class ReferenceSample:
    """Solutions that represent the uniform distribution: exact draws, or weighted replicas."""

    problem: Problem
    events: LevelEvents
    states: States
    weights: Floats | None = None
    replica_indices: Ints | None = None

    @functools.cached_property
    def levels(self) -> ReferenceFrequencies:
        """The frequencies of the level events."""

        def count_levels(rows: Bools | slice, weights: Floats | None) -> Floats:
            return self.events.count_levels(self.states[rows], weights)

        max_sample_size = 1 / np.sum(self.weights**2) if self.weights is not None else math.inf
        return self._pool_counts(count_levels, float(max_sample_size))

    @functools.cached_property
    def kinds(self) -> dict[str, Bools]:
        """For each kind of solution, the mask of the states of that kind."""
        if not has_kinds(self.problem):
            return {}
        batches = split_rows(self.problem, len(self.states))
        parts = [self.problem.kinds(self.states[batch]) for batch in batches]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @functools.cached_property
    def class_keys(self) -> Ints:
        """The class of each state."""
        return compute_class_keys(self.problem, self.states)

    def compute_frequencies(self, indicators: Bools) -> ReferenceFrequencies:
        """Return the frequencies of events, from a matrix of states by events."""

        def count_indicators(rows: Bools | slice, weights: Floats | None) -> Floats:
            if weights is None:
                return indicators[rows].sum(axis=0, dtype=float)
            return weights @ indicators[rows]

        return self._pool_counts(count_indicators, float(np.max(self.levels.sample_sizes)))

    def _pool_counts(
        self, count_events: Callable[[Bools | slice, Floats | None], Floats], max_sample_size: float
    ) -> ReferenceFrequencies:
        if self.weights is None or self.replica_indices is None:
            counts = count_events(slice(None), None)
            return ReferenceFrequencies(counts / len(self.states), len(self.states))
        replica_weights = np.bincount(self.replica_indices, self.weights)
        masks = (self.replica_indices == index for index in range(len(replica_weights)))
        weighted_counts = np.array([count_events(mask, self.weights[mask]) for mask in masks])
        return pool_replica_frequencies(weighted_counts, replica_weights, max_sample_size)


@dataclass(frozen=True)
class Reference:
    """The sources of the uniform distribution. Each statistic uses the best applicable source."""

    names: list[str]
    """The names of the sources, for the report."""
    census: Census | None
    sample: ReferenceSample | None
    marginals: Floats | None
    """The mean of each tested entry, scaled from 0 to 1. It is None if there is a `sample`."""
    log_state_count: float | None
    """The natural logarithm of the number of solutions, by the census or the estimate."""

    @property
    def exact_states(self) -> States | None:
        """Independent, uniform solutions, or None if `sample` is absent or weighted."""
        return self.sample.states if self.sample and self.sample.weights is None else None


def find_reference(study: Study, problem: Problem, events: LevelEvents) -> Reference:
    """Try the problem's exact sampler, its census, its marginals and an estimate, in this order."""
    rng = np.random.default_rng(0)
    names = []
    marginals = problem.marginals()
    max_entries = _MAX_ENTRIES_WITHOUT_MARGINALS if marginals is None else _MAX_DRAWN_ENTRIES
    draw_count = min(_MAX_DRAWS, max(_MIN_DRAWS, _MAX_DRAWN_ENTRIES // problem.space.dimension))
    states = None
    if draw_count * problem.space.dimension <= max_entries:
        states = _draw_from_sampler(problem, problem.uniform_sampler(), draw_count, rng)
    if states is not None:
        names.append("the exact sampler")
    census = study.census
    if census and census.classes:
        names.append("the census")
        if states is None:
            states = _draw_from_census(census, draw_count, rng)
    else:
        census = None
    sample = None if states is None else ReferenceSample(problem, events, states)
    log_state_count = math.log(census.states) if census and census.states else None
    # The marginals give the level frequencies of spins, but only the means of other entries.
    if sample is None and not (problem.space.is_binary and marginals is not None):
        estimate = study.estimate
        if estimate and estimate.states.value is not None:
            names.append(f"the weighted sample of an estimate with {estimate.replicas} replicas")
            weighted_sample = estimate.sample
            sample = ReferenceSample(
                problem,
                events,
                weighted_sample.states,
                weighted_sample.weights,
                weighted_sample.replica_indices,
            )
            log_state_count = log_state_count or estimate.states.log_low
    if sample or marginals is None:
        return Reference(names, census, sample, None, log_state_count)
    scaled_marginals = np.clip(events.scale_entries(np.asarray(marginals, float)), 0, 1)
    return Reference([*names, "the marginals"], census, None, scaled_marginals, log_state_count)


def _draw_from_sampler(
    problem: Problem, sampler: Sampler | None, count: int, rng: np.random.Generator
) -> States | None:
    """Return up to `count` draws, or None if the sampler gives too few before the timeout."""
    if sampler is None:
        return None
    batches = []
    drawn_count = 0
    deadline = math.inf
    while drawn_count < count and time.monotonic() < deadline:
        if len(batch := sampler.draw(rng)):
            batches.append(problem.space.as_states(batch))
            drawn_count += len(batch)
        # The clock starts after the first call, which may compile.
        deadline = min(deadline, time.monotonic() + _SAMPLER_TIMEOUT_SECONDS)
    return np.concatenate(batches)[:count] if drawn_count >= _MIN_DRAWS else None


def _draw_from_census(census: Census, count: int, rng: np.random.Generator) -> States | None:
    """Return uniform solutions, or None if the problem has a symmetry but no `random_images`."""
    assert census.orbit_sizes is not None
    cumulative_sizes = np.cumsum(census.orbit_sizes)
    classes = np.searchsorted(
        cumulative_sizes, rng.integers(cumulative_sizes[-1], size=count), "right"
    )
    return census.problem.random_images(census.representatives[classes], rng)
