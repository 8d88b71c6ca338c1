"""The `lines` problem."""

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from vacuabench import (
    Array,
    Bools,
    Hints,
    InputError,
    Ints,
    Refined,
    Space,
    State,
    States,
    parameter,
)
from vacuabench.problems.geometry.caveats import describe_caveats
from vacuabench.problems.geometry.cicy_problem import CicyProblem
from vacuabench.problems.geometry.cohomology.solver import Cohomology, CohomologySolver, get_solver
from vacuabench.problems.geometry.layouts import to_line_bundles
from vacuabench.problems.geometry.notation import format_sums, normalize_text, parse_sum
from vacuabench.problems.lines.layouts import list_candidate_states
from vacuabench.problems.lines.parameters import EXOTICS_PENALTY, RANK, LineSumParameters
from vacuabench.problems.lines.spectrum import has_exotics
lazy from vacuabench import CensusPlan, Landscape
lazy from vacuabench.problems.geometry.canonical_forms import Canonicalizer
lazy from vacuabench.problems.lines.census import LinesCensus
lazy from vacuabench.problems.lines.explanation import annotate_sums, compute_terms, explain_sum
lazy from vacuabench.problems.lines.landscape import LinesLandscape
lazy from vacuabench.problems.lines.terms import LineSumTerms

MAX_BOUND = 15
_MAX_DIRECTION_SUM = np.iinfo(np.int16).max // (8 * MAX_BOUND)
"""The `slope` term computes Σ c_a k_a·R_u in 16 bits, where Σ |c_a| is up to 8."""

ManifoldName = Literal[
    "cicy7447", "cicy7862", "tetraquadric", "cicy7487", "cicy6770", "cicy5302", "cicy2544"
]


