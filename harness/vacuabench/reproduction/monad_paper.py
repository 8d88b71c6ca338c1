"""The claims of Abel, Constantin, Harvey and Lukas's paper on monad bundles."""

import numpy as np

from vacuabench.analysis.progress import load_progress
from vacuabench.formats.numbers import format_duration, format_float, format_integer, format_percent
from vacuabench.ground_truth.census import Census
from vacuabench.registry.standard import read_recorded_censuses
from vacuabench.reproduction.claims import Claim, is_within_factor
from vacuabench.reproduction.experiments import GA_RUN_EVALUATIONS, RunsByExperiment
from vacuabench.storage.result import Result

TITLE = "String Model Building, Reinforcement Learning and Genetic Algorithms"
_FINAL_POINT_COUNT = 10
"""A training curve's final value is the mean of this many points."""
_PUBLISHED_GA_RUN_COUNT = 10_000


def check_claims(runs: RunsByExperiment, bicubic_census: Census) -> list[Claim]:
    """Return the verdict on each quantitative claim of the paper."""
    return [
        *_check_landscape_claims(runs, bicubic_census),
        *_check_rl_claims(runs),
        *_check_ga_claims(runs),
        *_check_comparison_claims(runs),
    ]


def count_perfect_individuals(run: Result) -> int:
    """Return the number of evaluations of solutions, repeats included."""
    return int(run.found.hits.sum())


def count_shared_classes(first: Result, second: Result) -> int:
    """Return the number of classes that both runs found."""
    return len(np.intersect1d(first.found.class_keys, second.found.class_keys))


def _check_landscape_claims(runs: RunsByExperiment, bicubic_census: Census) -> list[Claim]:
    assert bicubic_census.orbit_sizes is not None
    (random_run,) = runs["random"]
    state_count = 10**bicubic_census.problem.space.log10_size
    solution_count = int(bicubic_census.orbit_sizes.sum())
    group_order = int(bicubic_census.orbit_sizes.max())
    trilinear_classes = read_recorded_censuses()["monad:manifold=triple-trilinear"].classes
    in_range_count = state_count * float(bicubic_census.problem.facts()["in-range share"])
    return [
        Claim(
            "The bicubic has 4.4e12 states",
            format_float(state_count, 2),
            is_within_factor(state_count, 4.4e12, 1.02),
            "within 2%",
        ),
        Claim(
            "Its symmetry group has 2,800 elements",
            f"{group_order:,}",
            group_order == 2800,
            "2! 6! 2! is 2,880, so this is a misprint",
        ),
        Claim(
            "There are 700 or so perfect models",
            f"exactly {bicubic_census.classes}",
            is_within_factor(bicubic_census.classes, 700, 1.05),
            "within 5%",
        ),
        Claim(
            "There are a few million perfect states",
            f"exactly {solution_count:,}",
            solution_count >= 2e6,
            "repeated line bundles make most orbits smaller than the group",
        ),
        Claim(
            "The triple tri-linear has many more models",
            f"exactly {trilinear_classes:,}",
            trilinear_classes > 10 * bicubic_census.classes,
            "over ten times as many",
        ),
        Claim(
            "A large random search may find none",
            f"{random_run.classes} in {format_integer(random_run.evaluations)} draws",
            random_run.classes == 0,
            f"one in-range state in {format_integer(in_range_count / solution_count)} is perfect; "
            "the paper gives no number of draws",
            is_testable=False,
        ),
    ]


def _check_rl_claims(runs: RunsByExperiment) -> list[Claim]:
    claims = [
        _check_success_rate(
            runs["rl"],
            "bicubic",
            "98% or more at the end for both; REINFORCE keeps its entropy bonus",
        )
    ]
    if "rl at h=3" in runs:
        reason = "98% or more; it needs our shaping and revisits"
        claims.append(_check_success_rate(runs["rl at h=3"], "triple tri-linear", reason))
    episode_lengths = _compute_final_values(runs["rl"], "episode length")
    max_classes = max(run.classes for run in runs["rl"])
    return [
        *claims,
        Claim(
            "Its episodes take about 30 steps",
            " and ".join(f"{length:.0f}" for length in episode_lengths),
            all(is_within_factor(length, 30, 2) for length in episode_lengths),
            "within a factor of 2",
        ),
        Claim(
            "RL finds 643 models in 1.7e9 episodes",
            f"{max_classes} in {format_integer(runs['rl'][0].evaluations)} steps",
            is_within_factor(max_classes, 643, 1.05),
            "our budget is thousands of times smaller, and a plain policy narrows as it trains",
            is_testable=False,
        ),
    ]


