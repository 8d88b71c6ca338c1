"""PALP's text format: a sequence of integer matrices, each below a header line.

A header is either the numbers of rows and columns, optionally followed by a comment, or a summary
such as "M:8 7 N:384 12". Other lines of text between the matrices are ignored.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from vacuabench import InputError, Ints

_SEPARATORS = re.compile(r'[\s,;"]+')
_SIZE_HEADER = re.compile(r"(\d{1,9}) (\d{1,9})(?: [^-+\d].*)?")
_SUMMARY_HEADER = re.compile(r"M: ?\d+ \d", re.IGNORECASE)
_INTEGER = re.compile(r"[-+]?\d{1,18}")
_NUMERIC_START = re.compile(r"[-+]?\d")


@dataclass
class _Record:
    line_number: int
    shape: tuple[int, int] | None
    """None below a summary header."""
    rows: list[list[int]] = field(default_factory=list)

    def accepts_row(self) -> bool:
        return self.shape is None or len(self.rows) < self.shape[0]

    def add_row(self, line: str, line_number: int) -> None:
        cells = line.split()
        column_count = self.shape[1] if self.shape else len(self.rows[0] if self.rows else cells)
        if len(cells) != column_count or not all(map(_INTEGER.fullmatch, cells)):
            raise InputError(
                f"line {line_number}: expected {column_count} integers in a row of the PALP matrix "
                f"that starts on line {self.line_number}, got '{line[:60]}'."
            )
        self.rows.append(list(map(int, cells)))

    def check_row_count(self) -> None:
        if not self.rows or (self.shape and self.accepts_row()):
            expected = self.shape[0] if self.shape else "some"
            raise InputError(
                f"line {self.line_number}: expected {expected} rows below this PALP header, got "
                f"{len(self.rows)}."
            )


def parse_matrices(text: str) -> list[tuple[int, list[list[int]]]] | None:
    """Split text in PALP's format.

    Args:
        text: The contents of a file.

    Returns:
        The line number of each header with the rows of its matrix, or None if the first line of
        data is not a header.

    Raises:
        InputError: If a matrix does not match its header, or has none.
    """
    records: list[_Record] = []
    for line_number, raw_line in enumerate(text.splitlines(), 1):
        line = _SEPARATORS.sub(" ", raw_line.replace("−", "-")).strip()
        if _SUMMARY_HEADER.match(line):
            records.append(_Record(line_number, None))
        elif not _NUMERIC_START.match(line):
            if not records and line.startswith(("[", "{", "(")):
                return None
        elif records and records[-1].accepts_row():
            records[-1].add_row(line, line_number)
        elif (header := _SIZE_HEADER.fullmatch(line)) and min(map(int, header.groups())) >= 2:
            records.append(_Record(line_number, (int(header[1]), int(header[2]))))
        elif records:
            raise InputError(
                f"line {line_number}: expected a PALP header with the numbers of rows and columns, "
                f"got '{line[:60]}'."
            )
        else:
            return None
    for record in records:
        record.check_row_count()
    return [(record.line_number, record.rows) for record in records] or None


def format_matrices(polytopes: Iterable[Ints]) -> str:
    """Write polytopes, each given with one vertex in a row, with the vertices as columns."""
    lines = []
    for vertices in polytopes:
        lines.append(f"{vertices.shape[1]} {len(vertices)}  Vertices of P")
        lines += ["".join(f"{entry:4}" for entry in row) for row in vertices.T.tolist()]
    return "".join(f"{line}\n" for line in lines)
