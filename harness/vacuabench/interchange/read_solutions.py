"""Detection of an imported file's format, and the reader of the problem's own notation."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.formats.nested_lists import extract_list_text, parse_nested_value, strip_comments
from vacuabench.formats.number_files import read_npy
from vacuabench.formats.tables import CELL_DELIMITERS, get_head, is_number_like
from vacuabench.interchange.candidates import CandidateBatch, Rejection, verify_candidates
from vacuabench.interchange.read_nested import read_nested_candidates
from vacuabench.interchange.read_tables import INTEGER_LIST, is_parsable, read_table_candidates
from vacuabench.utils.arrays import States
from vacuabench.utils.errors import InputError, LayoutError
from vacuabench.utils.files import read_text

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")
_NON_WHITESPACE = re.compile(r"\S")
_STARTS_WITH_WORD = re.compile(r"\W*[A-Za-z]")
_MAX_TITLE_LINES = 100


def read_verified_states(
    path: Path, problem: Problem, layout: str | None = None
) -> tuple[States, list[Rejection]]:
    """Return the solutions in a file, in order and with repeats, and the rejected entries."""
    state_batches = [np.empty((0, problem.space.dimension), problem.space.dtype)]
    rejections = []
    for batch in read_candidates(path, problem, layout):
        try:
            states, batch_rejections = verify_candidates(batch, problem, layout)
        except LayoutError as error:
            raise InputError(f"{path}, {error}") from None
        state_batches.append(states)
        rejections += batch_rejections
    return np.concatenate(state_batches), rejections


def read_candidates(path: Path, problem: Problem, layout: str | None) -> Iterator[CandidateBatch]:
    """Yield the candidates in a file.

    Args:
        path: A file of .npy, JSON, JSON lines, Mathematica, a table, or the problem's own format
            or notation.
        problem: The problem that the candidates should solve.
        layout: "rows", "columns" or None, as for `Problem.encode`.

    Raises:
        InputError: If the file cannot be read. The message names the file and the line.
    """
    suffix = path.suffix.lower()
    if suffix == ".npy":
        batches = read_nested_candidates(read_npy(path), problem, layout)
    else:
        batches = _parse_text(read_text(path), suffix, problem, layout)
    try:
        yield from batches
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse_text(
    text: str, suffix: str, problem: Problem, layout: str | None
) -> Iterator[CandidateBatch]:
    if suffix in _JSON_SUFFIXES:
        yield from read_nested_candidates(_parse_json(text), problem, layout)
        return
    if (records := problem.split_records(text)) is not None:
        line_numbers = [line_number for line_number, _ in records]
        yield CandidateBatch("line", line_numbers, [entries for _, entries in records])
        return
    head = get_head(text)
    if "(*" in head:  # A Mathematica comment may extend past the head.
        head = text
    has_delimited_cells = suffix in _TABLE_SUFFIXES and any(mark in text for mark in ';\t"')
    if not has_delimited_cells and extract_list_text(head):
        value = parse_nested_value(extract_list_text(text))
        yield from read_nested_candidates(value, problem, layout)
    elif first_line_number := _find_first_notation_line(head, problem):
        yield _read_notation(text, first_line_number)
    else:
        yield from read_table_candidates(text, problem)


def _parse_json(text: str) -> Any:
    """Parse one JSON value, or return a list of consecutive values as in JSON lines."""
    decoder = json.JSONDecoder()
    values = []
    position = 0
    while match := _NON_WHITESPACE.search(text, position):
        try:
            value, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not valid JSON: {error}.") from None
        values.append(value)
    if not values:
        raise InputError("it is not valid JSON: it is empty.")
    return values[0] if len(values) == 1 else values


def _number_content_lines(text: str) -> list[tuple[int, str]]:
    lines = strip_comments(text).split("\n")
    return [(line_number, line) for line_number, line in enumerate(lines, 1) if line.strip()]


def _find_first_notation_line(text: str, problem: Problem) -> int | None:
    """Return the number of the first data line, if it is in the problem's own notation."""
    if type(problem).parse is Problem.parse:
        return None
    for line_number, line in _number_content_lines(text)[:_MAX_TITLE_LINES]:
        if is_number_like(line.lstrip(CELL_DELIMITERS)) and not _STARTS_WITH_WORD.match(line):
            return None
        if is_parsable(line.strip('"'), problem):
            return line_number
    return None


def _read_notation(text: str, first_line_number: int) -> CandidateBatch:
    # Above the first valid line, a line with a list of integers is a malformed entry, not a title.
    lines = {
        line_number: line.strip(' \t";,')
        for line_number, line in _number_content_lines(text)
        if line_number >= first_line_number or INTEGER_LIST.search(line)
    }
    return CandidateBatch("line", list(lines), list(lines.values()))
