"""`vacuabench estimate`."""

import dataclasses
import sys

import click

from vacuabench.api import estimate_counts
from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import (
    Count,
    fresh_option,
    json_option,
    print_json,
    problem_option,
    resume_option,
)
from vacuabench.core.document import Section, Table, Text
from vacuabench.formats.numbers import format_integer
from vacuabench.rendering.notices import print_caveats
from vacuabench.rendering.terminal import print_sections
lazy from vacuabench.ground_truth.count_estimate import CountEstimate, format_estimated_count


@click.command("estimate")
@problem_option
@click.option(
    "--evals",
    type=Count(),
    help="The evaluations to spend.  [default: until the interval is narrow, within a limit]",
)
@click.option("--seed", type=Count(0), default=0, show_default=True, help="The random seed.")
@fresh_option
@resume_option
@json_option
def command(
    spec: str, evals: int | None, seed: int, fresh: bool, resume: bool, as_json: bool
) -> None:
    """Estimate the numbers of classes and solutions. Ctrl-C keeps the work done so far.

    It exits with code 3 if no solution was met.
    """
    estimate = estimate_counts(spec, evals=evals, seed=seed, fresh=fresh, resume=resume)
    print_caveats(estimate.problem)
    if as_json:
        print_json(
            {
                "problem": estimate.problem.spec,
                "classes": dataclasses.asdict(estimate.classes),
                "states": dataclasses.asdict(estimate.states),
                "evaluations": estimate.evaluations,
                "replicas": estimate.replicas,
                "notes": estimate.notes,
            }
        )
    else:
        print_sections([_build_section(estimate)])
    if estimate.states.low is None:
        sys.exit(ExitCode.NO_VERDICT)


def _build_section(estimate: CountEstimate) -> Section:
    section = Section(f"Estimate for {estimate.problem.spec}")
    if estimate.states.low is not None:
        rows = [
            ["classes", format_estimated_count(estimate.classes)],
            ["states", format_estimated_count(estimate.states)],
        ]
        method = (
            f"From {estimate.replicas} replicas of population annealing, in "
            f"{format_integer(estimate.evaluations)} evaluations. Solutions in a region that no "
            "replica reaches are not counted, so an upper end is never certain."
        )
        section.blocks += [Table(["", "estimate [95% interval]"], rows, "ll"), Text(method, "note")]
    section.blocks += map(Text, estimate.notes)
    return section
