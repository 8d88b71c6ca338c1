"""The format-independent document model: sections of text, tables and figures.

All strings are plain text, which each output format escapes.
"""

import functools
import itertools
import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from vacuabench.formats.numbers import MISSING, format_float, format_property
from vacuabench.utils.arrays import Array
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.errors import ContractError

type Tone = Literal["plain", "note", "good", "bad", "code", "best"]

_MAX_SLUG_LENGTH = 100
_SLUG_DIGEST_LENGTH = 8
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True)
class Text:
    """A paragraph of a section, or a table cell whose display text differs from its data."""

    text: str
    """The display text."""
    tone: Tone = "plain"
    """The style. "code" preserves whitespace, and "best" is bold in every format."""
    detail: bool = False
    """Whether the terminal shows it only with `--verbose`."""
    numbers: tuple[float | None, ...] = ()
    """The unrounded number of a cell, as `(value,)` or `(value, low, high)`. None is missing."""
    _: KW_ONLY
    value: str | bool | None = None
    """The data of a non-numeric cell, if it differs from `text`."""
    extra: Mapping[str, object] = field(default_factory=dict, hash=False)
    """Further data columns by name, such as the denominator of "3/5"."""
    mark: str = ""
    """A suffix for the terminal, HTML and Markdown. Data and LaTeX omit it."""

    @property
    def marked_text(self) -> str:
        """`text`, followed by `mark` if there is one."""
        return f"{self.text} {self.mark}" if self.mark else self.text


type Cell = str | Text | int | float | bool | None
type Row = Sequence[Cell]


@dataclass(frozen=True)
class Table:
    """A table whose cells are strings, numbers, booleans, None (missing) or `Text`.

    Raises:
        ContractError: If a row, or `groups`, does not have one entry per column.
    """

    columns: Sequence[str]
    """The heading of each column. "#" is a rank of the column to its right."""
    rows: Sequence[Row]
    """The cells of each row."""
    align: str = "l"
    """'l' or 'r' for each column. Columns beyond its length are right-aligned."""
    title: str = ""
    """A heading above the table."""
    detail: bool = False
    """Whether the terminal shows it only with `--verbose`."""
    legend: str = ""
    """The LaTeX caption: what the numbers and intervals are."""
    _: KW_ONLY
    name: str = ""
    """Replaces `title` in file names and LaTeX labels. Set it if the title depends on the data."""
    notes: Sequence[str] = ()
    """Sentences that every format prints under the table."""
    groups: Sequence[str] = ()
    """A heading above each column. Adjacent equal headings span their columns."""
    records: Sequence[Mapping[str, object]] | None = None
    """The rows of the exported data, if they differ from `rows`."""
    key: str = ""
    """The table's key in `Report.tables`. By default, the section title and the table title."""
    key_column_count: int = 0
    """The number of leading columns that identify a row, which are repeated if the table is split.
    By default, the columns up to the first left-aligned one."""

    def __post_init__(self) -> None:
        column_count = len(self.columns)
        for index, row in enumerate(self.rows):
            if isinstance(row, str) or len(row) != column_count:
                raise ContractError(
                    f"Table row {index} must be a sequence of {column_count} cells, got {row!r}."
                )
        if self.groups and len(self.groups) != column_count:
            raise ContractError(
                f"Table groups must have {column_count} entries, got {len(self.groups)}."
            )

    def is_left(self, column: int) -> bool:
        """Return whether a column is left-aligned.

        Args:
            column: The index of the column.
        """
        return self.align[column : column + 1] == "l"


@dataclass(frozen=True)
class Series:
    """One curve or set of points. Non-finite points are skipped.

    Raises:
        ContractError: If `x`, `y`, `low` and `high` are not numeric vectors of one length.
    """

    label: str
    """The legend entry. A label has the same colour in all figures of a report."""
    x: ArrayLike
    """The x coordinate of each point."""
    y: ArrayLike
    """The y coordinate of each point."""
    style: Literal["line", "points", "bounds", "guide"] = "line"
    """"bounds" draws lower bounds as arrows. "guide" draws a fit or a reference, dashed."""
    low: ArrayLike | None = None
    """With `high`, a band around a line or error bars on points."""
    high: ArrayLike | None = None
    """The upper end of the band or the error bar at each point."""
    band_along: Literal["x", "y"] = "y"
    """The axis on which `low` and `high` lie."""

    def __post_init__(self) -> None:
        vectors = {"x": self.x, "y": self.y, "low": self.low, "high": self.high}
        try:
            shapes = {
                name: np.atleast_1d(np.asarray(vector, float)).shape
                for name, vector in vectors.items()
                if vector is not None
            }
        except (TypeError, ValueError) as error:
            raise ContractError(f"Series '{self.label}' must hold numbers: {error}.") from None
        if len(set(shapes.values())) != 1 or len(shapes["x"]) != 1:
            raise ContractError(
                f"Series '{self.label}' must hold vectors of one length, got shapes {shapes}."
            )


