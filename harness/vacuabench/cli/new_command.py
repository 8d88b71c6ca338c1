"""The command `vacuabench new`."""

from pathlib import Path

import click

lazy from vacuabench.plugin_tools.scaffold import create_scaffold

_EXAMPLE_COMMANDS = frozendict(
    searcher="leaderboard bicubic-completeness -s {name}",
    problem="run -p {name} -s metropolis --seconds 1",
    measure="report runs --only {name}",
)


@click.command("new")
@click.argument("kind", type=click.Choice(list(_EXAMPLE_COMMANDS), case_sensitive=False))
@click.argument("name")
def command(kind: str, name: str) -> None:
    """Write an installable plugin, with a test and a workflow, into the directory NAME."""
    package_directory = create_scaffold(kind, name, Path())
    click.echo(f"Wrote {package_directory}/. Next:\n")
    click.echo(f"  pip install -e ./{name}")
    click.echo(f"  vacuabench check {name}")
    click.echo(f"  vacuabench {_EXAMPLE_COMMANDS[kind].format(name=name)}")
