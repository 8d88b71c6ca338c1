"""Rendering of tables as LaTeX that needs only booktabs.

Tables are never scaled. They are wrapped and split to fit the page of the `article` class at 10 to
12 pt, in a font no smaller than `\\footnotesize`.
"""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vacuabench.core.document import (
    Section,
    Table,
    TableEntry,
    Text,
    index_tables,
    remove_control_characters,
)
from vacuabench.rendering.latex_text import escape_latex
from vacuabench.rendering.table_layout import FIGURE_SPACE, SPEC_BREAK, TableLayout

_SIGNATURE = "% Tables from vacuabench."
# The file begins a document only if it is not input from inside one.
_PREAMBLE = (
    _SIGNATURE
    + r"""
% Compile this file, or \input it in a paper that loads booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\vacuabenchend{}\else
\documentclass{article}\usepackage{booktabs}\def\vacuabenchend{\end{document}}
\csname begin\endcsname{document}\fi
\begingroup
% In a two-column paper, the tables span both columns.
\ifdim\columnwidth<\textwidth
\def\table[#1]{\csname table*\endcsname[tp]}\def\endtable{\csname endtable*\endcsname}\fi
"""
)
_POSTAMBLE = "\\endgroup\n\\vacuabenchend\n"

# Widths are in units of half an em, which is the width of a digit.
_UNITS_PER_EM = 2
_SMALL_LINE_WIDTH = 70
_FOOTNOTE_LINE_WIDTH = 76
_CAPTION_LINE_WIDTH = 60
_COLUMN_GAP = 2
_MAX_WORD_FRACTIONS = (2 / 3, 1 / 4)
_CHARACTER_WIDTHS = {
    **dict.fromkeys(" .,:;!|'[]fijl", 0.62),
    **dict.fromkeys("()-rstI_", 0.8),
    **dict.fromkeys("0123456789acegoz/*?–" + FIGURE_SPACE, 1.0),
    **dict.fromkeys("bdhknpquvxy", 1.12),
    **dict.fromkeys("mM%#&", 1.8),
    **dict.fromkeys("W∞—…→", 2.1),
}
_DEFAULT_CHARACTER_WIDTH = 1.56
_PAGE_LINE_COUNT = 36
"""The lines of caption, headings, rows and notes that one float may have."""
_MIN_ROW_LINE_COUNT = 8
_MAX_UNBROKEN_LENGTH = 30
_MAX_PENDING_FLOAT_COUNT = 12
"""LaTeX fails if too many floats are waiting for a page."""


class _Fragment(NamedTuple):
    """The LaTeX source of a row or a `tabular`, and its height in lines."""

    source: str
    line_count: int


def render_latex(sections: Sequence[Section]) -> str:
    """Render every table as one or more floats, with a caption and a unique label.

    Raises:
        InputError: If a text has a character that LaTeX cannot print.
    """
    floats = [source for entry in index_tables(sections).values() for source in _list_floats(entry)]
    for index in range(_MAX_PENDING_FLOAT_COUNT, len(floats), _MAX_PENDING_FLOAT_COUNT):
        floats[index] = "\\clearpage\n" + floats[index]
    return "\n".join([_PREAMBLE, *(floats or ["The report has no tables.\n"]), _POSTAMBLE])


def render_tabular(entry: TableEntry) -> str:
    """Render a table as bare `tabular` environments, with its caption and notes as comments.

    There is one environment, unless the table is wider or longer than a page.

    Raises:
        InputError: If a text has a character that LaTeX cannot print.
    """
    table = entry.table
    comments = [f"% {_escape(text)}\n" for text in (_format_caption(entry), *table.notes)]
    layout = _create_layout(table)
    tabulars = (tabular.source for tabular in _list_tabulars(table, layout, _PAGE_LINE_COUNT))
    body = "\n\n\\medskip\\noindent\n".join(tabulars)
    return "".join(comments) + f"{{{_select_font(layout)}\n{body}}}\n"


