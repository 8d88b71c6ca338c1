"""The HTML table that an object's `_repr_html_` returns in a notebook."""

from collections.abc import Mapping
from html import escape

from vacuabench.formats.numbers import format_property

_ALIGN_LEFT = 'style="text-align: left"'


def format_html_repr(title: str, properties: Mapping[str, object]) -> str:
    """Return an HTML table with a row for each property. All text is escaped."""
    caption = f"<caption {_ALIGN_LEFT}><b>{escape(title)}</b></caption>"
    rows = "".join(_format_row(name, value) for name, value in properties.items())
    return f"<table>{caption}{rows}</table>"


def _format_row(name: str, value: object) -> str:
    name_cell = f"<th {_ALIGN_LEFT}>{escape(name)}</th>"
    value_cell = f"<td {_ALIGN_LEFT}>{escape(format_property(value))}</td>"
    return f"<tr>{name_cell}{value_cell}</tr>"
