"""Exactly uniform solutions for weights with few distinct values."""

import numpy as np

from vacuabench import States
from vacuabench.problems.adk.instance import IntegerInstance
from vacuabench.problems.adk.saddle_point import compute_beta

_ATTEMPTS_PER_BATCH = 4096
_ENTRIES_PER_BATCH = 1 << 16


class DiscreteSampler:
    """A `Sampler` that draws how many fields of each weight are +1, and then which ones."""

    def __init__(self, instance: IntegerInstance) -> None:
        self.instance = instance
        self.beta = compute_beta(instance)
        self.distinct_weights = np.unique(instance.weights)
        self.groups = [np.flatnonzero(instance.weights == value) for value in self.distinct_weights]
        self.group_sizes = np.array([len(fields) for fields in self.groups])

    def draw(self, rng: np.random.Generator) -> States:
        """Return the solutions that one batch of attempts gives, possibly none."""
        n = len(self.instance.weights)
        min_sum, max_sum = self.instance.sum_range
        probabilities = (1 + np.tanh(self.beta * self.distinct_weights)) / 2
        shape = (_ATTEMPTS_PER_BATCH, len(self.groups))
        positive_counts = rng.binomial(self.group_sizes, probabilities, shape)
        sums = (2 * positive_counts - self.group_sizes) @ self.distinct_weights
        in_window = (min_sum <= sums) & (sums <= max_sum)
        # The binomials weight a state by exp(β · sum). Rejection cancels that within the window.
        log_weights = self.beta * (sums[in_window] - (min_sum if self.beta > 0 else max_sum))
        is_accepted = rng.exponential(size=len(log_weights)) >= log_weights
        accepted_counts = positive_counts[in_window][is_accepted][: 1 + _ENTRIES_PER_BATCH // n]
        states = np.empty((len(accepted_counts), n), np.int8)
        for fields, counts in zip(self.groups, accepted_counts.T, strict=True):
            sorted_signs = np.where(np.arange(len(fields)) < counts[:, None], 1, -1)
            states[:, fields] = rng.permuted(sorted_signs, axis=1)
        return states
