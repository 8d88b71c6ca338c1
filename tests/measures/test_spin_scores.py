import numpy as np
import pytest
from sklearn.decomposition import PCA

import vacuabench as vb
from vacuabench.analysis.study import Study
from vacuabench.measures.bias.biases import compute_biases
from vacuabench.measures.bias.spin_samples import SpinSamples
from vacuabench.measures.bias.spin_scores import (
    SCORE_NAMES,
    PositionProperties,
    SpinSummary,
    compute_level_path,
    compute_marginal_distance,
    compute_scores,
)

EXPECTED_RANGES = {
    "n=1e6,delta=1e-10": [(0.003, 0.06), (0.89, 1), (0.51, 0.61), (0.19, 0.36)],
    "n=1e4,delta=1e-7": [(0.04, 0.27), (0.24, 0.77), (0.18, 0.44), (0.25, 0.42)],
    "n=1e3,delta=1e-6": [(0.26, 0.45), (0.02, 0.45), (0.07, 0.11), (0.37, 0.43)],
}
"""Expected ranges of the medians of means_ks, pca_r2, pc1_share and weight_rank."""
RANGE_TOLERANCE = 0.03


def run_sampler(problem, searcher="metropolis", seed=0, goal=100):
    return vb.run(problem, searcher, goal=goal, evals=1e10, seed=seed)


def test_shifted_block_sequence_has_closed_form_principal_components():
    sample_count = 24
    shift = 3
    bits = np.array([np.roll(np.arange(200) < 100, index * shift) for index in range(sample_count)])
    summary = SpinSummary.from_samples(SpinSamples.from_bits(bits), PositionProperties(None, None))
    scores = compute_scores(summary)
    angles = np.arange(1, 11) * np.pi / (2 * sample_count)
    assert scores.components.eigenvalues == pytest.approx(2 * shift / np.sin(angles) ** 2)
    cosines = np.cos(np.outer(2 * np.arange(sample_count) + 1, angles))
    unit_vectors = scores.components.coordinates / np.sqrt(scores.components.eigenvalues)
    assert abs(unit_vectors) == pytest.approx(abs(cosines) * np.sqrt(2 / sample_count), abs=1e-8)
    assert scores.means_ks == pytest.approx(0, abs=1e-9)
    assert scores.pca_r2 == pytest.approx(1)


def test_scores_agree_with_their_definitions():
    result = run_sampler("adk:n=5000", goal=40)
    scores = vb.bias(result)
    states = result.solutions.astype(float)

    pca = PCA(4, svd_solver="full").fit(states)
    assert scores.pc1_share == pytest.approx(pca.explained_variance_ratio_[0])
    first, *others = pca.transform(states).T / 10
    unexplained_fractions = [
        np.var(other - np.polyval(np.polyfit(first, other, degree), first)) / other.var()
        for degree, other in enumerate(others, 2)
    ]
    assert scores.pca_r2 == pytest.approx(1 - np.mean(unexplained_fractions))

    means = states.mean(axis=0)
    unfrozen_means = means[abs(means) < 1]
    cdf = np.array(
        [np.mean(unfrozen_means <= level + 1e-9) for level in np.arange(-38, 39, 2) / 40]
    )
    assert scores.means_ks == pytest.approx(abs(cdf - np.arange(1, 40) / 39).max())

    flip_counts = (np.diff(states, axis=0) != 0).sum(axis=0)
    quantiles = (result.problem.weights.argsort().argsort() + 0.5) / 5000
    assert scores.weight_rank == pytest.approx(np.average(quantiles, weights=flip_counts))

    slope, _ = np.polyfit(result.problem.marginals(), means, 1)
    assert scores.marginal_slope == pytest.approx(slope)


@pytest.mark.parametrize("dist", ["constant", "stepwise", "uniform", "normal"])
@pytest.mark.parametrize(
    "size",
    [
        pytest.param("n=1e6,delta=1e-10", marks=pytest.mark.slow),
        "n=1e4,delta=1e-7",
        "n=1e3,delta=1e-6",
    ],
)
def test_medians_lie_in_the_known_ranges(size, dist):
    problem = vb.problem(f"adk:{size},dist={dist}")
    if problem.weights.max() > problem.weights.sum() / 4:
        pytest.xfail("one field has a third of the weight, and its two signs split the samples")
    scores = [vb.bias(run_sampler(problem, seed=seed)) for seed in range(10)]
    for name, (low, high) in zip(SCORE_NAMES, EXPECTED_RANGES[size], strict=False):
        if name != "weight_rank" or dist in ("uniform", "normal"):
            median = np.median([getattr(score, name) for score in scores])
            assert low - RANGE_TOLERANCE <= median <= high + RANGE_TOLERANCE, name


@pytest.mark.parametrize("spec", ["adk:dist=constant", "adk:mu=0"])
def test_undefined_score_is_none_with_a_reason(spec):
    scores = vb.bias(run_sampler(spec))
    assert scores.marginal_slope is None
    assert "all equal" in scores.reasons["marginal_slope"]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 6])
def test_few_samples_give_no_nan(count):
    scores = vb.bias(run_sampler("adk", goal=count) if count else vb.run("adk", "random", evals=1))
    for name in SCORE_NAMES:
        if getattr(scores, name) is None:
            assert name in scores.reasons
        else:
            assert np.isfinite(getattr(scores, name))


@pytest.mark.parametrize(
    "spec", ["adk:n=24,delta=1e-3", "adk:n=1000", "adk:n=5e4", "adk:n=3e4,dist=stepwise"]
)
def test_no_bias_is_detected_in_exact_samples(spec):
    runs = [
        run_sampler(spec, "uniform", seed, goal=100).with_searcher_label(f"seed {seed}")
        for seed in range(5)
    ]
    biases = compute_biases(Study("", runs))
    assert [verdict.biased for verdict in biases.verdicts.values()] == [False] * 5


def test_restarts_remove_the_structure_but_not_the_bias():
    runs = [run_sampler("adk", "metropolis:reshuffle=restart")]
    (spin_bias,) = compute_biases(Study("", runs)).spins.values()
    assert spin_bias.verdict.biased
    assert "marginal_slope" in spin_bias.verdict.outside
    assert "pca_r2" not in spin_bias.verdict.outside


def test_path_counts_the_high_spins_of_each_weight():
    result = run_sampler("adk:n=999,dist=stepwise", goal=9)
    weights, fractions = compute_level_path(result)
    assert weights.tolist() == [1, 3, 7]
    assert fractions == pytest.approx((result.solutions > 0).reshape(9, 3, 333).mean(axis=2))


def test_marginal_distance_is_corrected_for_sampling_noise():
    problem = vb.problem("adk:n=32,mu=0.3,delta=1e-2")
    uniform_runs = [run_sampler(problem, "uniform", seed, goal=500) for seed in range(20)]
    # Without the correction the distance would be about 1/√500 = 0.045.
    assert abs(np.mean([compute_marginal_distance(run, 500) for run in uniform_runs])) < 0.015
    result = vb.run(problem, "swap", goal=500)
    differences = result.solutions.mean(axis=0) - problem.marginals()
    expected = np.sqrt(np.mean(differences**2) - np.mean(1 - problem.marginals() ** 2) / 500)
    assert compute_marginal_distance(result, 500) == pytest.approx(expected)
    assert compute_marginal_distance(result, 501) is None
