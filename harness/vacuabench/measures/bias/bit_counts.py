"""Kernels on packed spin samples, in a separate module so that `list` does not import numba."""

from vacuabench.jit.intrinsics import popcount
from vacuabench.jit.kernel import kernel
from vacuabench.utils.arrays import Array, Floats, Ints

_WORDS_PER_BLOCK = 512
"""Blocks of this size stay in the processor's cache."""


@kernel
def add_distances(words: Ints, distances: Floats) -> None:
    """Add the Hamming distance of each pair of rows to the lower triangle of `distances`."""
    for start in range(0, words.shape[1], _WORDS_PER_BLOCK):
        for row in range(len(words)):
            block = words[row, start : start + _WORDS_PER_BLOCK]
            for other_row in range(row):
                other_block = words[other_row, start : start + _WORDS_PER_BLOCK]
                distance = 0
                for index in range(len(block)):
                    distance += popcount(block[index] ^ other_block[index])
                distances[row, other_row] += distance


@kernel
def count_bits(words: Ints, high_counts: Array, flip_counts: Array) -> None:
    """Count for each position the rows in which it is set, and those in which it has changed."""
    for column in range(words.shape[1]):
        word_high_counts = high_counts[64 * column : 64 * column + 64]
        word_flip_counts = flip_counts[64 * column : 64 * column + 64]
        for row in range(len(words)):
            word = words[row, column]
            changed_bits = word ^ words[max(row - 1, 0), column]
            for bit in range(64):
                word_high_counts[bit] += word >> bit & 1
                word_flip_counts[bit] += changed_bits >> bit & 1