def is_generated_file(path: Path) -> bool:
    """Return whether `path` is empty or was written by `render_latex`, and so may be replaced."""
    signature = _SIGNATURE.encode()
    return signature.startswith(path.read_bytes()[: len(signature)])


def _list_floats(entry: TableEntry) -> Iterator[str]:
    table = entry.table
    caption = _format_caption(entry)
    notes = " ".join(table.notes)
    caption_line_count = math.ceil(_measure_text(caption) / _CAPTION_LINE_WIDTH)
    note_line_count = math.ceil(_measure_text(notes) / _SMALL_LINE_WIDTH)
    max_line_count = _PAGE_LINE_COUNT - caption_line_count
    layout = _create_layout(table)
    all_tabulars = list(_list_tabulars(table, layout, max_line_count, note_line_count))
    pages = _paginate(all_tabulars, max_line_count, gap=2)
    for number, tabulars in enumerate(pages, 1):
        # A slug has no colon, so the label of a later part is unique too.
        label = f"tab:{entry.slug}" if number == 1 else f"tab:{entry.slug}:{number}"
        part = f" Part {number} of {len(pages)}." if len(pages) > 1 else ""
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\sloppy",
            rf"\caption{{{_escape_prose(caption + part)}}}",
            rf"\label{{{label}}}",
            rf"\smallskip{_select_font(layout)}",
            "\n\\par\\medskip\n".join(tabular.source for tabular in tabulars),
        ]
        if notes and number == len(pages):
            lines.append(r"\par\smallskip")
            lines.append(rf"\parbox{{\linewidth}}{{\footnotesize {_escape_prose(notes)}}}")
        yield "\n".join([*lines, "\\end{table}\n"])


def _create_layout(table: Table) -> TableLayout:
    """Break long specs in cells only if that splits the columns into fewer parts."""
    layouts = (
        TableLayout(table, _FOOTNOTE_LINE_WIDTH, _COLUMN_GAP, _measure_text, max_word_fraction)
        for max_word_fraction in _MAX_WORD_FRACTIONS
    )
    return min(layouts, key=lambda layout: len(layout.parts))


def _format_caption(entry: TableEntry) -> str:
    return f"{entry.title.removesuffix('.')}. {entry.table.legend}".strip()


def _select_font(layout: TableLayout) -> str:
    widths = (layout.compute_total_width(list(part.values())) for part in layout.parts)
    size = r"\small" if max(widths, default=0) <= _SMALL_LINE_WIDTH else r"\footnotesize"
    return rf"{size}\setlength{{\tabcolsep}}{{{_COLUMN_GAP / _UNITS_PER_EM / 2:g}em}}"


def _list_tabulars(
    table: Table, layout: TableLayout, max_line_count: int, note_line_count: int = 0
) -> Iterator[_Fragment]:
    """Yield a `tabular` for each page of rows of each part. The last reserves lines for notes."""
    for widths in layout.parts:
        alignments = "".join("l" if table.is_left(index) else "r" for index in widths)
        header = list(_list_header_rows(table, layout, widths))
        header_line_count = sum(row.line_count for row in header)
        row_indices = layout.list_row_indices(list(widths))
        rows = [_render_row(table, layout, widths, index) for index in row_indices]
        if rows and widths is layout.parts[-1]:
            rows[-1] = _Fragment(rows[-1].source, rows[-1].line_count + note_line_count)
        max_row_line_count = max(max_line_count - header_line_count, _MIN_ROW_LINE_COUNT)
        for page in _paginate(rows, max_row_line_count, gap=0):
            lines = [
                rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}",
                r"\toprule",
                *(row.source for row in [*header, *page]),
                r"\bottomrule",
                r"\end{tabular}",
            ]
            yield _Fragment(
                "\n".join(lines), header_line_count + sum(row.line_count for row in page)
            )


def _paginate(rows: list[_Fragment], max_line_count: int, gap: int) -> list[list[_Fragment]]:
    """Split `rows` into pages of at most `max_line_count` lines, with `gap` lines between rows."""
    pages: list[list[_Fragment]] = [[]]
    line_count = 0
    for row in rows:
        if pages[-1] and line_count + row.line_count > max_line_count:
            pages.append([])
            line_count = 0
        pages[-1].append(row)
        line_count += row.line_count + gap
    return pages


