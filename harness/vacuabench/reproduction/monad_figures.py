"""Figures 1 to 4 of Abel, Constantin, Harvey and Lukas's paper on monad bundles."""

from dataclasses import replace

import numpy as np

from vacuabench.core.document import Figure, Heatmap, Plot, Series
from vacuabench.formats.numbers import format_float
from vacuabench.ground_truth.census import Census
from vacuabench.measures.completeness import completeness
from vacuabench.measures.completeness.sections import build_saturation_figure
from vacuabench.reproduction.experiments import RunsByExperiment
from vacuabench.reproduction.monad_paper import count_perfect_individuals
from vacuabench.storage.result import Result

_TRAINING_CURVES = ("loss", "return", "episode length", "success rate")


def build_figures(runs: RunsByExperiment, bicubic_census: Census) -> list[Figure]:
    """Return the paper's figures, in the order of their figure numbers."""

    def build_saturation(experiment: str, caption: str, name: str) -> Figure:
        coverage = completeness(runs[experiment], bicubic_census.classes)
        return replace(build_saturation_figure(coverage, log_x=False), caption=caption, name=name)

    return [
        Figure(
            "Figure 1. Training on the bicubic, with the paper's plain reward.",
            [_build_training_plot(runs["rl"], curve) for curve in _TRAINING_CURVES],
            name="monad-1",
        ),
        build_saturation(
            "rl",
            "Figure 2. What the policies find. Classes level off far below the census.",
            "monad-2",
        ),
        Figure(
            "Figure 3. The median of the GA runs that succeed.",
            _build_evolution_panels(runs["ga runs"]),
            name="monad-3",
        ),
        build_saturation(
            "ga campaign",
            "Figure 4. A GA campaign. Classes level off long before states do.",
            "monad-4",
        ),
    ]


def _build_training_plot(runs: list[Result], curve: str) -> Plot:
    series = [Series(run.record.searcher.name, *run.curves[curve]) for run in runs]
    return Plot(curve, "steps", curve, series)


def _build_evolution_panels(runs: list[Result]) -> list[Plot | Heatmap]:
    successful_runs = sorted((run for run in runs if run.classes), key=count_perfect_individuals)
    curves = successful_runs[len(successful_runs) // 2].curves
    bin_names = [format_float(edge, 2) for edge in curves["fitness bins"].values[0].tolist()]
    histogram = curves["fitness histogram"].values.T
    perfect_fractions = curves["perfect share"].values
    generations = np.arange(len(perfect_fractions)) + 1
    return [
        Heatmap("individuals", "generation", "value", bin_names, histogram),
        Plot("", "generation", "fraction perfect", [Series("", generations, perfect_fractions)]),
    ]
