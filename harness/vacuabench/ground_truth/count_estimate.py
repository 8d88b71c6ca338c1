"""The result of estimating a problem's counts, and its form in the cache."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.formats.html_repr import format_html_repr
from vacuabench.formats.numbers import format_float, format_integer
from vacuabench.ground_truth.cache import CacheEntry, ProblemCache
from vacuabench.ground_truth.replicas import Replica
from vacuabench.registry.versions import is_user_code
from vacuabench.statistics.counts import Count
from vacuabench.utils.arrays import Floats, Ints, States

_CACHE_FORMAT_VERSION = 1


class WeightedSample(NamedTuple):
    """Solutions that, with their weights, stand for a uniform distribution over all solutions."""

    states: States
    weights: Floats
    """The weight of each state. The weights add up to 1."""
    class_keys: Ints
    orbit_sizes: Floats
    """The orbit size of each state, or 1 if it is unknown."""
    replica_indices: Ints
    """Rows of different replicas are independent. Rows of one replica are not."""

    @classmethod
    def from_replicas(cls, replicas: Sequence[Replica]) -> WeightedSample:
        log_weights = np.concatenate([replica.log_weights for replica in replicas])
        row_counts = [len(replica.states) for replica in replicas]
        return cls(
            states=np.concatenate([replica.states for replica in replicas]),
            weights=np.exp(log_weights - np.logaddexp.reduce(log_weights)),
            class_keys=np.concatenate([replica.class_keys for replica in replicas]),
            orbit_sizes=np.concatenate([replica.orbit_sizes for replica in replicas]),
            replica_indices=np.repeat(np.arange(len(replicas)), row_counts),
        )


@dataclass(frozen=True, repr=False, eq=False)
class CountEstimate:
    """Estimated numbers of a problem's solutions. `vb.estimate_counts` returns one.

    Attributes:
        problem: The problem.
        classes: The number of classes.
        states: The number of solutions.
        evaluations: The Metropolis steps that were made.
        replicas: The number of independent replicas behind the intervals.
        notes: Sentences that say why a number is missing.
        sample: A weighted sample of the solutions.
        date: The day on which it was computed.
    """

    problem: Problem
    classes: Count
    states: Count
    evaluations: int
    replicas: int
    notes: tuple[str, ...]
    sample: WeightedSample
    date: datetime.date

    def _format_counts(self) -> dict[str, str]:
        return {
            "classes": format_estimated_count(self.classes),
            "states": format_estimated_count(self.states),
        }

    def _repr_html_(self) -> str:
        notes = {"note": " ".join(self.notes)} if self.notes else {}
        return format_html_repr(f"Estimate for {self.problem.spec}", self._format_counts() | notes)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name} {text}" for name, text in self._format_counts().items())
        sentences = [f"Estimate for {self.problem.spec}: {counts}", *self.notes]
        return f"<{'. '.join(sentences)}>"


def format_estimated_count(count: Count) -> str:
    """Return "value [low, high]", "at least low" or "unknown"."""

    def format_number(number: float | None, log_number: float) -> str:
        if number is not None and number < math.inf:
            return format_integer(number)
        exponent, fraction = divmod(log_number / math.log(10), 1)
        return f"{format_float(10**fraction)}e{exponent:.0f}"

    if count.log_low is None:
        return "unknown"
    low = format_number(count.low, count.log_low)
    if count.log_value is None or count.log_high is None:
        return f"at least {low}"
    high = format_number(count.high, count.log_high)
    return f"{format_number(count.value, count.log_value)} [{low}, {high}]"


def open_estimate_cache(problem: Problem) -> ProblemCache:
    """Return the cache of the problem's estimates and of their partial results."""
    return ProblemCache(problem, "estimates", _CACHE_FORMAT_VERSION)


def save_estimate(estimate: CountEstimate, name: str) -> bool:
    """Store an estimate under `name`, and return whether that worked."""

    def get_logarithms(count: Count) -> list[float | None]:
        return [count.log_value, count.log_low, count.log_high]

    metadata = {
        "classes": get_logarithms(estimate.classes),
        "states": get_logarithms(estimate.states),
        "evaluations": estimate.evaluations,
        "replicas": estimate.replicas,
        "notes": estimate.notes,
    }
    return open_estimate_cache(estimate.problem).save(f"complete/{name}", estimate.sample, metadata)


def load_estimate(problem: Problem, name: str) -> CountEstimate | None:
    """Return the estimate that is stored under `name`, or None."""
    entry = open_estimate_cache(problem).load(f"complete/{name}")
    return _decode_estimate(problem, entry) if entry else None


def load_best_estimate(problem: Problem) -> CountEstimate | None:
    """Return the stored estimate with an interval and the most evaluations.

    For user code it is the newest instead, since the problem's data may have changed in between.
    """

    def get_priority(entry: CacheEntry) -> tuple[float, ...]:
        if is_user_code(problem):
            return (entry.time.timestamp(),)
        return Count(*entry.metadata["states"]).value is not None, entry.metadata["evaluations"]

    entries = open_estimate_cache(problem).load_group("complete")
    entry = max(entries, key=get_priority, default=None)
    return _decode_estimate(problem, entry) if entry else None


def _decode_estimate(problem: Problem, entry: CacheEntry) -> CountEstimate:
    return CountEstimate(
        problem=problem,
        classes=Count(*entry.metadata["classes"]),
        states=Count(*entry.metadata["states"]),
        evaluations=entry.metadata["evaluations"],
        replicas=entry.metadata["replicas"],
        notes=tuple(entry.metadata["notes"]),
        sample=WeightedSample(*entry.arrays),
        date=entry.time.date(),
    )
