"""Layout of tables and plots in the terminal."""

import io
import itertools
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

import vacuabench as vb
from vacuabench.rendering.terminal import print_sections


def render_lines(block, width):
    buffer = io.StringIO()
    print_sections([vb.Section("T", [block])], Console(file=buffer, width=width))
    return buffer.getvalue().splitlines()


@given(
    st.lists(st.lists(st.text("ab, :漢", max_size=60), min_size=5, max_size=5), max_size=3),
    st.integers(40, 120),
)
def test_table_fits_and_loses_no_character(rows, width):
    lines = render_lines(vb.Table(list("VWXYZ"), rows), width)
    expected_counts = Counter("".join(cell for row in rows for cell in row).replace(" ", ""))
    assert max(map(cell_len, lines)) <= width
    assert Counter("".join(lines)) >= expected_counts


def test_wide_table_is_split_between_groups_and_repeats_the_names():
    estimate = vb.Text("100.0 [90.0, 110.0]", numbers=(100, 90, 110))
    table = vb.Table(
        ["searcher", *["classes", "recall"] * 2],
        [["ours", *[estimate, 0.5] * 2], ["absent", *[None] * 4]],
        "llrlr",
        groups=["", "first", "first", "second", "second"],
    )
    lines = [" ".join(line.split()) for line in render_lines(table, 50) if "─" not in line]
    part = ["searcher classes recall", "ours 100.0 [90.0, 110.0] 0.5", ""]
    assert lines == ["first", *part, "second", *part]


def test_plot_puts_each_point_at_its_ticks():
    series = vb.Series("a", [1, 10, 100], [0, 5, 10], "points")
    lines = render_lines(vb.Figure("Caption.", [vb.Plot("", "x", "y", [series], log_x=True)]), 40)
    marker_columns = {
        line[:2].strip(): line.index("o") for line in lines if "┤" in line and "o" in line
    }
    rule, labels = next(pair for pair in itertools.pairwise(lines) if "└" in pair[0])
    assert list(marker_columns) == ["10", "0"]
    assert marker_columns["0"] == rule.index("┬")
    assert marker_columns["0"] == labels.index("1")
    assert marker_columns["10"] == rule.rindex("┬")
