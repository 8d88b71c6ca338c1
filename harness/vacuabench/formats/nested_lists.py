"""A parser for nested lists in JSON, Python, numpy or Mathematica syntax. Nothing is evaluated.

Parsing time is linear in the length of the text, also for invalid input.
"""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
lazy import lark

from vacuabench.formats.tables import ACCOUNTING_NUMBER, CELL_DELIMITERS, is_number_like
from vacuabench.utils.errors import InputError

MAX_DEPTH = 24
LIST_START = re.compile(
    r"\s*+(?:[\w$]++\s*+:?=\s*+)?(?:[\[{]|<\||\((?=[-+.\d(\[{\s])|[\w.]*array\()"
)
"""Matches a line on which a list begins, optionally after an assignment."""

_BRACKET_BEFORE_NUMBER = re.compile(r"[\[{]\s*+[-+]?\d")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|\(\*|#(?!N/A|[A-Z/0]+[!?])[^\n]*')
_BLOCK_COMMENT_DELIMITER = re.compile(r"\(\*|\*\)")
_LINE_CONTINUATION = re.compile(r"(?:\\\n[\w.`*^]*+)++")
_PRECISION_MARK = re.compile(r"`+[\d.]*")
_BRACES_TO_BRACKETS = str.maketrans("{}", "[]")
_CONVERSION_FUNCTION = re.compile(r"(\w+\.)?(array|tensor|matrix|u?int\d+|float\d+|N)")
_MAX_INTEGER_LENGTH = 18
"""Longer integers may overflow int64, and are parsed as floats."""
_MAX_SYMBOL_LENGTH = 40
"""A symbol is truncated to this length for error messages."""
_JSON_LIST_DEPTH = 3


def _build_json_list_pattern(opening: str, closing: str) -> str:
    """Return a pattern for lists of JSON numbers, which `json` parses 50 times as fast as lark."""
    space = r"[ \t\r\n]*+"
    item = r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]++)?(?:[eE][-+]?[0-9]{1,3})?"
    patterns = []
    for _ in range(_JSON_LIST_DEPTH):
        item = rf"\{opening}{space}{item}(?:{space},{space}{item})*+{space}\{closing}"
        patterns.append(item)
    return "|".join(patterns)


_GRAMMAR = rf"""
    start: (_statement | "," | ";")*
    _statement: value | assignment
    assignment: NAME (":=" | "=") value
    ?value: JSON_LIST -> json_list | NUMBER -> number | (NAME | STRING) -> symbol | items | call
    items: "{{" _comma_list? "}}" | "(" _comma_list? ")" | "<|" _comma_list? "|>"
        | "[" (_comma_list | _space_list)? "]"
    call: CALL _comma_list? ("]" | ")")
    _comma_list: _item ("," _item)* ","?
    _space_list: value value+
    _item: value | rule
    rule: value ("->" | ":>" | ":" | "=") value

    JSON_LIST.3: /{_build_json_list_pattern("{", "}")}|{_build_json_list_pattern("[", "]")}/
    NUMBER.2: /(?<![\w.])[-+]?(\d++\/\d++|(\d++\.?\d*+|\.\d++)(``?[\d.]*+)?((\*\^|[eE])[-+]?\d++)?)(?![\w.])/
    CALL.1: /[A-Za-z$][\w$.]*+[\[(]/
    NAME: /-?[A-Za-z$][\w$.]*+/
    STRING: /"([^"\\\n]|\\.)*+"|'[^'\n]*+'/
    %ignore /\s+/
"""  # noqa: E501


class Symbol:
    """A non-numeric token, such as `Sqrt[2]`. It is an error where a number is expected."""

    def __init__(self, text: str, line_number: int) -> None:
        self.text = text
        self.line_number = line_number

    def __repr__(self) -> str:
        return self.text


class _Rule(NamedTuple):
    key: Any
    value: Any


class _GrammarList(list[Any]):
    """A list built by the grammar, which may contain symbols. Lists built by `json` cannot."""


def parse_lists(text: str) -> list[Any]:
    """Parse every top-level list in a text.

    Args:
        text: Lists, optionally with assignments and comments. Bare numbers form one list.

    Returns:
        The top-level values. An association, a list of rules or a JSON object becomes a dict,
        whose values may be `Symbol`s.

    Raises:
        InputError: If the text contains anything else. The message names the line.
    """
    source = strip_comments(text).replace("−", "-").replace("→", "->")
    source = _LINE_CONTINUATION.sub(_join_continued_lines, source)
    _check_depth(source)
    try:
        values = _create_parser().parse(source)
    except lark.UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        word = source[start : start + _MAX_SYMBOL_LENGTH].split()[0]
        raise _create_symbol_error(Symbol(word, error.line)) from None
    except lark.UnexpectedInput as error:
        raise InputError(
            f"line {error.line}: a bracket, comma or number is missing or misplaced."
        ) from None
    if symbol := next(_find_symbols(values), None):
        raise _create_symbol_error(symbol)
    if all(isinstance(value, int | float) for value in values):
        return [values]
    return values


