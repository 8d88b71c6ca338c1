"""`vacuabench census`."""

import click

from vacuabench.api import census
from vacuabench.cli.options import (
    fresh_option,
    json_option,
    print_json,
    problem_option,
    resume_option,
)
from vacuabench.core.document import Section, Table, Text
from vacuabench.rendering.notices import print_caveats
from vacuabench.rendering.terminal import print_sections


@click.command("census")
@problem_option
@fresh_option
@resume_option
@json_option
def command(spec: str, fresh: bool, resume: bool, as_json: bool) -> None:
    """Count every solution class of a problem. Ctrl-C keeps the work done so far."""
    problem_census = census(spec, fresh=fresh, resume=resume)
    print_caveats(problem_census.problem)
    kind_counts = problem_census.counts()
    if as_json:
        totals = {"classes": problem_census.classes, "states": problem_census.states}
        print_json(
            {
                "problem": problem_census.problem.spec,
                **totals,
                "digest": problem_census.digest,
                "kinds": kind_counts,
            }
        )
        return
    section = Section(f"Census of {problem_census.problem.spec}")
    section.blocks.append(Table(["", ""], list(problem_census.get_totals().items())))
    if kind_counts:
        section.blocks.append(Table(["among the classes", "count"], list(kind_counts.items())))
    section.blocks.append(Text(f"SHA-256: {problem_census.digest}", "note"))
    print_sections([section])