def _list_header_rows(
    table: Table, layout: TableLayout, widths: dict[int, int]
) -> Iterator[_Fragment]:
    if table.groups:
        yield _render_group_row(layout, widths)
    if any(table.columns):
        headings = _render_row(table, layout, widths, 0)
        yield _Fragment(headings.source + "\n\\midrule", headings.line_count)


def _render_group_row(layout: TableLayout, widths: dict[int, int]) -> _Fragment:
    cells = []
    rules = []
    line_count = 1
    last_column = 0
    for group in layout.list_groups(list(widths)):
        first_column = last_column + 1
        last_column += len(group.indices)
        if not group.heading:
            cells += [""] * len(group.indices)
            continue
        width = layout.compute_total_width([widths[index] for index in group.indices])
        lines = layout.wrap_text(group.heading, width)
        line_count = max(line_count, len(lines))
        heading = _stack_lines(list(map(_escape, lines)), "b", "c")
        # The table has no padding at its right edge.
        is_last_group = last_column == len(widths)
        alignment = "c@{}" if is_last_group else "c"
        trim = "l" if is_last_group else "lr"
        cells.append(rf"\multicolumn{{{len(group.indices)}}}{{{alignment}}}{{{heading}}}")
        rules.append(rf"\cmidrule({trim}){{{first_column}-{last_column}}}")
    return _Fragment(" & ".join(cells) + " \\\\\n" + "".join(rules), line_count)


def _render_row(
    table: Table, layout: TableLayout, widths: dict[int, int], row_index: int
) -> _Fragment:
    """Render the cells with index `row_index` in `layout.columns`, where 0 is the headings."""
    cells = []
    line_count = 1
    for index, width in widths.items():
        cell = layout.columns[index][row_index]
        lines = layout.wrap_text(cell.text, width)
        line_count = max(line_count, len(lines))
        sources = [_render_cell_line(cell, line) for line in lines]
        if row_index and table.is_left(index):
            # An indent distinguishes a continuation line from the next row.
            for number, line in enumerate(lines[1:], 1):
                if _measure_text(line) + _UNITS_PER_EM <= width:
                    sources[number] = rf"\quad {sources[number]}"
        anchor = "t" if row_index else "b"
        cells.append(_stack_lines(sources, anchor, "l" if table.is_left(index) else "r"))
    return _Fragment(_protect_row_start(" & ".join(cells)) + r" \\", line_count)


def _render_cell_line(cell: Text, line: str) -> str:
    source = _escape(line)
    if cell.numbers:
        source = re.sub(r"(?<![\w-])-(?=\d)", "$-$", source)
    return rf"\textbf{{{source}}}" if cell.tone == "best" else source


def _stack_lines(lines: list[str], anchor: str, alignment: str) -> str:
    """Set the lines of one cell below each other, with the `anchor` line on the baseline."""
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(map(_protect_row_start, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"


def _protect_row_start(source: str) -> str:
    # A leading bracket or star would be read as an argument of the preceding \\ or rule.
    return "{}" + source if source.lstrip().startswith(("[", "*", "(")) else source


def _escape(text: str) -> str:
    return escape_latex(remove_control_characters(text))


def _escape_prose(text: str) -> str:
    """Escape a paragraph, and let LaTeX break a long spec at its separators."""
    return " ".join(
        r"\allowbreak{}".join(map(_escape, SPEC_BREAK.split(word)))
        if len(word) > _MAX_UNBROKEN_LENGTH
        else _escape(word)
        for word in text.split(" ")
    )


@functools.lru_cache(maxsize=4096)
def _measure_text(text: str) -> int:
    """Estimate the width of `text` in Computer Modern, in half ems."""
    return math.ceil(
        sum(_CHARACTER_WIDTHS.get(character, _DEFAULT_CHARACTER_WIDTH) for character in text)
    )
