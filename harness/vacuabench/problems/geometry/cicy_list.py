"""Reader for a configuration matrix, alone or as an entry of the CICY list.

The list of Candelas, Dale, Lütken and Schimmrigk circulates as text, as JSON and as Mathematica
rules. Each parser splits a file into entries, and only the selected entry is converted in full.
"""

import functools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench import Floats, InputError, read_matrix, read_text
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.configurations import create_cicy
from vacuabench.problems.geometry.layouts import to_float_array

type Entry = dict[str, Any]
"""The fields of an entry by lower-case key. A value is a number, a list, or the text of one."""

_KEY_ALIASES = {"number": "num", "configuration": "conf", "euler": "eta"}
_MAX_QUOTED_NUMBER_LENGTH = 20
_MAX_QUOTED_VALUE_LENGTH = 60
_FLAGS = re.IGNORECASE | re.MULTILINE

_JSON_MARKER = re.compile(r'"conf(?:iguration)?"\s*:', _FLAGS)
_WHITESPACE = re.compile(r"\s*")

_TEXT_ENTRY_START = re.compile(r"^[ \t]*Num[ \t]*:", _FLAGS)
_TEXT_FIELD = re.compile(r"^[ \t]*(\w+)[ \t]*:(.*)", _FLAGS)
_TEXT_ROW = re.compile(r"^[ \t]*(\{.*\})", _FLAGS)

_RULE_MARKER = re.compile(r'\b(?:Num|Conf)"?\s*(?:->|→)', _FLAGS)
_RULE = re.compile(
    r'\b(Num|NumPs|NumPol|Eta|H11|C2|Conf)"?\s*(?:->|→)\s*'
    r"(\{(?:[^{}]|\{[^{}]*+\})*+\}|[^,{}|\s]*+)",
    _FLAGS,
)
_MATHEMATICA_COMMENT = re.compile(r"\(\*.*?\*\)", re.DOTALL)
_TO_JSON = str.maketrans("{}−", "[]-")


def read_cicy(path: Path, number: int | None = None) -> Cicy:
    """Read a threefold from a file.

    Args:
        path: A matrix in any form that `vb.read_matrix` reads, or entries of the CICY list.
        number: The number of the entry. It is optional if the file has only one.

    Raises:
        InputError: If the file is truncated or ambiguous, lacks `number`, or the matrix is invalid.
    """
    text = "" if path.suffix.lower() == ".npy" else read_text(path)
    try:
        entries = _parse_entries(text)
        entry = _select_entry(entries, number) if entries or number is not None else {}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    matrix = None if entry else read_matrix(path)
    try:
        return _convert_entry(entry) if matrix is None else create_cicy(matrix)
    except InputError as error:
        source = f"Entry {entry['num']} of {path}" if "num" in entry else path
        raise InputError(f"{source} is not a usable configuration. {error}") from None


@functools.lru_cache(maxsize=1)  # A sweep over `number` reads the same list for each value.
def _parse_entries(text: str) -> list[Entry]:
    """Return the entries of a CICY list, or no entry if `text` is in none of its formats."""
    if _JSON_MARKER.search(text):
        entries = _parse_json(text)
    elif _RULE_MARKER.search(text):
        entries = _parse_rules(text)
    else:
        entries = _parse_text(text)
    for entry in entries:
        if "num" in entry:
            entry["num"] = _get_integer(entry, "num")
    return entries


def _parse_json(text: str) -> list[Entry]:
    """Collect the objects that have a configuration, at any depth, in JSON or JSON lines."""
    entries = []

    def collect_entry(fields: dict[str, Any]) -> dict[str, Any]:
        entry = _normalize_keys(fields)
        if "conf" in entry:
            entries.append(entry)
        return fields

    decoder = json.JSONDecoder(object_hook=collect_entry)
    text = text.strip()
    position = 0
    try:
        while position < len(text):
            position = decoder.raw_decode(text, position)[1]
            position = _WHITESPACE.match(text, position).end()  # type: ignore[union-attr]
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is cut short or invalid: {error}.") from None
    return entries


def _parse_text(text: str) -> list[Entry]:
    entries = []
    for block in _TEXT_ENTRY_START.split(text)[1:]:
        entry = _normalize_keys(dict(_TEXT_FIELD.findall(f"Num:{block}")))
        rows = _TEXT_ROW.findall(block)
        if not rows or ("numps" in entry and len(rows) < _get_integer(entry, "numps")):
            number_text = entry["num"].strip()[:_MAX_QUOTED_NUMBER_LENGTH]
            raise InputError(
                f"the entry with Num {number_text} is cut short: "
                f"its matrix has only {len(rows)} complete rows."
            )
        entries.append(entry | {"conf": "{" + ",".join(rows) + "}"})
    return entries


