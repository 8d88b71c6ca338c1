"""The `adk` problem. Equation numbers refer to the paper that the package docstring cites."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench import Floats, Hints, InputError, Problem, Sampler, Space, State, parameter
from vacuabench.problems.adk.discrete_sampler import DiscreteSampler
from vacuabench.problems.adk.instance import IntegerInstance
from vacuabench.problems.adk.meet_in_the_middle import MAX_CENSUS_FIELDS, MeetInTheMiddle
from vacuabench.problems.adk.saddle_point import estimate_log_solution_count, estimate_marginals
from vacuabench.problems.adk.weights import (
    DISCRETE_DISTRIBUTIONS,
    Distribution,
    compute_weight_bound,
    draw_weights,
    read_weights,
)
lazy from vacuabench.problems.adk.landscape import AdkLandscape
lazy from vacuabench.problems.adk.rejection_sampler import RejectionSampler

_SIGMA_PER_DELTA = 100
_MAX_EXACT_FIELDS = 40
_DEFAULT_DELTA_TIMES_N = 1e-3
_MAX_SEPARATION = 50
_MAX_RESHUFFLE = 100
_SAFE_RELATIVE_DELTA = 2.0**-58
"""The grid resolves any δ above this fraction of the largest weight."""


class Adk(Problem):
    """Choose one of two vacua for each of N fields, so that the energy hits a target."""

    results_version = 1

    n: int = parameter(10_000, "number of fields", ge=1, le=Space.MAX_DIMENSION)
    dist: Distribution = parameter("normal", "distribution of the weights")
    mu: float = parameter(0.1, "target, as a fraction of the largest energy", ge=-1, le=1)
    explicit_delta: float | None = parameter(
        None, "half-width of the window; auto is 1e-3/n", key="delta", gt=0, le=1e200
    )
    instance: int = parameter(0, "seed of the weights", ge=0)
    cutoff: float = parameter(0.01, "smallest α₄ of dist=uniform", ge=1e-6, le=1)
    weights_file: Path | None = parameter(
        None, "your own weights, as text or .npy, in place of n and dist", key="weights"
    )

    def check(self) -> None:
        if self.weights_file is None:
            if self.delta < _SAFE_RELATIVE_DELTA * compute_weight_bound(self.dist, self.cutoff):
                _ = self.integer_instance  # raises InputError if the grid is too coarse for δ
            return
        weight_count = len(self.integer_instance.weights)
        if self.n not in (weight_count, Adk.n):
            raise InputError(
                f"adk: n={self.n}, but {self.weights_file} holds {weight_count} weights."
            )
        if (self.dist, self.instance, self.cutoff) != (Adk.dist, Adk.instance, Adk.cutoff):
            raise InputError(
                f"adk: weights={self.weights_file} cannot be combined with dist, instance or "
                "cutoff."
            )
        self.derive(n=weight_count)

    @functools.cached_property
    def integer_instance(self) -> IntegerInstance:
        """The instance in fixed-point arithmetic."""
        if self.weights_file is not None:
            weights = read_weights(self.weights_file)
            is_discrete = None
        else:
            weights = draw_weights(self.dist, self.n, self.instance, self.cutoff)
            is_discrete = self.dist in DISCRETE_DISTRIBUTIONS
        delta = self._resolve_delta(len(weights))
        return IntegerInstance.from_weights(weights, self.mu, delta, is_discrete)

    @property
    def delta(self) -> float:
        """The half-width of the window."""
        return self._resolve_delta(self.n)

    def _resolve_delta(self, n: int) -> float:
        return self.explicit_delta or _DEFAULT_DELTA_TIMES_N / n

    @functools.cached_property
    def weights(self) -> Floats:
        """V_i, exactly as the kernels use them."""
        instance = self.integer_instance
        weights: Floats = np.multiply(instance.weights, instance.grid_step)
        weights.flags.writeable = False
        return weights

    @property
    def target(self) -> float:
        """The target of Ṽ. For discrete weights it is rounded to an attainable energy."""
        return self.integer_instance.target

    @functools.cached_property
    def space(self) -> Space:
        return Space.spins(self.n)

    @property
    def size(self) -> tuple[str, int]:
        return "N", self.n

    @property
    def size_parameters(self) -> tuple[str, ...]:
        return ("n",)

    def extras(self) -> dict[str, Any]:
        return {
            "separation": min(_MAX_SEPARATION, math.ceil(self.n / 4)),
            "position_weights": lambda: self.weights,
        }

    @property
    def hints(self) -> Hints:
        return Hints(
            temperature=2.0 * _SIGMA_PER_DELTA**2,  # gives the acceptance rule of eq. (23)
            reshuffle=min(_MAX_RESHUFFLE, max(1, self.n // 4), self.n - 1),
            # The first sample takes about -N ln(1 - μ) steps, which can exceed the paper's 10^6.
            max_steps=max(10**6, 5 * self.n),
            window=self.delta,
        )

    def facts(self) -> dict[str, float]:
        instance = self.integer_instance
        mu = instance.target_sum / instance.total_weight
        return {"mu": mu, "target": self.target, "delta": self.delta}

    def landscape(self) -> AdkLandscape:
        return AdkLandscape.from_instance(self.integer_instance, self.space)

    def census_plan(self) -> MeetInTheMiddle:
        if self.n > MAX_CENSUS_FIELDS:
            raise InputError(
                f"A census of adk goes up to n={MAX_CENSUS_FIELDS}, not {self.n}. Lower n, or draw "
                "exact samples with the searcher 'uniform'."
            )
        self._exact_solver.check_census_size()
        return self._exact_solver

    def log_solution_count(self) -> float:
        """Return ln(number of solutions): exact up to N = 40, and a saddle-point estimate above."""
        if self.n > _MAX_EXACT_FIELDS:
            return estimate_log_solution_count(self.integer_instance)
        solution_count = self._exact_solver.solution_count
        return math.log(solution_count) if solution_count else -math.inf

    def marginals(self) -> Floats | None:
        """Return ⟨η_i⟩ over all solutions: exact up to N = 40, and tanh βV_i above."""
        if self.n > _MAX_EXACT_FIELDS:
            return estimate_marginals(self.integer_instance)
        return self._exact_solver.compute_marginals() if self._exact_solver.solution_count else None

    def uniform_sampler(self) -> Sampler:
        if self.dist in DISCRETE_DISTRIBUTIONS:
            return DiscreteSampler(self.integer_instance)
        return RejectionSampler.from_instance(self.integer_instance)

    @functools.cached_property
    def _exact_solver(self) -> MeetInTheMiddle:
        return MeetInTheMiddle(self.integer_instance)

    def explain(self, state: State) -> dict[str, Any]:
        (signs,) = self.space.as_states(state)
        instance = self.integer_instance
        signed_sum = 2 * int(instance.weights.sum(where=signs > 0)) - instance.total_weight
        residual = signed_sum - instance.target_sum
        scaled_residual = residual / instance.half_width
        in_window = instance.min_residual <= residual <= instance.max_residual
        return {
            "energy": signed_sum * instance.grid_step / self.n,
            **self.facts(),
            "windows_off": scaled_residual,
            "fields_up": int(np.count_nonzero(signs > 0)),
            "penalties": {"window": 0 if in_window else f"{scaled_residual:+.4g} δ off"},
            **super().explain(signs),
        }
