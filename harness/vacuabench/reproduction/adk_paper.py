"""The claims of Krippendorf and Vall Camell's paper on the ADK model."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from vacuabench.core.budget import Status
from vacuabench.formats.numbers import format_percent
from vacuabench.measures.bias.spin_scores import bias, read_spin_samples
from vacuabench.reproduction.adk_figures import compute_high_fractions
from vacuabench.reproduction.claims import Claim
from vacuabench.reproduction.experiments import (
    RESHUFFLES,
    WINDOWS,
    RunsByExperiment,
    group_by_parameter,
)
from vacuabench.storage.result import Result

TITLE = "Towards structures in the flux landscape at large number of moduli"


def check_claims(runs: RunsByExperiment) -> list[Claim]:
    """Return the verdict on each quantitative claim of the paper."""
    large_scores, middle_scores, small_scores = (
        _compute_median_scores(runs[f"n={size}"]) for size in WINDOWS
    )
    constant_runs = group_by_parameter(runs["n=1000000"], "dist")["constant"]
    single_flip_fraction = float(
        np.mean([_compute_single_flip_fraction(run) for run in constant_runs])
    )
    spreads = [float(np.ptp(compute_high_fractions(run)[-1])) for run in runs["path"]]
    reshuffled_runs = group_by_parameter(runs["reshuffle"], "reshuffle")[str(RESHUFFLES[-1])]
    reshuffled_r2 = [bias(run).pca_r2 or 0 for run in reshuffled_runs]
    target_r2 = [bias(run).pca_r2 or 0 for run in runs["mu"]]
    return [
        _check_all_finish(
            "100 samples can be drawn at N = 1M, δ = 1e-10, for all four distributions",
            runs["n=1000000"],
            "every run must finish",
        ),
        Claim(
            "At N = 1M the components are polynomials of the first",
            f"R² {_format_range(large_scores['pca_r2'])}",
            min(large_scores["pca_r2"]) > 0.85,
            "median R² above 0.85 for each distribution",
        ),
        Claim(
            "The structure deforms at N = 10k and is gone at 1k",
            f"R² {_format_range(middle_scores['pca_r2'])}, "
            f"then {_format_range(small_scores['pca_r2'])}",
            fmean(large_scores["pca_r2"])
            > fmean(middle_scores["pca_r2"])
            > fmean(small_scores["pca_r2"])
            and max(small_scores["pca_r2"]) < 0.5,
            "R² must fall, to below 0.5. A trace stays: uniform samples give below 0.07",
        ),
        Claim(
            "Position means are uniform at N = 1M, and bell-shaped at 1k",
            f"KS distance {_format_range(large_scores['means_ks'])}, "
            f"then {_format_range(small_scores['means_ks'])}",
            max(large_scores["means_ks"]) < 0.1 and min(small_scores["means_ks"]) > 0.2,
            "below 0.1, then above 0.2",
        ),
        Claim(
            "98.9% of the positions flipped first never flip again",
            format_percent(single_flip_fraction),
            abs(single_flip_fraction - 0.989) < 0.01,
            "within one point",
        ),
        Claim(
            "Step-wise samples drift to equal class counts, faster with a larger reshuffle",
            f"final spread of the fractions {', '.join(f'{spread:.2f}' for spread in spreads)}",
            spreads[0] > spreads[1] > spreads[2] and spreads[2] < 0.05,
            "must fall from reshuffle 100 to 10,000, to below 0.05",
        ),
        Claim(
            "The sampler moves mostly small weights",
            f"mean quantile {_format_range(large_scores['weight_rank'])}",
            max(large_scores["weight_rank"]) < 0.45,
            "below 0.45; a uniform sample gives 0.5",
        ),
        Claim(
            "A large reshuffle removes the structure",
            f"R² {_format_range(reshuffled_r2)}",
            max(reshuffled_r2) < 0.2,
            "below 0.2 at half of N, which forgets the state",
        ),
        Claim(
            "The structure is the same from μ = 0 to 0.85",
            f"R² {_format_range(target_r2)}",
            min(target_r2) > 0.85,
            "above 0.85 for each",
        ),
        _check_all_finish(
            "δ = 1e-10 is reached at N = 1k (Figure 2)",
            runs["fine window"],
            "near the target too few single flips are taken to hit so fine a window",
        ),
        _check_all_finish(
            "1M steps a sample suffice up to μ = 0.85 (Table 1)",
            runs["step limit"],
            "at N = 1M the first sample needs -N ln(1 - μ) = 1.9M steps",
        ),
    ]


def _compute_median_scores(runs: Sequence[Result]) -> dict[str, list[float]]:
    """Return for each score its median on each distribution of weights where it is defined."""
    medians: dict[str, list[float]] = {"pca_r2": [], "means_ks": [], "weight_rank": []}
    for distribution_runs in group_by_parameter(runs, "dist").values():
        scores = [bias(run) for run in distribution_runs]
        for name, score_medians in medians.items():
            values = [getattr(score, name) for score in scores]
            if None not in values:
                score_medians.append(float(np.median(values)))
    return medians


def _check_all_finish(statement: str, runs: Sequence[Result], reason: str) -> Claim:
    finished_count = sum(run.status is Status.GOAL for run in runs)
    measurement = f"{finished_count} of {len(runs)} runs finish"
    return Claim(statement, measurement, finished_count == len(runs), reason)


def _compute_single_flip_fraction(run: Result) -> float:
    """Return the fraction of the positions flipped after the first sample that never flip again."""
    flipped_first = read_spin_samples(run, sample_count=2).flip_counts > 0
    return float(np.mean(read_spin_samples(run).flip_counts[flipped_first] == 1))


def _format_range(values: Sequence[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"
