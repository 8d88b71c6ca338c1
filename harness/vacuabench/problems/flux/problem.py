"""The `flux` problem."""

import bisect
import functools
import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

import numpy as np

from vacuabench import (
    Array,
    Bools,
    Hints,
    InputError,
    Ints,
    LayoutError,
    Space,
    State,
    States,
    parameter,
)
from vacuabench.problems.flux.definition import (
    compute_flat_directions,
    compute_penalties,
    compute_tadpoles,
    verify_states,
)
from vacuabench.problems.flux.geometry import P11169, Geometry
from vacuabench.problems.flux.geometry_file import read_geometry
from vacuabench.problems.geometry.cicy_problem import CicyProblem
from vacuabench.problems.geometry.layouts import to_float_array
lazy from vacuabench.problems.flux.census import FluxCensus
lazy from vacuabench.problems.flux.landscape import FluxLandscape
lazy from vacuabench.problems.flux.symmetry import Symmetry
lazy from vacuabench.problems.geometry.caveats import describe_caveats

type ManifoldName = Literal[
    "cicy7862",
    "tetraquadric",
    "cicy7884",
    "cicy7669",
    "cicy7447",
    "cicy7487",
    "cicy6770",
    "cicy5302",
    "cicy2544",
    "p11169",
]

MAX_BOUND = 32_767
_MAX_ROUNDING_ERROR = 2.0**62
_FLUX_PATTERN = re.compile(r"([MK])\s*=\s*[(\[{]([^()\[\]{}]*)[)\]}][\s,;]*", re.IGNORECASE)


