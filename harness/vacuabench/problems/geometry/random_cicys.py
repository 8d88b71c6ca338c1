"""The table of random favourable CICYs, which `cicy_generator.py` wrote."""

import functools
from importlib import resources

from vacuabench import InputError
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.configurations import parse_favourable_cicy


@functools.cache
def get_random_cicy(h: int, instance: int) -> Cicy:
    """Return a random favourable CICY. The result never changes between releases.

    Args:
        h: The Hodge number h11.
        instance: The index among the manifolds with this h11, from 0.

    Raises:
        InputError: If the table has no such manifold.
    """
    table = load_table()
    if h not in table:
        raise InputError(f"Random CICYs need h from {min(table)} to {max(table)}, got h={h}.")
    if instance >= len(table[h]):
        raise InputError(
            f"There are {len(table[h])} random CICYs with h={h}, so instance must be from 0 to "
            f"{len(table[h]) - 1}, got instance={instance}."
        )
    return parse_favourable_cicy(table[h][instance])


@functools.cache
def load_table() -> dict[int, list[str]]:
    """Return the configuration matrices of each h as text, in the order of their instances."""
    table: dict[int, list[str]] = {}
    for line in resources.read_text(__package__, "random_cicys.txt").splitlines():
        table.setdefault(len(line.split()), []).append(line)
    return table
