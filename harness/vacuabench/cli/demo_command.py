"""`vacuabench demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from vacuabench.cli.output import Output, output_options
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.reproduction.demo import run_demo

_DEFAULT_HTML_PATH = Path("vacuabench-demo.html")


@click.command("demo")
@click.option("--out", type=Path, metavar="DIR", help="Keep the runs in this directory.")
@output_options
def command(out: Path | None, **options: Any) -> None:
    """Search three problems for about a minute. The whole report goes into an HTML file."""
    output = Output(**options)
    output = replace(output, html=output.html or _DEFAULT_HTML_PATH)
    print_to_stderr("Searching monads, line bundle sums and vacua of the ADK model.")
    output.write(*run_demo(out))
