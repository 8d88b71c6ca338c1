"""The spin scores of uniform samples of the same size, and the scores that lie outside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy import stats

from vacuabench.core.problem import Problem
from vacuabench.measures.bias.spin_samples import SpinSamples
from vacuabench.measures.bias.spin_scores import (
    FITTED_DEGREES,
    SCORE_NAMES,
    Bias,
    PositionProperties,
    SpinSummary,
    compute_scores,
)
from vacuabench.statistics.estimates import Estimate, estimate_median
from vacuabench.utils.arrays import Floats, States

BAND_STANDARD_DEVIATIONS = 3.5
_TRIAL_COUNT = 100
_MAX_SIMULATED_POSITIONS = 10_000
_MAX_EXACT_DIMENSION = 1000
_NORMALIZING_ROOTS = {"pca_r2": 3}
"""Scores that are close to normal only after taking this root."""
_MIN_MARGIN = 1e-9


@dataclass(frozen=True)
class Band:
    """The range that contains the score of about 99.9% of uniform samples."""

    low: float
    high: float


@dataclass(frozen=True)
class SpinVerdict:
    """A searcher's spin scores, compared with the scores of uniform samples."""

    samples: int
    runs: int
    scores: dict[str, Estimate]
    """The median over runs of each score that is defined."""
    bands: dict[str, Band]
    outside: list[str]
    """The names of the scores outside their bands."""
    biased: bool | None
    """Whether the sample is biased, or None without bands. A report uses all statistics."""


def compare_with_bands(scores: Sequence[Bias], bands: dict[str, Band]) -> SpinVerdict:
    """Compare the median scores of runs of equal sample size with the bands for that size."""
    medians = {
        name: estimate_median(values)
        for name in SCORE_NAMES
        if len(values := _collect_defined(scores, name))
    }
    outside = [
        name
        for name, median in medians.items()
        if name in bands and not bands[name].low <= median.value <= bands[name].high
    ]
    is_biased = bool(outside) if bands else None
    return SpinVerdict(scores[0].samples, len(scores), medians, bands, outside, is_biased)


def compute_null_bands(
    problem: Problem, sample_count: int, exact_states: States | None = None
) -> dict[str, Band]:
    """Return the band of each score. There are none without marginals or exact solutions.

    Args:
        problem: A binary problem.
        sample_count: The size of the samples that will be scored.
        exact_states: Independent, uniform solutions. Unlike draws from the marginals, they have the
            correlations between spins that the constraint induces.
    """
    properties = PositionProperties.from_problem(problem)
    rng = np.random.default_rng(0)
    summaries = []
    if exact_states is not None and problem.space.dimension <= _MAX_EXACT_DIMENSION:
        summaries = list(_draw_exact(problem, exact_states, properties, sample_count, rng))
    if not summaries:
        summaries = list(_draw_independent(properties, sample_count, rng))
    trials = [compute_scores(summary, max(FITTED_DEGREES)) for summary in summaries]
    bands = {}
    for name in SCORE_NAMES:
        if len(values := _collect_defined(trials, name)) < 2:
            continue
        if (root := _NORMALIZING_ROOTS.get(name, 1)) > 1:
            values = np.maximum(values, 0) ** (1 / root)
        centre = float(values.mean())
        margin = BAND_STANDARD_DEVIATIONS * float(values.std(ddof=1)) + _MIN_MARGIN
        bands[name] = Band((centre - margin) ** root, (centre + margin) ** root)
    return bands


def _collect_defined(scores: Sequence[Bias], name: str) -> Floats:
    return np.array([value for score in scores if (value := getattr(score, name)) is not None])


def _draw_exact(
    problem: Problem,
    states: States,
    properties: PositionProperties,
    sample_count: int,
    rng: np.random.Generator,
) -> Iterator[SpinSummary]:
    distinct_bits = np.unique(np.packbits(states > problem.space.low, axis=1), axis=0)
    if len(distinct_bits) < sample_count:
        return
    for _ in range(_TRIAL_COUNT):
        rows = rng.choice(distinct_bits, sample_count, replace=False)
        bits = np.unpackbits(rows, axis=1, count=problem.space.dimension).view(bool)
        yield SpinSummary.from_samples(SpinSamples.from_bits(bits), properties)


def _draw_independent(
    properties: PositionProperties, sample_count: int, rng: np.random.Generator
) -> Iterator[SpinSummary]:
    """Yield summaries of independent spins with the true marginals.

    Only an evenly spaced subset of many positions is simulated. Every part of a summary is an
    average over positions, so its deviation from its expectation is then scaled by the square root
    of the simulated fraction.
    """
    marginals = properties.marginals
    if marginals is None:
        return
    quantiles = properties.weight_quantiles
    simulated_count = min(len(marginals), _MAX_SIMULATED_POSITIONS)
    ranks = (np.arange(simulated_count) + 0.5) * len(marginals) / simulated_count
    positions = np.argsort(marginals if quantiles is None else quantiles)[ranks.astype(int)]
    subset = PositionProperties(
        None if quantiles is None else quantiles[positions], marginals[positions]
    )
    high_probabilities = (1 + marginals[positions]) / 2
    flip_probabilities = 2 * high_probabilities * (1 - high_probabilities)
    if not flip_probabilities.any():
        return
    expected_distances = flip_probabilities.sum() * (1 - np.eye(sample_count))
    high_counts = np.arange(sample_count + 1)[:, None]
    expected_histogram = stats.binom.pmf(high_counts, sample_count, high_probabilities).mean(axis=1)
    expected_rank = 0.0
    if subset.weight_quantiles is not None:
        expected_rank = float(np.average(subset.weight_quantiles, weights=flip_probabilities))
    scale = (simulated_count / len(marginals)) ** 0.5

    def scale_score(score: float | None, expected: float) -> float | None:
        return None if score is None else expected + scale * (score - expected)

    thresholds = high_probabilities.astype(np.float32)
    for _ in range(_TRIAL_COUNT):
        bits = rng.random((sample_count, simulated_count), np.float32) < thresholds
        summary = SpinSummary.from_samples(SpinSamples.from_bits(bits), subset)
        yield SpinSummary(
            distances=expected_distances + scale * (summary.distances - expected_distances),
            histogram=expected_histogram + scale * (summary.histogram - expected_histogram),
            weight_rank=scale_score(summary.weight_rank, expected_rank),
            marginal_slope=scale_score(summary.marginal_slope, 1.0),
        )
