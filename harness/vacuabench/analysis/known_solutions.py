"""A list of known solutions, against which a report measures recall."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.core.validated_calls import verify_states
from vacuabench.ground_truth.class_list import compute_class_keys, split_rows
from vacuabench.utils.arrays import Ints, States
from vacuabench.utils.errors import InputError
lazy from vacuabench.interchange.read_solutions import read_verified_states


@dataclass(frozen=True)
class KnownSolutions:
    """The classes of a list of solutions, which may be incomplete."""

    description: str
    """The name of the list in a report, such as "known solutions"."""
    class_keys: Ints
    """The distinct class keys. There is at least one."""
    notes: list[str]
    """Sentences on the entries that were excluded."""


def read_known_solutions(
    source: Any, problem: Problem, description: str = "known solutions"
) -> KnownSolutions:
    """Verify a list of solutions, and reduce it to classes.

    Args:
        source: States, one per row, or the path of any file that `import` reads.
        problem: The problem that they solve.
        description: The name of the list in a report.

    Raises:
        InputError: If the list cannot be read, or contains no solution of `problem`.
    """
    if isinstance(source, str | os.PathLike):
        states, rejections = read_verified_states(Path(source), problem)
        failures = [f"{location}: {cause}" for location, cause in rejections]
    else:
        states, failures = _select_solutions(source, problem)
    first_failure = f" The first is {failures[0]}" if failures else ""
    if not len(states):
        raise InputError(f"known_solutions holds no solution of '{problem.spec}'.{first_failure}")
    notes = []
    if failures:
        notes.append(
            f"Entries of the {description} that are no solutions are left out: "
            f"{len(failures):,}.{first_failure}"
        )
    return KnownSolutions(description, np.unique(compute_class_keys(problem, states)), notes)


def _select_solutions(source: Any, problem: Problem) -> tuple[States, list[str]]:
    try:
        states = problem.space.as_states(source)
    except InputError as error:
        raise InputError(f"known_solutions must be states or a path. {error}") from None
    is_solution = np.zeros(len(states), bool)
    for batch in split_rows(problem, len(states)):
        is_solution[batch] = verify_states(problem, states[batch])
    return states[is_solution], [f"row {row}." for row in np.flatnonzero(~is_solution)]
