"""Export of each table to a CSV file and a LaTeX file."""

import math
from collections.abc import Sequence
from pathlib import Path

from vacuabench.core.document import Section, index_tables
from vacuabench.formats.text_files import write_csv
from vacuabench.rendering.exported_files import ExportManifest
from vacuabench.rendering.latex import render_tabular
from vacuabench.rendering.table_data import extract_columns
from vacuabench.utils.files import write_text


def save_tables(sections: Sequence[Section], output_directory: Path) -> list[Path]:
    """Write each table as CSV and as a LaTeX `tabular`, replacing the previous export.

    Returns:
        The paths of the files.

    Raises:
        InputError: If LaTeX cannot print a text, in which case nothing is written, or if a file
            cannot be written.
    """
    entries = list(index_tables(sections).values())
    tabulars = list(map(render_tabular, entries))
    paths = []
    for entry, tabular in zip(entries, tabulars, strict=True):
        csv_path = output_directory / f"{entry.slug}.csv"
        latex_path = output_directory / f"{entry.slug}.tex"
        columns = extract_columns(entry.table)
        rows = (list(map(_replace_nan, row)) for row in zip(*columns.values(), strict=True))
        write_csv(csv_path, list(columns), rows)
        write_text(latex_path, tabular)
        paths += [csv_path, latex_path]
    ExportManifest(output_directory, "tables").replace_files(paths)
    return paths


def _replace_nan(value: object) -> object:
    """Return None, which is an empty CSV field, for NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value
