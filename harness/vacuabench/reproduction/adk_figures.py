"""Figures 1 to 8 of Krippendorf and Vall Camell's paper on the ADK model."""

from collections.abc import Iterable, Mapping

import numpy as np

from vacuabench.core.document import Figure, Plot, Series
from vacuabench.formats.numbers import format_float, format_integer
from vacuabench.measures.bias.figures import build_components_plot, build_means_plot
from vacuabench.measures.bias.spin_samples import COMPONENT_COUNT
from vacuabench.measures.bias.spin_scores import (
    FITTED_DEGREES,
    Bias,
    bias,
    compute_level_path,
    get_position_weights,
    read_spin_samples,
)
from vacuabench.reproduction.experiments import (
    RESHUFFLES,
    WINDOWS,
    RunsByExperiment,
    get_parameter,
    group_by_parameter,
)
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Floats

_HISTOGRAM_BINS = 64
_HISTOGRAM_RANGE = (0, 8)
_QUANTILES = np.linspace(0.02, 0.99, 60)
_FIT_POINTS = 200


def build_figures(runs: RunsByExperiment) -> list[Figure]:
    """Return the paper's figures, in its order."""
    largest_runs = group_by_parameter(runs["n=1000000"], "dist")
    uniform_run = largest_runs["uniform"][0]
    scores_by_size = {
        f"N = {format_integer(size)}": _score_first_seed(runs[f"n={size}"], "dist")
        for size in WINDOWS
    }
    reshuffle_runs = group_by_parameter(runs["reshuffle"], "reshuffle")
    scores_by_reshuffle = {
        f"reshuffle {count:,}": _score_first_seed(reshuffle_runs[str(count)], "dist")
        for count in RESHUFFLES
    }
    scores_by_target = {
        f"μ = {mu}": scores for mu, scores in _score_first_seed(runs["mu"], "mu").items()
    }
    windows = ", ".join(map(format_float, WINDOWS.values()))
    return [
        _create_figure(
            1,
            "The four distributions of weights at N = 1M.",
            [_build_weights_plot(name, results[0]) for name, results in largest_runs.items()],
            columns=2,
        ),
        _create_figure(
            2,
            f"Principal components against the first. δ is {windows}: single flips cannot reach "
            "1e-10 at the smaller N.",
            _build_component_grid(scores_by_size),
        ),
        _create_figure(
            3,
            "Position means, without the frozen positions.",
            [build_means_plot(scores, title) for title, scores in scores_by_size.items()],
        ),
        _create_figure(
            4,
            "Step-wise weights: from one start, the samples drift to equal class counts.",
            [_build_paths_plot(runs["path"])],
            columns=1,
        ),
        _create_figure(
            5,
            "The positions that move have smaller weights than the rest (uniform, N = 1M).",
            [_build_moved_weights_plot(uniform_run)],
            columns=1,
        ),
        _create_figure(
            6,
            "Ten components, with polynomial fits of rising degree (uniform, N = 1M).",
            _build_fit_plots(bias(uniform_run)),
        ),
        _create_figure(
            7,
            "A larger reshuffle does what a smaller N does (N = 100k, δ = 1e-8).",
            _build_component_grid(scores_by_reshuffle),
        ),
        _create_figure(
            8,
            "The structure does not depend on the target (uniform, N = 1M).",
            _build_component_grid({"": scores_by_target}),
        ),
    ]


def compute_high_fractions(run: Result) -> Floats:
    """Return the fraction of high spins for each sample and each weight of a step-wise instance."""
    path = compute_level_path(run)
    assert path is not None
    return path[1]


def _create_figure(number: int, caption: str, panels: list[Plot], columns: int = 3) -> Figure:
    return Figure(f"Figure {number}. {caption}", panels, columns, f"adk-{number}")


def _score_first_seed(runs: Iterable[Result], parameter: str) -> dict[str, Bias]:
    """Return the scores of each run with seed 0, by its value of `parameter`."""
    return {get_parameter(run, parameter): bias(run) for run in runs if run.record.seed == 0}


def _build_component_grid(rows: Mapping[str, Mapping[str, Bias]]) -> list[Plot]:
    return [
        build_components_plot(scores, component, title)
        for title, scores in rows.items()
        for component in FITTED_DEGREES
    ]


def _build_weights_plot(title: str, run: Result) -> Plot:
    weights = np.asarray(get_position_weights(run.problem))
    counts, edges = np.histogram(weights, _HISTOGRAM_BINS, _HISTOGRAM_RANGE)
    outline = Series("", np.repeat(edges, 2)[1:-1], np.repeat(counts / len(weights), 2))
    return Plot(title, "weight", "fraction", [outline])


def _build_paths_plot(runs: list[Result]) -> Plot:
    series = []
    for run in reversed(runs):
        fractions = compute_high_fractions(run)
        label = f"reshuffle {get_parameter(run, 'reshuffle')}"
        series.append(Series(label, fractions[:, 1], fractions[:, 2], "points"))
    series.append(Series("equal fractions", [0.2, 0.7], [0.2, 0.7], "guide"))
    return Plot("", "fraction of +1 at weight 3", "fraction of +1 at weight 7", series)


def _build_moved_weights_plot(run: Result) -> Plot:
    weights = np.asarray(get_position_weights(run.problem))
    moved_weights = weights[read_spin_samples(run).flip_counts > 0]
    series = [
        Series("all positions", np.quantile(weights, _QUANTILES), _QUANTILES),
        Series("positions that move", np.quantile(moved_weights, _QUANTILES), _QUANTILES),
    ]
    return Plot("", "weight", "cumulative fraction", series, log_x=True)


def _build_fit_plots(scores: Bias) -> list[Plot]:
    components = scores.components
    assert components is not None
    first_component = components.coordinates[:, 0]
    grid = np.linspace(first_component.min(), first_component.max(), _FIT_POINTS)
    return [
        Plot(
            f"R² = {components.compute_r_squared(degree):.2f}",
            "PC 1",
            f"PC {degree}",
            [
                Series("samples", first_component, components.coordinates[:, degree - 1], "points"),
                Series("fit", grid, components.fit_polynomial(degree)(grid), "guide"),
            ],
        )
        for degree in range(2, COMPONENT_COUNT + 1)
    ]
