"""IIB flux vacua on a rigid Calabi-Yau, after Denef and Douglas, "Distributions of flux vacua".

With periods (1, i), the superpotential is W = (f₁ + i f₂) - τ (h₁ + i h₂). Each choice of fluxes
with a positive flux number L = f₁h₂ - f₂h₁ fixes the dilaton τ, and the tadpole bounds L. Fluxes
that SL(2, Z) relates are one vacuum, so there are as many with each L as the sum of its divisors.
"""

import numpy as np

import vacuabench as vb


class RigidFlux(vb.Problem):
    """Find the flux vacua of a rigid Calabi-Yau within a tadpole bound."""

    tadpole: int = vb.parameter(12, "the largest flux number", ge=1, le=127)

    @property
    def space(self):
        # The normal form below has no entry above L, so this space contains every class.
        return vb.Space(4, low=-self.tadpole, high=self.tadpole)

    def flux_number(self, states):
        f1, f2, h1, h2 = states.T
        return f1 * h2 - f2 * h1

    def value(self, states):
        flux_numbers = self.flux_number(states)
        return -np.abs(flux_numbers - np.clip(flux_numbers, 1, self.tadpole))

    def canonical(self, states):
        """Return Hermite's normal form: f = (a, b) and h = (0, d), with a > 0 and 0 ≤ b < |d|."""
        f = states[:, :2].copy()
        h = states[:, 2:].copy()
        while (rows := h[:, 0] != 0).any():  # Euclid's algorithm, by the generators T and S
            quotient = f[rows, :1] // h[rows, :1]
            f[rows], h[rows] = h[rows], quotient * h[rows] - f[rows]
        sign = np.where(f[:, :1] < 0, -1, 1)
        f *= sign
        h *= sign
        f[:, 1] %= np.where(h[:, 1] == 0, 1, np.abs(h[:, 1]))
        return np.hstack([f, h])
