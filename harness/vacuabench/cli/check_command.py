"""The command `vacuabench check`."""

import sys

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.cli.options import jobs_option
from vacuabench.runner.limits import Limits
lazy from vacuabench.plugin_tools.check_plugins import build_check_section, check_plugins
lazy from vacuabench.rendering.terminal import print_sections


@click.command("check")
@click.argument("specs", nargs=-1, metavar="[SPEC]...")
@click.option(
    "--patience",
    "idle_timeout",
    type=float,
    default=10.0,
    show_default=True,
    help="Seconds without an evaluation that count as a hang.",
)
@jobs_option
def command(specs: tuple[str, ...], idle_timeout: float, jobs: int | None) -> None:
    """Test plugins (default: all installed searchers and problems) against the contract.

    A SPEC can be a .py file. Exits with 1 if a check fails.
    """
    results_by_spec = check_plugins(specs, jobs, Limits(idle_timeout=idle_timeout))
    print_sections([build_check_section(results_by_spec)])
    all_results = (*results for results in results_by_spec.values())
    sys.exit(
        ExitCode.FAILED if any(result.error_message for result in all_results) else ExitCode.SUCCESS
    )
