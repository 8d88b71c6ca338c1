"""`vacuabench explain`."""

import os
from collections.abc import Mapping
from pathlib import Path

import click

from vacuabench.cli.options import Count, json_option, print_json
from vacuabench.core.document import Section, Table, Text
from vacuabench.formats.numbers import format_count, format_property
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import RUN_SUFFIX, read_text
lazy from vacuabench.core.problem import Problem
lazy from vacuabench.formats.number_files import read_numbers
lazy from vacuabench.registry import components
lazy from vacuabench.rendering.terminal import print_sections
lazy from vacuabench.storage.store import read_run
lazy from vacuabench.utils.arrays import State

_NUMBER_FILE_SUFFIXES = (".npy", ".csv", ".tsv")


@click.command("explain", context_settings={"ignore_unknown_options": True})
@click.option(
    "-p", "--problem", "spec", metavar="SPEC", help="The problem; optional for a run file."
)
@click.option(
    "--solution",
    "solution_number",
    type=Count(),
    default=1,
    help="The number of a solution in a run file, from 1.",
)
@json_option
@click.argument("source", metavar="STATE")
def command(spec: str | None, solution_number: int, as_json: bool, source: str) -> None:
    """Show why STATE has its value.

    STATE is a list of entries, a file that holds one, or a run file. A monad can also be written

    \b
      vacuabench explain -p monad "O(1,0)^3 + O(0,1)^3 -> O(1,1) + O(2,2)"
    """
    if source.endswith(RUN_SUFFIX):
        problem, state = _read_stored_solution(Path(source), solution_number, spec)
    elif spec is None:
        raise InputError("Name the problem, as in -p monad.")
    else:
        problem = components.problem(spec)
        state = _read_state(problem, source)
    explanation = problem.explain(state)
    if as_json:
        print_json(explanation)
    else:
        print_sections([_build_section(problem.spec, explanation)])


def _read_stored_solution(path: Path, number: int, spec: str | None) -> tuple[Problem, State]:
    result = read_run(path)
    problem = components.problem(spec) if spec else result.problem
    if number > len(result.found):
        raise InputError(
            f"{path} holds {format_count(len(result.found), 'solution')}, got --solution {number}."
        )
    *_, last_batch = result.found.first(number).batches()
    return problem, problem.encode(last_batch[-1])


def _read_state(problem: Problem, source: str) -> State:
    is_file = os.path.exists(source)  # noqa: PTH110 (`Path.exists` raises on a very long name)
    if is_file and Path(source).suffix.lower() in _NUMBER_FILE_SUFFIXES:
        return problem.encode(read_numbers(Path(source), ("state", "eta")))
    text = read_text(Path(source)) if is_file else source
    try:
        return problem.parse(text)
    except InputError as error:
        prefix = source if is_file else "The argument is not a file, and not a state"
        raise InputError(f"{prefix}: {error}") from None


def _build_section(title: str, explanation: Mapping[str, object]) -> Section:
    """Put the scalars in one table, each nested mapping in another, and the caveats last."""
    entries = dict(explanation)
    caveats = entries.pop("caveats", None)
    scalars = {key: value for key, value in entries.items() if not isinstance(value, Mapping)}
    section = Section(title, [_build_table("", scalars)])
    for key, value in entries.items():
        if isinstance(value, Mapping):
            section.blocks.append(_build_table(key, value))
    if caveats:
        section.blocks.append(Text(str(caveats), "bad"))
    return section


def _build_table(title: str, entries: Mapping[str, object]) -> Table:
    rows = [[str(key), format_property(value)] for key, value in entries.items()]
    return Table(["", ""], rows, "ll", title)
