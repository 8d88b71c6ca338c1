"""Scores of how far a sample of spin states is from a uniform one: see docs/measures.md."""

import functools
from dataclasses import dataclass, field

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.measures.bias.samples import count_sampled_solutions, get_sample_start, read_states
from vacuabench.measures.bias.spin_samples import (
    COMPONENT_COUNT,
    Components,
    SpinSamples,
    pack_bits,
)
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Array, Floats, Ints
from vacuabench.utils.errors import InputError

SCORE_NAMES = ("means_ks", "pca_r2", "pc1_share", "weight_rank", "marginal_slope")
FITTED_DEGREES = (2, 3, 4)
MAX_SAMPLES = 1000
_MAX_BITS = 2 * 10**10
_MAX_DISTANCE_BITS = 10**7
_MAX_DISCRETE_LEVELS = 8
_MIN_SAMPLES_FOR_PCA = 3
_MIN_SAMPLES_FOR_FITS = 6
_ZERO_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Bias:
    """The bias scores of a sample. An undefined score is None, and `reasons` says why."""

    samples: int
    means_ks: float | None = None
    pca_r2: float | None = None
    pc1_share: float | None = None
    weight_rank: float | None = None
    marginal_slope: float | None = None
    reasons: dict[str, str] = field(default_factory=dict)
    components: Components | None = None
    means_histogram: Floats | None = None
    """The fraction of the unfrozen positions that are high in 1, 2, ..., n - 1 samples."""


