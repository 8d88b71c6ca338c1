"""The `vacuabench report` command."""

import sys
from pathlib import Path
from typing import Any

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import Count, searchers_option
from vacuabench.cli.output import Output, output_options
from vacuabench.cli.stores import open_results, paths_argument
from vacuabench.storage.selection import relabel_searchers, select_by_problem, select_by_searchers
from vacuabench.utils.errors import InputError
lazy from vacuabench.analysis.pipeline import analyse_results
lazy from vacuabench.measures.overview.report_sections import build_report_sections
lazy from vacuabench.measures.overview.summary import has_no_usable_run


@click.command("report")
@paths_argument
@click.option(
    "-p",
    "--problem",
    metavar="SPEC",
    help="Only this problem. A .py file supplies one that is not installed, with any parameters.",
)
@searchers_option("Only these searchers, in this order.")
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="SPEC=LABEL",
    help="Show a searcher under another name. Repeatable.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="MEASURE",
    help="Only this measure, or the one in this .py file. Repeatable.",
)
@click.option("--target", type=Count(), help="The number of classes to rank by.")
@click.option(
    "--known-solutions",
    type=Path,
    metavar="FILE",
    help="Measure recall against these solutions, in any format that import reads.",
)
@output_options
def command(
    paths: tuple[Path, ...],
    problem: str | None,
    searchers: tuple[str, ...],
    labels: tuple[str, ...],
    only: tuple[str, ...],
    target: int | None,
    known_solutions: Path | None,
    **options: Any,
) -> None:
    """Show every measure that the runs in PATHS (default: runs) support.

    \b
      vacuabench report runs -s tabu -s metropolis --label tabu=Ours --latex tables.tex
    """
    output = Output(**options)
    labels_by_spec = dict(map(_parse_label, labels))
    results = open_results(
        paths, lambda runs: select_by_searchers(select_by_problem(runs, problem), searchers)
    )
    if labels_by_spec:
        results = relabel_searchers(results, labels_by_spec)
    analysis = analyse_results(results, only, target, known_solutions)
    data = analysis.to_json_data() if output.as_json else None
    output.write(build_report_sections(analysis), data)
    if has_no_usable_run(results):
        sys.exit(ExitCode.NO_VERDICT)


def _parse_label(text: str) -> tuple[str, str]:
    """Split `SPEC=LABEL`. If the spec has parameters, the last equals sign is the separator."""
    has_parameters = ":" in text.partition("=")[0]
    spec, _, label = text.rpartition("=") if has_parameters else text.partition("=")
    if not (spec and label.strip()) or (has_parameters and "=" not in spec):
        raise InputError(f"--label must be SPEC=LABEL, got '{text}'.")
    return spec, label
