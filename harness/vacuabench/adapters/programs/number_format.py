"""Kernels that write numbers as ASCII into a byte array.

Python's `repr` takes several times as long as the evaluation of a monad.
"""

import math
from fractions import Fraction

import numpy as np

from vacuabench.jit.intrinsics import multiply_high
from vacuabench.jit.kernel import kernel
from vacuabench.utils.arrays import Array, int64

MAX_FLOAT_LENGTH = len("-1.2345678901234567e-308")

_SIGNIFICANT_DIGITS = 17
"""Enough for `strtod` to read any float64 back exactly."""
_MIN_DECIMAL_EXPONENT = -324
_MAX_DECIMAL_EXPONENT = 308
_MAX_LEADING_ZEROS = 4
_LOG10_OF_2 = math.log10(2)
_SIGNIFICAND_LIMIT = 10**_SIGNIFICANT_DIGITS
_ZERO = ord("0")
_MINUS = ord("-")
_POINT = ord(".")
_EXPONENT_MARK = ord("e")
_INFINITY_TEXT = tuple(b"inf")


def _tabulate_scale_factors() -> tuple[Array, Array]:
    """Return m and b with m · 2^b ≈ 10^(16 - e) and 2^63 ≤ m < 2^64, for each exponent e."""
    mantissas = []
    binary_exponents = []
    for decimal_exponent in range(_MIN_DECIMAL_EXPONENT, _MAX_DECIMAL_EXPONENT + 1):
        power = _SIGNIFICANT_DIGITS - 1 - decimal_exponent
        binary_exponent = math.floor(power * math.log2(10)) - 63
        mantissas.append(round(Fraction(10) ** power / Fraction(2) ** binary_exponent))
        binary_exponents.append(binary_exponent)
    return np.array(mantissas, np.uint64), np.array(binary_exponents, np.int64)


_SCALE_MANTISSAS, _SCALE_EXPONENTS = _tabulate_scale_factors()


@kernel
def write_integer(number: int, text: Array, offset: int) -> int:
    """Write `number` in decimal at `text[offset]`, and return the offset after it."""
    if number < 0:
        text[offset] = _MINUS
        offset += 1
    magnitude = abs(number)
    return _write_digits(magnitude, _count_digits(magnitude), text, offset)


@kernel
def write_float(number: float, text: Array, offset: int) -> int:
    """Write a number that is not NaN as C's `%.17g` does, and return the offset after it.

    The last digit may differ from C's, and the exponent has no plus sign or padding. The text
    always reads back as `number`, except that -0.0 is written as 0.
    """
    if number == 0:
        return write_integer(0, text, offset)
    if number < 0:
        text[offset] = _MINUS
        offset += 1
    if math.isinf(number):
        for index, character in enumerate(_INFINITY_TEXT):
            text[offset + index] = character
        return offset + len(_INFINITY_TEXT)
    significand, exponent = _convert_to_decimal(abs(number))
    is_scientific = not -_MAX_LEADING_ZEROS <= exponent < _SIGNIFICANT_DIGITS
    fraction_length = _SIGNIFICANT_DIGITS - 1 - (0 if is_scientific else exponent)
    while fraction_length > 0 and significand % 10 == 0:
        significand //= 10
        fraction_length -= 1
    digit_count = max(_count_digits(significand), fraction_length + 1)
    end = _write_digits(significand, digit_count, text, offset)
    if fraction_length > 0:
        for index in range(end, end - fraction_length, -1):
            text[index] = text[index - 1]
        text[end - fraction_length] = _POINT
        end += 1
    if is_scientific:
        text[end] = _EXPONENT_MARK
        end = write_integer(exponent, text, end + 1)
    return end


@kernel(inline=True)
def _convert_to_decimal(magnitude: float) -> tuple[int, int]:
    """Return s and e with s · 10^(e - 16) ≈ `magnitude`, where s has 17 digits.

    The relative error is at most 5e-17 from rounding s and 4e-19 from the 64-bit product. That is
    below half the spacing of float64, which is at least 5.5e-17.
    """
    fraction, binary_exponent = math.frexp(magnitude)
    mantissa = np.uint64(int64(fraction * 2.0**53)) << np.uint64(11)
    exponent = math.floor((binary_exponent - 1) * _LOG10_OF_2)  # Exact, or too low by 1.
    while True:
        row = exponent - _MIN_DECIMAL_EXPONENT
        product = multiply_high(mantissa, _SCALE_MANTISSAS[row])
        fraction_bit_count = -binary_exponent - _SCALE_EXPONENTS[row]
        significand = (int64(product >> np.uint64(fraction_bit_count - 1)) + 1) >> 1
        if significand < _SIGNIFICAND_LIMIT:
            return significand, exponent
        exponent += 1


@kernel(inline=True)
def _count_digits(magnitude: int) -> int:
    digit_count = 1
    while magnitude >= 10:
        magnitude //= 10
        digit_count += 1
    return digit_count


@kernel(inline=True)
def _write_digits(magnitude: int, digit_count: int, text: Array, offset: int) -> int:
    """Write `magnitude` with leading zeros, and return the offset after it."""
    remaining = np.uint64(magnitude)
    for index in range(offset + digit_count - 1, offset - 1, -1):
        text[index] = np.uint64(_ZERO) + remaining % np.uint64(10)
        remaining //= np.uint64(10)
    return offset + digit_count
