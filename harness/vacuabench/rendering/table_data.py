"""Conversion of a table to columns of exact values, for DataFrames and CSV."""

import math
import re
from collections.abc import Sequence

from vacuabench.core.document import Table, Text, create_unique_name, to_text
from vacuabench.formats.numbers import MISSING

RANK_HEADING = "#"
"""The heading of a column that ranks the column to its right."""

_INTERVAL_SUFFIXES = {1: "low", 2: "high"}
"""The suffix of a column name, by index in `Text.numbers`."""
_NUMERAL = re.compile(r"[-+]?(0|[1-9]\d{0,2}(,\d{3})+|[1-9]\d*)(?P<fraction>(\.\d+)?(e[-+]?\d+)?)")
_MISSING_TEXTS = ("", MISSING)


def extract_columns(table: Table) -> dict[str, list[object]]:
    """Return the data of `table` by column name. A missing number is NaN.

    A column with intervals is followed by `NAME low` and `NAME high`, and then by the columns
    that its cells list in `Text.extra`.
    """
    if table.records is not None:
        names = dict.fromkeys(name for record in table.records for name in record)
        return {name: _fill_missing([row.get(name) for row in table.records]) for name in names}
    columns: dict[str, list[object]] = {}

    def add_column(name: str, values: Sequence[object]) -> str:
        unique_name = create_unique_name(name, columns, "{} ({})")
        columns[unique_name] = _fill_missing(values)
        return unique_name

    for index in range(len(table.columns)):
        cells = [to_text(row[index]) for row in table.rows]
        values = _extract_values(cells, may_parse=not table.is_left(index))
        name = add_column(_get_column_name(table, index), values)
        if any(len(cell.numbers) > 1 for cell in cells):
            for position, suffix in _INTERVAL_SUFFIXES.items():
                add_column(f"{name} {suffix}", [_get_number(cell, position) for cell in cells])
        for key in dict.fromkeys(key for cell in cells for key in cell.extra):
            extra_name = f"{name} {key}" if key in columns or key in table.columns else key
            add_column(extra_name, [cell.extra.get(key) for cell in cells])
    return columns


def get_full_heading(table: Table, index: int) -> str:
    """Return the heading of column `index`, prefixed by its group's heading."""
    group = table.groups[index] if table.groups else ""
    return ": ".join(filter(None, [to_text(group).text, to_text(table.columns[index]).text]))


def _get_column_name(table: Table, index: int) -> str:
    if table.columns[index] != RANK_HEADING:
        return get_full_heading(table, index) or "name"
    if index + 1 == len(table.columns):
        return "rank"
    return f"rank, {get_full_heading(table, index + 1)}"


def _extract_values(cells: list[Text], may_parse: bool) -> list[object]:
    """Return one value per cell. Text is parsed only if the whole column is numeric."""
    plain_texts = [cell.text for cell in cells if not cell.numbers and cell.value is None]
    are_numerals = all(text in _MISSING_TEXTS or _NUMERAL.fullmatch(text) for text in plain_texts)
    is_numeric = are_numerals and (may_parse or any(cell.numbers for cell in cells))

    def extract_value(cell: Text) -> object:
        if cell.numbers:
            return cell.numbers[0]
        if cell.value is not None:
            return cell.value
        if is_numeric:
            return _parse_numeral(cell.text)
        return None if cell.text == MISSING else cell.text

    return list(map(extract_value, cells))


def _parse_numeral(text: str) -> float | None:
    match = _NUMERAL.fullmatch(text)
    if not match:
        return None
    digits = text.replace(",", "")
    return float(digits) if match["fraction"] else int(digits)


def _get_number(cell: Text, position: int) -> float | None:
    return cell.numbers[position] if position < len(cell.numbers) else None


def _fill_missing(values: Sequence[object]) -> list[object]:
    return [math.nan if value is None else value for value in values]