def _parse_rules(text: str) -> list[Entry]:
    """Collect the rules with known keys. Other rules, such as `Symmetries`, are never parsed."""
    text = _MATHEMATICA_COMMENT.sub(" ", text).replace("\\\n", "")
    text = text.replace("<|", "{").replace("|>", "}")
    characters = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    brace_positions = np.flatnonzero((characters == ord("{")) | (characters == ord("}")))
    depths = np.cumsum(np.where(characters[brace_positions] == ord("{"), 1, -1))
    if not len(depths) or depths[-1] != 0:
        raise InputError("the list is cut short: its braces do not balance.")
    rules = list(_RULE.finditer(text))
    if not rules:
        return []
    rule_braces = np.searchsorted(brace_positions, [rule.start() for rule in rules]) - 1
    # An entry ends at each brace that leaves the depth of the first rule.
    entry_depth = depths[rule_braces[0]]
    entry_indices = np.cumsum(depths < entry_depth)
    entries: dict[int, Entry] = {}
    for rule, brace in zip(rules, rule_braces, strict=True):
        if depths[brace] == entry_depth:
            entry = entries.setdefault(entry_indices[brace], {})
            if entry.setdefault(rule[1].lower(), rule[2]) != rule[2]:
                raise InputError(f"the list is ambiguous: one entry has two rules for {rule[1]}.")
    return list(entries.values())


def _normalize_keys(fields: Mapping[str, Any]) -> Entry:
    return {_KEY_ALIASES.get(key.lower(), key.lower()): value for key, value in fields.items()}


def _select_entry(entries: list[Entry], number: int | None) -> Entry:
    if number is None:
        if len(entries) > 1:
            raise InputError(
                f"the file holds {len(entries):,} manifolds. Select one with number=N, as in "
                f"number={entries[-1].get('num', 7447)}."
            )
        return entries[0]
    numbers = [entry["num"] for entry in entries if "num" in entry]
    if not numbers:
        raise InputError(f"number={number} needs a CICY list, but this file numbers no matrix.")
    matches = [entry for entry in entries if entry.get("num") == number]
    if not matches:
        raise InputError(
            f"there is no entry with number={number}. The file has {len(numbers):,}, numbered "
            f"from {min(numbers)} to {max(numbers)}."
        )
    if any(entry != matches[0] for entry in matches):
        raise InputError(f"number={number} is ambiguous: {len(matches)} different entries have it.")
    return matches[0]


def _convert_entry(entry: Entry) -> Cicy:
    """Validate an entry's matrix, and compare it with the invariants that the entry states."""
    if "conf" not in entry:
        raise InputError("It has no matrix under the key Conf.")
    matrix = _get_array(entry, "conf")
    if matrix.ndim != 2 or not matrix.size:
        raise InputError("Its Conf is not a list of rows.")
    h11 = None if entry.get("h11") is None else _get_integer(entry, "h11")
    cicy = create_cicy(matrix, h11)
    invariants = {
        "NumPs": cicy.h,
        "NumPol": len(cicy.equation_degrees),
        "Eta": cicy.euler_number,
        "C2": cicy.c2.tolist(),
    }
    for key, actual_value in invariants.items():
        if entry.get(key.lower()) is not None:
            stated_value = _get_array(entry, key.lower())
            if not np.array_equal(stated_value, actual_value):
                raise InputError(
                    f"It states {key} = {stated_value.astype(int).tolist()}, "
                    f"but its matrix has {actual_value}."
                )
    return cicy


def _get_array(entry: Entry, key: str) -> Floats:
    value = entry[key]
    try:
        array = to_float_array(
            json.loads(value.translate(_TO_JSON)) if type(value) is str else value
        )
    except ValueError, RecursionError:
        array = None
    if array is None or not np.isfinite(array).all():
        raise InputError(
            f"The value of '{key}' must be a number or a rectangular list of numbers, "
            f"got '{str(value).strip()[:_MAX_QUOTED_VALUE_LENGTH]}'."
        )
    return array


def _get_integer(entry: Entry, key: str) -> int:
    try:
        return int(str(entry[key]).strip().removesuffix(".0"))
    except ValueError:
        value_text = str(entry[key]).strip()[:_MAX_QUOTED_VALUE_LENGTH]
        raise InputError(f"The value of '{key}' must be an integer, got '{value_text}'.") from None
