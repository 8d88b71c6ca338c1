"""`vacuabench leaderboard`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import Count, jobs_option, out_option, resume_option, searchers_option
from vacuabench.cli.output import Output, output_options
from vacuabench.core.document import Section, Text
from vacuabench.utils.errors import InputError
lazy from vacuabench.leaderboard.definition import Leaderboard
lazy from vacuabench.leaderboard.entries import create_searcher
lazy from vacuabench.leaderboard.evaluation import EvaluationRequest, evaluate_searchers
lazy from vacuabench.leaderboard.overview import build_overview_section
lazy from vacuabench.leaderboard.sections import build_leaderboard_sections
lazy from vacuabench.leaderboard.verification import EntryVerification, verify_entries

_INCOMPATIBLE_OPTIONS = {
    "update": ("evals", "seeds", "rerun", "verify"),
    "verify": ("evals", "rerun", "resume"),
    "rerun": ("evals",),
}
_OVERVIEW_HINT = (
    "Name a leaderboard to see its intervals and its seconds track. --details adds each case."
)


@click.command("leaderboard")
@click.argument("names", nargs=-1, metavar="[BOARD]...")
@searchers_option("Run this searcher, and rank it among the entries.")
@click.option(
    "--evals", type=Count(), help="Score all entries at this smaller budget, by evaluations alone."
)
@click.option("--seeds", type=Count(), help="Use only this many seeds of each entry.")
@click.option("--details", is_flag=True, help="Show the figures and each case as well.")
@click.option("--rerun", is_flag=True, help="Run every entry's seconds track on this processor.")
@click.option(
    "--verify", is_flag=True, help="Replay the entries, or those of -s, from their seeds."
)
@click.option(
    "--since", metavar="COMMIT", help="With --verify: only entries that changed since this commit."
)
@click.option(
    "--update", is_flag=True, help="Run all entries, or those of -s, and rewrite the pages."
)
@resume_option
@jobs_option
@out_option
@output_options
def command(
    names: tuple[str, ...],
    searchers: tuple[str, ...],
    evals: int | None,
    seeds: int | None,
    details: bool,
    rerun: bool,
    verify: bool,
    since: str | None,
    update: bool,
    resume: bool,
    jobs: int | None,
    out: Path,
    **options: Any,
) -> None:
    """Show the leaderboards (default: all), with your own searcher among the entries.

    \b
      vacuabench leaderboard bicubic-completeness -s my_searcher.py
      vacuabench leaderboard bicubic-completeness -s slow_searcher.py --evals 1e4 --seeds 5
    """
    output = Output(**options)
    _check_options(click.get_current_context().params)
    leaderboards = list(map(Leaderboard.load, dict.fromkeys(names))) or Leaderboard.load_all()
    if verify:
        verifications = verify_entries(leaderboards, searchers, seeds, since, jobs)
        sys.exit(_print_verifications(verifications, since))
    request = EvaluationRequest(
        searchers=list(map(create_searcher, searchers)),
        max_evaluations=evals,
        seed_count=seeds,
        rerun=rerun,
        update=update,
        resume=resume,
        output_directory=out,
        worker_count=jobs,
    )
    all_results, failed_runs = evaluate_searchers(leaderboards, request)
    sections = []
    terminal_sections = None
    if len(leaderboards) > 1:
        overview = build_overview_section(all_results, request.specs)
        sections.append(overview)
        if not names and not details:
            terminal_sections = [Section(overview.title, [*overview.blocks, Text(_OVERVIEW_HINT)])]
    for results in all_results:
        sections += build_leaderboard_sections(results, request.specs, details)
    data = None
    if output.as_json:
        data = {results.leaderboard.name: results.build_json_rows() for results in all_results}
    output.write(sections, data, terminal_sections)
    sys.exit(ExitCode.FAILED if failed_runs else ExitCode.SUCCESS)


def _check_options(values: Mapping[str, Any]) -> None:
    for option, incompatible_options in _INCOMPATIBLE_OPTIONS.items():
        for other_option in incompatible_options:
            if values[option] and values[other_option]:
                raise InputError(f"--{option} cannot be combined with --{other_option}.")
    if values["since"] and not values["verify"]:
        raise InputError("--since selects the entries for --verify, so give that too.")


def _print_verifications(verifications: Sequence[EntryVerification], since: str | None) -> ExitCode:
    """Print a line for each entry, and return the exit code."""
    if not verifications:
        click.echo("No entry has changed." if since else "There is no entry to replay.")
        return ExitCode.SUCCESS if since else ExitCode.NO_VERDICT
    for leaderboard_name, searcher, is_verified, message in verifications:
        outcome = {True: "verified", False: "NOT verified", None: "not replayed"}[is_verified]
        click.echo(f"{leaderboard_name}: {searcher} is {outcome}: {message}")
    outcomes = {verification.is_verified for verification in verifications}
    if False in outcomes:
        return ExitCode.FAILED
    return ExitCode.NO_VERDICT if None in outcomes else ExitCode.SUCCESS
