"""Counts the distinct classes and states of each searcher's runs, reading one run at a time."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.pooling import RunsBySearcher, sum_costs
from vacuabench.measures.completeness.key_partitions import KeyPartitions
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Array, Bools, Ints

MAX_COMPARED_SEARCHERS = 12
LATE_FRACTION = 0.1
"""The final fraction of a run's evaluations, in which the rate of new classes is measured."""
_CHECKPOINTS_PER_SCALE = 80
_MAX_INCIDENCE = 3
_ROW_DTYPE = np.dtype([("key", np.int64), ("checkpoint", np.uint8), ("is_late", bool)])


class SearcherTally:
    """The counts for one searcher, with its runs concatenated.

    Attributes:
        evaluations: The cost of all runs, with pre-training.
        checkpoints: Increasing numbers of evaluations, up to that cost.
        new_classes: For each checkpoint, the classes first found since the previous one.
        new_states: For each checkpoint, the states first found since the previous one.
        incidence_counts: For each run, its classes that exactly 1, 2 and 3 runs found.
        late_class_count: The classes that only one run found, in its final `LATE_FRACTION`.
        hit_count: The number of evaluations whose state was a solution.
        matched_counts: For each key list, how many of its distinct keys the searcher found.
        sample_matches: For each key of the sample, whether the searcher found it.
    """

    def __init__(self, runs: Sequence[Result], sample_size: int) -> None:
        self.runs = runs
        self.evaluations = round(sum_costs(runs, "evaluations"))
        scales = [
            spacing(1, max(1, self.evaluations), _CHECKPOINTS_PER_SCALE)
            for spacing in (np.geomspace, np.linspace)
        ]
        self.checkpoints: Ints = np.unique(np.concatenate(scales).round().astype(np.int64))
        self.new_classes = np.zeros(len(self.checkpoints), np.int64)
        self.new_states = np.zeros(len(self.checkpoints), np.int64)
        self.incidence_counts = np.zeros((len(runs), _MAX_INCIDENCE), np.int64)
        self.late_class_count = 0
        self.hit_count = 0
        self.matched_counts: collections.Counter[str] = collections.Counter()
        self.sample_matches: Bools = np.zeros(sample_size, bool)

    def write_rows(self, class_rows: KeyPartitions, state_rows: KeyPartitions) -> None:
        """Add the keys of each run to the partitions."""
        offset = self.evaluations - sum(run.evaluations for run in self.runs)
        for run in self.runs:
            solutions = run.found
            evaluations = solutions.stamps["evaluations"]
            rows = np.empty(len(solutions), _ROW_DTYPE)
            rows["key"] = solutions.keys
            rows["checkpoint"] = np.searchsorted(self.checkpoints[:-1], offset + evaluations)
            rows["is_late"] = evaluations > (1 - LATE_FRACTION) * run.evaluations
            state_rows.add_run(rows)
            rows = rows[solutions.first_of_class]
            rows["key"] = solutions.class_keys
            class_rows.add_run(rows)
            self.hit_count += int(solutions.hits.sum())
            offset += run.evaluations

    def count_states(self, run_rows: Sequence[Array]) -> None:
        """Add one partition of the states, given as the rows of each run."""
        rows = np.concatenate(run_rows)
        _, first_rows = np.unique(rows["key"], return_index=True)
        self.new_states += self._count_by_checkpoint(rows[first_rows])

    def count_classes(self, run_rows: Sequence[Array]) -> Ints:
        """Add one partition of the classes, and return its distinct keys in sorted order."""
        rows = np.concatenate(run_rows)
        keys, first_rows, class_indices, incidences = np.unique(
            rows["key"], return_index=True, return_inverse=True, return_counts=True
        )
        self.new_classes += self._count_by_checkpoint(rows[first_rows])
        row_incidences = incidences[class_indices]
        run_indices = np.repeat(np.arange(len(run_rows)), list(map(len, run_rows)))
        for column in range(_MAX_INCIDENCE):
            matching_runs = run_indices[row_incidences == column + 1]
            self.incidence_counts[:, column] += np.bincount(matching_runs, minlength=len(run_rows))
        self.late_class_count += int(np.count_nonzero(rows["is_late"] & (row_incidences == 1)))
        return keys

    def _count_by_checkpoint(self, rows: Array) -> Ints:
        return np.bincount(rows["checkpoint"], minlength=len(self.checkpoints))