class Lines(CicyProblem):
    """Find sums of five line bundles on a Calabi-Yau threefold that give three families of SU(5).

    A state lists four line bundles, and c₁(V) = 0 determines the fifth.
    """

    results_version = 1

    manifold: ManifoldName = parameter("cicy7447", "the threefold")
    gamma: int = parameter(2, "order of the symmetry group Γ", ge=1, le=10_000)
    k_min: int = parameter(-7, "smallest degree", ge=-MAX_BOUND, le=-1)
    k_max: int = parameter(8, "largest degree", ge=1, le=MAX_BOUND)
    equivariance: bool = parameter(True, "whether |Γ| must divide the index of each block")
    spectrum: bool = parameter(False, "whether to require a Higgs pair and no exotic matter")

    def check(self) -> None:
        super().check()
        direction_sum = self.cicy.directions.sum(axis=1).max()
        if direction_sum > _MAX_DIRECTION_SUM:
            raise InputError(
                "lines: the intersection numbers of this manifold are too large. The entries of a "
                f"direction have the sum {direction_sum}, and the limit is {_MAX_DIRECTION_SUM}."
            )

    @functools.cached_property
    def resolved_parameters(self) -> LineSumParameters:
        """The parameters, with the manifold loaded."""
        return LineSumParameters(
            h=self.cicy.h,
            rank_b=0,
            rank_c=RANK,
            b_min=0,
            b_max=0,
            c_min=self.k_min,
            c_max=self.k_max,
            cicy=self.cicy,
            gamma=self.gamma,
            equivariance=self.equivariance,
            spectrum=self.spectrum,
        )

    @property
    def space(self) -> Space:
        return self.resolved_parameters.space

    def landscape(self) -> Landscape:
        if self.spectrum:
            settings = {key: self.settings[key] for key in Lines.parameters()}
            return _SpectrumRefinement(**settings).landscape()
        return LinesLandscape.from_parameters(self.resolved_parameters)

    def verify(self, states: Array) -> Bools:
        """Decide by the definitions in `terms.py` and `spectrum.py`, in integer arithmetic."""
        sums = self.summands(states)
        is_solution = np.zeros(len(sums), bool)
        self._terms.mark_solutions(sums, is_solution)
        if self.spectrum:
            solver = get_solver(self.cicy)
            is_solution[is_solution] = ~has_exotics(solver, self.gamma, sums[is_solution])
        return is_solution

    def explain(self, state: State) -> dict[str, Any]:
        explanation = explain_sum(self.resolved_parameters, self._terms, self.decode(state))
        return explanation | self._caveats

    def explain_penalties(self, state: State) -> dict[str, Fraction]:
        _, penalties = compute_terms(self.resolved_parameters, self._terms, self.decode(state))
        return penalties

    def compute_cohomology(self, k: Sequence[int]) -> Cohomology:
        """Compute the cohomology of a line bundle exactly, for generic equations.

        Args:
            k: The degree in each factor. It may lie outside the box.

        Returns:
            The dimensions (h⁰, h¹, h², h³).

        Raises:
            InputError: If `k` is not a list of h integers, or its cohomology is not computed
                because it exceeds the work limit.
        """
        (degrees,) = to_line_bundles([k], self.cicy.h, "k").tolist()
        return get_solver(self.cicy).compute_cohomology(degrees)

    def kinds(self, states: Array) -> dict[str, Bools]:
        sums = self.summands(states)
        equal_pair_counts = (sums[:, :, None] == sums[:, None]).all(axis=3).sum(axis=(1, 2))
        return {"repeated summand": equal_pair_counts > RANK}

    def compute_orbit_sizes(self, states: Array) -> Ints:
        parameters = self.resolved_parameters
        canonicalizer = Canonicalizer.from_box(parameters, parameters.class_group)
        return canonicalizer.canonicalize(self.space.as_states(states))[1]

    def random_images(self, states: States, rng: np.random.Generator) -> States:
        parameters = self.resolved_parameters
        return parameters.draw_images(states, rng, parameters.class_group)

    def summands(self, states: Any) -> Ints:
        """Return the five line bundles of each state, with shape (states, 5, h)."""
        return self.resolved_parameters.compute_summands(states)

    def decode(self, state: State) -> Ints:
        """Return the matrix K of one state, with a line bundle in each of its five rows."""
        (k,) = self.summands(state)
        return k

    def encode(self, entries: Any, layout: str | None = None) -> State:
        """Convert the entries of a state, or the matrix K, alone or under the key "K".

        At h = 5 the line bundles are the rows, unless only the columns have the sum 0 or are a
        solution.
        """
        states = list_candidate_states(self.resolved_parameters, entries, layout)
        if len(states) == 1:
            return states[0]
        return states[self.verify(states).argmax()]

    def parse(self, text: str) -> State:
        normalized_text = normalize_text(text).removeprefix("V=")
        if normalized_text.startswith(("O", "o")):
            return self.encode(parse_sum(normalized_text), "rows")
        return super().parse(text)

    def nest(self, states: States) -> list[Any]:
        return self.summands(states).tolist()

    def columns(self) -> list[str]:
        return [f"k{a + 1}_{i + 1}" for a in range(RANK - 1) for i in range(self.cicy.h)]

    def compute_redundant_columns(self, states: Array) -> dict[str, Array | list[str]]:
        sums = self.summands(states)
        last_degrees = {f"k{RANK}_{i + 1}": sums[:, -1, i] for i in range(self.cicy.h)}
        return {**last_degrees, "bundle": format_sums(sums)}

    def annotate(self, states: Array) -> dict[str, list[Any]]:
        sums = self.summands(states)
        caveat_columns = {name: [text] * len(sums) for name, text in self._caveats.items()}
        return annotate_sums(self.cicy, sums) | caveat_columns

    @property
    def hints(self) -> Hints:
        # Solutions have small degrees, and in the plain binary code 0 and 1 differ in every bit.
        return Hints(temperature=0.04, reshuffle=0, restart_every=20_000, gray_code=True)

    def features(self, states: Array) -> Array:
        return self.resolved_parameters.compute_features(states)

    @property
    def size(self) -> tuple[str, int]:
        return "h", self.cicy.h

    def facts(self) -> dict[str, float | str]:
        return {
            "|G|": len(self.cicy.symmetry_group),
            "in-range share": self.resolved_parameters.in_range_fraction,
            **self._caveats,
        }

    def extras(self) -> dict[str, Any]:
        # The `slope` term treats the fifth summand differently, but solutions map to solutions.
        return {"value_is_invariant": False, **self._caveats}

    def census_plan(self) -> CensusPlan:
        return LinesCensus(self.resolved_parameters, self.spec)

    @functools.cached_property
    def _terms(self) -> LineSumTerms:
        return LineSumTerms.from_parameters(self.resolved_parameters)

    @property
    def _caveats(self) -> dict[str, str]:
        return describe_caveats(self.cicy, self.gamma)


class _WithoutExotics(Lines):
    """The compiled terms alone, with the classes of `spectrum=true`."""

    def landscape(self) -> Landscape:
        return LinesLandscape.from_parameters(self.resolved_parameters)


class _SpectrumRefinement(Refined, _WithoutExotics):  # type: ignore[misc]
    """Adds the term `exotics`, for which the kernels call Python on each candidate solution."""

    rejection = float(EXOTICS_PENALTY)

    def landscape(self) -> Landscape:
        # With a shared cache, the time of a run would depend on the runs before it.
        self._solver = CohomologySolver(self.cicy)
        return super().landscape()

    def accepts(self, states: Array) -> Bools:
        return ~has_exotics(self._solver, self.gamma, self.summands(states))
