"""A reader of delimited tables as spreadsheets, pandas and numpy write them.

The separator, the header and any index column are detected. No data row is ever dropped.
"""

import csv
import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vacuabench.utils.arrays import Array, Floats
from vacuabench.utils.errors import InputError

CELL_DELIMITERS = "\"';,|\t "
"""The quotes and separators that can surround a cell."""
ACCOUNTING_NUMBER = re.compile(r"\s*\([\d.,]+\)\s*")
"""Matches a number in parentheses, which is how accountants write a negative number."""

# A spreadsheet's error value, such as #N/A or #DIV/0!, is neither a title nor a comment.
_ERROR_CELL = r"#(?:N/A|[A-Z/0]+[!?])"
_QUOTED_OR_COMMENT = re.compile(rf'("[^"]*+"?)|(?!{_ERROR_CELL})#.*')
_NUMBER_LIKE = re.compile(
    r"[-+(]?(\d|\.\d|√)|[\[{]\s*[-+.\d\[{]"  # a number, possibly mistyped, or a list
    r"|[-+]?[a-z]\w*[\[(](\d|pi\b|[\])])"  # Sqrt[2], sqrt(2), Missing[]
    rf"|[-+]?(nan|<?n/?a>?|inf|infinity|none|null|missing|pi|π|[-–—?]|{_ERROR_CELL})$",
    re.I,
)
_NUMBER = re.compile(r"[-+]?[\d.]++([eE][-+]?\d++)?[,;]?")
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*+"?|\[[^\]]*+\]?|\{[^}]*+\}?')
_CONTENT_LINE = re.compile(r"^[ \t]*+[^\s#].*+\n?", re.M)
_LEADING_COMMENTS_AND_LINE = re.compile(r"((?:[ \t]*+(?:#.*+)?\n)*+)(.*+)")
_ANY_SEPARATOR = re.compile(r"[\s,;|]+")
_SEPARATORS = ";\t|,"
"""In order of precedence. The comma is last, since other tables may contain decimal commas."""
_MISSING_VALUE_ROW = ["NaN"]
_HEAD_LINE_COUNT = 1000
_WIDE_HEAD_LINE_COUNT = 20
_CHUNK_LENGTH = 1 << 19
"""The characters per chunk. A chunk with a malformed row is parsed again, row by row."""
_MAX_CELL_LENGTH_IN_MESSAGE = 40


class Row(NamedTuple):
    """The cells of one row, and the number of the line on which it starts."""

    line_number: int
    cells: list[str]


class Table(NamedTuple):
    """A table without its titles, comments, empty rows, repeated headers and index column."""

    header: list[str]
    """The last row of text above the data. It is empty if there is none."""
    rows: list[Row]


class NumericChunk(NamedTuple):
    """Consecutive rows of a table that were parsed as one array."""

    line_numbers: Sequence[int]
    values: Floats
    """Finite numbers, with a row for each line."""
    texts: Array
    """The cells of the requested text columns, with a row for each line."""


def read_table(text: str, column_names: Collection[str]) -> Table:
    """Read a whole table by row.

    Args:
        text: Cells separated by commas, semicolons, tabs, vertical bars or spaces.
        column_names: Lower-case column names. A row that has one is the header, and no row below
            it is a title.
    """
    return TableReader(text, column_names, len(text)).head


def get_head(text: str) -> str:
    """Return the leading lines of a text, which suffice to detect its layout."""
    for count, line in enumerate(_CONTENT_LINE.finditer(text), 1):
        is_wide = count >= _WIDE_HEAD_LINE_COUNT and line.end() > _CHUNK_LENGTH
        if count == _HEAD_LINE_COUNT or is_wide:
            return text[: line.end()]
    return text


def is_number_like(cell: str) -> bool:
    """Return whether a cell is a number, or a typo or symbol that must not be read as a title."""
    return bool(_NUMBER_LIKE.match(cell))


def parse_number(cell: str, line_number: int) -> float:
    """Parse a cell, which may have a decimal comma or Mathematica's precision and exponent marks.

    Raises:
        InputError: If the cell is not a number. The message names `line_number`.
    """
    text = re.sub(r"`+[\d.]*", "", cell) if "`" in cell else cell
    try:
        number = float(text.replace(",", ".").replace("*^", "e"))
    except ValueError:
        number = math.nan
    if not math.isnan(number):
        return number
    if ACCOUNTING_NUMBER.fullmatch(cell):
        cause = f"'{cell}' may be a negative amount. Write it with its sign"
    elif not cell or cell.lower() == "nan":
        cause = "a value is missing"
    else:
        cause = f"'{cell[:_MAX_CELL_LENGTH_IN_MESSAGE]}' is not a number"
    raise InputError(f"line {line_number}: {cause}.")


