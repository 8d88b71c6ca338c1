"""The reward of `gflownet`, which it learns to sample in proportion to."""

import math
from typing import NamedTuple, Self

import numpy as np

import vacuabench as vb

_MAX_RELATIVE_MAGNITUDE = 1e6
"""The cap on |value| / scale, which gives a value of -inf a finite log-reward."""


class Reward(NamedTuple):
    """R = (1 + |value| / scale)^(-exponent), which is 1 exactly on solutions.

    A power law keeps log R in a range that a network can fit, whatever the range of the values.
    """

    scale: float
    exponent: float

    @classmethod
    def calibrate(
        cls, space: vb.Space, random_values: vb.Floats, sharpness: float, resolution: float
    ) -> Self:
        """Fit the reward to the values of random states, so that it has no unit.

        Args:
            space: The problem's space.
            random_values: The values of uniform states.
            sharpness: The median random value has the reward (number of states)^(-sharpness).
            resolution: The median magnitude of `random_values`, divided by the scale.
        """
        magnitudes = -random_values[(random_values < 0) & np.isfinite(random_values)]
        median_magnitude = float(np.median(magnitudes)) if len(magnitudes) else 1.0
        log_state_count = space.log10_size * math.log(10)
        return cls(
            scale=median_magnitude / resolution,
            exponent=sharpness * log_state_count / math.log1p(resolution),
        )

    def compute_logs(self, values: vb.Floats) -> vb.Floats:
        """Return log R for each value."""
        magnitudes = np.minimum(-values, _MAX_RELATIVE_MAGNITUDE * self.scale)
        return -self.exponent * np.log1p(magnitudes / self.scale)
