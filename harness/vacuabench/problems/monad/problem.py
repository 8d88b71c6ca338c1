"""The `monad` problem."""

import functools
from typing import Any

import numpy as np

from vacuabench import (
    Array,
    Bools,
    Hints,
    InputError,
    Ints,
    Problem,
    Space,
    State,
    States,
    parameter,
)
from vacuabench.problems.geometry.caveats import describe_caveats
from vacuabench.problems.monad.layouts import encode_monad
from vacuabench.problems.monad.limits import MAX_BOUND
from vacuabench.problems.monad.manifolds import MANIFOLDS, Manifold, ManifoldName
from vacuabench.problems.monad.notation import format_monads, parse_monad
from vacuabench.problems.monad.parameters import MonadParameters
lazy from vacuabench import CensusPlan, Landscape
lazy from vacuabench.problems.geometry.canonical_forms import Canonicalizer
lazy from vacuabench.problems.monad.census import MonadCensus
lazy from vacuabench.problems.monad.classification import (
    annotate_monads,
    classify_monads,
    count_reduced_classes,
)
lazy from vacuabench.problems.monad.explanation import explain_monad
lazy from vacuabench.problems.monad.landscape import MonadLandscape
lazy from vacuabench.problems.monad.terms import MonadTerms

RANK_V = 4


def _declare_bound(default: int, help_text: str) -> Any:
    return parameter(default, help_text, ge=-MAX_BOUND, le=MAX_BOUND)


