"""`vacuabench import`."""

import sys
from pathlib import Path

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import Count, json_option, out_option, print_json, problem_option
from vacuabench.core.document import Section, Table, Text
from vacuabench.formats.numbers import format_count
from vacuabench.rendering.notices import print_caveats
lazy from vacuabench.interchange.candidates import Rejection
lazy from vacuabench.interchange.import_solutions import import_solutions
lazy from vacuabench.rendering.terminal import print_sections
lazy from vacuabench.storage.record import Record

_MAX_LISTED_REJECTIONS = 50


@click.command("import")
@click.argument("file", type=Path)
@problem_option
@click.option("--name", required=True, help="The program's name in reports.")
@click.option(
    "--layout",
    type=click.Choice(["rows", "columns"], case_sensitive=False),
    help="Which are the line bundles, where a matrix could be read both ways.",
)
@click.option("--seed", type=Count(0), default=0, help="Labels one of several runs of the program.")
@out_option
@json_option
def command(
    file: Path, spec: str, name: str, layout: str | None, seed: int, out: Path, as_json: bool
) -> None:
    """Verify the solutions in FILE, and store those that pass as a run.

    FILE is a table, JSON, .npy, Mathematica text, or text in the problem's notation.
    """
    result, rejections = import_solutions(file, spec, name, layout=layout, seed=seed)
    record = result.record
    run_path = result.save(out) if record.solutions else None
    if as_json:
        rejected = [rejection._asdict() for rejection in rejections]
        print_json(record.to_summary() | {"file": run_path, "rejected": rejected})
    else:
        print_sections([_build_section(record, rejections, out)])
    print_caveats(result.problem)
    sys.exit(ExitCode.SUCCESS if run_path else ExitCode.NO_VERDICT)


def _build_section(record: Record, rejections: list[Rejection], output_directory: Path) -> Section:
    section = Section(f"{record.searcher.name} on {record.problem.spec}")
    if rejections:
        listed_rejections = rejections[:_MAX_LISTED_REJECTIONS]
        section.blocks.append(Table(["rejected", "cause"], listed_rejections, "ll"))
    if (omitted_count := len(rejections) - _MAX_LISTED_REJECTIONS) > 0:
        section.blocks.append(Text(f"And {omitted_count:,} more, which --json lists.", "note"))
    outcome = "No solution to store."
    if record.solutions:
        solutions = format_count(record.solutions, "distinct solution")
        classes = format_count(record.classes, "class")
        outcome = f"Verified {solutions} in {classes}, and stored them in {output_directory}."
    summary = f"{outcome} Rejected: {len(rejections):,}."
    section.blocks.append(Text(summary, "good" if record.solutions else "bad"))
    return section
