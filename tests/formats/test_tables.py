"""Reading a table in chunks gives the same rows as reading it at once."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from vacuabench.formats import tables
from vacuabench.formats.tables import NumericChunk, TableReader, read_table

NAMES = {"a", "b"}
NOTES = ["x", '"1{0}2"', ' "3{0}4{0}5"', '"two\n6{0}7{0}8{0}lines"', '5"']
IRREGULAR_LINES = [
    "",
    "{0}{0}",
    "# 1{0}2",
    "1{0}x{0}2 # 3",
    "a{0}note{0}b",
    "'1'{0}x{0}−2",
    "1.5{0}x{0}2e0{0}",
]
LINES = st.one_of(
    st.builds(
        "{}{{0}}{}{{0}}{}".format, st.integers(-9, 9), st.sampled_from(NOTES), st.integers(0, 9)
    ),
    st.sampled_from(IRREGULAR_LINES),
)


@settings(max_examples=300)
@given(st.lists(LINES, max_size=12), st.sampled_from(",;\t"), st.integers(1, 60))
def test_chunks_equal_the_whole_table(lines, separator, chunk_length):
    head = "Title\na{0}note{0}b\n1{0}x{0}2\n".format(separator)  # noqa: UP032
    text = head + "\n".join(lines).format(separator)
    expected = [
        (line_number, float(cells[0]), float(cells[2]))
        for line_number, cells in read_table(text, NAMES).rows[1:]
    ]
    actual = []
    with mock.patch.object(tables, "_CHUNK_LENGTH", chunk_length):
        for chunk in TableReader(text, NAMES, len(head)).iter_numeric_chunks([0, 2]):
            if isinstance(chunk, NumericChunk):
                actual += zip(chunk.line_numbers, *chunk.values.T, strict=True)
            else:
                actual += [(number, float(cells[0]), float(cells[2])) for number, cells in chunk]
    assert actual == expected
