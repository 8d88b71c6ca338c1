"""Messages to the user that are not part of a command's output."""

import sys

from vacuabench.core.document import remove_control_characters
lazy from vacuabench.core.problem import Problem


def print_to_stderr(message: str) -> None:
    """Print `message` on standard error, without control characters."""
    print(remove_control_characters(message, keep_lines=True), file=sys.stderr, flush=True)


def print_caveats(problem: Problem) -> None:
    """Print the caveats on the solutions of `problem`, if it has any, on standard error."""
    if caveats := problem.extras().get("caveats"):
        print_to_stderr(f"Note on {problem.spec}: {caveats}")
