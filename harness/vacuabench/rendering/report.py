"""`Report`: a document that displays itself and exports its tables and figures."""

import functools
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
lazy import matplotlib.figure
lazy import pandas as pd

from vacuabench.core.document import Section, index_figures, index_tables
from vacuabench.rendering.figure_options import FigureOptions, find_figure_name
from vacuabench.rendering.markdown import render_markdown
from vacuabench.rendering.table_data import extract_columns
from vacuabench.rendering.terminal import create_console, print_sections
from vacuabench.utils.errors import InputError, unknown_choice
from vacuabench.utils.files import write_text
lazy from vacuabench.rendering.html import render_html
lazy from vacuabench.rendering.latex import render_latex
lazy from vacuabench.rendering.matplotlib_figures import draw_figure, draw_on_axes, export_figures
lazy from vacuabench.rendering.table_files import save_tables


class _SuggestingDict(dict[str, Any]):
    """A dict whose `KeyError` lists the valid keys."""

    def __missing__(self, key: str) -> Any:
        raise KeyError(str(unknown_choice("name", str(key), self)))


class Report:
    """The result of `vb.report`. Print it, or let a notebook display it.

    Args:
        sections: The parts of the document.
        data: The results of the measures, as plain data.

    Attributes:
        sections: The document, independent of any format.
        data: The data that `vacuabench report --json` prints.
    """

    def __init__(self, sections: Sequence[Section], data: Any = None) -> None:
        self.sections = list(sections)
        self.data = data

    @functools.cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A DataFrame of unrounded numbers for each table: "results", and the others by title.

        The ends of an interval are in the columns `NAME low` and `NAME high`.
        """
        entries = index_tables(self.sections).items()
        return _SuggestingDict(
            {key: pd.DataFrame(extract_columns(entry.table)) for key, entry in entries}
        )

    @functools.cached_property
    def figures(self) -> dict[str, matplotlib.figure.Figure]:
        """A matplotlib figure for each figure name."""
        figures = index_figures(self.sections).items()
        return _SuggestingDict({name: draw_figure(figure) for name, figure in figures})

    def create_figure(
        self,
        name: str,
        *,
        size: tuple[float, float] | None = None,
        title: str = "",
        panel_titles: bool = True,
    ) -> matplotlib.figure.Figure:
        """Draw one figure with a chosen size and title.

        Args:
            name: A key of `figures`, or the start of one.
            size: The width and height in inches. Panels are stacked if the width is small.
            title: A title above the figure.
            panel_titles: Whether panels have their titles.

        Returns:
            A new matplotlib figure.

        Raises:
            InputError: If there is no such figure, or `size` is out of range.
        """
        figures = index_figures(self.sections)
        options = FigureOptions(size, panel_titles=panel_titles)
        return draw_figure(figures[find_figure_name(name, figures)], options, title)

    def draw(self, name: str, axes: Any, panel: int = 0) -> None:
        """Draw the panels of a figure on existing axes.

        Args:
            name: A key of `figures`, or the start of one.
            axes: One matplotlib `Axes`, or a sequence with one for each panel.
            panel: The index of the first panel to draw.

        Raises:
            InputError: If there is no such figure or panel.
        """
        figures = index_figures(self.sections)
        figure = figures[find_figure_name(name, figures)]
        panel_count = len(figure.panels)
        if not 0 <= panel < panel_count:
            raise InputError(
                f"panel must be from 0 to {panel_count - 1} for the figure '{name}', got {panel}."
            )
        for index, target in zip(range(panel, panel_count), np.ravel(axes), strict=False):
            draw_on_axes(figure, index, target)

    def save(self, path: str | Path) -> Path:
        """Write the report to one file.

        Args:
            path: An HTML page (`.html`), Markdown (`.md`), or the tables as LaTeX (`.tex`).

        Returns:
            The path of the file.

        Raises:
            InputError: If `path` has another suffix or cannot be written, or if LaTeX cannot
                print a label.
        """
        path = Path(path)
        match path.suffix.lower():
            case ".html" | ".htm":
                write_text(path, render_html(self.sections))
            case ".md":
                write_text(path, render_markdown(self.sections))
            case ".tex":
                write_text(path, render_latex(self.sections))
            case _:
                raise InputError(f"path must end in .html, .md or .tex, got '{path.name}'.")
        return path

    def save_figures(
        self,
        folder: str | Path,
        kind: str = "pdf",
        *,
        size: tuple[float, float] | None = None,
        titles: Mapping[str, str] | None = None,
        panel_titles: bool = True,
    ) -> list[Path]:
        """Write each figure to a file, and renew or delete the files of the previous export.

        Args:
            folder: The output directory.
            kind: The file format: "pdf", "svg" or "png".
            size: The width and height of each figure, in inches.
            titles: A title above a figure, by its name or the start of its name.
            panel_titles: Whether panels have their titles.

        Returns:
            The paths of the files.

        Raises:
            InputError: If an argument is invalid, or a file cannot be written.
        """
        options = FigureOptions(size, titles or {}, panel_titles)
        return list(export_figures(self.sections, Path(folder), kind, options).values())

    def save_tables(self, folder: str | Path) -> list[Path]:
        """Write each table as CSV and LaTeX, and renew or delete the files of the previous export.

        Args:
            folder: The output directory.

        Returns:
            The paths of the files.

        Raises:
            InputError: If a file cannot be written, or LaTeX cannot print a label.
        """
        return save_tables(self.sections, Path(folder))

    def show(self, verbose: bool = False) -> None:
        """Print the report in colour.

        Args:
            verbose: Whether to include the notes on method, and all tables and figures.
        """
        print_sections(self.sections, verbose=verbose)

    def __repr__(self) -> str:
        buffer = io.StringIO()
        console = Console(file=buffer, width=create_console().width, force_jupyter=False)
        print_sections(self.sections, console)
        return buffer.getvalue()

    def _repr_html_(self) -> str:
        return render_html(self.sections, page=False)
