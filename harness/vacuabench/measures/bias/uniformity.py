"""The test of whether a searcher's solutions could be a uniform sample."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.measures.bias.class_distribution import ClassBias, ClassDistribution
from vacuabench.measures.bias.levels import LevelEvents
from vacuabench.measures.bias.reference import Reference, ReferenceSample
from vacuabench.measures.bias.samples import Sample, count_sampled_solutions, read_sample
from vacuabench.measures.bias.spin_null import (
    BAND_STANDARD_DEVIATIONS,
    SpinVerdict,
    compare_with_bands,
    compute_null_bands,
)
from vacuabench.measures.bias.spin_scores import Bias, bias, compute_level_path
from vacuabench.statistics.frequencies import (
    FrequencyTest,
    ReferenceFrequencies,
    compare_frequencies,
)
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Array, Floats

type Statistic = Literal["level", "mean", "kind", "classes", "spin score"]

SPIN_SAMPLE_SIZES = (100, 50, 20, 10)
# These significance levels, plus about 1% for the spin scores, add up to less than 5%.
_LEVEL_SIGNIFICANCE = 0.015
_KIND_SIGNIFICANCE = 0.005
_CLASS_SIGNIFICANCE = 0.01
_MAX_USEFUL_SHIFT = 0.5
"""A sample that could hide a larger deviation than this gets no verdict."""
_MIN_SPREAD = 1e-9


@dataclass(frozen=True)
class Deviation:
    """One statistic of a sample, beside its value for uniform samples."""

    statistic: Statistic
    name: str
    observed: float
    expected: float
    z_score: float
    is_significant: bool
    detectable_shift: float | None = None
    """The smallest deviation of this statistic that would have been detected."""


@dataclass(frozen=True)
class BiasVerdict:
    """The outcome of the test for one searcher."""

    samples: int
    runs: int
    biased: bool | None
    """None if the sample is too small to test. False means only that no bias was detected."""
    deviations: list[Deviation]
    """The largest deviation of each statistic, sorted by significance and then by `z_score`."""
    detectable_shift: float | None
    """The smallest detectable shift of a level frequency, or else of a mean or a class distance."""


@dataclass(frozen=True)
class SpinBias:
    """The spin scores of one searcher."""

    verdict: SpinVerdict
    example: Bias
    """The scores of the first scored run."""
    path: tuple[Array, Floats] | None
    """See `compute_level_path`."""


class UniformityTest:
    """Tests any number of searchers on one problem against one reference."""

    def __init__(self, problem: Problem, events: LevelEvents, reference: Reference) -> None:
        self._problem = problem
        self._events = events
        self._reference = reference
        self._classes = None
        if reference.census:
            self._classes = ClassDistribution(reference.census, _CLASS_SIGNIFICANCE)
        self._get_bands = functools.cache(
            functools.partial(compute_null_bands, problem, exact_states=reference.exact_states)
        )

    def test_runs(
        self, runs: Sequence[Result]
    ) -> tuple[BiasVerdict, ClassBias | None, SpinBias | None]:
        """Return the verdict on a searcher's runs, with the details on classes and on spins."""
        sample = read_sample(runs, self._problem, self._events)
        if not sample.size:
            return BiasVerdict(0, len(runs), None, [], None), None, None
        tolerance = self._compute_tolerance(sample)
        deviations = list(self._compare_frequencies(sample, tolerance))
        class_bias = self._classes.compare(sample, runs, tolerance) if self._classes else None
        if class_bias:
            deviations.append(self._describe_class_distance(sample, class_bias))
        spin_bias = self._score_spins(runs) if self._problem.space.is_binary else None
        shifts = [item.detectable_shift for item in deviations if item.detectable_shift]
        if spin_bias:
            deviations += _describe_spin_scores(spin_bias.verdict)
        is_biased: bool | None = any(deviation.is_significant for deviation in deviations)
        if not is_biased and not (shifts and shifts[0] < _MAX_USEFUL_SHIFT):
            is_biased = None
        deviations.sort(key=lambda item: (item.is_significant, item.z_score), reverse=True)
        verdict = BiasVerdict(
            sample.size, len(runs), is_biased, deviations, shifts[0] if shifts else None
        )
        if class_bias:
            class_bias = replace(class_bias, biased=is_biased)
        if spin_bias:
            spin_bias = replace(spin_bias, verdict=replace(spin_bias.verdict, biased=is_biased))
        return verdict, class_bias, spin_bias

    def _compute_tolerance(self, sample: Sample) -> float:
        """Return the fraction of all solutions that training removed from what a run can find."""
        if not sample.max_training_count:
            return 0.0
        log_state_count = self._reference.log_state_count or self._problem.log_solution_count()
        if log_state_count is None:
            return 0.0
        return math.exp(min(0, math.log(sample.max_training_count) - log_state_count))

    def _compare_frequencies(self, sample: Sample, tolerance: float) -> Iterator[Deviation]:
        reference = self._reference
        compare = functools.partial(compare_frequencies, tolerance=tolerance)
        levels = reference.sample.levels if reference.sample else None
        if reference.marginals is not None and self._problem.space.is_binary:
            levels = ReferenceFrequencies(reference.marginals)
        if levels:
            test = compare(sample.level_counts, sample.size, levels, _LEVEL_SIGNIFICANCE)
            yield _to_deviation("level", self._events.describe_event(test.event), test)
        elif reference.marginals is not None:
            sums = sample.size * self._events.scale_entries(sample.entry_sums / sample.size)
            means = ReferenceFrequencies(reference.marginals)
            test = compare(sums, sample.size, means, _LEVEL_SIGNIFICANCE)
            name = f"mean of {self._events.get_entry_name(test.event)}, across its range"
            yield _to_deviation("mean", name, test)
        if reference.sample and (kinds := reference.sample.kinds):
            counts = np.array([sample.kind_counts.get(kind, 0) for kind in kinds], float)
            frequencies = reference.sample.compute_frequencies(np.transpose(list(kinds.values())))
            test = compare(counts, sample.size, frequencies, _KIND_SIGNIFICANCE)
            yield _to_deviation("kind", list(kinds)[test.event], test)
        if reference.sample and not reference.census and sample.size > 1:
            yield _compare_repeated_classes(sample, reference.sample, tolerance)

    def _describe_class_distance(self, sample: Sample, class_bias: ClassBias) -> Deviation:
        assert self._classes is not None
        null_distances = self._classes.simulate_distances(tuple(sorted(sample.run_sizes)))
        expected = float(null_distances.mean())
        return Deviation(
            statistic="classes",
            name="class distance",
            observed=class_bias.distance,
            expected=expected,
            z_score=(class_bias.distance - expected) / max(null_distances.std(), _MIN_SPREAD),
            is_significant=bool(class_bias.biased),
            detectable_shift=class_bias.unbiased_distance,
        )

    def _score_spins(self, runs: Sequence[Result]) -> SpinBias | None:
        median_count = sorted(map(count_sampled_solutions, runs))[len(runs) // 2]
        sample_count = next((size for size in SPIN_SAMPLE_SIZES if size <= median_count), None)
        if sample_count is None:
            return None
        scored_runs = [run for run in runs if count_sampled_solutions(run) >= sample_count]
        scores = [bias(run, sample_count) for run in scored_runs]
        verdict = compare_with_bands(scores, self._get_bands(sample_count))
        return SpinBias(verdict, scores[0], compute_level_path(scored_runs[0], sample_count))


def _compare_repeated_classes(
    sample: Sample, reference: ReferenceSample, tolerance: float
) -> Deviation:
    """Test whether the second half of a sample falls into the classes of the first too often.

    Without a census most classes may be unknown, but the reference still gives the probability of
    any fixed set of them. The excess is a lower bound of the total variation distance.
    """
    if len(sample.class_keys) > 1:
        first_half = np.concatenate(sample.class_keys[::2])
        second_half = np.concatenate(sample.class_keys[1::2])
    else:
        first_half, second_half = np.array_split(sample.class_keys[0], 2)
    counts = np.isin(second_half, first_half).sum(keepdims=True)
    frequencies = reference.compute_frequencies(np.isin(reference.class_keys, first_half)[:, None])
    test = compare_frequencies(
        counts.astype(float), len(second_half), frequencies, _CLASS_SIGNIFICANCE, tolerance
    )
    # Too few repeats do not indicate bias: a run's distinct solutions exhaust small classes.
    if test.observed < test.expected:
        test = test._replace(z_score=0.0, is_significant=False)
    return _to_deviation("classes", "repeated classes", test)


def _describe_spin_scores(verdict: SpinVerdict) -> list[Deviation]:
    """Return the spin score that lies furthest outside its band, if any does."""
    deviations = []
    for name in verdict.outside:
        band = verdict.bands[name]
        centre = (band.low + band.high) / 2
        score = verdict.scores[name].value
        z_score = (
            BAND_STANDARD_DEVIATIONS * abs(score - centre) / max(band.high - centre, _MIN_SPREAD)
        )
        deviations.append(
            Deviation("spin score", name, score, centre, z_score, is_significant=True)
        )
    return sorted(deviations, key=lambda deviation: deviation.z_score)[-1:]


def _to_deviation(statistic: Statistic, name: str, test: FrequencyTest) -> Deviation:
    return Deviation(
        statistic=statistic,
        name=name,
        observed=test.observed,
        expected=test.expected,
        z_score=test.z_score,
        is_significant=test.is_significant,
        detectable_shift=test.detectable_shift,
    )