def _check_success_rate(runs: list[Result], manifold: str, reason: str) -> Claim:
    success_rates = _compute_final_values(runs, "success rate")
    return Claim(
        f"Every episode of a trained policy succeeds on the {manifold}",
        " and ".join(map(format_percent, success_rates)),
        min(success_rates) >= 0.98,
        reason,
        is_testable=False,  # we train for far fewer steps
    )


def _compute_final_values(runs: list[Result], curve: str) -> list[float]:
    return [float(run.curves[curve].values[-_FINAL_POINT_COUNT:].mean()) for run in runs]


def _check_ga_claims(runs: RunsByExperiment) -> list[Claim]:
    successful_runs = [run for run in runs["ga runs"] if run.classes]
    final_fractions = [run.curves["perfect share"].values[-1] for run in successful_runs]
    perfect_fraction = float(np.mean(final_fractions))
    individual_count = float(np.mean([count_perfect_individuals(run) for run in successful_runs]))
    state_count = float(np.mean([run.record.solutions for run in successful_runs]))
    class_count = float(np.mean([run.classes for run in successful_runs]))
    success_rate = format_percent(len(successful_runs) / len(runs["ga runs"]))
    (campaign,) = runs["ga campaign"]
    run_count = campaign.evaluations // GA_RUN_EVALUATIONS
    is_full_campaign = run_count >= _PUBLISHED_GA_RUN_COUNT
    campaign_reason = "the count within 5%"
    if not is_full_campaign:
        campaign_reason += "; --quick makes fewer runs"
    return [
        Claim(
            "A GA population ends up 60% perfect",
            format_percent(perfect_fraction),
            is_within_factor(perfect_fraction, 0.6, 2),
            f"within a factor of 2, as a mean over the {success_rate} of runs that succeed",
        ),
        Claim(
            "A run holds 13,000 perfect individuals",
            format_integer(individual_count),
            is_within_factor(individual_count, 13_000, 2),
            "likewise",
        ),
        Claim(
            "Of those, 48 are distinct and 18 inequivalent",
            f"{state_count:.0f} and {class_count:.1f}",
            is_within_factor(state_count, 48, 2) and is_within_factor(class_count, 18, 2),
            "likewise; the paper shows one run",
            is_testable=False,
        ),
        Claim(
            "10,000 GA runs find 639 models, in 10 core-days",
            f"{campaign.classes} in {run_count:,} runs and {format_duration(campaign.seconds)}",
            is_within_factor(campaign.classes, 639, 1.05),
            campaign_reason,
            is_testable=is_full_campaign,
        ),
    ]


def _check_comparison_claims(runs: RunsByExperiment) -> list[Claim]:
    (ga_run,) = runs["ga campaign"]
    rl_run = max(runs["rl"], key=lambda run: run.classes)
    shared_count = count_shared_classes(rl_run, ga_run)
    rl_only_count = rl_run.classes - shared_count
    ga_only_count = ga_run.classes - shared_count
    target = min(ga_run.classes, rl_run.classes)
    rl_seconds = load_progress(rl_run, "seconds", target=target).get_cost(target)[0]
    ga_seconds = load_progress(ga_run, "seconds", target=target).get_cost(target)[0]
    rl_states = int(rl_run.found.first_of_class[target - 1]) + 1
    ga_states = int(ga_run.found.first_of_class[target - 1]) + 1
    return [
        Claim(
            "Each method has about 50 models that the other lacks",
            f"{rl_only_count} for RL, {ga_only_count} for the GA",
            is_within_factor(rl_only_count, 50, 2) and is_within_factor(ga_only_count, 50, 2),
            "our RL search is far from saturated",
            is_testable=False,
        ),
        Claim(
            "The GA is 3.5 times as efficient as RL",
            f"{format_float(rl_seconds / ga_seconds, 2)} times, to {target} classes",
            is_within_factor(rl_seconds / ga_seconds, 3.5, 2),
            "the ratio is one of implementations, and our GA is compiled",
            is_testable=False,
        ),
        Claim(
            "The GA finds more equivalent states than RL",
            f"{format_integer(ga_states)} against {format_integer(rl_states)}, by {target} classes",
            ga_states > rl_states,
            "it must find more; a narrow policy ends in the same classes again and again",
            is_testable=False,  # our policy's training is far shorter
        ),
    ]