@dataclass(frozen=True)
class Plot:
    """One panel of a figure. A logarithmic axis also shows zeros."""

    title: str
    """The text above the panel."""
    x_label: str
    """The label of the x axis."""
    y_label: str
    """The label of the y axis."""
    series: Sequence[Series]
    """The curves, most important first. Of more than 16 labels, only the first 8 are coloured."""
    log_x: bool = False
    """Whether the x axis is logarithmic."""
    log_y: bool = False
    """Whether the y axis is logarithmic."""
    x_names: Sequence[str] = ()
    """Tick labels for x = 0, 1, 2 and so on, for a categorical axis."""
    _: KW_ONLY
    reference_lines: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The y value of each horizontal reference line, by its legend entry."""


@dataclass(frozen=True)
class Heatmap:
    """A panel that shows a matrix of counts as shades."""

    title: str
    x_label: str
    y_label: str
    rows: Sequence[str]
    """The label of each row, from the top."""
    counts: Array


@dataclass(frozen=True)
class Figure:
    """A grid of panels with a caption and one legend.

    Raises:
        ContractError: If a panel is not a `Plot` or a `Heatmap`.
    """

    caption: str
    """The text below the figure."""
    panels: Sequence[Plot | Heatmap]
    """The panels, row by row."""
    columns: int = 2
    """The largest number of panels in a row."""
    name: str = ""
    """The stem of its file name. By default, the title of its section."""
    detail: bool = False
    """Whether the terminal shows it only with `--verbose`."""
    palette: Sequence[str] = ()
    """The labels that take the first colours, in order. A report sets it to its searchers."""

    def __post_init__(self) -> None:
        for panel in self.panels:
            if not isinstance(panel, Plot | Heatmap):
                raise ContractError(f"Figure panels must be vb.Plot objects, got {panel!r}.")

    @property
    def plots(self) -> list[Plot]:
        """The panels that are plots."""
        return [panel for panel in self.panels if isinstance(panel, Plot)]

    @property
    def labels(self) -> list[str]:
        """The labels of its series, in legend order."""
        used_labels = {series.label for plot in self.plots for series in plot.series}
        return [label for label in self._style_indices if label in used_labels]

    def look_of(self, label: str) -> int:
        """Return the index of the colour and marker of a series.

        Args:
            label: The label of the series.
        """
        return self._style_indices[label]

    @functools.cached_property
    def _style_indices(self) -> dict[str, int]:
        series_labels = (series.label for plot in self.plots for series in plot.series)
        ordered_labels = dict.fromkeys([*self.palette, *series_labels])
        return {label: index for index, label in enumerate(ordered_labels)}


type Block = Text | Table | Figure


@dataclass
class Section:
    """A titled part of a report.

    Raises:
        ContractError: If a block is not a `Text`, a `Table` or a `Figure`.
    """

    title: str
    """The heading."""
    blocks: list[Block] = field(default_factory=list)
    """The paragraphs, tables and figures, in order."""
    boxed: bool = False
    """Whether it is drawn in a frame, as the summary is."""

    def __post_init__(self) -> None:
        for block in self.blocks:
            if not isinstance(block, Text | Table | Figure):
                raise ContractError(
                    f"The blocks of section '{self.title}' must be vb.Text, vb.Table or vb.Figure "
                    f"objects, got {block!r}."
                )


@dataclass(frozen=True)
class Headline:
    """A sentence that a measure offers to the summary of a report."""

    text: str
    """The sentence."""
    kind: Literal["alert", "answer", "empty"] = "answer"
    """The priority. An "alert" is a detected fault or bias, and is never omitted. "empty" means
    that nothing was found or can be concluded, and is the first to be omitted."""
    topic: str = ""
    """A noun, such as "bias". Alerts that do not fit are merged by topic. If two measures give
    answers on the same topic and problem, only the first measure's is shown."""
    tone: Tone = "plain"
    """The style. An alert always has the tone "bad"."""
    problems: Sequence[str] = ()
    """The labels of the problems that it is about. By default, the label of the study."""


