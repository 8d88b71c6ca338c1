"""Drawing of one panel of a figure on matplotlib axes."""

import textwrap
from dataclasses import replace
from typing import Any

import matplotlib.axis
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, Locator, NullLocator

from vacuabench.core.document import Heatmap, Plot, Series, remove_control_characters
from vacuabench.rendering.axes import Axis, Ticks
from vacuabench.rendering.legends import Legend
from vacuabench.utils.arrays import Floats

CHARACTER_WIDTH = 0.64
"""The width of a digit in matplotlib's default font, as a fraction of the font size."""
POINTS_PER_INCH = 72

# Okabe and Ito's palette, which is distinguishable with colour vision deficiency.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933")
_MARKERS = "osD^vP<X>"
_REFERENCE_COLOUR = "0.4"
_REFERENCE_LINE_STYLES = ("--", ":", "-.")
_BACKGROUND_COLOUR = "0.8"
_BAND_OPACITY = 0.15
_MAX_LARGE_MARKER_COUNT = 30
_MAX_FULLY_MARKED_COUNT = 10
_MARKER_SPACING = 0.2
"""The distance between the markers of a line, as a fraction of the diagonal of its axes."""
_MARGIN_FRACTION = 0.05
_MAX_CATEGORY_WIDTH = 16
_LINE_HEIGHT = 0.9


def draw_panel(axes: Axes, panel: Plot | Heatmap, legend: Legend, title: str) -> dict[str, Line2D]:
    """Draw `panel` on `axes` under `title`, and return the handle of each legend entry."""
    axes.set_title(title, parse_math=False)
    if isinstance(panel, Heatmap):
        _draw_heatmap(axes, panel)
        return {}
    return _draw_plot(axes, panel, legend)


def get_others_label(legend: Legend) -> str:
    """Return the legend entry of the series that are not highlighted."""
    return f"{legend.other_count:,} others"


class _FittingLocator(Locator):
    """Selects ticks at drawing time, when the length of the axis is known."""

    def __init__(self, scale: Axis, axis: matplotlib.axis.Axis, is_horizontal: bool) -> None:
        self._scale = scale
        self._target = axis
        self._is_horizontal = is_horizontal
        self._font_size = float(axis.get_major_ticks(1)[0].label1.get_fontsize())
        self.ticks = Ticks([], [])

    def __call__(self) -> list[float]:
        axes = self._target.axes
        is_x = self._target is axes.xaxis
        scale = self._scale.with_view(*self._target.get_view_interval())
        ends = np.array([0 if scale.has_zero else scale.low, scale.high])
        to_pixels = axes.get_xaxis_transform() if is_x else axes.get_yaxis_transform()
        pixels = to_pixels.transform(np.column_stack([ends, ends]))[:, 0 if is_x else 1]
        points = abs(pixels[1] - pixels[0]) / axes.figure.dpi * POINTS_PER_INCH
        unit = self._font_size * (CHARACTER_WIDTH if self._is_horizontal else _LINE_HEIGHT)
        self.ticks = scale.select_ticks(points / unit, self._is_horizontal)
        return self.ticks.values


class _TickFormatter(Formatter):
    """Labels the ticks of a `_FittingLocator`, and any that a user sets later."""

    def __init__(self, locator: _FittingLocator) -> None:
        self._locator = locator

    def __call__(self, x: float, pos: int | None = None) -> str:
        labels = dict(zip(*self._locator.ticks, strict=True))
        return labels.get(x, f"{x:g}").replace("$", r"\$")


def _draw_plot(axes: Axes, plot: Plot, legend: Legend) -> dict[str, Line2D]:
    x_axis = Axis.from_plot(plot, "x", with_intervals=True)
    y_axis = Axis.from_plot(plot, "y", with_intervals=True)
    _configure_axis(axes, axes.xaxis, x_axis)
    _configure_axis(axes, axes.yaxis, y_axis)
    axes.grid(alpha=0.25, linewidth=0.5)
    handles: dict[str, Line2D] = {}
    has_data = False
    for series in plot.series:
        line = _draw_series(axes, series, x_axis, y_axis, _select_style(series, legend))
        has_data |= bool(np.isfinite(line.get_xydata()).all(axis=1).any())
        is_named = series.label in legend.style_indices or series.label in legend.reference_labels
        label = series.label if is_named else get_others_label(legend)
        if series.style in ("line", "points") or label not in handles:
            handles[label] = line
    for label, y in plot.reference_lines.items():
        style = _select_reference_style(label, legend)
        handles[label] = axes.axhline(y / y_axis.unit, label=label, **style)
    if not has_data:
        axes.text(0.5, 0.5, "no finite data", ha="center", va="center", transform=axes.transAxes)
    return handles