class TableReader:
    """Detects a table's layout from its head, and then reads the remaining lines in chunks.

    Args:
        text: As for `read_table`.
        column_names: As for `read_table`.
        head_length: The number of leading characters from which the layout is detected.

    Attributes:
        head: The header, and the rows within the first `head_length` characters.
    """

    def __init__(self, text: str, column_names: Collection[str], head_length: int) -> None:
        self._text = text
        self._offset = 0
        self._line_count = 0
        lines = self._read_lines(head_length)
        self._separator = _detect_separator(lines)
        if commented_header := _find_commented_header(text, column_names):
            lines[commented_header.line_number - 1] = self._separator.join(commented_header.cells)
        header, rows = _split_header(self._parse_rows(lines), column_names)
        self._repeated_header = header
        if len(rows) > 1 and _is_pandas_default_header(rows[0].cells):
            header = rows.pop(0).cells
        self._margin = min((_count_leading_blanks(row.cells) for row in rows), default=0)
        self._index_width = int(_has_index_column(header, rows, self._margin))
        if skipped_count := self._margin + self._index_width:
            header = header[skipped_count:]
            rows = [Row(row.line_number, row.cells[skipped_count:]) for row in rows]
        self.head = Table(header, rows)

    def iter_rows(self) -> Iterator[list[Row]]:
        """Yield the rows after the head, in chunks."""
        while lines := self._read_lines(_CHUNK_LENGTH):
            yield self._parse_body_rows(lines, is_aligned=True)

    def iter_numeric_chunks(
        self, number_columns: Sequence[int] | None = None, text_columns: Sequence[int] = ()
    ) -> Iterator[NumericChunk | list[Row]]:
        """Yield the rows after the head as arrays. A chunk that fails to parse is yielded as rows.

        Args:
            number_columns: The indices in the header of the columns to parse. By default, all.
            text_columns: The indices in the header of further columns to return as text.
        """
        while lines := self._read_lines(_CHUNK_LENGTH):
            try:
                chunk = self._parse_numeric_chunk(lines, number_columns, text_columns)
            except ValueError:
                yield self._parse_body_rows(lines, is_aligned=number_columns is not None)
            else:
                yield chunk

    def _read_lines(self, min_length: int) -> list[str]:
        """Consume whole lines of at least `min_length` characters in all, without comments."""
        newline_index = self._text.find("\n", self._offset + max(min_length - 1, 0))
        end = newline_index + 1 if newline_index >= 0 else len(self._text)
        text = self._text[self._offset : end].replace("−", "-").replace("\xa0", " ")
        lines = text.splitlines()
        self._offset = end
        self._line_count += len(lines)
        if "#" in text:
            return [_strip_comment(line) if "#" in line else line for line in lines]
        return lines

    def _parse_rows(self, lines: list[str]) -> list[Row]:
        """Split the lines that were read last into cells, and omit empty rows."""
        line_offset = self._line_count - len(lines)
        previous_limit = csv.field_size_limit(max(len(self._text), csv.field_size_limit()))
        reader = csv.reader(
            self._iter_csv_lines(lines), delimiter=self._separator, skipinitialspace=True
        )
        rows = []
        try:
            while (index := reader.line_num) < len(lines):
                cells = [cell.strip().strip("'") for cell in next(reader)]
                while cells and not cells[-1]:
                    cells.pop()
                if lines[index].strip() == '""':  # pandas's missing value in a single column
                    cells = list(_MISSING_VALUE_ROW)
                if cells:
                    rows.append(Row(line_offset + index + 1, cells))
        except csv.Error as error:
            raise InputError(f"line {line_offset + reader.line_num}: {error}.") from None
        finally:
            csv.field_size_limit(previous_limit)
        return rows

    def _iter_csv_lines(self, lines: list[str]) -> Iterator[str]:
        """Yield `lines`, and extend that list while a quoted cell continues past its end."""
        for index in itertools.count():
            if index == len(lines):
                lines += self._read_lines(1)
            if index == len(lines):
                return
            yield (lines[index].strip() if self._separator == " " else lines[index]) + "\n"

    def _parse_body_rows(self, lines: list[str], is_aligned: bool) -> list[Row]:
        """Parse by row. With `is_aligned`, the margin is removed even if it contains a value."""
        rows = []
        for line_number, cells in self._parse_rows(lines):
            if cells != self._repeated_header:
                margin = self._margin
                if not is_aligned:
                    margin = min(margin, _count_leading_blanks(cells))
                rows.append(Row(line_number, cells[margin + self._index_width :]))
        return rows

    def _parse_numeric_chunk(
        self, lines: list[str], number_columns: Sequence[int] | None, text_columns: Sequence[int]
    ) -> NumericChunk:
        """Parse with numpy. Raises `ValueError` if parsing by row could give another result."""
        line_numbers: Sequence[int] = range(self._line_count - len(lines) + 1, self._line_count + 1)
        padding = self._separator + " "
        lines = [line.rstrip(padding) for line in lines]
        if not all(lines):
            line_numbers = list(itertools.compress(line_numbers, lines))
            lines = list(filter(None, lines))
        if not lines or ' "' in "".join(lines):
            raise ValueError("numpy does not recognise a quote after a space")
        if number_columns is None and self._margin:
            lines = [line.removeprefix(self._separator * self._margin) for line in lines]
        try:  # Parsing integers is twice as fast as parsing floats.
            values, texts = self._load_columns(lines, np.int64, number_columns, text_columns)
        except ValueError:
            values, texts = self._load_columns(lines, np.float64, number_columns, text_columns)
        if not np.isfinite(values).all():
            raise ValueError("a value is not finite")
        return NumericChunk(line_numbers, values.astype(np.float64), texts)

    def _load_columns(
        self,
        lines: list[str],
        number_type: type,
        number_columns: Sequence[int] | None,
        text_columns: Sequence[int],
    ) -> tuple[Array, Array]:
        if number_columns is None:
            values = self._load_array(lines, np.dtype(number_type), None)
            return values[:, self._index_width :], np.empty((len(lines), 0), object)
        row_type = np.dtype(
            [
                ("values", number_type, (len(number_columns),)),
                ("texts", object, (len(text_columns),)),
            ]
        )
        skipped_count = self._margin + self._index_width
        columns = [skipped_count + column for column in (*number_columns, *text_columns)]
        rows = self._load_array(lines, row_type, columns).ravel()
        return rows["values"], rows["texts"]

    def _load_array(self, lines: list[str], dtype: np.dtype, columns: list[int] | None) -> Array:
        # A quote that is still open at the end consumes the extra line, and so changes the count.
        array: Array = np.loadtxt(
            [*lines, lines[0]],
            dtype,
            comments=None,
            delimiter=None if self._separator == " " else self._separator,
            usecols=columns,
            ndmin=2,
            quotechar='"',
        )
        if len(array) != len(lines) + 1:
            raise ValueError("a quoted cell spans several lines")
        return array[:-1]


