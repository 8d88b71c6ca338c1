"""Rendering of figures as characters. Markers make colour unnecessary."""

from collections.abc import Iterator

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from vacuabench.core.document import Figure, Heatmap, Plot, Series, remove_control_characters
from vacuabench.rendering.axes import Axis
from vacuabench.rendering.character_canvas import CharacterCanvas
from vacuabench.rendering.legends import Legend

_MARKERS = "ox*#%@&=~$^<>§+¤"
_STYLE_MARKERS = {"guide": "·", "bounds": "↑"}
_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
_SHADES = " ░▒▓█"
_MIN_PANEL_WIDTH = 38
_MAX_PANEL_WIDTH = 100
_PANEL_GAP = 2
_PLOT_ROW_COUNT = 11
_LEGEND_SEPARATOR = "   "


def render_figure(figure: Figure, width: int) -> RenderableType:
    """Render the panels, the legend and the caption of `figure` in `width` characters."""
    column_count = max(1, min(figure.columns, len(figure.panels), width // _MIN_PANEL_WIDTH))
    panel_width = min((width - _PANEL_GAP * (column_count - 1)) // column_count, _MAX_PANEL_WIDTH)
    legend = Legend.from_figure(figure)
    panels = [
        _render_heatmap(panel, panel_width)
        if isinstance(panel, Heatmap)
        else _render_plot(panel, legend, panel_width)
        for panel in figure.panels
    ]
    grid = Table.grid(padding=(0, _PANEL_GAP))
    for start in range(0, len(panels), column_count):
        grid.add_row(*panels[start : start + column_count])
    caption = Text(remove_control_characters(figure.caption), "dim")
    return Group(grid, *_render_legend(legend, width), caption)


def _render_legend(legend: Legend, width: int) -> list[Text]:
    entries = [
        Text.assemble((_MARKERS[index], _get_colour(index)), " ", remove_control_characters(label))
        for label, index in legend.style_indices.items()
        if label
    ]
    entries += (
        Text(f"{_STYLE_MARKERS['guide']} {remove_control_characters(label)}")
        for label in legend.reference_labels
        if label
    )
    if legend.other_count:
        entries.append(Text(f"({legend.other_count:,} others are not drawn)"))
    lines: list[Text] = []
    for entry in entries:
        if lines and lines[-1].cell_len + len(_LEGEND_SEPARATOR) + entry.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], _LEGEND_SEPARATOR, entry)
        else:
            lines.append(entry)
    return lines


def _render_plot(plot: Plot, legend: Legend, width: int) -> Text:
    x_axis = Axis.from_plot(plot, "x", with_intervals=False)
    y_axis = Axis.from_plot(plot, "y", with_intervals=False)
    title = remove_control_characters(plot.title)
    heading = y_axis.label if title in ("", y_axis.label) else f"{title}: {y_axis.label}"
    canvas = CharacterCanvas(x_axis, y_axis, width, _PLOT_ROW_COUNT)
    for series in _list_visible_series(plot, legend, x_axis):
        index = legend.style_indices.get(series.label)
        canvas.draw_points(
            x_axis.normalize_values(series.x),
            y_axis.normalize_values(series.y),
            _STYLE_MARKERS.get(series.style) or _MARKERS[index or 0],
            "" if index is None else _get_colour(index),
            is_joined=series.style in ("line", "guide"),
        )
    if canvas.is_empty:
        return Text(f"{heading}: no finite data")
    footer = Text(x_axis.label.center(width).rstrip())
    return Text("\n", no_wrap=True, overflow="ellipsis").join(
        [Text(heading[:width], "bold"), *canvas.render_lines(), footer]
    )


def _list_visible_series(plot: Plot, legend: Legend, x_axis: Axis) -> Iterator[Series]:
    """Yield the series in the order of drawing. Guides come first, so that data covers them."""
    x_range = np.array([0 if x_axis.has_zero else x_axis.low, x_axis.high]) * x_axis.unit
    for label, y in plot.reference_lines.items():
        yield Series(label, x_range, [y, y], "guide")
    for series in sorted(plot.series, key=lambda series: series.style != "guide"):
        if series.label in legend.style_indices or series.label in legend.reference_labels:
            yield series


def _get_colour(style_index: int) -> str:
    return _COLOURS[style_index % len(_COLOURS)]


def _render_heatmap(heatmap: Heatmap, width: int) -> Text:
    label_width = max(map(len, heatmap.rows))
    column_count = heatmap.counts.shape[1]
    bins = np.array_split(heatmap.counts, min(width - label_width - 1, column_count), axis=1)
    means = np.transpose([counts.mean(axis=1) for counts in bins])
    # The square root, and rounding up from 0.3, keep small counts visible.
    levels = np.sqrt(means / (means.max() or 1)) * (len(_SHADES) - 1)
    shade_indices = np.ceil(levels - 0.3).astype(int)
    lines = [
        f"{label:>{label_width}}│" + "".join(_SHADES[index] for index in row)
        for label, row in zip(heatmap.rows, shade_indices, strict=True)
    ]
    footer = f"{heatmap.x_label}, 1 to {column_count}".center(width).rstrip()
    heading = f"{heatmap.title}: {heatmap.y_label}"[:width]
    return Text.assemble((heading, "bold"), "\n", "\n".join([*lines, footer]), no_wrap=True)
