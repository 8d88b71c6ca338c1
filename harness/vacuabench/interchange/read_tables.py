"""The reader of candidates in a delimited table, with one candidate per row."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from vacuabench.core.problem import Problem
from vacuabench.formats.nested_lists import LIST_START, parse_lists
from vacuabench.formats.tables import NumericChunk, Row, TableReader, get_head, parse_number
from vacuabench.interchange.candidates import CandidateBatch, get_redundant_column_types
from vacuabench.utils.errors import InputError

INTEGER_LIST = re.compile(r"[\[{(]\s*+[-+−]?\d++\s*+,")
"""Matches the start of a bracketed list of integers, which distinguishes data from a title."""
_STATE_KEY = "state"
_MISSING_CELLS = ("", "nan", "na", "n/a")


def read_table_candidates(text: str, problem: Problem) -> Iterator[CandidateBatch]:
    """Yield the candidates in a table.

    The state is in the columns that `problem.columns()` names. Without those, it is in the cells
    that contain lists, in a cell in the problem's notation, or else in all cells of the row.

    Raises:
        InputError: If the table is malformed or ambiguous. The message names the line.
    """
    state_names = [name.lower() for name in problem.columns()]
    reader = TableReader(text, {*state_names, _STATE_KEY}, len(get_head(text)))
    header, head_rows = reader.head
    column_indices = {cell.lower(): index for index, cell in enumerate(header)}
    if all(name in column_indices for name in state_names):
        yield from _NamedColumns(column_indices, problem).iter_batches(reader)
        return
    if not head_rows:
        raise InputError("no row of it starts with a number.")
    row_chunks = itertools.chain([head_rows], reader.iter_rows())
    if any(map(LIST_START.match, head_rows[0].cells)):
        for rows in row_chunks:
            pairs = [split_state_field(_parse_list_cells(row, header)) for row in rows]
            batch = _create_batch(rows, [entries for entries, _ in pairs])
            yield batch._replace(other_fields=[fields for _, fields in pairs])
    elif (column := _find_notation_column(head_rows[0], problem)) is not None:
        for rows in row_chunks:
            yield _create_batch(rows, [_get_cell(row, column) for row in rows])
    else:
        yield from _iter_unnamed_batches(reader, problem)


def split_state_field(item: Any) -> tuple[Any, Mapping[str, Any]]:
    """Return the `state` of an object and its other list fields, or else `item` and no fields."""
    if isinstance(item, dict):
        for key, state in item.items():
            if key.lower() == _STATE_KEY:
                other_fields = {
                    name: value
                    for name, value in item.items()
                    if name != key and isinstance(value, list)
                }
                return state, other_fields
    return item, frozendict()


def is_parsable(text: str, problem: Problem) -> bool:
    """Return whether `problem.parse` accepts a text."""
    try:
        problem.parse(text)
    except InputError:
        return False
    return True


class _NamedColumns:
    """Selects the state columns and the redundant columns of a table by their headers."""

    def __init__(self, column_indices: Mapping[str, int], problem: Problem) -> None:
        self._state_columns = [column_indices[name.lower()] for name in problem.columns()]
        self._min_cell_count = max(self._state_columns) + 1
        self._number_columns: dict[str, int] = {}
        self._text_columns: dict[str, int] = {}
        for name, column_type in get_redundant_column_types(problem).items():
            if name.lower() in column_indices:
                columns = self._text_columns if column_type is str else self._number_columns
                columns[name] = column_indices[name.lower()]

    def iter_batches(self, reader: TableReader) -> Iterator[CandidateBatch]:
        yield self._convert_rows(reader.head.rows)
        number_columns = [*self._state_columns, *self._number_columns.values()]
        for chunk in reader.iter_numeric_chunks(number_columns, list(self._text_columns.values())):
            if isinstance(chunk, NumericChunk):
                yield self._convert_numeric_chunk(chunk)
            else:
                yield self._convert_rows(chunk)

    def _convert_numeric_chunk(self, chunk: NumericChunk) -> CandidateBatch:
        dimension = len(self._state_columns)
        columns = dict(zip(self._number_columns, chunk.values[:, dimension:].T, strict=True))
        columns.update(zip(self._text_columns, chunk.texts.T, strict=True))
        return CandidateBatch("line", chunk.line_numbers, chunk.values[:, :dimension], columns)

    def _convert_rows(self, rows: list[Row]) -> CandidateBatch:
        entries = []
        for line_number, cells in rows:
            if len(cells) < self._min_cell_count:
                raise InputError(f"line {line_number} has fewer cells than the header.")
            entries.append(
                [parse_number(cells[column], line_number) for column in self._state_columns]
            )
        columns: dict[str, list[Any]] = {}
        for name, column in self._number_columns.items():
            columns[name] = [_parse_redundant_number(row, column) for row in rows]
        for name, column in self._text_columns.items():
            columns[name] = [_get_cell(row, column) for row in rows]
        return _create_batch(rows, entries)._replace(redundant_columns=columns)


def _iter_unnamed_batches(reader: TableReader, problem: Problem) -> Iterator[CandidateBatch]:
    header, head_rows = reader.head
    first_cells = head_rows[0].cells
    counts_from_zero = first_cells == list(map(str, range(len(first_cells))))
    if counts_from_zero and not header and len(head_rows) > 1:
        if is_parsable(" ".join(first_cells), problem):
            names = problem.columns()
            raise InputError(
                f"line {head_rows[0].line_number} may be a state, or pandas's default header. "
                f"Name the columns {names[0]} to {names[-1]}."
            )
        head_rows = head_rows[1:]
    for chunk in itertools.chain([head_rows], reader.iter_numeric_chunks()):
        if isinstance(chunk, NumericChunk):
            yield CandidateBatch("line", chunk.line_numbers, chunk.values)
        else:
            entries = [[parse_number(cell, row.line_number) for cell in row.cells] for row in chunk]
            yield _create_batch(chunk, entries)


def _create_batch(rows: list[Row], entries: list[Any]) -> CandidateBatch:
    return CandidateBatch("line", [row.line_number for row in rows], entries)


def _get_cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _parse_redundant_number(row: Row, column: int) -> float | str | None:
    """Return None for a missing value. Other text is returned as is, and so equals no number."""
    cell = _get_cell(row, column)
    if cell.lower() in _MISSING_CELLS:
        return None
    try:
        return parse_number(cell, row.line_number)
    except InputError:
        return cell


def _find_notation_column(row: Row, problem: Problem) -> int | None:
    for column, cell in enumerate(row.cells):
        if INTEGER_LIST.search(cell) and is_parsable(cell, problem):
            return column
    return None


def _parse_list_cells(row: Row, header: list[str]) -> Any:
    """Return a row's only list, or all of its lists: by column name if there is a header."""
    try:
        lists_by_column = {
            column: parse_lists(cell)[0]
            for column, cell in enumerate(row.cells)
            if LIST_START.match(cell)
        }
    except InputError as error:
        raise InputError(f"line {row.line_number}, in a cell: {error}") from None
    if len(lists_by_column) > 1 and len(header) > max(lists_by_column):
        return {header[column]: value for column, value in lists_by_column.items()}
    lists = list(lists_by_column.values())
    return lists[0] if len(lists) == 1 else lists
