"""The options that several commands share, and their JSON output."""

import json
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from vacuabench.formats.spec import parse_integer

DEFAULT_RUN_DIRECTORY = Path("runs")


class Count(click.ParamType):  # type: ignore[type-arg]
    """An integer of at least `min_value`, which may be written as 1e6."""

    name = "integer"

    def __init__(self, min_value: int = 1) -> None:
        self.min_value = min_value

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = parse_integer(str(value))
        if number is None or number < self.min_value:
            self.fail(f"'{value}' is not an integer of at least {self.min_value}.", param, ctx)
        return number


problem_option = click.option(
    "-p", "--problem", "spec", required=True, metavar="SPEC", help="The problem."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
out_option = click.option(
    "--out",
    type=Path,
    default=DEFAULT_RUN_DIRECTORY,
    show_default=True,
    metavar="DIR",
    help="Where runs are stored.",
)
jobs_option = click.option(
    "--jobs", type=Count(), help="Runs at a time.  [default: one for each available core]"
)
fresh_option = click.option("--fresh", is_flag=True, help="Compute it even if it is cached.")
resume_option = click.option(
    "--resume", is_flag=True, help="Reuse what is stored for your own code, if it is unchanged."
)


def searchers_option[Command: Callable[..., Any]](help_text: str) -> Callable[[Command], Command]:
    """Return the option `-s`. `help_text` says what the command does with a searcher."""
    return click.option(
        "-s",
        "--searcher",
        "searchers",
        multiple=True,
        metavar="SPEC",
        help=f"{help_text} Repeatable.",
    )


def print_json(data: Any) -> None:
    """Print `data` as JSON. Infinity and NaN, which JSON lacks, become null."""
    text = json.dumps(data, default=_convert_for_json)
    click.echo(json.dumps(json.loads(text, parse_constant=lambda _: None), indent=1))


def _convert_for_json(value: Any) -> Any:
    if isinstance(value, Fraction) or not hasattr(value, "tolist"):
        return str(value)
    return value.tolist()
