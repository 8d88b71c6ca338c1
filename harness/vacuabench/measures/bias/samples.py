"""A searcher's sample: the first distinct solutions of each run, after any training."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.engine.solutions import Solutions
from vacuabench.measures.bias.levels import LevelEvents
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Floats, Ints, States

MAX_SOLUTIONS_PER_RUN = 1000
_MIN_SOLUTIONS_PER_RUN = 10
_MAX_SOLUTIONS = 20_000
_MAX_ENTRIES = 25 * 10**7


@dataclass(frozen=True)
class Sample:
    """Counts over the pooled sample of one searcher's runs."""

    class_keys: list[Ints]
    """For each run, the class of each sampled solution."""
    level_counts: Floats
    entry_sums: Floats
    """The sum of each state entry over the sample. Empty for spins, which use `level_counts`."""
    kind_counts: dict[str, int]
    distinct_state_count: int
    max_training_count: int
    """The largest number of solutions that a run found before its sample began."""

    @property
    def run_sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.class_keys))

    @property
    def size(self) -> int:
        return sum(self.run_sizes)


def get_sample_start(result: Result) -> int:
    """Return the number of solutions that a run found before `run.begin_sampling()`."""
    sampling_start = result.record.sampling_start
    return sampling_start.solutions if sampling_start else 0


def count_sampled_solutions(result: Result) -> int:
    """Return the number of distinct solutions that a run found after any training."""
    return result.record.solutions - get_sample_start(result)


def read_states(solutions: Solutions, start: int, count: int) -> Iterator[States]:
    """Yield up to `count` solutions from index `start` on, in batches."""
    offset = 0
    for batch in solutions.first(start + count).batches():
        if offset + len(batch) > start:
            yield batch[max(0, start - offset) :]
        offset += len(batch)


def read_sample(runs: Sequence[Result], problem: Problem, events: LevelEvents) -> Sample:
    """Read equally long prefixes of the runs' solutions, one run at a time."""
    space = problem.space
    total_limit = min(_MAX_SOLUTIONS, _MAX_ENTRIES // space.dimension)
    per_run_limit = max(total_limit // len(runs), _MIN_SOLUTIONS_PER_RUN)
    per_run_limit = min(per_run_limit, MAX_SOLUTIONS_PER_RUN)
    class_keys = []
    state_keys = [np.zeros(0, np.int64)]
    level_counts = np.zeros(events.event_count)
    entry_sums = np.zeros(0 if space.is_binary else space.dimension)
    kind_counts: collections.Counter[str] = collections.Counter()
    for run in filter(count_sampled_solutions, runs):
        solutions = run.found
        start = get_sample_start(run)
        class_indices = solutions.stamps["class_number"][start : start + per_run_limit]
        class_keys.append(solutions.class_keys[class_indices])
        state_keys.append(solutions.keys[start : start + per_run_limit].copy())
        for states in read_states(solutions, start, per_run_limit):
            level_counts += events.count_levels(states)
            if not space.is_binary:
                entry_sums += states.sum(axis=0)
            if has_kinds(problem):
                kinds = problem.kinds(states)
                kind_counts.update({kind: int(np.sum(mask)) for kind, mask in kinds.items()})
    return Sample(
        class_keys=class_keys,
        level_counts=level_counts,
        entry_sums=entry_sums,
        kind_counts=dict(kind_counts),
        distinct_state_count=len(np.unique(np.concatenate(state_keys))),
        max_training_count=max(map(get_sample_start, runs)),
    )


def has_kinds(problem: Problem) -> bool:
    """Return whether the problem overrides `kinds`.

    This avoids calling `kinds`, which converts the states to int64.
    """
    return type(problem).kinds is not Problem.kinds
