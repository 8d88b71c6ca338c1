"""Readers of .npy files, and of text files that contain one list of numbers."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vacuabench.formats.nested_lists import extract_list_text, parse_nested_value
from vacuabench.formats.tables import Row, is_number_like, parse_number, read_table
from vacuabench.utils.arrays import Array, Floats
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import get_rereadable_path, read_text, translate_read_errors

_THOUSANDS_SEPARATED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TOTAL_LABEL = re.compile(r"(grand )?(totals?|sum|Σ)\b.*", re.I)
_SUMMARY_LABEL = re.compile(
    r"(sub)?(totals?|sum|mean|average|avg|median|count|min|max|std)\b.*", re.I
)
_MIN_LENGTH_WITH_TOTAL = 6
"""In a shorter list, the last number may equal the sum of the others by chance."""
_TOTAL_TOLERANCE = 1e-3
_DOUBLING_SERIES_FRACTION = 0.9
"""A number of at least this fraction of its predecessors' sum may belong to a doubling series."""


class _Cell(NamedTuple):
    line_number: int
    text: str


def read_npy(path: Path) -> Array:
    """Memory-map a .npy file, so that its size can be checked before loading. Never unpickles."""
    with translate_read_errors(path):
        try:
            array = np.lib.format.open_memmap(get_rereadable_path(path), mode="r")
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} is not a .npy file of numbers: {error}") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"{path} has dtype {array.dtype}, expected real numbers.")
    return array


def read_numbers(path: Path, column_names: tuple[str, ...], *, amounts: bool = False) -> Array:
    """Read one list of numbers: a .npy file, a column, a row, or a list in brackets.

    Args:
        path: The file.
        column_names: Lower-case headers that select the column in a wider table.
        amounts: Whether the numbers are summable quantities, such as weights. A last number that
            equals the sum of the others is then an error, and so is a first line `0`, which is
            pandas's default column header.

    Returns:
        A one-dimensional array.

    Raises:
        InputError: If the file is not such a list or is ambiguous. The message names the line.
    """
    if path.suffix.lower() == ".npy":
        return _flatten_vector(read_npy(path), str(path))
    text = read_text(path)
    try:
        if list_text := extract_list_text(text):
            return _parse_list(list_text)
        return _parse_table(text, column_names, amounts)
    except InputError as error:
        punctuation = "," if str(error).startswith("line") else ":"
        raise InputError(f"{path}{punctuation} {error}") from None


def _parse_list(text: str) -> Array:
    value = parse_nested_value(text)
    try:
        array = np.array(value, float)
    except TypeError, ValueError:
        raise InputError("it contains several lists, or an association. Keep one list.") from None
    return _flatten_vector(array, "it")


def _flatten_vector(array: Array, source_name: str) -> Array:
    if max(array.shape, default=0) != array.size or not array.size:
        raise InputError(f"{source_name} contains an array of shape {array.shape}, not one list.")
    return array.reshape(-1)


def _parse_table(text: str, column_names: tuple[str, ...], amounts: bool) -> Floats:
    numbers = _parse_plain_column(text, amounts)
    if numbers is not None:
        return numbers
    header, rows = read_table(text, column_names)
    if not rows:
        raise InputError("it contains no numbers.")
    matching_columns = [index for index, cell in enumerate(header) if cell.lower() in column_names]
    if len(matching_columns) == 1 and len(header) > 1:
        numbers = _parse_named_column(rows, matching_columns[0], len(header))
        rows = rows[: len(numbers)]
    else:
        numbers = _parse_cells(_get_vector_cells(rows, column_names[0]))
        if amounts and not header and len(rows) > 1 and rows[0].cells == ["0"]:
            raise InputError(
                f"line {rows[0].line_number}: '0' may be a number, or pandas's default column "
                f"header. Write 0.0, or add the header '{column_names[0]}'."
            )
    if amounts and _has_unlabelled_total(numbers):
        raise InputError(
            f"line {rows[-1].line_number}: {numbers[-1]:g} is the sum of the numbers before it. "
            "Remove it if it is a total. If it is not, put the list in brackets."
        )
    return numbers


def _parse_plain_column(text: str, amounts: bool) -> Floats | None:
    """Fast path for one number per line. Return None if the general parser must decide."""
    lines = text.strip().splitlines()
    try:
        numbers = np.array(lines, dtype=float)
    except ValueError:
        return None
    if not len(numbers) or not np.isfinite(numbers).all():
        return None
    if amounts and (lines[0].strip() == "0" or _has_unlabelled_total(numbers)):
        return None
    return numbers


def _parse_named_column(rows: list[Row], column_index: int, column_count: int) -> Floats:
    """Parse one column of a wider table, without a last row that is labelled as its total."""
    for row in rows:
        if not column_index < len(row.cells) <= column_count:
            raise InputError(
                f"line {row.line_number}: the row does not match the header, or lacks a value."
            )
    numbers = _parse_cells([_Cell(row.line_number, row.cells[column_index]) for row in rows])
    row_labels = [row.cells[:column_index] + row.cells[column_index + 1 :] for row in rows]
    if _is_last_the_sum(numbers) and any(map(_TOTAL_LABEL.fullmatch, row_labels[-1])):
        numbers = numbers[:-1]
        rows = rows[:-1]
        row_labels = row_labels[:-1]
    # If most rows start with a row number, a row without one is a summary.
    has_row_numbers = (
        column_index > 0 and sum(labels[0].isdigit() for labels in row_labels) > len(rows) / 2
    )
    for row, labels in zip(rows, row_labels, strict=True):
        lacks_row_number = has_row_numbers and not row.cells[0].isdigit()
        if lacks_row_number or any(map(_SUMMARY_LABEL.fullmatch, labels)):
            raise InputError(f"line {row.line_number} looks like a total or a summary. Remove it.")
    return numbers


def _get_vector_cells(rows: list[Row], column_name: str) -> list[_Cell]:
    """Return the cells of a table that has a single row or a single column."""
    for line_number, cells in rows:
        if len(cells) == 1:
            continue
        if cells[0] and not is_number_like(cells[0]):
            raise InputError(f"line {line_number}: '{cells[0]}' precedes the numbers. Remove it.")
        if len(rows) > 1:
            raise InputError(
                f"line {line_number}: there are {len(cells)} columns, or a decimal comma. Keep one "
                f"number per line with a decimal point, or name the column '{column_name}'."
            )
    return [_Cell(line_number, cell) for line_number, cells in rows for cell in cells]


def _is_last_the_sum(numbers: Floats) -> bool:
    return math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=_TOTAL_TOLERANCE)


def _has_unlabelled_total(numbers: Floats) -> bool:
    if len(numbers) < _MIN_LENGTH_WITH_TOTAL or not _is_last_the_sum(numbers):
        return False
    # In a geometric series with ratio 2, every number is close to the sum of its predecessors.
    return bool(0 < numbers[-2] < _DOUBLING_SERIES_FRACTION * numbers[:-2].sum())


def _parse_cells(cells: list[_Cell]) -> Floats:
    # A comma within a cell is a decimal comma, unless it could be a thousands separator.
    comma_cells = [cell for cell in cells if "," in cell.text]
    if comma_cells and (
        any("." in cell.text for cell in cells)
        or all(_THOUSANDS_SEPARATED.fullmatch(cell.text) for cell in comma_cells)
    ):
        line_number, text = comma_cells[0]
        raise InputError(
            f"line {line_number}: the comma in '{text}' is ambiguous. Write numbers with a decimal "
            "point and no thousands separator."
        )
    return np.array([parse_number(cell.text, cell.line_number) for cell in cells])