@dataclass
class Tally:
    """The counts for all searchers."""

    searchers: dict[str, SearcherTally]
    shared_counts: dict[tuple[str, str], int]
    """The number of common classes of each pair among the searchers with the most classes."""
    class_count: int
    """The classes that any searcher found."""
    matched_counts: collections.Counter[str]
    """For each key list, how many of its distinct keys any searcher found."""


def tally_runs(groups: RunsBySearcher, key_lists: Mapping[str, Ints], sample_keys: Ints) -> Tally:
    """Count exactly, in memory that does not grow with the number of runs.

    Args:
        groups: The runs of each searcher.
        key_lists: Named arrays of distinct class keys, such as those of a census.
        sample_keys: Class keys, with repeats, for `SearcherTally.sample_matches`.
    """
    searchers = {name: SearcherTally(runs, len(sample_keys)) for name, runs in groups.items()}
    pairs = itertools.combinations(_select_compared_searchers(groups), 2)
    tally = Tally(searchers, dict.fromkeys(pairs, 0), 0, collections.Counter())
    records = [run.record for runs in groups.values() for run in runs]
    with (
        KeyPartitions(_ROW_DTYPE, sum(record.classes for record in records)) as class_rows,
        KeyPartitions(_ROW_DTYPE, sum(record.solutions for record in records)) as state_rows,
    ):
        for searcher in searchers.values():
            searcher.write_rows(class_rows, state_rows)
        for run_rows in state_rows.iterate_partitions():
            for name, rows in _split_by_searcher(run_rows, groups).items():
                searchers[name].count_states(rows)
        sorted_lists = {name: np.sort(keys) for name, keys in key_lists.items()}
        for run_rows in class_rows.iterate_partitions():
            _count_partition(tally, _split_by_searcher(run_rows, groups), sorted_lists, sample_keys)
    return tally


def _select_compared_searchers(groups: RunsBySearcher) -> list[str]:
    ranked_searchers = sorted(groups, key=lambda name: -sum(run.classes for run in groups[name]))
    selected_searchers = set(ranked_searchers[:MAX_COMPARED_SEARCHERS])
    return [name for name in groups if name in selected_searchers]


def _split_by_searcher(run_rows: list[Array], groups: RunsBySearcher) -> dict[str, list[Array]]:
    remaining_rows = iter(run_rows)
    return {
        name: list(itertools.islice(remaining_rows, len(runs))) for name, runs in groups.items()
    }


def _count_partition(
    tally: Tally,
    rows_by_searcher: Mapping[str, Sequence[Array]],
    sorted_lists: Mapping[str, Ints],
    sample_keys: Ints,
) -> None:
    keys = {}
    for name, searcher in tally.searchers.items():
        keys[name] = searcher.count_classes(rows_by_searcher[name])
        searcher.matched_counts.update(_count_matches(keys[name], sorted_lists))
        searcher.sample_matches |= _is_member(sample_keys, keys[name])
    for first, second in tally.shared_counts:
        tally.shared_counts[first, second] += int(_is_member(keys[first], keys[second]).sum())
    # With `return_counts`, numpy sorts, which is faster than its hash table.
    all_keys, _ = np.unique(np.concatenate([sample_keys[:0], *keys.values()]), return_counts=True)
    tally.class_count += len(all_keys)
    tally.matched_counts.update(_count_matches(all_keys, sorted_lists))


def _count_matches(keys: Ints, sorted_lists: Mapping[str, Ints]) -> dict[str, int]:
    return {
        name: int(_is_member(keys, listed_keys).sum()) for name, listed_keys in sorted_lists.items()
    }


def _is_member(keys: Ints, sorted_keys: Ints) -> Bools:
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys[np.searchsorted(sorted_keys[:-1], keys)] == keys
