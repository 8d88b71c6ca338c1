"""The output options that the commands with a report share."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from vacuabench.cli.options import json_option, print_json
from vacuabench.core.document import Section, index_figures
from vacuabench.formats.numbers import format_count
from vacuabench.rendering.figure_options import FIGURE_FORMATS, FigureOptions
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.rendering.terminal import print_sections
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import write_text
lazy from vacuabench.rendering.html import render_html
lazy from vacuabench.rendering.latex import is_generated_file, render_latex
lazy from vacuabench.rendering.markdown import render_markdown
lazy from vacuabench.rendering.matplotlib_figures import export_figures
lazy from vacuabench.rendering.table_files import save_tables

_SIZE_PATTERN = re.compile(r"\s*(\d*\.?\d+)\s*[x×,]\s*(\d*\.?\d+)\s*", re.IGNORECASE)
_OPTIONS = (
    click.option(
        "-v", "--verbose", is_flag=True, help="Show the notes on method, and all figures."
    ),
    click.option("--html", type=Path, metavar="FILE", help="Also write one self-contained page."),
    click.option("--markdown", is_flag=True, help="Print Markdown, not tables."),
    json_option,
    click.option(
        "--latex", type=Path, metavar="FILE", help="Also write all tables to one .tex file."
    ),
    click.option(
        "--tables", type=Path, metavar="DIR", help="Also write each table as CSV and LaTeX."
    ),
    click.option("--figures", type=Path, metavar="DIR", help="Also write each figure to a file."),
    click.option(
        "--figure-format",
        type=click.Choice(FIGURE_FORMATS, case_sensitive=False),
        default="pdf",
        show_default=True,
    ),
    click.option(
        "--figure-size", metavar="WxH", help="The size of each figure in inches, such as 3.4x2.6."
    ),
    click.option(
        "--figure-title",
        "figure_titles",
        multiple=True,
        metavar="NAME=TITLE",
        help="A title above the figure whose file name starts with NAME. Repeatable.",
    ),
    click.option("--no-panel-titles", is_flag=True, help="Omit the titles of a figure's panels."),
)


def output_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add an option for each field of `Output` to a click command."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class Output:
    """The destinations and formats of a command's document.

    Raises:
        InputError: If options conflict or are malformed, or would overwrite an unrelated file.
    """

    verbose: bool
    html: Path | None
    markdown: bool
    as_json: bool
    latex: Path | None
    tables: Path | None
    figures: Path | None
    figure_format: str
    figure_size: str | None
    figure_titles: tuple[str, ...]
    no_panel_titles: bool

    def __post_init__(self) -> None:
        if self.markdown and self.as_json:
            raise InputError("Choose one of --markdown and --json: both print to standard output.")
        if self.html and self.html.is_file() and self.html.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--html would replace {self.html}, which is not an HTML file.")
        if self.latex and self.latex.is_file() and not is_generated_file(self.latex):
            raise InputError(f"--latex would replace {self.latex}, which it did not write.")
        if self._parse_figure_options() != FigureOptions() and not self.figures:
            raise InputError(
                "--figure-size, --figure-title and --no-panel-titles require --figures DIR."
            )

    def write(
        self, sections: list[Section], data: Any, terminal_sections: list[Section] | None = None
    ) -> None:
        """Write the requested files, and print the document or its data.

        Args:
            sections: The document.
            data: The data that `--json` prints.
            terminal_sections: A shorter document, which the terminal shows without `--verbose`.
        """
        figure_options = self._parse_figure_options()
        # An unknown figure name or an unprintable label is rejected before any file is written.
        figure_options.resolve_titles(index_figures(sections))
        notices = self._write_tables(sections)
        image_paths = None
        if self.figures:
            image_paths = export_figures(sections, self.figures, self.figure_format, figure_options)
            notices.append(_describe_files(list(image_paths.values()), "figure"))
        if self.html:
            write_text(self.html, render_html(sections))
            notices.append(f"Wrote the whole report to {self.html}.")
        if self.as_json:
            print_json(data)
        elif self.markdown:
            is_embeddable = self.figure_format != "pdf"
            click.echo(render_markdown(sections, image_paths if is_embeddable else None), nl=False)
        elif self.verbose:
            print_sections(sections, verbose=True)
        else:
            print_sections(terminal_sections or sections)
        for notice in notices:
            print_to_stderr(notice)

    def _write_tables(self, sections: list[Section]) -> list[str]:
        notices = []
        if self.latex:
            write_text(self.latex, render_latex(sections))
            notices.append(f"Wrote the tables to {self.latex}.")
        if self.tables:
            notices.append(_describe_files(save_tables(sections, self.tables), "table file"))
        return notices

    def _parse_figure_options(self) -> FigureOptions:
        size = None
        if self.figure_size is not None:
            match = _SIZE_PATTERN.fullmatch(self.figure_size)
            if not match:
                raise InputError(
                    f"--figure-size must be WIDTHxHEIGHT in inches, got '{self.figure_size}'."
                )
            size = float(match[1]), float(match[2])
        titles = {}
        for text in self.figure_titles:
            name, separator, title = text.partition("=")
            if not separator:
                raise InputError(f"--figure-title must be NAME=TITLE, got '{text}'.")
            titles[name] = title
        return FigureOptions(size, titles, panel_titles=not self.no_panel_titles)


def _describe_files(paths: list[Path], noun: str) -> str:
    if not paths:
        return f"This report has no {noun} to write."
    return "\n  ".join([f"Wrote {format_count(len(paths), noun)}:", *map(str, paths)])
