"""Rendering of a document as GitHub Flavored Markdown."""

import io
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from rich.console import Console

from vacuabench.core.document import Block, Cell, Figure, Row, Section, Table, Text, to_text
from vacuabench.rendering.table_data import get_full_heading
lazy from vacuabench.rendering.terminal_figures import render_figure

_FIGURE_WIDTH = 80
_MIN_FENCE_LENGTH = 3
_SPECIAL_CHARACTER = re.compile(
    r"[\\`*<>|&$~]"
    r"|\](?=[(\[:])"  # a bracket before a link target
    r"|(?<!\w)_|_(?!\w)"  # an underscore at a word boundary
    r"|^[#+=-](?!\d)"  # the start of a heading or a list item
    r"|(?<=\w):(?=//)|(?<=www)\."  # an autolink
)


def render_markdown(sections: Iterable[Section], images: Mapping[int, object] | None = None) -> str:
    """Render a document as Markdown.

    Args:
        sections: The sections to render.
        images: The image path of each figure, by its `id`. Other figures are drawn as text.
    """
    paragraphs = []
    for section in sections:
        paragraphs.append(f"## {escape_markdown(section.title)}")
        paragraphs += (_render_block(block, images or {}) for block in section.blocks)
    return "\n\n".join(paragraphs) + "\n"


def escape_markdown(cell: Cell) -> str:
    """Return Markdown that displays the text of `cell` literally."""
    text = to_text(cell)
    escaped_text = _SPECIAL_CHARACTER.sub(lambda match: "\\" + match[0], text.marked_text)
    # The HTML comment stops GitHub from treating @name as a mention.
    escaped_text = re.sub(r"@(?=\w)", "@<!-- -->", escaped_text).replace("\n", " ")
    return f"**{escaped_text}**" if text.tone == "best" else escaped_text


def _render_block(block: Block, images: Mapping[int, object]) -> str:
    if isinstance(block, Table):
        return _render_table(block)
    if isinstance(block, Text):
        is_code = block.tone == "code"
        return _render_code_block(to_text(block).text) if is_code else escape_markdown(block)
    if id(block) in images:
        return f"![figure]({quote(str(images[id(block)]))})\n\n{escape_markdown(block.caption)}"
    return _render_text_figure(block)


def _render_table(table: Table) -> str:
    indices = range(len(table.columns))
    lines = [f"**{escape_markdown(table.title)}**", ""] if table.title else []
    lines.append(_render_row([get_full_heading(table, index) for index in indices]))
    lines.append("|" + "".join(":--|" if table.is_left(index) else "--:|" for index in indices))
    lines += map(_render_row, table.rows)
    for note in table.notes:
        lines += ["", escape_markdown(note)]
    return "\n".join(lines)


def _render_row(cells: Row) -> str:
    return f"| {' | '.join(map(escape_markdown, cells))} |"


def _render_text_figure(figure: Figure) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=_FIGURE_WIDTH, color_system=None, force_jupyter=False)
    console.print(render_figure(figure, _FIGURE_WIDTH))
    return _render_code_block("\n".join(line.rstrip() for line in buffer.getvalue().splitlines()))


def _render_code_block(code: str) -> str:
    longest_backtick_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(longest_backtick_run + 1, _MIN_FENCE_LENGTH)
    return f"{fence}text\n{code}\n{fence}"
