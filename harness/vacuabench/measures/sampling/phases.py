"""Statistics of the part of a run that follows `run.begin_sampling()`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vacuabench.statistics.estimates import Estimate, estimate_mean
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Ints

_MATCH_TOLERANCE_SECONDS = 0.01


@dataclass(frozen=True)
class SamplingStatistics:
    """One searcher's sampling phase. Each estimate is a mean over the runs that define it.

    Attributes:
        runs: The number of runs with a sampling phase.
        training_evaluations: The mean evaluations before the phase, without pretraining.
        samples: The mean evaluations in the phase.
        validity: Solutions per sample.
        uniqueness: Distinct classes per solution.
        novelty: The fraction of those classes that training did not find. None if the solutions of
            the pretraining run are unknown.
        evaluations_per_new_class: The samples of all runs, divided by the classes that were new to
            their run. It is infinite if there was none.
        seconds_per_new_class: The sampling time of all runs, divided by those new classes.
    """

    runs: int
    training_evaluations: float
    samples: float
    validity: Estimate | None
    uniqueness: Estimate | None
    novelty: Estimate | None
    evaluations_per_new_class: float
    seconds_per_new_class: float


def has_sampling_phase(run: Result) -> bool:
    """Return whether `run` evaluated anything after `run.begin_sampling()`."""
    start = run.record.sampling_start
    return start is not None and run.evaluations > start.evaluations


def count_sampling_hits(run: Result) -> Ints:
    """Return how often the sampling phase hit each class of `run`."""
    solutions = run.found
    hits = solutions.hits.copy()
    if (training_hits := run.contents.training_hits) is not None:
        # A failed verification may have removed solutions that training found.
        hits[: len(training_hits)] -= training_hits[: len(hits)]
    return replace(solutions, hits=hits).class_hits


def summarise_sampling(runs: Sequence[Result], all_runs: Sequence[Result]) -> SamplingStatistics:
    """Compute the statistics of one searcher.

    Args:
        runs: The searcher's runs that have a sampling phase.
        all_runs: The runs among which to look for those that did the pretraining.
    """
    validities = []
    uniquenesses = []
    novelties = []
    new_class_count = 0
    sample_count = 0
    seconds = 0.0
    for run in runs:
        start = run.record.sampling_start
        assert start is not None
        class_hits = count_sampling_hits(run)
        hit_count = int(class_hits.sum())
        class_count = np.count_nonzero(class_hits)
        new_keys = run.found.class_keys[start.classes :]
        new_class_count += len(new_keys)
        sample_count += run.evaluations - start.evaluations
        seconds += run.seconds - start.seconds
        validities.append(hit_count / (run.evaluations - start.evaluations))
        if hit_count:
            uniquenesses.append(float(class_count / hit_count))
            pretraining_keys = _find_pretraining_classes(run, all_runs)
            if pretraining_keys is not None:
                novelties.append(float(len(np.setdiff1d(new_keys, pretraining_keys)) / class_count))
    return SamplingStatistics(
        runs=len(runs),
        training_evaluations=(sum(run.evaluations for run in runs) - sample_count) / len(runs),
        samples=sample_count / len(runs),
        validity=_estimate_fraction(validities),
        uniqueness=_estimate_fraction(uniquenesses),
        novelty=_estimate_fraction(novelties) if len(novelties) == len(uniquenesses) else None,
        evaluations_per_new_class=sample_count / new_class_count if new_class_count else math.inf,
        seconds_per_new_class=seconds / new_class_count if new_class_count else math.inf,
    )


def _find_pretraining_classes(run: Result, all_runs: Sequence[Result]) -> Ints | None:
    """Return the keys of the classes that the pretraining of `run` found, or None if unknown.

    The pretraining is the run, or the training phase, whose cost equals the declared cost.
    """
    cost = run.record.pretraining
    if cost is None:
        return np.zeros(0, np.int64)
    matches = []
    for candidate in all_runs:
        end = candidate.record.sampling_start or candidate.record
        time_difference = abs(end.seconds - cost.seconds)
        if end.evaluations == cost.evaluations and time_difference < _MATCH_TOLERANCE_SECONDS:
            matches.append((time_difference, end.classes, candidate))
    if not matches:
        return None
    _, class_count, training_run = min(matches, key=lambda match: match[0])
    return None if training_run.record.pretraining else training_run.found.class_keys[:class_count]


def _estimate_fraction(fractions: list[float]) -> Estimate | None:
    return estimate_mean(np.array(fractions), 0, 1) if fractions else None
