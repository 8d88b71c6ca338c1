"""`vacuabench compare`."""

import sys
from pathlib import Path

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import json_option, print_json
lazy from vacuabench.regression.comparison import run_gate
lazy from vacuabench.regression.gate import is_passing
lazy from vacuabench.regression.gate_section import build_comparison_data
lazy from vacuabench.rendering.terminal import print_sections


@click.command("compare")
@click.argument("base", type=Path)
@click.argument("new", type=Path)
@click.option(
    "--metric",
    "metric_names",
    multiple=True,
    metavar="NAME",
    help="Compare only this metric, such as time. Repeatable.",
)
@click.option(
    "--summary",
    type=Path,
    metavar="FILE",
    help="Also write Markdown. $GITHUB_STEP_SUMMARY is appended to.",
)
@click.option(
    "--action-json", type=Path, metavar="FILE", help="Also write NEW for github-action-benchmark."
)
@json_option
def command(
    base: Path,
    new: Path,
    metric_names: tuple[str, ...],
    summary: Path | None,
    action_json: Path | None,
    as_json: bool,
) -> None:
    """Test whether NEW is worse than BASE.

    Each is a directory of runs, a file from `export --baseline`, or the JSON of pytest-benchmark.
    Exits with 1 on a regression, or if a case vanished or failed. Exits with 3 if the runs are
    inconclusive, or if the two sides of a case are not comparable.
    """
    comparisons, section = run_gate(base, new, metric_names, summary, action_json)
    if as_json:
        print_json([build_comparison_data(comparison) for comparison in comparisons])
    else:
        print_sections([section])
    if any(comparison.is_failure for comparison in comparisons):
        sys.exit(ExitCode.FAILED)
    if not is_passing(comparisons):
        sys.exit(ExitCode.NO_VERDICT)
