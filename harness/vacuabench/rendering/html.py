"""Rendering of a document as self-contained HTML: a page, or a fragment for a notebook."""

import base64
import itertools
from collections.abc import Sequence

import jinja2

from vacuabench.core.document import Figure, Section, Table, to_text
lazy from vacuabench.rendering.matplotlib_figures import encode_figure


def render_html(
    sections: Sequence[Section], title: str = "vacuabench report", page: bool = True
) -> str:
    """Render a document as HTML. All text is escaped, and figures are embedded as SVG images.

    Args:
        sections: The sections to render.
        title: The title of the page.
        page: Whether to render a whole page rather than a fragment.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vacuabench.rendering"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": to_text, "image": _create_data_uri, "spans": _list_group_spans}
    environment.tests |= {
        "table": lambda block: isinstance(block, Table),
        "figure": lambda block: isinstance(block, Figure),
    }
    return environment.get_template("report.html").render(sections=sections, title=title, page=page)


def _create_data_uri(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(encode_figure(figure, "svg")).decode()


def _list_group_spans(groups: Sequence[str]) -> list[tuple[str, int]]:
    return [(heading, len(list(columns))) for heading, columns in itertools.groupby(groups)]
