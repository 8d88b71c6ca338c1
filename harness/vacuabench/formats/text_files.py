"""Atomic writers of text and CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from vacuabench.utils.files import atomic_file

_FORMULA_PREFIXES = ("=", "+", "-", "@")


@contextmanager
def open_text_output(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 text file that replaces `path` atomically when the block ends."""
    with atomic_file(path) as binary_file:
        text_file = io.TextIOWrapper(binary_file, "utf-8", newline="")
        try:
            yield text_file
        finally:
            text_file.detach()


@contextmanager
def open_csv_writer(path: Path, header: Sequence[str]) -> Iterator[Any]:
    """Write `header`, and yield a `csv.writer`. The caller applies `escape_formula` to its text."""
    with open_text_output(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(escape_formula, header))
        yield writer


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file in which a spreadsheet evaluates no cell as a formula."""
    with open_csv_writer(path, header) as writer:
        writer.writerows(map(escape_formula, row) for row in rows)


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES):
        return f"'{cell}"
    return cell