def parse_nested_value(text: str) -> Any:
    """Return the only top-level list in a text, or a list of them if there are several."""
    values = parse_lists(text)
    return values[0] if len(values) == 1 else values


def extract_list_text(text: str) -> str:
    """Return `text` with its title lines blanked if its data are bracketed lists, or else ""."""
    if not any(bracket in text for bracket in "[{(<"):
        return ""
    lines = strip_comments(text).split("\n")
    for index, line in enumerate(lines):
        if LIST_START.match(line) and not ACCOUNTING_NUMBER.fullmatch(line):
            return "\n" * index + "\n".join(lines[index:])
        if is_number_like(line.strip(CELL_DELIMITERS)) or _BRACKET_BEFORE_NUMBER.search(line):
            break
    return ""


def strip_comments(text: str) -> str:
    """Replace `#` comments and Mathematica's `(* *)` by whitespace, preserving line numbers."""
    text = text.replace("\r\n", "\n")
    parts = []
    part_start = 0
    position = 0
    while match := _STRING_OR_COMMENT.search(text, position):
        position = _find_comment_end(text, match) if match[0] == "(*" else match.end()
        if not match[0].startswith('"'):
            parts.append(text[part_start : match.start()])
            parts.append(" " + "\n" * text.count("\n", match.start(), position))
            part_start = position
    parts.append(text[part_start:])
    return "".join(parts)


def _find_comment_end(text: str, opening: re.Match[str]) -> int:
    """Return the offset after a Mathematica comment, which may contain nested comments."""
    depth = 1
    for delimiter in _BLOCK_COMMENT_DELIMITER.finditer(text, opening.end()):
        depth += 1 if delimiter[0] == "(*" else -1
        if depth == 0:
            return delimiter.end()
    line_number = text.count("\n", 0, opening.start()) + 1
    raise InputError(f"line {line_number}: a comment is opened and never closed.")


def _join_continued_lines(match: re.Match[str]) -> str:
    # The newlines move behind the joined token, so that later line numbers are preserved.
    return match[0].replace("\\\n", "") + "\n" * match[0].count("\n")


def _check_depth(text: str) -> None:
    depth_change_by_byte = np.zeros(256, np.int8)
    depth_change_by_byte[list(b"[{(")] = 1
    depth_change_by_byte[list(b"]})")] = -1
    data = text.replace("<|", "(").replace("|>", ")").encode(errors="replace")
    depth_changes = depth_change_by_byte[np.frombuffer(data, np.uint8)]
    depths = np.cumsum(depth_changes[depth_changes != 0], dtype=np.int32)
    if depths.max(initial=0) > MAX_DEPTH:
        raise InputError(f"the lists are nested more than {MAX_DEPTH} deep.")


def _find_symbols(values: list[Any]) -> Iterator[Symbol]:
    for value in values:
        if isinstance(value, Symbol):
            yield value
        elif type(value) is _GrammarList:
            yield from _find_symbols(value)


def _create_symbol_error(symbol: Symbol) -> InputError:
    return InputError(
        f"line {symbol.line_number}: '{symbol.text}' is neither a number nor a list of numbers."
    )


class _Transformer:
    """Builds Python values during parsing. lark calls the method named after each grammar rule."""

    def start(self, values: list[Any]) -> list[Any]:
        return values

    def assignment(self, children: list[Any]) -> Any:
        _, value = children
        return value

    def json_list(self, tokens: list[Any]) -> Any:
        return json.loads(tokens[0].translate(_BRACES_TO_BRACKETS))

    def number(self, tokens: list[Any]) -> Any:
        text, _, divisor = _PRECISION_MARK.sub("", tokens[0]).replace("*^", "e").partition("/")
        if divisor:
            return float(text) / float(divisor) if float(divisor) else self.symbol(tokens)
        if len(text) <= _MAX_INTEGER_LENGTH and text.lstrip("+-").isdigit():
            return int(text)
        return float(text)

    def symbol(self, tokens: list[Any]) -> Symbol:
        return Symbol(tokens[0][:_MAX_SYMBOL_LENGTH], tokens[0].line)

    def rule(self, children: list[Any]) -> _Rule:
        return _Rule(*children)

    def items(self, items: list[Any]) -> Any:
        rules = [item for item in items if isinstance(item, _Rule)]
        if not rules:
            return _GrammarList(items)
        mapping = {str(key).strip("\"'"): value for key, value in rules}
        if len(mapping) < len(items):
            raise InputError("a list mixes rules with other entries, or gives a key twice.")
        return mapping

    def call(self, children: list[Any]) -> Any:
        token, *arguments = children
        function_name = token[:-1]
        if function_name in ("List", "Association"):
            return self.items(arguments)
        has_positional_argument = bool(arguments) and not isinstance(arguments[0], _Rule)
        if _CONVERSION_FUNCTION.fullmatch(function_name) and has_positional_argument:
            return arguments[0]
        return Symbol(f"{token[:_MAX_SYMBOL_LENGTH]}…", token.line)


@functools.cache
def _create_parser() -> Any:
    transformer: Any = _Transformer()
    return lark.Lark(
        _GRAMMAR, parser="lalr", lexer="basic", transformer=transformer, maybe_placeholders=False
    )