class Monad(Problem):
    """Find monad bundles on a Calabi-Yau threefold that give three families of SO(10).

    A state lists the line bundles of B, then all but the last of C, which c₁(V) = 0 determines.
    """

    results_version = 1

    manifold: ManifoldName = parameter("bicubic", "the threefold")
    gamma_override: int | None = parameter(
        None, "order of the symmetry group Γ; auto is 9, 9, 4, 4", key="gamma", ge=1, le=10_000
    )
    rank_b: int = parameter(6, "line bundles in B, 5 to 7", ge=5, le=7)
    rank_c: int = parameter(2, "line bundles in C: rank_b - 4", ge=1, le=3)
    b_min: int = _declare_bound(-3, "smallest degree in B")
    b_max: int = _declare_bound(4, "largest degree in B")
    c_min: int = _declare_bound(0, "smallest degree in C")
    c_max: int = _declare_bound(7, "largest degree in C")

    def check(self) -> None:
        if self.rank_b - self.rank_c != RANK_V:
            raise InputError(
                f"monad: rank_b - rank_c must be {RANK_V}, got {self.rank_b} - {self.rank_c}. "
                "Give both: 5 and 1, 6 and 2, or 7 and 3."
            )
        if self.b_min >= self.b_max or self.c_min > self.c_max:
            raise InputError(
                f"monad: the box needs b_min < b_max and c_min ≤ c_max, got b_min={self.b_min}, "
                f"b_max={self.b_max}, c_min={self.c_min} and c_max={self.c_max}."
            )
        parameters = self.resolved_parameters
        max_offset_sum = sum(parameters.row_widths) - self.rank_b - self.rank_c
        if not 0 < parameters.offset_sum < max_offset_sum:
            raise InputError(
                "monad: at most one state in this box has c₁(V) = 0. The degrees of B have a sum "
                f"from {self.rank_b * self.b_min} to {self.rank_b * self.b_max}, and those of C "
                f"from {self.rank_c * self.c_min} to {self.rank_c * self.c_max}."
            )

    @property
    def threefold(self) -> Manifold:
        """The manifold that the parameter `manifold` names."""
        return MANIFOLDS[self.manifold]

    @property
    def gamma(self) -> int:
        """The order of the symmetry group Γ."""
        return self.gamma_override or self.threefold.gamma

    @functools.cached_property
    def resolved_parameters(self) -> MonadParameters:
        """The parameters, with the manifold and the default of `gamma` looked up."""
        return MonadParameters(
            h=self.threefold.h,
            rank_b=self.rank_b,
            rank_c=self.rank_c,
            b_min=self.b_min,
            b_max=self.b_max,
            c_min=self.c_min,
            c_max=self.c_max,
            manifold=self.threefold,
            gamma=self.gamma,
        )

    @property
    def space(self) -> Space:
        return self.resolved_parameters.space

    def landscape(self) -> Landscape:
        return MonadLandscape.from_parameters(self.resolved_parameters)

    def verify(self, states: Array) -> Bools:
        """Decide by the definition in `terms.py`, which shares no cache with the search."""
        monads = self.summands(states)
        is_solution = np.zeros(len(monads), bool)
        terms = MonadTerms.from_parameters(self.resolved_parameters)
        terms.mark_solutions(monads, self.rank_b, is_solution)
        return is_solution

    def explain(self, state: State) -> dict[str, Any]:
        return explain_monad(self.resolved_parameters, *self.decode(state))

    def kinds(self, states: Array) -> dict[str, Bools]:
        return classify_monads(self.resolved_parameters, states)

    def compute_orbit_sizes(self, states: Array) -> Ints:
        parameters = self.resolved_parameters
        canonicalizer = Canonicalizer.from_box(parameters, parameters.class_group)
        return canonicalizer.canonicalize(self.space.as_states(states))[1]

    def random_images(self, states: States, rng: np.random.Generator) -> States:
        return self.resolved_parameters.draw_images(states, rng)

    def summands(self, states: Any) -> Ints:
        """Return the line bundles of B and then C, with shape (states, rank_b + rank_c, h)."""
        return self.resolved_parameters.compute_summands(states)

    def decode(self, state: State) -> tuple[Ints, Ints]:
        """Return B and C of one state, each with one line bundle per row."""
        (bundles,) = self.summands(state)
        return bundles[: self.rank_b], bundles[self.rank_b :]

    def encode(self, entries: Any, layout: str | None = None) -> State:
        """Convert the entries of a state, or B and C as a pair, a mapping or one matrix."""
        return encode_monad(self.resolved_parameters, entries, layout)

    def parse(self, text: str) -> State:
        monad = parse_monad(text)
        return self.encode(monad, "rows") if monad else super().parse(text)

    def nest(self, states: States) -> list[Any]:
        monads = self.summands(states).tolist()
        return [[bundles[: self.rank_b], bundles[self.rank_b :]] for bundles in monads]

    def columns(self) -> list[str]:
        names = [f"b{i + 1}" for i in range(self.rank_b)]
        names += [f"c{a + 1}" for a in range(self.rank_c - 1)]
        return [f"{name}_{factor + 1}" for name in names for factor in range(self.threefold.h)]

    def compute_redundant_columns(self, states: Array) -> dict[str, Array | list[str]]:
        monads = self.summands(states)
        last_degrees = {
            f"c{self.rank_c}_{factor + 1}": monads[:, -1, factor]
            for factor in range(self.threefold.h)
        }
        texts = format_monads(monads[:, : self.rank_b], monads[:, self.rank_b :])
        return {**last_degrees, "monad": texts}

    def annotate(self, states: Array) -> dict[str, list[Any]]:
        columns = annotate_monads(self.resolved_parameters, states)
        row_count = len(columns["monad"])
        return columns | {name: [text] * row_count for name, text in self._caveats.items()}

    @property
    def hints(self) -> Hints:
        return Hints(temperature=0.2, reshuffle=0, restart_every=20_000)

    def features(self, states: Array) -> Array:
        return self.resolved_parameters.compute_features(states)

    @property
    def size(self) -> tuple[str, int]:
        return "h", self.threefold.h

    @property
    def size_parameters(self) -> tuple[str, ...]:
        return ("manifold",)

    def facts(self) -> dict[str, float | str]:
        return {
            "|Γ|": self.gamma,
            "in-range share": self.resolved_parameters.in_range_fraction,
            **self._caveats,
        }

    def extras(self) -> dict[str, Any]:
        return {"census_counts": self._compute_census_counts, **self._caveats}

    def census_plan(self) -> CensusPlan:
        return MonadCensus(self.resolved_parameters, self.spec)

    def _compute_census_counts(self, representatives: States) -> dict[str, int]:
        count = count_reduced_classes(self.resolved_parameters, representatives)
        return {"distinct reduced monads": count}

    @property
    def _caveats(self) -> dict[str, str]:
        return describe_caveats(self.threefold.cicy, self.gamma)


def explain(manifold: str, B: Any, C: Any, **box: Any) -> dict[str, Any]:
    """Compute every term of the value for the monad 0 -> V -> B -> C -> 0.

    The ranks are free, and c₁(V) need not vanish.

    Args:
        manifold: The name of the threefold.
        B: A list of line bundles, each a list of degrees.
        C: The line bundles of C, in the same format.
        **box: Other parameters of the `monad` problem.

    Returns:
        The count of each term, `penalties` and `value` as fractions, and the reduced monad.

    Raises:
        InputError: If a line bundle does not fit the manifold.
    """
    return explain_monad(Monad(**box).but(manifold=manifold).resolved_parameters, B, C)
