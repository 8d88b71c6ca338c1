"""Rendering of a document in the terminal, with rich."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import rich.text
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.panel import Panel

from vacuabench.core.document import (
    Block,
    Figure,
    Section,
    Table,
    Text,
    remove_control_characters,
    remove_details,
    to_text,
)
from vacuabench.rendering.table_layout import FIGURE_SPACE, TableLayout
lazy from vacuabench.rendering.terminal_figures import render_figure

_TONE_STYLES = {
    "plain": "",
    "note": "dim",
    "good": "green",
    "bad": "red",
    "code": "",
    "best": "bold green",
}
_COLUMN_GAP = 2
_PANEL_FRAME_WIDTH = 4


class _CellBox(NamedTuple):
    """The wrapped lines of a cell, with their style and alignment."""

    lines: list[str]
    width: int
    style: str
    is_left: bool


def create_console(*, stderr: bool = False) -> Console:
    """Create a console that interprets no markup in the text that it prints."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


def print_sections(
    sections: Iterable[Section], console: Console | None = None, verbose: bool = False
) -> None:
    """Print a document.

    Args:
        sections: The sections to print.
        console: The destination. By default, standard output.
        verbose: Whether to include the blocks that have `detail` set.
    """
    console = console or create_console()
    for section in sections if verbose else remove_details(sections):
        title = rich.text.Text(
            remove_control_characters(section.title), "bold cyan", overflow="fold"
        )
        if section.boxed:
            width = console.width - _PANEL_FRAME_WIDTH
            body = Group(*(_render_block(block, width) for block in section.blocks))
            console.print(Panel(body, title=title, title_align="left", border_style="cyan"))
            console.print()
            continue
        rule = " " + "─" * (console.width - title.cell_len - 1)
        console.print(title + rich.text.Text(rule, "cyan not bold"))
        for block, next_block in itertools.zip_longest(section.blocks, section.blocks[1:]):
            # Code is never wrapped, so that a command can be pasted.
            is_code = isinstance(block, Text) and block.tone == "code"
            console.print(_render_block(block, console.width), soft_wrap=is_code)
            if is_code or not (isinstance(block, Text) and isinstance(next_block, Text)):
                console.print()


def _render_block(block: Block, width: int) -> RenderableType:
    if isinstance(block, Table):
        return Group(*_render_table(block, width))
    if isinstance(block, Figure):
        return render_figure(block, width)
    return _render_paragraph(block)


def _render_paragraph(paragraph: Text) -> rich.text.Text:
    text = to_text(paragraph)
    return rich.text.Text(text.marked_text, _TONE_STYLES[text.tone], overflow="fold")


def _render_table(table: Table, width: int) -> Iterator[rich.text.Text]:
    if table.title:
        yield rich.text.Text(remove_control_characters(table.title), "bold")
    layout = TableLayout(table, width, _COLUMN_GAP, cell_len)
    for part_index, widths in enumerate(layout.parts):
        if part_index:
            yield rich.text.Text()
        yield rich.text.Text("\n", no_wrap=True).join(_render_part(table, layout, widths))
    for note in table.notes:
        yield _render_paragraph(Text(note, "note"))


def _render_part(
    table: Table, layout: TableLayout, widths: dict[int, int]
) -> Iterator[rich.text.Text]:
    """Yield the lines of the columns in `widths`. rich's tables cannot span group headings."""

    def wrap_row(row_index: int, style: str = "") -> list[_CellBox]:
        boxes = []
        for index, width in widths.items():
            cell = layout.columns[index][row_index]
            lines = layout.wrap_text(cell.marked_text.replace(FIGURE_SPACE, " "), width)
            cell_style = style or _TONE_STYLES[cell.tone]
            boxes.append(_CellBox(lines, width, cell_style, table.is_left(index)))
        return boxes

    if table.groups:
        group_boxes = []
        for group in layout.list_groups(list(widths)):
            width = layout.compute_total_width([widths[index] for index in group.indices])
            lines = layout.wrap_text(group.heading, width)
            group_boxes.append(_CellBox(lines, width, "bold", is_left=True))
        yield from _join_boxes(group_boxes, align_bottom=True)
    if any(table.columns):
        yield from _join_boxes(wrap_row(0, "bold"), align_bottom=True)
        yield rich.text.Text("─" * layout.compute_total_width(list(widths.values())))
    for row_index in layout.list_row_indices(list(widths)):
        yield from _join_boxes(wrap_row(row_index), align_bottom=False)


def _join_boxes(boxes: Sequence[_CellBox], align_bottom: bool) -> Iterator[rich.text.Text]:
    height = max(len(box.lines) for box in boxes)
    for line_index in range(height):
        line = rich.text.Text()
        for box in boxes:
            index = line_index - (height - len(box.lines) if align_bottom else 0)
            text = box.lines[index] if 0 <= index < len(box.lines) else ""
            padding = " " * (box.width - cell_len(text))
            line.append(text + padding if box.is_left else padding + text, box.style)
            line.append(" " * _COLUMN_GAP)
        line.rstrip()
        yield line
