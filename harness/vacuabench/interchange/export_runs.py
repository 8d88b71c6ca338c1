"""The table with one row for each run, for `export --runs` and `vb.frame`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vacuabench.formats.text_files import open_text_output, write_csv
from vacuabench.interchange.file_formats import RUN_FORMATS, get_file_format
from vacuabench.storage.labels import Labels
from vacuabench.storage.result import Result


def export_runs(results: Sequence[Result], path: Path) -> None:
    """Write a row for each run as CSV, or as JSON with the run's whole record added."""
    file_format = get_file_format(path, RUN_FORMATS)
    rows = build_run_rows(results)
    if file_format == "csv":
        header = list(dict.fromkeys(column for row in rows for column in row))
        write_csv(path, header, ([row.get(column) for column in header] for row in rows))
        return
    for row, result in zip(rows, results, strict=True):
        row["record"] = result.record.model_dump(mode="json")
    with open_text_output(path) as file:
        json.dump(rows, file, indent=1)


def build_run_rows(results: Sequence[Result]) -> list[dict[str, Any]]:
    """Return a flat row for each run, with a column for each count and each parameter.

    A parameter's column has the parameter's name. If that collides with another column, it is
    `problem.name` or `searcher.name`. If the runs have several versions of a problem or a
    searcher, the columns `problem` and `searcher` name the version too.
    """
    labels = Labels(result.record for result in results)
    rows = [_build_fixed_columns(result, labels) for result in results]
    problem_names = {name for result in results for name in result.record.problem.parameters}
    searcher_names = {name for result in results for name in result.record.searcher.parameters}
    ambiguous_names = (problem_names & searcher_names).union(*rows[:1])
    for row, result in zip(rows, results, strict=True):
        components = {"problem": result.record.problem, "searcher": result.record.searcher}
        for role, component in components.items():
            for name, value in component.get_values().items():
                row[f"{role}.{name}" if name in ambiguous_names else name] = value
    return rows


def _build_fixed_columns(result: Result, labels: Labels) -> dict[str, Any]:
    record = result.record
    pretraining = record.pretraining
    return record.to_summary() | {
        "problem": labels.get_problem_label(record),
        "searcher": labels.get_searcher_label(record),
        "size": record.problem.size,
        "moves": record.moves,
        "white_box": record.searcher.white_box,
        **{f"budget_{name}": limit for name, limit in asdict(record.budget).items()},
        "pretraining_evaluations": pretraining.evaluations if pretraining else None,
        "pretraining_seconds": pretraining.seconds if pretraining else None,
        "setup_seconds": record.setup_seconds,
        "compile_seconds": record.compile_seconds,
        "problem_version": labels.get_version(record.problem),
        "searcher_version": labels.get_version(record.searcher),
        "started": record.started,
        "hardware": str(record.hardware),
        "best_value": result.best_value,
    }
