"""Random and user-supplied weights V_i: half the energy gap between the two vacua of a field.

Equation numbers refer to Krippendorf and Vall Camell, "Towards structures in the flux landscape at
large number of moduli".
"""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from vacuabench import Floats, InputError, Space, read_numbers

type Distribution = Literal["normal", "uniform", "constant", "stepwise"]

DISCRETE_DISTRIBUTIONS = ("constant", "stepwise")

_BLOCK_SIZE = 1 << 16
_COLUMN_NAMES = ("weight", "weights", "v", "v_i", "v_diff", "vdiff", "w")
_MAX_WEIGHT = 1e100
_DEFAULT_WEIGHT_BOUND = 10.0
"""Exceeds the constant and step-wise weights, and is 14 standard deviations of a normal weight."""


def draw_weights(distribution: Distribution, n: int, instance: int, cutoff: float) -> Floats:
    """Draw the weights of one instance.

    Args:
        distribution: The distribution of the weights.
        n: The number of fields.
        instance: The seed.
        cutoff: The smallest α₄ of the distribution "uniform".
    """
    if distribution == "constant":
        return np.ones(n)
    if distribution == "stepwise":  # eq. (20)
        return np.repeat([1.0, 3.0, 7.0], [(n + 2) // 3, (n + 1) // 3, n // 3])
    # The salt b"adk" separates this random stream from that of a searcher with seed `instance`.
    rng = np.random.default_rng([instance, int.from_bytes(b"adk")])
    if distribution == "normal":
        return _draw_in_blocks(n, lambda size: _draw_normal_weights(rng, size))
    return _draw_in_blocks(n, lambda size: _draw_quartic_weights(rng, size, cutoff))


def compute_weight_bound(distribution: Distribution, cutoff: float) -> float:
    """Return an upper bound of the weights of `draw_weights`, without drawing them."""
    return (
        max(_DEFAULT_WEIGHT_BOUND, 1 / cutoff**3)
        if distribution == "uniform"
        else _DEFAULT_WEIGHT_BOUND
    )


def read_weights(path: Path) -> Floats:
    """Read a list of weights. Raises `InputError` if one is out of range, or all are 0."""
    numbers = read_numbers(path, _COLUMN_NAMES, amounts=True)
    if len(numbers) > Space.MAX_DIMENSION:
        raise InputError(
            f"{path} holds {len(numbers):,} weights. The limit is {Space.MAX_DIMENSION:,}."
        )
    weights = np.array(numbers, dtype=float)
    is_invalid = ~((weights >= 0) & (weights <= _MAX_WEIGHT))
    if is_invalid.any():
        index = int(is_invalid.argmax())
        raise InputError(
            f"{path}: weight {index + 1} is {weights[index]}. Each weight must be between 0 and "
            f"{_MAX_WEIGHT:g}."
        )
    if weights.max() < 1 / _MAX_WEIGHT:
        raise InputError(f"{path}: every weight is 0, or below {1 / _MAX_WEIGHT:g}.")
    return weights


def _draw_normal_weights(rng: np.random.Generator, size: int) -> Floats:
    """Draw from eq. (15). Half the difference of two standard normals has variance 1/2."""
    return np.abs(rng.standard_normal(size)) * np.sqrt(0.5)


def _draw_quartic_weights(rng: np.random.Generator, size: int, cutoff: float) -> Floats:
    """Draw couplings from eq. (14), and evaluate the potential at the minima of eq. (4)."""
    uniform2, alpha3, uniform4 = rng.random((size, 3)).T
    alpha2 = -uniform2
    alpha4 = cutoff + (1 - cutoff) * uniform4
    discriminant = 9 * alpha3 * alpha3 - 32 * alpha2 * alpha4
    # Unlike sqrt, pow rounds differently on different machines, which would change the instance.
    return alpha3 * discriminant * np.sqrt(discriminant) / (512 * alpha4 * alpha4 * alpha4)


def _draw_in_blocks(n: int, draw_block: Callable[[int], Floats]) -> Floats:
    weights = np.empty(n)
    for start in range(0, n, _BLOCK_SIZE):
        weights[start : start + _BLOCK_SIZE] = draw_block(min(_BLOCK_SIZE, n - start))
    return weights
