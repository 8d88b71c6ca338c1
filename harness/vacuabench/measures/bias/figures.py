"""The figures of the bias measure."""

from collections.abc import Mapping

import numpy as np

from vacuabench.core.document import Figure, Plot, Series
from vacuabench.measures.bias.class_distribution import ClassBias
from vacuabench.measures.bias.spin_scores import Bias
from vacuabench.measures.bias.uniformity import SpinBias
from vacuabench.utils.arrays import Floats

_MAX_PLOTTED_SEARCHERS = 4


def build_spin_figure(spin_biases: Mapping[str, SpinBias]) -> Figure:
    """Return the principal components and the position means of each searcher's first run."""
    plotted_biases = list(spin_biases.items())[:_MAX_PLOTTED_SEARCHERS]
    examples = {name: spin_bias.example for name, spin_bias in plotted_biases}
    panels = [build_components_plot(examples, component=2), build_means_plot(examples)]
    if paths := {name: spin_bias.path for name, spin_bias in plotted_biases if spin_bias.path}:
        weights, _ = next(iter(paths.values()))
        series = [
            Series(name, fractions[:, 0], fractions[:, -1], "points")
            for name, (_, fractions) in paths.items()
        ]
        x_label = f"fraction of +1 at weight {weights[0]:g}"
        y_label = f"fraction of +1 at weight {weights[-1]:g}"
        panels.append(Plot("path through the class counts", x_label, y_label, series))
    caption = (
        "The first run of each searcher. The components of a chain lie on a parabola, and those "
        "of a uniform sample are scattered."
    )
    return Figure(caption, panels)


def build_orbit_figure(class_biases: Mapping[str, ClassBias]) -> Figure:
    """Return how often each searcher samples the classes of each orbit size."""
    series = [
        Series(name, class_bias.orbit_sizes, class_bias.relative_frequency, "points")
        for name, class_bias in class_biases.items()
    ]
    plot = Plot(
        "",
        "states per class",
        "frequency / uniform frequency",
        series,
        log_x=True,
        log_y=True,
        reference_lines={"unbiased": 1.0},
    )
    caption = "Class frequencies against orbit size."
    if not all(class_bias.relative_frequency.all() for class_bias in class_biases.values()):
        caption += " Orbit sizes with no hits are drawn at 0."
    return Figure(caption, [plot], detail=True)


def build_components_plot(
    samples: Mapping[str, Bias], component: int, title: str = "principal components"
) -> Plot:
    """Return the plot of principal component number `component` against the first."""
    series = []
    for name, scores in samples.items():
        if scores.components and scores.components.coordinates.shape[1] >= component:
            coordinates = scores.components.coordinates
            x = _normalize_component(coordinates[:, 0])
            y = _normalize_component(coordinates[:, component - 1])
            series.append(Series(name, x, y, "points"))
    return Plot(title, "PC 1, scaled", f"PC {component}, scaled", series)


def build_means_plot(samples: Mapping[str, Bias], title: str = "position means") -> Plot:
    """Return the plot of the distribution of the positions' means."""
    series = []
    for name, scores in samples.items():
        if scores.means_histogram is not None:
            means = 2 * np.arange(1, scores.samples) / scores.samples - 1
            series.append(Series(name, means, scores.means_histogram * scores.samples / 2))
    return Plot(title, "mean over the samples", "density", series)


def _normalize_component(coordinates: Floats) -> Floats:
    """Fix the arbitrary sign and scale, so that the curves of different samples coincide."""
    return coordinates * np.sign(coordinates[0] or 1) / (np.abs(coordinates).max() or 1)
