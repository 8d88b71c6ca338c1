"""The reader of a file that contains one matrix of numbers."""

from pathlib import Path
from typing import Any

import numpy as np

from vacuabench.formats.nested_lists import extract_list_text, parse_nested_value
from vacuabench.formats.number_files import read_npy
from vacuabench.formats.tables import parse_number, read_table
from vacuabench.utils.arrays import Floats
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import read_text


def read_matrix(path: Path) -> Floats:
    """Read a matrix from a table, a .npy file, or a list of rows in JSON or Mathematica.

    Args:
        path: The file. Titles, a header, comments and empty rows are ignored.

    Returns:
        A two-dimensional array of floats.

    Raises:
        InputError: If the file does not contain exactly one rectangular matrix of numbers.
    """
    if path.suffix.lower() == ".npy":
        rows = read_npy(path)
    else:
        text = read_text(path)
        try:
            rows = _parse_rows(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    try:
        matrix = np.array(rows, float)
    except TypeError, ValueError:
        raise InputError(f"{path}: the rows are not all lists of equally many numbers.") from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{path} contains no matrix. Write a row of numbers on each line.")
    return matrix


def _parse_rows(text: str) -> Any:
    if list_text := extract_list_text(text):
        return parse_nested_value(list_text)
    # In a configuration matrix, a vertical bar conventionally separates the first column.
    table = read_table(text.replace("|", " "), ())
    return [[parse_number(cell, row.line_number) for cell in row.cells] for row in table.rows]
