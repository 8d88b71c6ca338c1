"""`vacuabench run`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from vacuabench.api import plan_suite, run_suite
from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import (
    Count,
    jobs_option,
    json_option,
    out_option,
    print_json,
    resume_option,
    searchers_option,
)
from vacuabench.core.budget import DEFAULT_IDLE_TIMEOUT, Status
from vacuabench.core.document import Section, Table, Text
from vacuabench.formats.numbers import format_count
from vacuabench.formats.spec import split_values
from vacuabench.measures.overview.run_table import build_run_sections
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.rendering.terminal import print_sections
from vacuabench.runner.campaign import Campaign
from vacuabench.runner.suite import SuiteCase
from vacuabench.storage.record import Record
from vacuabench.utils.errors import InputError

_MIN_WARNING_SECONDS = 0.02
"""Shorter runs get no contention warning, since one preemption would trigger it."""


@click.command("run")
@click.argument("suite", required=False)
@click.option(
    "-p",
    "--problem",
    "problems",
    multiple=True,
    metavar="SPEC",
    help="A problem, or a .py file with one. Repeatable.",
)
@searchers_option("A searcher, or a .py file with one.")
@click.option("--seeds", type=Count(), help="Searcher seeds, counted from 0.  [default: 1]")
@click.option("--instances", type=Count(), help="Instance seeds, which all searchers share.")
@click.option("--evals", type=Count(), help="End a run after this many evaluations.")
@click.option("--seconds", type=float, help="End a run after this much search time.")
@click.option("--goal", type=Count(), help="End a run once it has this many classes.")
@click.option(
    "--storage-mb", type=float, help="End a run whose records reach this.  [default: 512]"
)
@click.option("--sweep", multiple=True, metavar="KEY=A,B,C", help="Vary a parameter. Repeatable.")
@resume_option
@click.option(
    "--shard", default="0/1", metavar="I/N", help="Run only part I of N, from 0, for job arrays."
)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this dask scheduler.")
@click.option(
    "--memory-mb", type=float, help="Fail a run above this.  [default: its share of memory]"
)
@click.option(
    "--patience",
    type=float,
    default=DEFAULT_IDLE_TIMEOUT,
    show_default=True,
    help="Fail a run that evaluates nothing for this many seconds.",
)
@out_option
@click.option(
    "--debug", is_flag=True, help="Run in this process with bounds checks, and store nothing."
)
@click.option("--dry-run", is_flag=True, help="Show the plan, and run nothing.")
@json_option
def command(
    suite: str | None,
    sweep: tuple[str, ...],
    resume: bool,
    shard: str,
    out: Path,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run each searcher on each problem, store the runs, and print a summary.

    SUITE is a TOML file or a standard suite; options override it. Stored runs of built-in searchers
    on built-in problems are reused, and those of your own code only with --resume.

    \b
      vacuabench run -p monad -s metropolis -s ga-compiled --seconds 5
      vacuabench run -p adk -s metropolis --sweep n=1e4,1e5 --goal 100 --seeds 5
    """
    options["sweep"] = _parse_sweeps(sweep) or None
    for key in ("problems", "searchers"):
        options[key] = options[key] or None
    if dry_run:
        settings = {key: options[key] for key in SuiteCase.model_fields}
        _print_plan(Campaign(plan_suite(suite, settings, shard), out, resume), as_json)
        return
    results = run_suite(suite, out=out, resume=resume, shard=shard, **options)
    records = [result.record for result in results]
    if as_json:
        print_json([record.to_summary() for record in records])
    elif records:
        print_sections(build_run_sections(records))
    if not records:
        print_to_stderr(f"Shard {shard} is empty: the campaign has fewer runs than shards.")
        return
    _warn_of_contention(records)
    if not all(record.status.is_complete for record in records):
        sys.exit(ExitCode.FAILED)
    if all(record.status is Status.SKIPPED for record in records):
        sys.exit(ExitCode.NO_VERDICT)


def _parse_sweeps(arguments: tuple[str, ...]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for argument in arguments:
        key, _, values_text = argument.partition("=")
        values = split_values(values_text)
        if not key or not values:
            raise InputError(f"--sweep must have the form key=a,b,c, got '{argument}'.")
        sweeps.setdefault(key.strip(), []).extend(values)
    return sweeps


def _warn_of_contention(records: list[Record]) -> None:
    contended_count = sum(
        record.is_contended and record.seconds > _MIN_WARNING_SECONDS for record in records
    )
    if contended_count:
        print_to_stderr(
            f"{contended_count:,} of {format_count(len(records), 'run')} waited for a CPU for over "
            "a tenth of the time, so those times will not be compared. For times, use fewer --jobs "
            "or an idle machine."
        )


def _print_plan(campaign: Campaign, as_json: bool) -> None:
    if as_json:
        print_json(
            [
                {
                    "problem": job.problem.spec,
                    "searcher": job.searcher.spec,
                    "seed": job.seed,
                    "budget": vars(job.budget),
                    "stored": job.identity in campaign.stored_runs.reusable,
                }
                for job in campaign.jobs
            ]
        )
        return
    planned_counts, pending_counts = (
        Counter((job.problem.spec, job.searcher.spec, str(job.budget)) for job in jobs)
        for jobs in (campaign.jobs, campaign.pending_jobs)
    )
    rows = [[*key, str(count), str(pending_counts[key])] for key, count in planned_counts.items()]
    table = Table(["problem", "searcher", "budget", "runs", "to do"], rows, "lll")
    totals = f"{format_count(len(campaign.jobs), 'run')}, {len(campaign.pending_jobs):,} to do."
    print_sections([Section("Plan", [table, Text(totals)])])
    for notice in campaign.list_reuse_notices():
        print_to_stderr(notice)
