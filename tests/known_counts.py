"""Problems whose numbers of solutions are known from closed forms or dynamic programming."""

import math

import numpy as np
from scipy.special import gammaln

import vacuabench as vb


class FluxShell(vb.Problem):
    """A Bousso-Polchinski model with integer charges. A class is an orbit of the sign changes."""

    flux_count: int = 8
    bound: int = 7
    energy: int = 900

    @property
    def space(self):
        return vb.Space(self.flux_count, -self.bound, self.bound)

    @property
    def charges(self):
        return 3 + 2 * np.arange(self.flux_count)

    def value(self, states):
        return -np.abs(states**2 @ self.charges - self.energy)

    def canonical(self, states):
        return np.abs(states)

    def compute_orbit_sizes(self, states):
        return 2 ** np.count_nonzero(states, axis=1)

    def count_exactly(self):
        """Return the numbers of states and of classes."""
        state_count = self._count_completions(range(-self.bound, self.bound + 1))[0, self.energy]
        class_count = self._count_completions(range(self.bound + 1))[0, self.energy]
        return int(state_count), int(class_count)

    def sample_exactly(self, count, rng):
        """Return independent, uniform solutions."""
        fluxes = np.arange(-self.bound, self.bound + 1)
        completions = self._count_completions(fluxes)
        states = np.zeros((count, self.flux_count), np.int64)
        remainders = np.full(count, self.energy)
        for index, charge in enumerate(self.charges):
            candidates = remainders[:, None] - charge * fluxes**2
            ends = np.cumsum(completions[index + 1, candidates.clip(0)] * (candidates >= 0), axis=1)
            choices = (ends <= rng.integers(ends[:, -1])[:, None]).sum(axis=1)
            states[:, index] = fluxes[choices]
            remainders -= charge * states[:, index] ** 2
        return states

    def _count_completions(self, fluxes):
        """Return an array whose entry [i, e] counts the ways for fluxes i, i + 1, ... to add e."""
        completions = np.zeros((self.flux_count + 1, self.energy + 1), np.int64)
        completions[-1, 0] = 1
        for index in reversed(range(self.flux_count)):
            for flux in fluxes:
                if (term := self.charges[index] * flux**2) <= self.energy:
                    completions[index, term:] += completions[index + 1, : self.energy + 1 - term]
        return completions


class Partitions(vb.Problem):
    """Parts that add up to a total, in any order, so orbit sizes span several powers of ten."""

    part_count: int = 8
    max_part: int = 12
    total: int = 30

    @property
    def space(self):
        return vb.Space(self.part_count, 0, self.max_part)

    def value(self, states):
        return -np.abs(states.sum(axis=1) - self.total)

    def canonical(self, states):
        return np.sort(states, axis=1)

    def compute_orbit_sizes(self, states):
        multiplicities = (states[:, :, None] == np.arange(self.max_part + 1)).sum(axis=1)
        log_sizes = gammaln(self.part_count + 1) - gammaln(multiplicities + 1).sum(axis=1)
        return np.rint(np.exp(log_sizes)).astype(np.int64)

    def count_exactly(self):
        """Return the numbers of states and of classes."""
        levels = self.max_part + 1
        state_count = sum(
            (-1) ** excess_count
            * math.comb(self.part_count, excess_count)
            * math.comb(
                self.total - excess_count * levels + self.part_count - 1, self.part_count - 1
            )
            for excess_count in range(self.total // levels + 1)
        )
        ways = np.zeros((self.part_count + 1, self.total + 1), np.int64)
        ways[0, 0] = 1
        for part in range(min(self.max_part, self.total) + 1):
            for count in range(self.part_count):
                ways[count + 1, part:] += ways[count, : self.total + 1 - part]
        return state_count, int(ways[-1, -1])


class IsolatedSpins(vb.Problem):
    """Spins of which a given number are set, no two of them adjacent."""

    length: int = 40
    set_count: int = 14

    @property
    def space(self):
        return vb.Space(self.length, 0, 1)

    def value(self, states):
        adjacent_counts = (states[:, 1:] & states[:, :-1]).sum(axis=1)
        return -(adjacent_counts + np.abs(states.sum(axis=1) - self.set_count))

    def count_exactly(self):
        """Return the numbers of states and of classes."""
        count = math.comb(self.length - self.set_count + 1, self.set_count)
        return count, count


class Needle(vb.Problem):
    """One solution among 10^12 states, and a slope that leads away from that solution."""

    space = vb.Space(12, 0, 9)

    def value(self, states):
        sums = states.sum(axis=1)
        return np.where(sums == 108, 0, -1 - sums)