def _strip_comment(line: str) -> str:
    return _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line)


def _detect_separator(lines: list[str]) -> str:
    """Return the separator of the data rows. Titles are ignored, as they have any punctuation."""
    content_lines = list(itertools.islice(filter(str.strip, lines), _HEAD_LINE_COUNT))
    data_lines = [line for line in content_lines if is_number_like(line.lstrip(CELL_DELIMITERS))]
    sample = _QUOTED_OR_BRACKETED.sub("", "\n".join(data_lines or content_lines))
    return next((separator for separator in _SEPARATORS if separator in sample), " ")


def _find_commented_header(text: str, column_names: Collection[str]) -> Row | None:
    """Return the header that `numpy.savetxt` writes as the last comment above the data."""
    match = _LEADING_COMMENTS_AND_LINE.match(text)
    assert match is not None
    comment_lines = match[1].rstrip().splitlines()
    if not comment_lines:
        return None
    header = _ANY_SEPARATOR.split(comment_lines[-1].strip("# \t"))
    first_row = _ANY_SEPARATOR.split(match[2].strip())
    matches_data = len(header) == len(first_row) > 1 and is_number_like(first_row[0])
    if matches_data and _has_column_name(header, column_names):
        return Row(len(comment_lines), header)
    return None


def _split_header(rows: list[Row], column_names: Collection[str]) -> Table:
    """Separate the header from the data rows, and omit titles and repetitions of the header."""
    text_rows = list(
        itertools.takewhile(
            lambda row: row.cells == _MISSING_VALUE_ROW or not _is_data_row(row.cells), rows
        )
    )
    named_indices = [
        index for index, row in enumerate(text_rows) if _has_column_name(row.cells, column_names)
    ]
    if named_indices:
        # A title may contain a column name too, so the last such row is the header.
        first_data_index = named_indices[-1] + 1
    else:
        first_data_index = next(
            (index for index, row in enumerate(text_rows) if row.cells == _MISSING_VALUE_ROW),
            len(text_rows),
        )
    header = rows[first_data_index - 1].cells if first_data_index else []
    return Table(header, [row for row in rows[first_data_index:] if row.cells != header])


def _has_column_name(cells: list[str], column_names: Collection[str]) -> bool:
    return any(cell.lower() in column_names for cell in cells)


def _is_data_row(cells: list[str]) -> bool:
    first_cell, *other_cells = filter(None, cells)
    if is_number_like(first_cell):
        return True
    # A label followed by numbers is data, but a title such as "Table 1" is not.
    if not other_cells or not all(map(_NUMBER.fullmatch, other_cells)):
        return False
    return len(other_cells) > 1 or "." in other_cells[0]


def _is_pandas_default_header(cells: list[str]) -> bool:
    """Return whether `cells` is an empty index header followed by 0, 1, 2, as pandas writes."""
    return len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]


def _has_index_column(header: list[str], rows: list[Row], margin: int) -> bool:
    """Return whether the column after the empty margin has no header, and counts from 0."""
    if not rows or not _count_leading_blanks(header) == margin + 1 < len(header):
        return False
    return all(row.cells[margin] == str(index) for index, row in enumerate(rows))


def _count_leading_blanks(cells: list[str]) -> int:
    return next((index for index, cell in enumerate(cells) if cell), 0)