@dataclass(frozen=True)
class PositionProperties:
    """What a problem declares about each of its spins."""

    weight_quantiles: Floats | None
    """The quantile of each position's weight, or None unless the weights are continuous."""
    marginals: Floats | None
    """The mean of each position over all solutions, with its two values taken as ±1."""

    @classmethod
    @functools.lru_cache(maxsize=1)
    def from_problem(cls, problem: Problem) -> PositionProperties:
        weight_quantiles = None
        if (weights := get_position_weights(problem)) is not None:
            _, levels, counts = np.unique(weights, return_inverse=True, return_counts=True)
            if len(counts) > min(_MAX_DISCRETE_LEVELS, len(weights) // 2):
                weight_quantiles = (np.cumsum(counts) - counts / 2)[levels] / len(weights)
        if (marginals := problem.marginals()) is not None:
            marginals = 2 * (marginals - problem.space.low) / problem.space.step - 1
        return cls(weight_quantiles, marginals)


@dataclass(frozen=True)
class SpinSummary:
    """Sums and averages over positions, from which the scores follow."""

    distances: Floats
    histogram: Floats
    """The fraction of the positions that are high in 0, 1, ..., n samples."""
    weight_rank: float | None
    marginal_slope: float | None

    @classmethod
    def from_samples(cls, samples: SpinSamples, properties: PositionProperties) -> SpinSummary:
        sample_count = len(samples.distances)
        weight_rank = None
        if properties.weight_quantiles is not None and samples.flip_counts.any():
            weight_rank = float(
                np.average(properties.weight_quantiles, weights=samples.flip_counts)
            )
        slope = None
        if properties.marginals is not None and np.ptp(properties.marginals) > _ZERO_TOLERANCE:
            centred = properties.marginals - properties.marginals.mean()
            means = 2 * samples.high_counts / sample_count - 1
            slope = float(centred @ means / (centred @ centred))
        histogram = np.bincount(samples.high_counts, minlength=sample_count + 1)
        return cls(samples.distances, histogram / len(samples.high_counts), weight_rank, slope)


def bias(result: Result, samples: int = MAX_SAMPLES) -> Bias:
    """Score how far a run's first distinct solutions are from a uniform sample.

    Args:
        result: A run on a problem whose entries are spins.
        samples: The largest number of solutions to use, in order of discovery after any call of
            `run.begin_sampling()`.

    Returns:
        The scores `means_ks`, `pca_r2`, `pc1_share`, `weight_rank` and `marginal_slope`. One that
        is undefined is None, and `reasons` says why.

    Raises:
        InputError: If the problem's entries are not spins, or `samples` is below 1.
    """
    if not result.record.problem.is_binary:
        raise InputError(
            f"vb.bias scores spins, and the entries of '{result.record.problem.spec}' are not "
            "binary. Use vb.report(results, only='bias'), which tests any problem."
        )
    if samples < 1:
        raise InputError(f"samples must be at least 1, got {samples}.")
    if not count_sampled_solutions(result):
        return Bias(0, reasons=dict.fromkeys(SCORE_NAMES, "there is no sample"))
    properties = PositionProperties.from_problem(result.problem)
    return compute_scores(SpinSummary.from_samples(read_spin_samples(result, samples), properties))


def compute_scores(summary: SpinSummary, component_count: int = COMPONENT_COUNT) -> Bias:
    """Return the scores of a summary, with `component_count` principal components."""
    sample_count = len(summary.distances)
    reasons = {}
    if summary.weight_rank is None:
        reasons["weight_rank"] = "it needs continuous weights and two samples"
    if summary.marginal_slope is None:
        reasons["marginal_slope"] = "the true marginals are all equal, or unknown"
    create_scores = functools.partial(
        Bias, sample_count, weight_rank=summary.weight_rank, marginal_slope=summary.marginal_slope
    )
    if sample_count < _MIN_SAMPLES_FOR_PCA:
        reason = f"it needs {_MIN_SAMPLES_FOR_PCA} samples"
        pca_reasons = dict.fromkeys(["means_ks", "pca_r2", "pc1_share"], reason)
        return create_scores(reasons=reasons | pca_reasons)
    means_histogram = summary.histogram[1:-1] / summary.histogram[1:-1].sum()
    uniform_cdf = np.arange(1, sample_count) / (sample_count - 1)
    components = Components.from_distances(summary.distances, component_count)
    pca_r2 = None
    if (
        sample_count >= _MIN_SAMPLES_FOR_FITS
        and components.eigenvalues[max(FITTED_DEGREES) - 1] > _ZERO_TOLERANCE * components.total
    ):
        pca_r2 = float(np.mean([components.compute_r_squared(degree) for degree in FITTED_DEGREES]))
    else:
        reasons["pca_r2"] = f"it needs {_MIN_SAMPLES_FOR_FITS} samples that span four dimensions"
    return create_scores(
        means_ks=float(np.abs(np.cumsum(means_histogram) - uniform_cdf).max()),
        pca_r2=pca_r2,
        pc1_share=float(components.eigenvalues[0] / components.total),
        reasons=reasons,
        components=components,
        means_histogram=means_histogram,
    )


def compute_marginal_distance(result: Result, sample_count: int) -> float | None:
    """Return how far the marginals of a run's first solutions are from the exact marginals.

    It is the root of the mean square difference over positions, less the mean square that a
    uniform sample of this size would show. Where that is negative, the root keeps the sign, so that
    a uniform sampler scatters about 0. It is None without marginals, or with too few solutions.
    """
    marginals = PositionProperties.from_problem(result.problem).marginals
    if (
        marginals is None
        or count_sampled_solutions(result) < sample_count
        or sample_count * len(marginals) > _MAX_DISTANCE_BITS
    ):
        return None
    states = np.concatenate(list(read_states(result.found, get_sample_start(result), sample_count)))
    means = 2 * (states > result.problem.space.low).mean(axis=0) - 1
    excess = np.mean((means - marginals) ** 2 - (1 - marginals**2) / sample_count)
    return float(np.sign(excess) * np.sqrt(np.abs(excess)))


def compute_level_path(
    result: Result, sample_count: int = MAX_SAMPLES
) -> tuple[Array, Floats] | None:
    """Return each sample's fraction of high spins per weight, or None unless weights are discrete.

    Returns:
        The weights, and an array with a row for each sample and a column for each weight.
    """
    weights = get_position_weights(result.problem)
    if weights is None or not 1 < len(levels := np.unique(weights)) <= _MAX_DISCRETE_LEVELS:
        return None
    words = _read_words(result, sample_count).view(np.uint64)
    fractions = []
    for level in levels:
        has_level = weights == level
        mask = pack_bits(has_level[None]).view(np.uint64)
        fractions.append(np.bitwise_count(words & mask).sum(axis=1) / has_level.sum())
    return levels, np.transpose(fractions)


def get_position_weights(problem: Problem) -> Floats | None:
    """Return the weight of each spin, or None if the problem declares no weights."""
    get_weights = problem.extras().get("position_weights")
    return get_weights() if get_weights else None


def read_spin_samples(result: Result, sample_count: int = MAX_SAMPLES) -> SpinSamples:
    """Summarise the first `sample_count` solutions of a run's sample."""
    return SpinSamples.from_words(_read_words(result, sample_count), result.problem.space.dimension)


def _read_words(result: Result, sample_count: int) -> Ints:
    solutions = result.found
    sample_count = min(sample_count, _MAX_BITS // solutions.space.dimension)
    start = get_sample_start(result)
    if not start:  # Without a training phase, the packed states are used directly.
        return solutions.first(sample_count).packed()
    batches = read_states(solutions, start, sample_count)
    return np.concatenate([pack_bits(batch > solutions.space.low) for batch in batches])