def _configure_axis(axes: Axes, target: matplotlib.axis.Axis, scale: Axis) -> None:
    is_x = target is axes.xaxis
    set_scale = axes.set_xscale if is_x else axes.set_yscale
    set_limits = axes.set_xlim if is_x else axes.set_ylim
    start, end = scale.position_range
    margin = _MARGIN_FRACTION * (end - start)
    if scale.has_zero:
        # matplotlib stretches the linear part by 1 / (1 - 1 / base).
        set_scale("symlog", linthresh=scale.low, linscale=0.9 * scale.zero_gap)
        set_limits(-scale.low * margin / scale.zero_gap, 10 ** (end + margin))
    elif scale.is_log:
        set_scale("log")
        set_limits(10 ** (start - margin), 10 ** (end + margin))
    else:
        set_limits(start - margin, end + margin)
    target.set_label_text(scale.label, parse_math=False)
    names = [textwrap.fill(name, _MAX_CATEGORY_WIDTH) for name in scale.names]
    locator = _FittingLocator(replace(scale, names=names), target, is_horizontal=is_x)
    if names and len(locator()) < len(names):
        # Rotated names need less width, so fewer of them are skipped.
        target.set_tick_params(labelrotation=90)
        locator = _FittingLocator(replace(scale, names=names), target, is_horizontal=False)
    target.set_major_locator(locator)
    target.set_major_formatter(_TickFormatter(locator))
    target.set_minor_locator(NullLocator())


def _select_reference_style(label: str, legend: Legend) -> dict[str, Any]:
    index = legend.reference_labels.index(label) % len(_REFERENCE_LINE_STYLES)
    return {"color": _REFERENCE_COLOUR, "linewidth": 1, "linestyle": _REFERENCE_LINE_STYLES[index]}


def _select_style(series: Series, legend: Legend) -> dict[str, Any]:
    """Return the `Line2D` properties of `series`."""
    index = legend.style_indices.get(series.label)
    if index is None and series.label in legend.reference_labels:
        return _select_reference_style(series.label, legend)
    if index is None:
        shape = {"linewidth": 0.6} if series.style == "line" else {"linestyle": "", "marker": "."}
        return {"color": _BACKGROUND_COLOUR, "zorder": 1, **shape}
    style: dict[str, Any] = {"color": _COLOURS[index % len(_COLOURS)]}
    marker = _MARKERS[index % len(_MARKERS)]
    point_count = np.size(series.x)
    match series.style:
        case "guide":
            return style | {"linewidth": 1, "linestyle": "--"}
        case "bounds":
            return style | {"linestyle": "", "marker": r"$\uparrow$", "markersize": 10}
        case "points":
            size = 4.5 if point_count <= _MAX_LARGE_MARKER_COUNT else 2.5
            return style | {"linestyle": "", "marker": marker, "markersize": size}
    style |= {"linewidth": 1.5, "linestyle": "-" if index < len(_COLOURS) else "-."}
    if series.label or point_count == 1:  # Markers identify a line in greyscale.
        style |= {"marker": marker, "markersize": 3.5}
        offset = _MARKER_SPACING * (index % len(_COLOURS)) / len(_COLOURS)
        style["markevery"] = (offset, _MARKER_SPACING)
    return style


def _draw_series(
    axes: Axes, series: Series, x_axis: Axis, y_axis: Axis, style: dict[str, Any]
) -> Line2D:
    x = x_axis.normalize_values(series.x)
    y = y_axis.normalize_values(series.y)
    if np.count_nonzero(np.isfinite(x) & np.isfinite(y)) <= _MAX_FULLY_MARKED_COUNT:
        style = style | {"markevery": None}  # matplotlib cannot space markers along an empty line.
    (line,) = axes.plot(x, y, label=series.label, **style)
    if series.low is None or series.high is None or style["color"] == _BACKGROUND_COLOUR:
        return line
    is_vertical = series.band_along == "y"
    limits = axes.get_ylim() if is_vertical else axes.get_xlim()
    unit = y_axis.unit if is_vertical else x_axis.unit

    def clip_to_view(ends: Any) -> Floats:
        return np.clip(np.atleast_1d(np.asarray(ends, float)) / unit, *limits)

    coordinates = (x if is_vertical else y, clip_to_view(series.low), clip_to_view(series.high))
    if series.style == "line":
        fill = axes.fill_between if is_vertical else axes.fill_betweenx
        fill(*coordinates, color=style["color"], alpha=_BAND_OPACITY, linewidth=0)
    else:
        draw_bars = axes.vlines if is_vertical else axes.hlines
        draw_bars(*coordinates, color=style["color"], linewidth=1)
    return line


def _draw_heatmap(axes: Axes, heatmap: Heatmap) -> None:
    row_count, column_count = heatmap.counts.shape
    image = axes.imshow(
        heatmap.counts,
        aspect="auto",
        cmap="Blues",
        norm=PowerNorm(0.5),
        extent=(0.5, column_count + 0.5, row_count - 0.5, -0.5),
        interpolation="nearest",
    )
    axes.set_xlabel(remove_control_characters(heatmap.x_label), parse_math=False)
    axes.set_ylabel(remove_control_characters(heatmap.y_label), parse_math=False)
    axes.set_yticks(range(0, row_count, 2), heatmap.rows[::2])
    axes.figure.colorbar(image, ax=axes)
