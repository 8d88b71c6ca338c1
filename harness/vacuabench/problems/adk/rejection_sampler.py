"""Exactly uniform solutions for any weights, by rejection sampling.

The free fields are drawn independently with ⟨η_i⟩ = tanh βV_i. Their remainder then determines the
completion fields, which `completion.py` selects. The acceptance probability corrects for the
exponential tilt and for the varying number of completions.
"""

import math
from typing import Self

import numpy as np

from vacuabench import Array, Floats, Ints, Random, State, States, Struct, int64, kernel
from vacuabench.problems.adk.completion import compute_log_binomials, select_completion
from vacuabench.problems.adk.instance import IntegerInstance
from vacuabench.problems.adk.saddle_point import compute_beta

_BLOCK_SIZE = 1024
_DRAWS_PER_WORD = 4
_DRAWS_PER_BATCH = 1 << 25
_ATTEMPT_OVERHEAD = 100
"""The cost of completing one attempt, in draws of a field."""
_ENTRIES_PER_BATCH = 1 << 12


class RejectionSampler(Struct):
    """A `Sampler`. `Completion` documents the fields that it shares with this class."""

    free_weights: Ints
    """The weights, with 0 for the completion fields."""
    thresholds: Array
    """The integer part of 2^16 · P(η_i = +1)."""
    threshold_fractions: Floats
    """The fractional part of 2^16 · P(η_i = +1)."""
    table_fields: Ints
    table_sums: Ints
    table_signs: Ints
    max_window_count: int
    superincreasing_fields: Ints
    superincreasing_weights: Ints
    """The weights of `superincreasing_fields`, in descending order."""
    max_completion_sum: int
    band: Ints
    """A row (field, weight) for each field of the band. Each attempt permutes the rows."""
    band_weight: int
    log_subset_counts: Floats
    """For each k: ln C(band size, k) - `Completion.max_log_weight`."""
    min_sum: int
    max_sum: int
    beta: float
    random_words: Array
    random_draws: Array
    """A uint16 view of `random_words`."""

    @classmethod
    def from_instance(cls, instance: IntegerInstance, table_size: int | None = None) -> Self:
        """Create a sampler with `table_size` weights in its table, or else the fastest number."""
        weights = instance.weights
        order = np.argsort(weights, kind="stable")
        beta = compute_beta(instance)
        min_sum, max_sum = instance.sum_range
        window_width = max(0, max_sum - min_sum)
        completion = select_completion(weights[order], window_width, abs(beta), table_size)
        table_fields = order[: completion.table_size].copy()
        superincreasing_fields = order[completion.superincreasing_indices[::-1]]
        band_fields = order[completion.band]
        free_weights = weights.copy()
        free_weights[np.concatenate([table_fields, superincreasing_fields, band_fields])] = 0
        scaled_probabilities = (1 + np.tanh(beta * weights)) * 2**15
        thresholds = np.minimum(scaled_probabilities, 2**16 - 1).astype(np.uint16)
        random_words = np.zeros(_BLOCK_SIZE // _DRAWS_PER_WORD, np.uint64)
        return cls(
            free_weights=free_weights,
            thresholds=thresholds,
            threshold_fractions=scaled_probabilities - thresholds,
            table_fields=table_fields,
            table_sums=completion.table_sums,
            table_signs=completion.table_signs,
            max_window_count=completion.max_window_count,
            superincreasing_fields=superincreasing_fields,
            superincreasing_weights=weights[superincreasing_fields],
            max_completion_sum=completion.max_sum,
            band=np.column_stack([band_fields, weights[band_fields]]),
            band_weight=int(weights[band_fields].sum()),
            log_subset_counts=compute_log_binomials(len(band_fields)) - completion.max_log_weight,
            min_sum=min_sum,
            max_sum=max_sum,
            beta=beta,
            random_words=random_words,
            random_draws=random_words.view(np.uint16),
        )

    def draw(self, rng: np.random.Generator) -> States:
        """Return the solutions that one batch of attempts gives, possibly none."""
        n = len(self.free_weights)
        states = np.empty((1 + _ENTRIES_PER_BATCH // n, n), np.int8)
        attempt_count = 1 + _DRAWS_PER_BATCH // (n + _ATTEMPT_OVERHEAD)
        return states[: self._fill_states(Random.seeded_by(rng), states, attempt_count)]

    @kernel
    def _fill_states(self, random: Random, states: States, attempt_count: int) -> int:
        accepted_count = 0
        for _ in range(attempt_count):
            state = states[accepted_count]
            free_sum = self._draw_free_fields(random, state)
            accepted_count += self._try_completion(random, state, free_sum)
            if accepted_count == len(states):
                break
        return accepted_count

    @kernel
    def _draw_free_fields(self, random: Random, state: State) -> int:
        """Draw all fields and return the signed sum of the free ones.

        A vectorised loop compares 16 random bits with each threshold. Only a tie needs more bits.
        """
        total = 0
        draws = self.random_draws
        for start in range(0, len(state), _BLOCK_SIZE):
            block = state[start : start + _BLOCK_SIZE]
            weights = self.free_weights[start : start + _BLOCK_SIZE]
            thresholds = self.thresholds[start : start + _BLOCK_SIZE]
            for word in range((len(block) + _DRAWS_PER_WORD - 1) // _DRAWS_PER_WORD):
                self.random_words[word] = random.bits()
            has_tie = 0
            for i in range(len(block)):
                is_positive = draws[i] < thresholds[i]
                block[i] = 1 if is_positive else -1
                total += weights[i] if is_positive else -weights[i]
                has_tie |= draws[i] == thresholds[i]
            if not has_tie:
                continue
            fractions = self.threshold_fractions[start : start + _BLOCK_SIZE]
            for i in range(len(block)):
                if draws[i] == thresholds[i] and random.uniform() < fractions[i]:
                    block[i] = 1
                    total += 2 * weights[i]
        return total

    @kernel
    def _try_completion(self, random: Random, state: State, free_sum: int) -> bool:
        """Set the completion fields, and return whether the state is accepted."""
        low = self.min_sum - free_sum
        high = self.max_sum - free_sum
        positive_count, band_sum = self._draw_band(random, low - self.max_completion_sum)
        if not low - self.max_completion_sum <= band_sum <= high + self.max_completion_sum:
            return False
        # The first term cancels the probability of the band's subset, and the second the tilt.
        log_tilt = self.beta * (low if self.beta > 0 else high)
        probability = math.exp(self.log_subset_counts[positive_count] + log_tilt)
        low -= band_sum
        high -= band_sum
        for i in range(len(self.superincreasing_fields)):
            sign = 1 if high > -low else -1
            state[self.superincreasing_fields[i]] = sign
            low -= sign * self.superincreasing_weights[i]
            high -= sign * self.superincreasing_weights[i]
        first_match = int64(np.searchsorted(self.table_sums, low, "left"))
        match_count = int64(np.searchsorted(self.table_sums, high, "right")) - first_match
        if random.uniform() * self.max_window_count >= match_count * probability:
            return False
        signs = self.table_signs[first_match + random.below(match_count)]
        for i in range(len(self.table_fields)):
            state[self.table_fields[i]] = 2 * (signs >> i & 1) - 1
        for i in range(len(self.band)):
            state[self.band[i, 0]] = 1 if i < positive_count else -1
        return True

    @kernel
    def _draw_band(self, random: Random, min_band_sum: int) -> tuple[int, int]:
        """Set fields of the band to +1 in random order until its sum reaches `min_band_sum`.

        Returns:
            The number of fields at +1, which are now the first rows of `band`, and the sum.
        """
        band = self.band
        count = 0
        total = -self.band_weight
        while total < min_band_sum and count < len(band):
            other = count + random.below(len(band) - count)
            for column in range(2):
                band[count, column], band[other, column] = band[other, column], band[count, column]
            total += 2 * band[count, 1]
            count += 1
        return count, total
