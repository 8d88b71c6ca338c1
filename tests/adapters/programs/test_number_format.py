"""Tests of the kernels that format numbers, against Python's own conversions."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vacuabench.adapters.programs.number_format import MAX_FLOAT_LENGTH, write_float, write_integer


def format_number(write, number):
    text = np.zeros(2 * MAX_FLOAT_LENGTH, np.uint8)
    return text[: write(number, text, 0)].tobytes().decode()


@settings(max_examples=500)
@given(st.floats(allow_nan=False))
def test_float_reads_back_exactly(number):
    text = format_number(write_float, number)
    assert float(text) == number
    assert len(text) <= MAX_FLOAT_LENGTH


def test_random_bit_patterns_and_neighbours_of_powers_read_back_exactly():
    infinity_bits = 0x7FF << 52  # Smaller bit patterns are the finite non-negative floats.
    random_floats = np.random.default_rng(0).integers(infinity_bits, size=50_000).view(np.float64)
    powers = [math.ldexp(1, exponent) for exponent in range(-1074, 1024)]
    powers += [float(f"1e{exponent}") for exponent in range(-323, 309)]
    numbers = [*random_floats, *powers, *np.nextafter(powers, 0), *np.nextafter(powers, np.inf)]
    expected = [-number for number in numbers]
    assert [float(format_number(write_float, number)) for number in expected] == expected


@pytest.mark.parametrize(
    "text", ["0", "-1", "-12", "-1.5", "-0.25", "-0.0009765625", "-1000000", "-1e22", "-inf"]
)
def test_short_float_uses_conventional_notation(text):
    assert format_number(write_float, float(text)) == text


@given(st.integers(-(2**62), 2**62))
def test_integer_matches_str(number):
    assert format_number(write_integer, number) == str(number)
