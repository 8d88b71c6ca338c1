"""A random generator that inlines into kernels, and 64-bit hashes of states."""

import random

import numpy as np

from vacuabench.jit.intrinsics import multiply_high
from vacuabench.jit.kernel import kernel
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array, Ints, int64
from vacuabench.utils.errors import ContractError

# The constants of wyrand.
_INCREMENT = np.uint64(0xA0761D6478BD642F)
_XOR_MASK = np.uint64(0xE7037ED1A0B428DB)
_INVERSE_INCREMENT = np.uint64(pow(int(_INCREMENT), -1, 1 << 64))
_MANTISSA_BITS = 53
_MAX_NUMBA_SEED = 2**32 - 1


class Random(Struct):
    """A seeded generator that works inside kernels: Wang Yi's wyrand. `run.random` is one.

    Each number is a function of a counter, so later numbers can be computed in advance.
    """

    counter: Var[int]
    """The state of the generator."""

    @classmethod
    def seeded_by(cls, rng: np.random.Generator) -> Random:
        """Return a new generator.

        Args:
            rng: The numpy generator from which its seed is drawn.
        """
        return cls(counter=int(rng.integers(1 << 63)))

    @kernel(inline=True)
    def foresee(self, draws: int) -> np.uint64:
        """Return the result of a future call of `bits`, without advancing the generator.

        Args:
            draws: The offset of that draw, where 1 is the next.
        """
        counter = np.uint64(self.counter) + np.uint64(draws) * _INCREMENT
        return multiply_high(counter, counter ^ _XOR_MASK) ^ (counter * (counter ^ _XOR_MASK))

    @kernel(inline=True)
    def foresee_below(self, draws: int, bound: int) -> int:
        """Return the result of a future call of `below`, without advancing the generator.

        Args:
            draws: The offset of that draw, where 1 is the next.
            bound: The exclusive upper bound.
        """
        return scale_bits(self.foresee(draws), bound)

    @kernel(inline=True)
    def skip(self, draws: int) -> None:
        """Advance the generator.

        Args:
            draws: The number of draws to skip.
        """
        self.counter = int64(np.uint64(self.counter) + np.uint64(draws) * _INCREMENT)

    @kernel(inline=True)
    def draws_since(self, counter: int) -> int:
        """Return the number of draws since an earlier state of the generator.

        Args:
            counter: The value that the field `counter` had then.
        """
        return int64((np.uint64(self.counter) - np.uint64(counter)) * _INVERSE_INCREMENT)

    @kernel(inline=True)
    def bits(self) -> np.uint64:
        """Return 64 random bits."""
        random_bits = self.foresee(1)
        self.skip(1)
        return random_bits

    @kernel(inline=True)
    def below(self, bound: int) -> int:
        """Return a uniform integer from 0 to `bound - 1`.

        Args:
            bound: The exclusive upper bound.

        Raises:
            ContractError: If `bound` is below 1.
        """
        if bound < 1:
            raise ContractError("below: expected bound >= 1.")
        return scale_bits(self.bits(), bound)

    @kernel(inline=True)
    def uniform(self) -> float:
        """Return a uniform float in [0, 1)."""
        return int64(self.bits() >> np.uint64(64 - _MANTISSA_BITS)) * 2.0**-_MANTISSA_BITS


@kernel(inline=True)
def scale_bits(bits: np.uint64, bound: int) -> int:
    """Map 64 random bits to [0, bound). The relative bias is less than bound / 2⁶⁴."""
    return int64(multiply_high(bits, np.uint64(bound)))


@kernel(inline=True)
def mix(word: int) -> int:
    """Return a 64-bit hash of an integer, computed by one step of SplitMix64.

    Args:
        word: A 64-bit integer.
    """
    bits = np.uint64(word) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int64(bits ^ (bits >> np.uint64(31)))


@kernel(inline=True)
def compute_entry_key(position: int, entry: int) -> int:
    """Return the term of one entry in a state's hash. It does not depend on the array's dtype."""
    key = mix((position << 8) | (entry & 0xFF))
    high_bits = (entry + 128) >> 8  # 0 for an entry that fits int8
    return mix(key ^ high_bits) if high_bits else key


@kernel
def compute_state_key(state: Array) -> int:
    """Return a 64-bit hash. It is an XOR over the entries, so that a change updates it in O(1)."""
    key = 0
    for position in range(len(state)):
        key ^= compute_entry_key(position, state[position])
    return key


def compute_state_keys(states: Array) -> Ints:
    """Return the hash of each row of an integer array."""
    keys = np.empty(len(states), np.int64)
    _fill_keys(np.ascontiguousarray(states, np.int64), keys)
    return keys


@kernel
def _fill_keys(states: Ints, keys: Ints) -> None:
    for row in range(len(states)):
        keys[row] = compute_state_key(states[row])


@kernel
def seed_numba(seed: int) -> None:
    """Seed the calling thread's generators behind `np.random` and `random` in compiled code.

    Python's functions of those names do not affect them.

    Args:
        seed: An integer from 0 to 2³² - 1.
    """
    np.random.seed(seed)
    # Both are Mersenne Twisters, which would give the same stream for the same seed.
    random.seed(mix(seed) & _MAX_NUMBA_SEED)
