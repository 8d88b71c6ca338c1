"""The distribution of a sample over the classes of a census."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vacuabench.ground_truth.census import Census
from vacuabench.measures.bias.samples import Sample
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Floats, Ints

_TRIAL_COUNT = 199
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ClassBias:
    """The comparison of a searcher's sample with the classes of a census."""

    hits: int
    """The size of the sample."""
    distance: float
    """Total variation between the classes' fractions of the sample and of all solutions."""
    unbiased_distance: float
    """The distance above which the sample counts as biased."""
    biased: bool | None
    """Whether the sample is biased. In a report, this is the verdict over all statistics."""
    states_per_class: float
    orbit_sizes: Ints
    relative_frequency: Floats
    """For each orbit size, its fraction of the sample divided by its fraction of all solutions."""
    kinds: dict[str, tuple[int, int]]
    """For each kind of solution, the classes that the runs found and those that exist."""


class ClassDistribution:
    """The distribution of uniform solutions over the classes of a census.

    Args:
        census: A census with orbit sizes and at least one class.
        significance: The probability that a uniform sample exceeds `unbiased_distance`.
    """

    def __init__(self, census: Census, significance: float) -> None:
        assert census.orbit_sizes is not None
        self._census = census
        self._significance = significance
        self._orbit_sizes = census.orbit_sizes
        self._cumulative_orbit_sizes = np.cumsum(census.orbit_sizes)
        self._state_count = int(self._cumulative_orbit_sizes[-1])
        self._distinct_sizes, class_counts = np.unique(census.orbit_sizes, return_counts=True)
        self._size_fractions = self._distinct_sizes * class_counts / self._state_count
        self.simulate_distances = functools.cache(self._simulate_distances)

    def compare(self, sample: Sample, runs: Sequence[Result], tolerance: float) -> ClassBias | None:
        """Return the comparison, or None if the sample has a class that the census lacks.

        Args:
            sample: A sample that is not empty.
            runs: The runs that it was read from. All their classes count for `kinds`.
            tolerance: A distance that is added to the threshold for bias.
        """
        classes = self._census.numbers_of(np.concatenate(sample.class_keys))
        if (classes < 0).any():
            return None
        null_distances = self.simulate_distances(tuple(sorted(sample.run_sizes)))
        # Under the null hypothesis, the observed distance has a uniform rank among all of them.
        rank = int(self._significance * (_TRIAL_COUNT + 1))
        threshold = float(null_distances[-rank]) + tolerance + _ROUNDING_TOLERANCE
        distance = self._compute_distance(classes)
        size_indices = np.searchsorted(self._distinct_sizes, self._orbit_sizes[classes])
        size_counts = np.bincount(size_indices, minlength=len(self._distinct_sizes))
        return ClassBias(
            hits=sample.size,
            distance=distance,
            unbiased_distance=threshold,
            biased=distance > threshold,
            states_per_class=sample.distinct_state_count / len(np.unique(classes)),
            orbit_sizes=self._distinct_sizes,
            relative_frequency=size_counts / sample.size / self._size_fractions,
            kinds=self._count_found_kinds(runs),
        )

    def _simulate_distances(self, run_sizes: tuple[int, ...]) -> Floats:
        """Return the sorted distances of uniform samples with `run_sizes` distinct draws."""
        rng = np.random.default_rng(0)
        distances = []
        for _ in range(_TRIAL_COUNT):
            draws = [
                rng.choice(
                    self._state_count, min(size, self._state_count), replace=False, shuffle=False
                )
                for size in run_sizes
            ]
            classes = np.searchsorted(
                self._cumulative_orbit_sizes, np.sort(np.concatenate(draws)), "right"
            )
            distances.append(self._compute_distance(classes))
        return np.sort(distances)

    def _compute_distance(self, classes: Ints) -> float:
        # Total variation is the sum of the excesses, to which only sampled classes contribute.
        distinct_classes, counts = np.unique(classes, return_counts=True)
        excesses = counts / len(classes) - self._orbit_sizes[distinct_classes] / self._state_count
        return float(np.maximum(excesses, 0).sum())

    def _count_found_kinds(self, runs: Sequence[Result]) -> dict[str, tuple[int, int]]:
        if not self._census.kinds:
            return {}
        is_found = np.zeros(self._census.classes, bool)
        for run in runs:
            classes = self._census.numbers_of(run.found.class_keys)
            is_found[classes[classes >= 0]] = True
        return {
            name: (int(np.count_nonzero(mask & is_found)), int(np.count_nonzero(mask)))
            for name, mask in self._census.kinds.items()
        }
