"""The table of random CICYs, and its generator."""

import hashlib
import itertools
from collections import defaultdict

import numpy as np
import pytest

import vacuabench as vb
from vacuabench.problems.geometry.caveats import is_provably_favourable
from vacuabench.problems.geometry.cicy_generator import (
    INSTANCE_COUNTS,
    format_configuration,
    generate_cicys,
)
from vacuabench.problems.geometry.configurations import create_cicy
from vacuabench.problems.geometry.random_cicys import get_random_cicy, load_table


def test_table_never_changes():
    """Stored runs name a manifold by `h` and `instance` alone."""
    lines = [line for h, count in INSTANCE_COUNTS.items() for line in load_table()[h][:count]]
    assert hashlib.sha256("\n".join(lines).encode()).hexdigest().startswith("0320e9e1f53d9072")


@pytest.mark.parametrize("h", range(2, 9))
def test_generator_reproduces_start_of_table(h):
    generated = map(format_configuration, itertools.islice(generate_cicys(h), 5))
    assert list(generated) == load_table()[h][:5]


@pytest.mark.slow
@pytest.mark.parametrize(("h", "count"), INSTANCE_COUNTS.items())
def test_generator_reproduces_whole_table(h, count):
    generated = map(format_configuration, itertools.islice(generate_cicys(h), count))
    assert list(generated) == load_table()[h]


@pytest.mark.parametrize(("h", "count"), INSTANCE_COUNTS.items())
def test_instances_are_valid_and_distinct(h, count):
    cicys_by_invariants = defaultdict(list)
    for instance in range(count):
        cicy = get_random_cicy(h, instance)
        assert create_cicy(np.array(cicy.configuration)) == cicy
        assert len(cicy.equation_degrees) <= h + 2
        # Each invariant is unchanged by a permutation of the factors.
        slices = sorted(sorted(map(sorted, form)) for form in cicy.intersections.tolist())
        cicys_by_invariants[str((cicy.euler_number, sorted(cicy.c2), slices))].append(cicy)
    assert len(cicys_by_invariants) == count


@pytest.mark.parametrize("h", INSTANCE_COUNTS)
def test_problem_selects_favourable_instance(h):
    problem = vb.problem("lines", h=h, instance=3, gamma=1)
    assert problem.cicy == get_random_cicy(h, 3)
    assert problem.size == ("h", h)
    assert is_provably_favourable(problem.cicy)


def test_only_random_manifolds_have_instances():
    assert vb.problem("lines:h=7").has_instances
    assert not vb.problem("lines").has_instances
