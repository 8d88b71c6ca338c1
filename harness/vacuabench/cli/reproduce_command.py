"""`vacuabench reproduce`."""

import sys
from pathlib import Path
from typing import Any

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import jobs_option
from vacuabench.cli.output import Output, output_options
from vacuabench.core.document import Section
from vacuabench.measures.overview.run_table import describe_run_outcomes
from vacuabench.rendering.terminal import print_sections
lazy from vacuabench.analysis.json_data import to_json_data
lazy from vacuabench.reproduction.experiments import run_experiments
lazy from vacuabench.reproduction.papers import reproduce_papers


@click.command("reproduce")
@click.option("--quick", is_flag=True, help="Fewer seeds and shorter campaigns.")
@click.option(
    "--out",
    type=Path,
    default="reproduction",
    show_default=True,
    metavar="DIR",
    help="Where runs are stored.",
)
@jobs_option
@output_options
def command(quick: bool, out: Path, jobs: int | None, **options: Any) -> None:
    """Remake the figures of the papers, check their claims, and answer their open questions."""
    output = Output(**options)
    runs = run_experiments(out, quick, jobs)
    records = [run.record for experiment_runs in runs.values() for run in experiment_runs]
    if failed_records := [record for record in records if not record.status.is_complete]:
        print_sections([Section("Failed runs", [*describe_run_outcomes(failed_records)])])
        sys.exit(ExitCode.FAILED)
    sections, claims = reproduce_papers(runs)
    output.write(sections, to_json_data(claims))
