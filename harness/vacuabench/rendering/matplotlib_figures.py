"""Layout of whole figures with matplotlib, and their export to files."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
import matplotlib.legend
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D

from vacuabench.core.document import Figure, Section, index_figures, remove_control_characters
from vacuabench.rendering.exported_files import ExportManifest
from vacuabench.rendering.figure_options import FIGURE_FORMATS, FigureOptions
from vacuabench.rendering.legends import Legend
from vacuabench.rendering.matplotlib_panels import (
    CHARACTER_WIDTH,
    POINTS_PER_INCH,
    draw_panel,
    get_others_label,
)
from vacuabench.utils.errors import unknown_choice
from vacuabench.utils.files import atomic_file

_FONT_SIZE = 9
_LEGEND_FONT_SIZE = 8
_DRAWING_STYLE: Any = {
    "font.size": _FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": _FONT_SIZE,
}
_SAVING_STYLE: Any = {
    "pdf.fonttype": 42,  # TrueType. Many publishers reject the default, Type 3.
    "ps.fonttype": 42,
    "svg.hashsalt": "vacuabench",  # A fixed salt makes the SVG ids reproducible.
}
_METADATA: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": None}
_DOTS_PER_INCH = 150

# Lengths in inches.
_SINGLE_PANEL_SIZE = (5.2, 3.2)
_GRID_WIDTH = 7.0
_GRID_ASPECT_RATIO = 0.8
_MIN_PANEL_WIDTH = 1.7
_MIN_PANEL_HEIGHT = 1.3
_AXIS_DECORATION_WIDTH = 0.5
_LEGEND_HANDLE_WIDTH = 0.5

_MAX_INSET_LEGEND_FRACTION = 0.45
_MAX_LEGEND_COLUMN_COUNT = 6
_DEFAULT_OPTIONS = FigureOptions()


class _ReportFigure(matplotlib.figure.Figure):
    """A figure that embeds TrueType fonts, and that a notebook displays without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with matplotlib.rc_context(_SAVING_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return _encode_figure(self, "png")


def draw_figure(
    figure: Figure, options: FigureOptions = _DEFAULT_OPTIONS, title: str = ""
) -> matplotlib.figure.Figure:
    """Draw all panels of `figure`, with one legend below them.

    The figure is taller than `options.size` only if the legend and the panels do not fit.
    """
    column_count = max(1, min(figure.columns, len(figure.panels)))
    if options.size:
        column_count = max(1, min(column_count, int(options.size[0] / _MIN_PANEL_WIDTH)))
    row_count = max(1, math.ceil(len(figure.panels) / column_count))
    width, height = options.size or _compute_default_size(row_count, column_count)
    legend = Legend.from_figure(figure)
    with matplotlib.rc_context(_DRAWING_STYLE):
        canvas = _ReportFigure((width, height), layout="constrained", facecolor="white")
        FigureCanvasAgg(canvas)
        handles: dict[str, Line2D] = {}
        for number, panel in enumerate(figure.panels, 1):
            axes = canvas.add_subplot(row_count, column_count, number)
            title_width = width / column_count - _AXIS_DECORATION_WIDTH
            panel_title = _wrap_text(panel.title, title_width) if options.panel_titles else ""
            handles |= draw_panel(axes, panel, legend, panel_title)
        if title:
            canvas.suptitle(_wrap_text(title, width), fontsize=_FONT_SIZE + 1, parse_math=False)
        legend_box = _add_legend(canvas, legend, handles, width, loc="outside lower center")
        legend_height = _measure_inches(legend_box)[1] if legend_box else 0
    if options.size:
        canvas.set_figheight(max(height, legend_height + row_count * _MIN_PANEL_HEIGHT))
    else:
        canvas.set_figheight(height + legend_height)
    return canvas


def draw_on_axes(figure: Figure, panel_index: int, axes: Axes) -> None:
    """Draw one panel of `figure` on a user's `axes`, with a legend that covers no data."""
    legend = Legend.from_figure(figure)
    panel = figure.panels[panel_index]
    width, height = _measure_inches(axes)
    handles = draw_panel(axes, panel, legend, _wrap_text(panel.title, width))
    legend_box = _add_legend(axes, legend, handles, width, loc="upper left")
    if not legend_box:
        return
    padding = _LEGEND_FONT_SIZE / POINTS_PER_INCH
    fraction = (_measure_inches(legend_box)[1] + padding) / height
    if fraction > _MAX_INSET_LEGEND_FRACTION:
        legend_box.set_bbox_to_anchor((1, 1))
        return
    # Extend the y axis, so that the legend lies above the data.
    top = axes.transAxes.transform((0, 1 / (1 - fraction)))
    axes.set_ylim(top=axes.transData.inverted().transform(top)[1])


def encode_figure(figure: Figure, file_format: str) -> bytes:
    """Return the contents of a file in `file_format` that shows `figure`."""
    return _encode_figure(draw_figure(figure), file_format)


def save_figures(
    sections: Iterable[Section],
    output_directory: Path,
    file_format: str,
    options: FigureOptions = _DEFAULT_OPTIONS,
) -> dict[int, Path]:
    """Write each figure to `output_directory`, and return its path by the `id` of the figure.

    Raises:
        InputError: If `file_format` or a figure name in `options` is unknown, or if a file cannot
            be written.
    """
    if file_format not in FIGURE_FORMATS:
        raise unknown_choice("figure format", file_format, FIGURE_FORMATS)
    figures = index_figures(sections)
    titles = options.resolve_titles(figures)
    paths = {}
    for name, figure in figures.items():
        contents = _encode_figure(draw_figure(figure, options, titles.get(name, "")), file_format)
        paths[id(figure)] = output_directory / f"{name}.{file_format}"
        with atomic_file(paths[id(figure)]) as file:
            file.write(contents)
    return paths


def export_figures(
    sections: Sequence[Section], output_directory: Path, file_format: str, options: FigureOptions
) -> dict[int, Path]:
    """Call `save_figures`, and leave no stale file of the previous export.

    The previous export's other formats are rewritten, and figures that no longer exist are deleted.
    """
    manifest = ExportManifest(output_directory, "figures")
    previous_formats = {path.suffix.removeprefix(".") for path in manifest.list_files()}
    paths = save_figures(sections, output_directory, file_format, options)
    all_paths = list(paths.values())
    for other_format in sorted(previous_formats.intersection(FIGURE_FORMATS) - {file_format}):
        all_paths += save_figures(sections, output_directory, other_format, options).values()
    manifest.replace_files(all_paths)
    return paths


def _compute_default_size(row_count: int, column_count: int) -> tuple[float, float]:
    if column_count == 1:
        width, height = _SINGLE_PANEL_SIZE
        return width, height * row_count
    panel_width = max(_GRID_WIDTH / column_count, _MIN_PANEL_WIDTH)
    panel_height = panel_width * _GRID_ASPECT_RATIO
    return panel_width * column_count, max(panel_height, _MIN_PANEL_WIDTH) * row_count


def _add_legend(
    owner: Any, legend: Legend, handles: dict[str, Line2D], max_width: float, loc: str
) -> matplotlib.legend.Legend | None:
    """Add a legend to a figure or axes, in as many columns as fit `max_width` inches."""
    all_labels = [*legend.style_indices, get_others_label(legend), *legend.reference_labels]
    labels = [label for label in dict.fromkeys(all_labels) if label and label in handles]
    texts = [
        _wrap_text(label, max_width - _LEGEND_HANDLE_WIDTH, _LEGEND_FONT_SIZE) for label in labels
    ]
    for column_count in range(min(len(labels), _MAX_LEGEND_COLUMN_COUNT), 0, -1):
        legend_box: matplotlib.legend.Legend = owner.legend(
            [handles[label] for label in labels],
            texts,
            loc=loc,
            ncols=column_count,
            frameon=False,
            fontsize=_LEGEND_FONT_SIZE,
            columnspacing=1.2,
        )
        for text in legend_box.get_texts():
            text.set_parse_math(False)
        padding = _LEGEND_FONT_SIZE / POINTS_PER_INCH
        if column_count == 1 or _measure_inches(legend_box)[0] + padding <= max_width:
            return legend_box
        legend_box.remove()
    return None


def _measure_inches(artist: Any) -> tuple[float, float]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        extent = artist.get_window_extent()
    return extent.width / artist.figure.dpi, extent.height / artist.figure.dpi


def _wrap_text(text: str, inches: float, font_size: float = _FONT_SIZE) -> str:
    character_count = max(1, int(inches * POINTS_PER_INCH / (CHARACTER_WIDTH * font_size)))
    return textwrap.fill(remove_control_characters(text), character_count)


def _encode_figure(canvas: matplotlib.figure.Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    canvas.savefig(buffer, format=file_format, dpi=_DOTS_PER_INCH, metadata=_METADATA[file_format])
    return buffer.getvalue()