def create_method_note(text: str) -> Text:
    """Create a paragraph on method, which the terminal shows only with `--verbose`."""
    return Text(text, "note", detail=True)


def create_name_cell(name: str, kind: str = "") -> Text:
    """Create the cell of a searcher.

    Args:
        name: The label of the searcher, which is the data of the cell.
        kind: A qualifier such as "white-box". It is displayed in parentheses, and exported in
            the column `kind`.
    """
    if not kind:
        return Text(name, value=name)
    return Text(f"{name} ({kind})", value=name, extra={"kind": kind})


def remove_details(sections: Iterable[Section]) -> list[Section]:
    """Return copies of `sections` without the blocks that only `--verbose` shows."""
    filtered_sections = []
    for section in sections:
        blocks = [block for block in section.blocks if not block.detail]
        if blocks:
            filtered_sections.append(replace(section, blocks=blocks))
    return filtered_sections


def index_figures(sections: Iterable[Section]) -> dict[str, Figure]:
    """Return every figure under a unique name that is safe as a file name."""
    figures: dict[str, Figure] = {}
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Figure):
                slug = create_slug(block.name or section.title)
                figures[create_unique_name(slug, figures, "{}-{}")] = block
    return figures


@dataclass(frozen=True)
class TableEntry:
    """A table with the names that identify it outside its section."""

    table: Table
    title: str
    """The titles of the section and of the table."""
    slug: str
    """A unique stem for file names and LaTeX labels."""


def index_tables(sections: Iterable[Section]) -> dict[str, TableEntry]:
    """Return every table under a unique key, which is its key in `Report.tables`."""
    entries: dict[str, TableEntry] = {}
    slugs: set[str] = set()
    for section in sections:
        for block in section.blocks:
            if not isinstance(block, Table):
                continue
            title = ": ".join(filter(None, [section.title, block.title]))
            slug = create_slug(block.key or f"{section.title} {block.name or block.title}")
            slug = create_unique_name(slug, slugs, "{}-{}")
            slugs.add(slug)
            key = create_unique_name(block.key or title, entries, "{} ({})")
            entries[key] = TableEntry(block, title, slug)
    return entries


def create_slug(title: str) -> str:
    """Convert `title` to lower-case letters, digits and hyphens, of a bounded length."""
    slug = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-") or "untitled"
    if len(slug) <= _MAX_SLUG_LENGTH:
        return slug
    # The digest keeps truncated titles distinct, whichever other titles the report has.
    prefix = slug[: _MAX_SLUG_LENGTH - _SLUG_DIGEST_LENGTH - 1].rstrip("-")
    return f"{prefix}-{compute_digest(slug)[:_SLUG_DIGEST_LENGTH]}"


def create_unique_name(name: str, used_names: Container[str], pattern: str) -> str:
    """Return `name`, or `pattern.format(name, number)` with the lowest number that is unused."""
    numbered_names = (pattern.format(name, number) for number in itertools.count(2))
    candidates = itertools.chain([name], numbered_names)
    return next(candidate for candidate in candidates if candidate not in used_names)


def remove_control_characters(text: str, keep_lines: bool = False) -> str:
    """Replace control characters, which could redraw a terminal or end a row, with spaces.

    Args:
        text: Any text.
        keep_lines: Whether newlines are preserved.
    """
    lines = text.split("\n") if keep_lines else [text]
    return "\n".join(_CONTROL_CHARACTERS.sub(" ", line) for line in lines)


def to_text(cell: object) -> Text:
    """Convert any cell to `Text` without control characters, keeping its exact value."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    match cell:
        case Text():
            text = remove_control_characters(str(cell.text), keep_lines=cell.tone == "code")
            return cell if text == cell.text else replace(cell, text=text)
        case None:
            return Text(MISSING, numbers=(None,))
        case bool():
            return Text(format_property(cell), value=cell)
        case int():
            return Text(format_property(cell), numbers=(cell,))
        case float():
            return Text(MISSING if math.isnan(cell) else format_float(cell), numbers=(cell,))
    return Text(remove_control_characters(str(cell)))
