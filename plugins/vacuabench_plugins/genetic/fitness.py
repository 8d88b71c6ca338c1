"""Decoding and evaluation of genomes, and the curves that both genetic algorithms log."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np

import vacuabench as vb

LOG_CAPACITY = 1000
"""The number of generations that can be evaluated between two calls of `flush_log`."""

_MAX_POPULATION_BITS = 10**8
_BIN_COUNT = 20
_FLOAT64_MANTISSA_BITS = 52
_FLOAT64_EXPONENT_MASK = 2047
_FLOAT64_EXPONENT_BIAS = 1023
_FLOAT32_MAX_EXPONENT = 127


class FitnessEvaluator(vb.Struct):
    """Evaluates populations, and logs a fitness histogram for each.

    A genome concatenates the binary or Gray code of each entry's level, most significant bit first.
    If the number of levels is not a power of two, the codes are spread evenly over the levels, so
    that every genome decodes to a state and every state has a genome.

    Attributes:
        level_counts: The number of levels of each entry.
        bit_counts: The number of bits that encode each entry.
        gray_mask: 1 for a Gray code, and 0 for a binary code.
        states: The decoded states of the last population.
        values: The values of `states`.
        value_words: A view of `values` as integers, for reading exponents.
        histograms: One row per buffered generation. Bin 0 counts solutions. Each other bin spans a
            factor of 2 in |value|, and the last contains the worst value of the first generation.
        log_evaluations: The run's evaluation count after each buffered generation.
        log_length: The number of buffered generations.
        max_exponent: The biased exponent of the last bin, or 0 before it is known.
    """

    run: vb.Run
    low: vb.State
    step: int
    level_counts: vb.Ints
    bit_counts: vb.Ints
    genome_length: int
    gray_mask: int
    states: vb.States
    values: vb.Floats
    value_words: vb.Ints
    histograms: vb.Array
    log_evaluations: vb.Ints
    log_length: vb.Var[int] = 0
    max_exponent: vb.Var[int] = 0

    @classmethod
    @contextmanager
    def open(cls, run: vb.Run, population_size: int) -> Iterator[Self]:
        """Yield an evaluator, and flush its log on exit.

        Raises:
            Skip: If a population would exceed `_MAX_POPULATION_BITS`.
        """
        space = run.space
        if population_size * space.log10_size / math.log10(2) > _MAX_POPULATION_BITS:
            raise vb.Skip(
                f"population={population_size} genomes of {space.dimension:,} entries exceed the "
                f"limit of {_MAX_POPULATION_BITS:.0e} bits"
            )
        level_counts = space.levels.astype(np.int64)
        bit_counts = np.maximum(1, np.ceil(np.log2(level_counts))).astype(np.int64)
        values = np.zeros(population_size)
        evaluator = cls(
            run=run,
            low=space.low.astype(space.dtype),
            step=space.step,
            level_counts=level_counts,
            bit_counts=bit_counts,
            genome_length=int(bit_counts.sum()),
            gray_mask=int(run.hints.gray_code),
            states=np.zeros((population_size, space.dimension), space.dtype),
            values=values,
            value_words=values.view(np.int64),
            histograms=np.zeros((LOG_CAPACITY, _BIN_COUNT), np.int32),
            log_evaluations=np.zeros(LOG_CAPACITY, np.int64),
        )
        try:
            yield evaluator
        finally:
            evaluator.flush_log()
            evaluator._log_bin_edges()

    def draw_genomes(self) -> vb.Array:
        """Return an initial population, one genome per row. By default its bits are uniform."""
        if self.run.hints.draw_population:
            return self._encode_states(self.run.random_states(len(self.values)))
        return self.run.rng.integers(0, 2, (len(self.values), self.genome_length), np.uint8)

    def _encode_states(self, states: vb.States) -> vb.Array:
        """Return for each state the genome with the smallest codes that decodes to it."""
        levels = (states.astype(np.int64) - self.low) // self.step
        codes = ((levels << self.bit_counts) + self.level_counts - 1) // self.level_counts
        if self.gray_mask:
            codes ^= codes >> 1
        shifts = np.repeat(np.cumsum(self.bit_counts), self.bit_counts) - 1
        shifts -= np.arange(self.genome_length)
        bits = np.repeat(codes, self.bit_counts, axis=1) >> shifts & 1
        return np.ascontiguousarray(bits, np.uint8)

    def flush_log(self) -> None:
        """Pass the buffered histograms to the run, and empty the buffer."""
        evaluations = self.log_evaluations[: self.log_length]
        histograms = self.histograms[: self.log_length]
        self.run.log_many("fitness histogram", evaluations, histograms)
        self.run.log_many("perfect share", evaluations, histograms[:, 0] / len(self.values))
        self.log_length = 0

    @vb.kernel
    def evaluate_genomes(self, genomes: vb.Array) -> None:
        """Evaluate one genome per row into `values`, and buffer their histogram."""
        for index in range(len(genomes)):
            self._decode_genome(genomes[index], self.states[index])
        self.run.evaluate_into(self.states, self.values)
        self._append_histogram()

    @vb.kernel(inline=True)
    def _decode_genome(self, genome: vb.Array, state: vb.State) -> None:
        bit_index = np.uint64(0)  # Unsigned, so that numba emits no check for a negative index.
        for position in range(len(state)):
            code = 0
            remaining_bits = self.bit_counts[position]
            while remaining_bits:
                code = 2 * code + (genome[bit_index] ^ (code & self.gray_mask))
                remaining_bits -= 1
                bit_index += np.uint64(1)
            level = (code * self.level_counts[position]) >> self.bit_counts[position]
            state[position] = self.low[position] + self.step * level

    @vb.kernel
    def _append_histogram(self) -> None:
        if not self.max_exponent:
            for word in self.value_words:
                self.max_exponent = max(self.max_exponent, _get_exponent(word))
        histogram = self.histograms[self.log_length]
        histogram[:] = 0
        last_bin = _BIN_COUNT - 1
        for index in range(len(self.values)):
            exponent_gap = self.max_exponent - _get_exponent(self.value_words[index])
            bin_index = min(max(last_bin - exponent_gap, 1), last_bin)
            histogram[bin_index if self.values[index] < 0 else 0] += 1
        self.log_evaluations[self.log_length] = self.run.evaluations()
        self.log_length += 1

    def _log_bin_edges(self) -> None:
        if not self.max_exponent:
            return
        last_edge_exponent = self.max_exponent - _FLOAT64_EXPONENT_BIAS + 1
        exponents = last_edge_exponent - np.arange(_BIN_COUNT - 1)[::-1]
        edges = -np.exp2(np.minimum(exponents, _FLOAT32_MAX_EXPONENT))
        self.run.log("fitness bins", [0, *edges])


@vb.kernel(inline=True)
def _get_exponent(word: int) -> int:
    """Return the biased exponent of the float64 whose bits are `word`."""
    return (word >> _FLOAT64_MANTISSA_BITS) & _FLOAT64_EXPONENT_MASK
