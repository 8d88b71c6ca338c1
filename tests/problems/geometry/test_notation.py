"""Formatting and parsing of sums of line bundles."""

import numpy as np

from vacuabench.problems.geometry.notation import format_sum, format_sums, parse_sum


def create_sums_with_repeats():
    sums = np.random.default_rng(0).integers(-60, 61, (300, 5, 12))
    sums[::3, 1] = sums[::3, 0]
    sums[::7] = sums[0]
    return sums


def test_batch_formatting_matches_single_formatting():
    sums = create_sums_with_repeats()
    assert format_sums(sums) == [format_sum(bundles) for bundles in sums.tolist()]


def test_parsing_inverts_formatting():
    for bundles in create_sums_with_repeats().tolist():
        assert parse_sum(format_sum(bundles)) == sorted(bundles)
