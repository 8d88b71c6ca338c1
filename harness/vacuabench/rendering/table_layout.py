"""Fits a table to a width by wrapping cells and splitting columns, for the terminal and LaTeX."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from vacuabench.core.document import Table, Text, to_text
from vacuabench.formats.numbers import MISSING
from vacuabench.rendering.table_data import RANK_HEADING

type WidthFunction = Callable[[str], int]
"""Returns the width of a text, in units of about one digit."""

FIGURE_SPACE = "\N{FIGURE SPACE}"
"""A space as wide as a digit, which aligns the numbers of a left-aligned column."""

_MIN_PROSE_WIDTH = 18
_MIN_WORD_WIDTH = 8
_INTEGER_PART = re.compile(r"\D*[\d,]*")
_MAX_KEY_COLUMN_COUNT = 2
_PROTECTED_SPACE = "\0"
_UNBREAKABLE_SPACE = re.compile(
    r"(?<=\d,) (?=[-+]?\d)"  # inside an interval
    r"|(?<=[\dkMG%],) (?=[\d.∞]+[kMG%]?\])"
    r"|(?<=\(95%) |(?<=95% lower) "  # inside the qualifier of a bound
    r"| (?=×|\*$|◀)"  # before a mark
    r"|(?<=[<>≈≥]) "  # after a relation
    r"|(?<=[\d\]]) (?=(?:[nµm]?s|min|h)\b)"  # before a unit of time
)
SPEC_BREAK = re.compile(r"(?<=[:/])|(?<=,)(?!\d{3}\b)")
"""The positions at which a spec or a path may be broken."""


@dataclass(frozen=True)
class ColumnGroup:
    """Adjacent columns under one group heading."""

    heading: str
    indices: list[int]


class TableLayout:
    """The column widths with which a table fits `max_width`.

    Args:
        table: The table.
        max_width: The available width.
        gap: The width between two columns.
        measure: Returns the width of a text.
        max_word_fraction: A word wider than this fraction of `max_width` may be broken.

    Attributes:
        columns: The cells of each column, starting with its heading.
        parts: The width of each column by its index, for each of the tables into which the
            columns are split. The key columns are repeated in every part.
    """

    def __init__(
        self,
        table: Table,
        max_width: int,
        gap: int,
        measure: WidthFunction,
        max_word_fraction: float = 2 / 3,
    ) -> None:
        self._table = table
        self._max_width = max_width
        self._gap = gap
        self._measure = measure
        self._max_word_width = max(int(max_width * max_word_fraction), _MIN_WORD_WIDTH)
        self.columns = [
            list(map(to_text, cells)) for cells in zip(table.columns, *table.rows, strict=True)
        ]
        for index, cells in enumerate(self.columns):
            if table.groups and table.is_left(index):
                self.columns[index] = _align_integer_parts(cells)
        self._natural_widths = [
            max(measure(cell.marked_text) for cell in cells) for cells in self.columns
        ]
        self._min_widths = list(map(self._compute_min_width, range(len(self.columns))))
        self._widen_for_group_headings()
        self.parts = list(map(self._fit_widths, self._split_columns()))

    def list_groups(self, indices: Sequence[int]) -> list[ColumnGroup]:
        """Partition the columns `indices` by their group heading, which may be empty."""
        headings = self._table.groups or [""] * len(self.columns)
        return [
            ColumnGroup(to_text(heading).text, list(members))
            for heading, members in itertools.groupby(indices, headings.__getitem__)
        ]

    def list_row_indices(self, indices: Sequence[int]) -> list[int]:
        """List the rows to show with the columns `indices`, by their index in `columns`.

        A part of a grouped table omits the rows that have no data in any of its groups.
        """
        row_indices = range(1, len(self._table.rows) + 1)
        groups = self._table.groups
        grouped_columns = [self.columns[index] for index in indices if groups and groups[index]]
        if len(self.parts) == 1 or not grouped_columns:
            return list(row_indices)
        return [
            row_index
            for row_index in row_indices
            if any(column[row_index].text != MISSING for column in grouped_columns)
        ]

    def compute_total_width(self, widths: Sequence[int]) -> int:
        """Return the width of adjacent columns, with the gaps between them."""
        return sum(widths) + self._gap * (len(widths) - 1)

    def wrap_text(self, text: str, width: int) -> list[str]:
        """Wrap `text` into lines of at most `width`.

        Lines break at spaces, except inside an interval or before a unit. A word that is wider
        than `width` breaks at the separators of a spec, or else between any two characters.
        """
        if self._measure(text) <= width:
            return [text]
        lines = [""]
        for word in _split_words(text):
            separator = " "
            for piece in self._split_word(word, width):
                extended_line = lines[-1] + separator + piece
                if not lines[-1]:
                    lines[-1] = piece
                elif self._measure(extended_line) <= width:
                    lines[-1] = extended_line
                else:
                    lines.append(piece)
                separator = ""
        return lines

    def _split_word(self, word: str, width: int) -> Iterator[str]:
        if self._measure(word) <= width:
            yield word
            return
        for piece in SPEC_BREAK.split(word):
            yield from [piece] if self._measure(piece) <= width else piece

    def _compute_min_width(self, index: int) -> int:
        is_prose = self._natural_widths[index] > 2 * _MIN_PROSE_WIDTH
        widths = [_MIN_PROSE_WIDTH if is_prose else 0]
        for cell in self.columns[index]:
            # A grouped table has many similar columns, which read better split than wrapped.
            is_atomic = bool(cell.numbers and self._table.groups)
            for word in [cell.marked_text] if is_atomic else _split_words(cell.marked_text):
                widths += map(self._measure, self._split_word(word, self._max_word_width))
        return max(widths)

    def _widen_for_group_headings(self) -> None:
        for group in self.list_groups(range(len(self.columns))):
            pieces = [
                piece for word in _split_words(group.heading) for piece in SPEC_BREAK.split(word)
            ]
            for widths, heading_width in (
                (self._min_widths, max(map(self._measure, pieces))),
                (self._natural_widths, self._measure(group.heading)),
            ):
                group_width = self.compute_total_width([widths[index] for index in group.indices])
                deficit = min(heading_width, self._max_word_width) - group_width
                widths[group.indices[-1]] += max(deficit, 0)

    def _split_columns(self) -> list[list[int]]:
        if not self.columns:
            return []
        key_columns = list(range(self._count_key_columns()))
        parts = [key_columns.copy()]
        for indices in self._list_inseparable_columns(len(key_columns)):
            if parts[-1] != key_columns and not self._fits([*parts[-1], *indices]):
                parts.append(key_columns.copy())
            parts[-1] += indices
        return parts

    def _count_key_columns(self) -> int:
        """Count the leading columns that identify a row: up to the first with names."""
        if self._table.key_column_count:
            return self._table.key_column_count
        for index in range(min(_MAX_KEY_COLUMN_COUNT, len(self.columns))):
            if self._table.is_left(index) and self._table.columns[index] != RANK_HEADING:
                return index + 1
        return 1

    def _list_inseparable_columns(self, start: int) -> Iterator[list[int]]:
        """Yield each group that fits, each rank with the column it ranks, and single columns."""
        for group in self.list_groups(range(start, len(self.columns))):
            if group.heading and self._fits([*range(start), *group.indices]):
                yield group.indices
                continue
            pending_indices: list[int] = []
            for index in group.indices:
                pending_indices.append(index)
                if self._table.columns[index] != RANK_HEADING or index == group.indices[-1]:
                    yield pending_indices
                    pending_indices = []

    def _fits(self, indices: list[int]) -> bool:
        widths = [self._min_widths[index] for index in indices]
        return self.compute_total_width(widths) <= self._max_width

    def _fit_widths(self, indices: list[int]) -> dict[int, int]:
        widths = {
            index: max(min(self._natural_widths[index], self._max_width), self._min_widths[index])
            for index in indices
        }
        for _ in range(self.compute_total_width(list(widths.values())) - self._max_width):
            index = max(indices, key=lambda index: widths[index] - self._min_widths[index])
            if widths[index] <= self._min_widths[index]:
                # No column has slack left, so a word of the widest one must be broken.
                index = max(indices, key=widths.__getitem__)
            widths[index] = max(widths[index] - 1, 1)
        return widths


def _align_integer_parts(cells: list[Text]) -> list[Text]:
    """Pad the numeric cells on the left, so that their decimal points line up."""
    lengths = {
        index: match.end()
        for index, cell in enumerate(cells)
        if len(cell.numbers) > 1 and (match := _INTEGER_PART.match(cell.text))
    }
    max_length = max(lengths.values(), default=0)
    return [
        replace(cell, text=FIGURE_SPACE * (max_length - lengths.get(index, max_length)) + cell.text)
        for index, cell in enumerate(cells)
    ]


def _split_words(text: str) -> list[str]:
    words = _UNBREAKABLE_SPACE.sub(_PROTECTED_SPACE, text).split(" ")
    return [word.replace(_PROTECTED_SPACE, " ") for word in words]
