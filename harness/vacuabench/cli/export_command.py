"""`vacuabench export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from vacuabench.cli.stores import open_results, paths_argument
from vacuabench.formats.numbers import format_count
from vacuabench.interchange.file_formats import RUN_FORMATS, SOLUTION_FORMATS, get_file_format
from vacuabench.rendering.notices import print_caveats, print_to_stderr
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import is_stream
lazy from vacuabench.analysis.pooling import group_by_searcher
lazy from vacuabench.api import census
lazy from vacuabench.interchange.export_runs import export_runs
lazy from vacuabench.interchange.export_solutions import (
    export_solutions,
    stream_census_classes,
    stream_run_solutions,
)
lazy from vacuabench.interchange.export_traces import export_traces
lazy from vacuabench.registry import components
lazy from vacuabench.regression.baselines import summarize_runs
lazy from vacuabench.storage.result import Result
lazy from vacuabench.storage.score_files import write_scores
lazy from vacuabench.storage.selection import select_by_problem_instance, select_by_searchers


@click.command("export")
@paths_argument
@click.option(
    "--runs", "runs_file", type=Path, metavar="FILE", help="A row for each run: .csv or .json."
)
@click.option(
    "--solutions",
    "solutions_file",
    type=Path,
    metavar="FILE",
    help="Distinct solutions: .csv, .json, .npy, .m or .wl.",
)
@click.option(
    "--classes",
    "classes_file",
    type=Path,
    metavar="FILE",
    help="The same, with one solution of each class.",
)
@click.option(
    "--census",
    "census_file",
    type=Path,
    metavar="FILE",
    help="The same, with every class of -p's census.",
)
@click.option(
    "--traces",
    "traces_directory",
    type=Path,
    metavar="DIR",
    help="Classes against evaluations, for IOHprofiler.",
)
@click.option(
    "--baseline",
    "baseline_file",
    type=Path,
    metavar="FILE",
    help="Run summaries, for `compare`: .json.",
)
@click.option("-p", "--problem", "spec", metavar="SPEC", help="Only the runs on this problem.")
@click.option("-s", "--searcher", metavar="SPEC", help="Only the runs of this searcher.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
def command(
    paths: tuple[Path, ...],
    runs_file: Path | None,
    solutions_file: Path | None,
    classes_file: Path | None,
    census_file: Path | None,
    traces_directory: Path | None,
    baseline_file: Path | None,
    spec: str | None,
    searcher: str | None,
    force: bool,
) -> None:
    """Write stored runs (default: those in the directory runs) for other programs.

    \b
      vacuabench export runs --runs runs.csv --classes models.m
    """
    needs_runs = any([runs_file, solutions_file, classes_file, traces_directory, baseline_file])
    if not needs_runs and not census_file:
        raise InputError(
            "Say what to write: --runs, --solutions, --classes, --traces, --baseline or --census."
        )
    if census_file and not spec:
        raise InputError("Name the problem of the census with -p.")
    _check_outputs(
        runs_file,
        [solutions_file, classes_file, census_file],
        baseline_file,
        traces_directory,
        force,
    )
    problem = components.problem(spec) if spec else None
    if census_file and problem:
        stream = stream_census_classes(census(problem))
        export_solutions(stream, census_file)
        _print_export_notice(stream.solution_count, "class", census_file)
        print_caveats(problem)
    if not needs_runs:
        return

    def select_runs(runs: list[Result]) -> list[Result]:
        runs = select_by_searchers(runs, searcher or ())
        return select_by_problem_instance(runs, problem) if problem else runs

    results = open_results(paths, select_runs)
    for path, one_per_class in ((solutions_file, False), (classes_file, True)):
        if path:
            stream = stream_run_solutions(results, one_per_class)
            export_solutions(stream, path)
            _print_export_notice(stream.solution_count, "solution", path)
            print_caveats(stream.problem)
    if runs_file:
        export_runs(results, runs_file)
        _print_export_notice(len(results), "run", runs_file)
    if baseline_file:
        _export_baseline(results, baseline_file)
    if traces_directory:
        trace_count = export_traces(group_by_searcher(results), traces_directory)
        _print_export_notice(trace_count, "trace", traces_directory)


def _check_outputs(
    runs_file: Path | None,
    solution_files: Sequence[Path | None],
    baseline_file: Path | None,
    traces_directory: Path | None,
    force: bool,
) -> None:
    """Raise `InputError` for an unsupported suffix or an existing output file."""
    if runs_file:
        get_file_format(runs_file, RUN_FORMATS)
    for path in filter(None, solution_files):
        get_file_format(path, SOLUTION_FORMATS)
    files = [path for path in (runs_file, *solution_files, baseline_file) if path]
    for path in files:
        if is_stream(path):
            continue
        if files.count(path) > 1:
            raise InputError(f"{path} is given for two outputs. Choose another name for one.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
    if traces_directory and traces_directory.is_dir() and any(traces_directory.iterdir()):
        raise InputError(
            f"{traces_directory} is not empty, and its files would be read with the traces."
        )


def _export_baseline(results: Sequence[Result], path: Path) -> None:
    summaries = summarize_runs(results)
    write_scores(summaries, path)
    error_messages = (message for run in summaries for message in run.metric_errors.values())
    for message in dict.fromkeys(error_messages):
        print_to_stderr(f"Warning: {message}")
    if contended_count := sum(run.contended for run in summaries):
        print_to_stderr(
            f"Warning: {format_count(contended_count, 'run')} waited for a CPU, so `compare` will "
            "not use their times."
        )
    _print_export_notice(len(summaries), "score", path)


def _print_export_notice(count: int, noun: str, path: Path) -> None:
    print_to_stderr(f"Wrote {format_count(count, noun)} to {path}.")
