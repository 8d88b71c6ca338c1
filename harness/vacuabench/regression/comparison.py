"""The steps of `vacuabench compare`: reading both sides, the gate, and the output files."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from vacuabench.core.document import Section
from vacuabench.regression.action_json import build_action_entries
from vacuabench.regression.gate import MetricComparison, compare_cases
from vacuabench.regression.gate_section import build_gate_section
from vacuabench.regression.metrics import select_metrics
from vacuabench.regression.samples import load_cases, load_history
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import translate_write_errors, write_text
lazy from vacuabench.rendering.markdown import render_markdown


class GateResult(NamedTuple):
    """The comparisons, and the section that presents them."""

    comparisons: list[MetricComparison]
    section: Section


def run_gate(
    base_path: Path,
    new_path: Path,
    metric_names: tuple[str, ...] = (),
    summary_path: Path | None = None,
    action_json_path: Path | None = None,
) -> GateResult:
    """Compare new results with a baseline.

    Args:
        base_path: A directory of runs, a baseline file, or pytest-benchmark's JSON.
        new_path: The results under test, in any of the same formats.
        metric_names: The metrics to compare. By default, all.
        summary_path: A file for the section as Markdown.
        action_json_path: A file for the new results in the format of github-action-benchmark.

    Raises:
        InputError: If a side cannot be read, a metric is unknown, or an output is an input.
    """
    for output_path in filter(None, (summary_path, action_json_path)):
        if output_path.resolve() in (base_path.resolve(), new_path.resolve()):
            raise InputError(f"The output {output_path} is also BASE or NEW. Choose another name.")
    selection = select_metrics(metric_names)
    base_cases = load_cases(base_path, selection.measures)
    new_cases = load_cases(new_path, selection.measures)
    comparisons = compare_cases(base_cases, new_cases, selection)
    section = build_gate_section(comparisons, load_history(base_path))
    if summary_path:
        _write_summary(summary_path, render_markdown([section]))
    if action_json_path:
        entries = build_action_entries(new_cases, selection.metrics)
        write_text(action_json_path, json.dumps(entries, indent=1))
    return GateResult(comparisons, section)


def _write_summary(path: Path, markdown: str) -> None:
    """Append to GitHub's step summary, which all commands of a step share. Replace other files."""
    step_summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if not step_summary or Path(step_summary).resolve() != path.resolve():
        write_text(path, markdown)
        return
    with translate_write_errors(path), path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"\n{markdown}")