class Flux(CicyProblem):
    """Find type IIB fluxes (M, K) with a perturbatively flat vacuum within the tadpole bound.

    A state lists the h entries of M, and then those of K.
    """

    results_version = 1

    manifold: ManifoldName = parameter("cicy7862", "the threefold, on whose mirror the fluxes are")
    geometry_file: Path | None = parameter(
        None, "JSON with kappa, c2, h21 and hyperplanes, in place of manifold", key="geometry"
    )
    bound: int = parameter(8, "largest absolute value of a flux", ge=1, le=MAX_BOUND)

    def check(self) -> None:
        super().check()
        if self.geometry_file and (self.selects_cicy or self.manifold != Flux.manifold):
            raise InputError(
                f"flux: geometry={self.geometry_file} cannot be combined with manifold, "
                "configuration or h."
            )
        compute_error = self.threefold.compute_rounding_error_bound
        if compute_error(self.bound) > _MAX_ROUNDING_ERROR:
            max_bound = bisect.bisect(range(1, self.bound), _MAX_ROUNDING_ERROR, key=compute_error)
            advice = f"The limit is bound={max_bound}" if max_bound else "No bound is small enough"
            raise InputError(
                f"flux: with bound={self.bound}, det N is too large for exact arithmetic on this "
                f"threefold with h={self.threefold.h}. {advice}."
            )

    @functools.cached_property
    def threefold(self) -> Geometry:
        """The topological data of the manifold."""
        if self.geometry_file is not None:
            return read_geometry(self.geometry_file)
        return P11169 if self.manifold == "p11169" else Geometry.from_cicy(self.cicy)

    @functools.cached_property
    def space(self) -> Space:
        return Space(2 * self.threefold.h, -self.bound, self.bound)

    def landscape(self) -> FluxLandscape:
        return FluxLandscape(self.threefold, self.space)

    def verify(self, states: Array) -> Bools:
        """Decide by exact Gaussian elimination, independently of the compiled value."""
        return verify_states(self.threefold, self._to_int64(states))

    def explain(self, state: State) -> dict[str, Any]:
        states = self._to_int64(state)
        (entries,) = states
        m, k = np.split(entries, 2)
        (p,) = compute_flat_directions(self.threefold, states)
        penalties = compute_penalties(self.threefold, entries)
        value = -sum(penalties.values(), Fraction())
        return {
            "M": m.tolist(),
            "K": k.tolist(),
            "p": "undefined, since det N = 0" if p is None else list(map(str, p)),
            "d3_charge": Fraction(int(compute_tadpoles(entries)), 2),
            "max_d3_charge": Fraction(self.threefold.tadpole_bound, 2),
            "value": value,
            "solution": value == 0,
            "penalties": penalties,
            **self._caveats,
        }

    def kinds(self, states: Array) -> dict[str, Bools]:
        return {"primitive K": np.gcd.reduce(states[:, self.threefold.h :], axis=1) == 1}

    def compute_orbit_sizes(self, states: Array) -> Ints:
        sizes = np.empty(len(states), np.int64)
        form = np.empty(self.space.dimension, np.int64)
        symmetry = Symmetry.from_geometry(self.threefold)
        symmetry.compute_orbit_sizes(self._to_int64(states), form, sizes)
        return sizes

    def random_images(self, states: States, rng: np.random.Generator) -> States:
        permutations = rng.choice(self.threefold.symmetry_group, len(states))
        signs = rng.choice([-1, 1], (len(states), 1))
        fluxes = states.reshape(-1, 2, self.threefold.h)
        images = np.take_along_axis(fluxes, permutations[:, None], axis=2)
        return (signs * images.reshape(states.shape)).astype(self.space.dtype)

    def encode(self, entries: Any, layout: str | None = None) -> State:
        """Convert a flat state, the pair (M, K), or a mapping with the keys M and K to a state.

        Args:
            entries: The numbers.
            layout: Whether M and K are the "rows" or the "columns" of a matrix. At h = 2 they are
                the rows by default.

        Raises:
            LayoutError: If the numbers are not two vectors of h entries.
            InputError: If an entry is not an integer within ±`bound`.
        """
        h = self.threefold.h
        if isinstance(entries, Mapping):
            by_key = {str(key).lower(): value for key, value in entries.items()}
            entries = [by_key.get("m"), by_key.get("k")]
            layout = "rows"
        array = to_float_array(entries)
        if array is None or array.shape not in ((2 * h,), (1, 2 * h), (2, h), (h, 2)):
            raise LayoutError(f"Expected the fluxes M and K, with h={h} entries each.")
        if array.shape == (h, 2) and (h > 2 or layout == "columns"):
            array = array.T
        return super().encode(array.ravel())

    def parse(self, text: str) -> State:
        """Read "M = (-16, 50), K = (3, -4)", or a list of numbers."""
        assignments = _FLUX_PATTERN.findall(text)
        if not assignments:
            return super().parse(text)
        if len(assignments) != 2 or _FLUX_PATTERN.sub("", text).strip():
            raise InputError(f"Expected M = (...), K = (...), got '{text.strip()[:60]}'.")
        fluxes = {name: cells.replace("−", "-").split(",") for name, cells in assignments}
        return self.encode(fluxes)

    def nest(self, states: States) -> list[Any]:
        return states.reshape(-1, 2, self.threefold.h).tolist()

    def columns(self) -> list[str]:
        return [f"{name}{i + 1}" for name in "MK" for i in range(self.threefold.h)]

    def annotate(self, states: Array) -> dict[str, list[object]]:
        directions = compute_flat_directions(self.threefold, states)
        return {
            "p": [None if p is None else f"({', '.join(map(str, p))})" for p in directions],
            "d3_charge": (compute_tadpoles(states) / 2).tolist(),
        }

    @property
    def hints(self) -> Hints:
        return Hints(temperature=0.08, reshuffle=0, restart_every=20_000, gray_code=True)

    @property
    def size(self) -> tuple[str, int]:
        return "h", self.threefold.h

    @property
    def size_parameters(self) -> tuple[str, ...]:
        return (*super().size_parameters, "geometry")

    def facts(self) -> dict[str, int | str]:
        group_order = len(self.threefold.symmetry_group)
        return {"Q": self.threefold.tadpole_bound, "|G|": group_order, **self._caveats}

    def extras(self) -> dict[str, Any]:
        return dict(self._caveats)

    def census_plan(self) -> FluxCensus:
        return FluxCensus(self.threefold, self.bound)

    @functools.cached_property
    def _caveats(self) -> dict[str, str]:
        return describe_caveats(self.cicy) if self.selects_cicy else {}

    def _to_int64(self, states: Any) -> Ints:
        return self.space.as_states(states).astype(np.int64)
