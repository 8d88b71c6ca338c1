"""The parser of nested lists."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from vacuabench.formats.nested_lists import parse_lists

NESTED_LISTS = st.recursive(
    st.integers(-999, 999), lambda items: st.lists(items, min_size=1, max_size=4)
)
WHITESPACE = st.sampled_from(["", " ", "\n", "\r\n", " \\\n", "(* a (* nested *) {comment} *)"])


@given(st.lists(NESTED_LISTS, min_size=1, max_size=3), WHITESPACE, st.booleans())
def test_any_nested_list_round_trips(value, whitespace, uses_braces):
    text = json.dumps(value)
    if uses_braces:
        text = text.replace("[", "{").replace("]", "}")
    assert parse_lists(text.replace(", ", f",{whitespace}")) == [value]


@given(st.text('{}[]()<|>-,;*`^"\\\n 12.eB=', max_size=40))
def test_arbitrary_text_is_parsed_or_refused(text):
    try:
        assert isinstance(parse_lists(text), list)
    except vb.InputError as error:
        assert str(error)  # noqa: PT017


def test_unclosed_comment_is_named_by_its_line():
    with pytest.raises(vb.InputError, match="line 2: a comment"):
        parse_lists("{1}\n(* (* *) {2}")
