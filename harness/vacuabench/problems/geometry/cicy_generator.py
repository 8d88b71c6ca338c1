"""Generator of random favourable CICYs, by repeated splitting of an equation.

`python -m vacuabench.problems.geometry.cicy_generator` prints the table `random_cicys.txt`.
"""

import itertools
import random
from collections.abc import Hashable, Iterator

import numpy as np

from vacuabench import InputError
from vacuabench.problems.geometry.caveats import is_provably_favourable
from vacuabench.problems.geometry.cicy import Cicy
from vacuabench.problems.geometry.configurations import create_cicy

INSTANCE_COUNTS = {2: 10, 3: 50} | dict.fromkeys(range(4, 11), 100)
"""The number of tabulated manifolds for each h. Raising it leaves earlier instances unchanged."""
MAX_EXCESS_EQUATIONS = 2
"""A manifold has at most h plus this many equations, which keeps its cohomology tractable."""

_IN_ONE_FACTOR = [((5,),), ((2, 4),), ((3, 3),), ((2, 2, 3),), ((2, 2, 2, 2),)]
_HYPERSURFACES = [((2,), (4,)), ((3,), (3,)), ((2,), (2,), (3,)), ((2,), (2,), (2,), (2,))]
_PART_COUNTS = (2, 3, 4)
_MAX_SPLIT_ATTEMPTS = 200


def generate_cicys(h: int) -> Iterator[Cicy]:
    """Yield a fixed sequence of favourable CICYs with h11 = `h` and distinct topological data."""
    rng = random.Random(h)
    initial_cicys = [Cicy(rows) for rows in _IN_ONE_FACTOR + _HYPERSURFACES if len(rows) <= h]
    fingerprints = set()
    while True:
        cicy = _split_repeatedly(initial_cicys[_draw_index(len(initial_cicys), rng)], h, rng)
        if cicy is None:
            continue
        fingerprint = _compute_fingerprint(cicy)
        if fingerprint not in fingerprints and is_provably_favourable(cicy):
            fingerprints.add(fingerprint)
            yield cicy


def format_configuration(cicy: Cicy) -> str:
    """Return the line of the table for `cicy`: its rows, with one digit per entry."""
    return " ".join("".join(map(str, row)) for row in cicy.configuration)


def _split_repeatedly(cicy: Cicy, h: int, rng: random.Random) -> Cicy | None:
    """Split until there are `h` rows. Return None if that fails or gives too many equations."""
    attempt_count = 0
    while len(cicy.equation_degrees) <= cicy.h + MAX_EXCESS_EQUATIONS:
        if cicy.h == h:
            return cicy
        if attempt_count == _MAX_SPLIT_ATTEMPTS:
            break
        attempt_count += 1
        cicy = _split_equation(cicy, rng) or cicy
    return None


def _split_equation(cicy: Cicy, rng: random.Random) -> Cicy | None:
    """Split a random column. Return None if the result is invalid or has the same χ."""
    columns = list(cicy.equation_degrees)
    column = columns.pop(_draw_index(len(columns), rng))
    part_count = _PART_COUNTS[_draw_index(len(_PART_COUNTS), rng)]
    parts = [[0] * cicy.h for _ in range(part_count)]
    for factor, degree in enumerate(column):
        for _ in range(degree):
            parts[_draw_index(part_count, rng)][factor] += 1
    if not all(map(any, parts)):
        return None
    new_columns = [(*degrees, 0) for degrees in columns] + [(*part, 1) for part in parts]
    try:
        split_cicy = create_cicy(np.transpose(new_columns))
    except InputError:
        return None
    return None if split_cicy.euler_number == cicy.euler_number else split_cicy


def _draw_index(count: int, rng: random.Random) -> int:
    # `random()` is the only method whose sequence Python guarantees across versions.
    return int(rng.random() * count)


def _compute_fingerprint(cicy: Cicy) -> Hashable:
    """Return a function of χ, c₂(TX) and d_ijl that is invariant under permuting the factors."""
    factor_invariants = (
        (c2, *sorted(tuple(sorted(row)) for row in form))
        for c2, form in zip(cicy.c2.tolist(), cicy.intersections.tolist(), strict=True)
    )
    return cicy.euler_number, *sorted(factor_invariants)


def print_table() -> None:
    """Print the contents of `random_cicys.txt`."""
    for h, count in INSTANCE_COUNTS.items():
        for cicy in itertools.islice(generate_cicys(h), count):
            print(format_configuration(cicy))


if __name__ == "__main__":
    print_table()
