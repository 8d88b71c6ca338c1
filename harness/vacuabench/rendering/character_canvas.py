"""A grid of characters on which a terminal plot is drawn.

Terminal plotting libraries add little to `Axis`, and their import would slow every report.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from vacuabench.rendering.axes import Axis
from vacuabench.utils.arrays import Floats, Ints

_FRAME_WIDTH = 2
_LINE_STEP = 0.5
"""The distance between the points that make up a line, in cells."""


class CharacterCanvas:
    """A framed plot area with ticks.

    Args:
        x_axis: The horizontal axis.
        y_axis: The vertical axis.
        width: The width of the whole plot, with its frame and tick labels.
        row_count: The height of the plot area.
    """

    def __init__(self, x_axis: Axis, y_axis: Axis, width: int, row_count: int) -> None:
        self._x_axis = x_axis
        self._y_axis = y_axis
        self._row_count = row_count
        self._y_ticks = y_axis.select_ticks(row_count - 1, is_horizontal=False)
        self._label_width = max(map(len, self._y_ticks.labels), default=0)
        self._column_count = max(width - self._label_width - _FRAME_WIDTH, 2)
        self._cells: dict[tuple[int, int], tuple[str, str]] = {}
        """The marker and its style, by row (from the bottom) and column."""

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been drawn."""
        return not self._cells

    def draw_points(self, x: Floats, y: Floats, marker: str, style: str, is_joined: bool) -> None:
        """Draw the finite points of normalised `x` and `y`, and lines if `is_joined`."""
        columns = _scale_to_cells(self._x_axis, x, self._column_count)
        rows = _scale_to_cells(self._y_axis, y, self._row_count)
        is_finite = np.isfinite(columns) & np.isfinite(rows)
        points = np.array([rows[is_finite], columns[is_finite]])
        if is_joined and points.size:
            distances = np.r_[0, np.abs(np.diff(points)).max(axis=0).cumsum()]
            steps = np.r_[np.arange(0, distances[-1], _LINE_STEP), distances[-1]]
            points = np.array([np.interp(steps, distances, values) for values in points])
        for row, column in _round_to_cells(points).T.tolist():
            self._cells[row, column] = marker, style

    def render_lines(self) -> Iterator[Text]:
        """Yield the lines of the plot, from the top of the frame to the labels of the x axis."""
        margin = " " * self._label_width
        tick_rows = _scale_to_cells(self._y_axis, self._y_ticks.values, self._row_count)
        labels = dict(zip(_round_to_cells(tick_rows).tolist(), self._y_ticks.labels, strict=True))
        yield Text(f"{margin}┌{'─' * self._column_count}┐")
        for row in reversed(range(self._row_count)):
            line = Text(f"{labels[row]:>{self._label_width}}┤" if row in labels else f"{margin}│")
            cells = (self._cells.get((row, k), (" ", "")) for k in range(self._column_count))
            for (marker, style), repeats in itertools.groupby(cells):
                line.append(marker * len(list(repeats)), style)
            yield line.append("│")
        ticks = self._x_axis.select_ticks(self._column_count - 1, is_horizontal=True)
        tick_columns = _scale_to_cells(self._x_axis, ticks.values, self._column_count)
        columns = _round_to_cells(tick_columns).tolist()
        rule = "".join("┬" if column in columns else "─" for column in range(self._column_count))
        yield Text(f"{margin}└{rule}┘")
        yield Text(self._format_x_labels(columns, ticks.labels))

    def _format_x_labels(self, columns: list[int], labels: list[str]) -> str:
        """Centre each label on its column, but within the width of the plot."""
        width = self._label_width + self._column_count + _FRAME_WIDTH
        line = ""
        for column, label in zip(columns, labels, strict=True):
            start = min(self._label_width + 1 + column - len(label) // 2, width - len(label))
            line = (f"{line} " if line else "").ljust(start) + label
        return line


def _scale_to_cells(axis: Axis, values: Floats | list[float], cell_count: int) -> Floats:
    start, end = axis.position_range
    return (axis.to_positions(values) - start) / (end - start) * (cell_count - 1)


def _round_to_cells(coordinates: Floats) -> Ints:
    return np.floor(coordinates + 0.5).astype(np.int64)
