"""The `vacuabench` command. The module of a subcommand is imported only when it is invoked."""

import atexit
import errno
import gc
import importlib
import io
import os
import shlex
import sys
from typing import Any

import click

from vacuabench.cli.exits import ExitCode
from vacuabench.utils.errors import ContractError, InputError, unknown_choice
from vacuabench.utils.streams import ignore_closed_pipes
from vacuabench.utils.thread_pools import SINGLE_THREAD_ENVIRONMENT
lazy from vacuabench.rendering.notices import print_to_stderr
lazy from vacuabench.runner.signals import SIGTERM_EXIT_CODE

_COMMAND_SUMMARIES = {
    "demo": "A short tour of the three problems that ends in a report.",
    "list": "Problems, searchers, measures and suites, with their parameters.",
    "run": "Run searchers on problems, and store the results.",
    "report": "Show every measure that stored runs support.",
    "reproduce": "Remake the papers' figures, and check their claims.",
    "census": "Count every solution of a problem.",
    "estimate": "Estimate the number of solutions where a census is out of reach.",
    "explain": "Show why a state has its value.",
    "import": "Verify another program's solutions, and store them as a run.",
    "export": "Write runs, solutions or traces for other programs.",
    "leaderboard": "Show the rankings, and rank your own searcher.",
    "compare": "Test new results for a regression.",
    "new": "Scaffold a searcher, a problem or a measure as a plugin.",
    "check": "Test plugins against the contract.",
}
_GC_THRESHOLD = 100_000
_ARGUMENTS_KEY = "vacuabench.arguments"


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMAND_SUMMARIES:
            return importlib.import_module(f"{__name__}.{cmd_name}_command").command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        raise unknown_choice("command", cmd_name, _COMMAND_SUMMARIES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMAND_SUMMARIES.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_ARGUMENTS_KEY] = list(args)
        return super().parse_args(ctx, args)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        ignore_closed_pipes()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a Latin-1 terminal has no δ
                stream.reconfigure(errors="replace")
        # Searchers are compared on one core, and idle BLAS threads slow the start.
        for name, value in SINGLE_THREAD_ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        try:
            return super().main(*arguments, **keywords)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            target = error.filename or "the output"
            print_to_stderr(f"Error: Cannot write {target}: {error.strerror}.")
            # Python would try to flush the remaining buffer at exit, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(ExitCode.BAD_INPUT)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (InputError, ContractError) as error:
            print_to_stderr(f"Error: {error}")
            sys.exit(ExitCode.BAD_INPUT)
        except KeyboardInterrupt:
            print_to_stderr(self._format_interruption(ctx))
            sys.exit(ExitCode.INTERRUPTED)
        except SystemExit as error:
            if error.code == SIGTERM_EXIT_CODE:
                print_to_stderr(self._format_interruption(ctx))
            raise

    def _format_interruption(self, ctx: click.Context) -> str:
        """Return the message after Ctrl-C or SIGTERM, with the command that resumes, if any."""
        command = self.get_command(ctx, ctx.invoked_subcommand) if ctx.invoked_subcommand else None
        if command is None or not any(option.name == "resume" for option in command.params):
            return "Interrupted."
        name, *arguments = ctx.meta[_ARGUMENTS_KEY]
        # `--fresh` would discard what has been stored.
        arguments = [argument for argument in arguments if argument not in ("--resume", "--fresh")]
        resume_command = shlex.join(["vacuabench", name, "--resume", *arguments])
        return f"Interrupted. The work so far is stored, and this resumes it:\n  {resume_command}"


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vacuabench")
def main() -> None:
    """Benchmark algorithms that search string landscapes.

    A SPEC is `name` or `name:key=value,key=value`, such as adk:n=1e6,delta=1e-10.
    """
    # Reading many runs creates many objects and no cycles, so most collections would be wasted.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # the final collections would take a tenth of a second
