"""A complete list of a problem's solution classes, computed on all cores and cached."""

import datetime
import functools
import hashlib
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from vacuabench.core.ground_truth import CensusPlan
from vacuabench.core.problem import Problem
from vacuabench.formats.html_repr import format_html_repr
from vacuabench.ground_truth.cache import SECONDS_BETWEEN_SAVES, ProblemCache
from vacuabench.ground_truth.class_list import (
    ClassList,
    concatenate_classes,
    merge_classes,
    validate_classes,
)
from vacuabench.ground_truth.threads import map_in_threads
from vacuabench.utils.arrays import Bools, Ints, States
from vacuabench.utils.errors import InputError

MAX_CLASSES = 2 * 10**7
PARTS_GROUP = "parts"
"""The group of the cache that contains the units of an unfinished census."""
_CACHE_FORMAT_VERSION = 2
_KINDS_BATCH_SIZE = 1 << 14
_MIN_UNITS_TO_EXTRAPOLATE = 20
_MIN_FRACTION_TO_EXTRAPOLATE = 0.01

type ProgressCallback = Callable[[float, int], None]
"""Takes the completed fraction and a running count. It may raise to stop the computation."""


@dataclass(frozen=True)
class Census:
    """Every class of solutions of a problem. `vb.census` returns one."""

    problem: Problem
    """The problem."""
    representatives: States
    """A state of each class, in lexicographic order: its canonical form, if that is a state."""
    orbit_sizes: Ints | None
    """The number of states in each class, or None if only the problem's classes matter."""
    keys: Ints
    """The hash of each class, as in `result.found.class_keys`."""
    date: datetime.date
    """The day on which it was computed."""

    @property
    def classes(self) -> int:
        """The number of classes."""
        return len(self.keys)

    @property
    def states(self) -> int | None:
        """The number of solutions, or None if only the problem's classes matter."""
        return None if self.orbit_sizes is None else int(self.orbit_sizes.sum())

    @functools.cached_property
    def digest(self) -> str:
        """The SHA-256 of the representatives row after row, as integers of the space's `dtype`."""
        return hashlib.sha256(self.representatives.tobytes()).hexdigest()

    @functools.cached_property
    def kinds(self) -> Mapping[str, Bools]:
        """For each kind of solution that the problem names, which classes are of it."""
        parts = [
            self.problem.kinds(self.representatives[start : start + _KINDS_BATCH_SIZE])
            for start in range(0, max(1, self.classes), _KINDS_BATCH_SIZE)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def numbers_of(self, keys: Ints) -> Ints:
        """Look up classes by their keys.

        Args:
            keys: Hashes of classes, such as `result.found.class_keys`.

        Returns:
            The row of each class, or -1 where the census lacks it.
        """
        if not self.classes:
            return np.full(len(keys), -1)
        order = self._key_order
        rows = order[np.searchsorted(self.keys, keys, sorter=order) % self.classes]
        return np.where(self.keys[rows] == keys, rows, -1)

    def counts(self) -> dict[str, int]:
        """Return the number of classes of each kind, and the problem's `census_counts`."""
        counts = {name: int(np.count_nonzero(mask)) for name, mask in self.kinds.items()}
        if compute_extra_counts := self.problem.extras().get("census_counts"):
            counts |= compute_extra_counts(self.representatives)
        return counts

    def get_totals(self) -> dict[str, int]:
        """Return the numbers of `classes` and, if they are counted, of `states`."""
        if self.states is None:
            return {"classes": self.classes}
        return {"classes": self.classes, "states": self.states}

    @functools.cached_property
    def _key_order(self) -> Ints:
        return np.argsort(self.keys)

    def _repr_html_(self) -> str:
        return format_html_repr(f"Census of {self.problem.spec}", self.get_totals() | self.counts())

    def __repr__(self) -> str:
        totals = ", ".join(f"{total:,} {name}" for name, total in self.get_totals().items())
        return f"<Census of {self.problem.spec}: {totals}>"


def open_census_cache(problem: Problem) -> ProblemCache:
    """Return the cache of the problem's census and of its partial results."""
    return ProblemCache(problem, "censuses", _CACHE_FORMAT_VERSION)


def load_census(problem: Problem) -> Census | None:
    """Return the problem's stored census, or None."""
    entry = open_census_cache(problem).load("complete")
    return _create_census(problem, ClassList(*entry.arrays), entry.time.date()) if entry else None


def compute_census(
    problem: Problem, plan: CensusPlan, progress: ProgressCallback, *, use_parts: bool
) -> Census:
    """Compute the problem's census, and store it.

    Args:
        problem: The problem.
        plan: The census plan, from `create_census_plan`.
        progress: Receives the number of classes found so far.
        use_parts: Whether to continue from stored partial results, and to store new ones.

    Raises:
        InputError: If the census has too many classes.
        ContractError: If the census plan breaks the rules of its interface.
    """
    cache = open_census_cache(problem)
    classes = _CensusBuilder(problem, plan, cache if use_parts else None, progress).build()
    if cache.save("complete", classes, {}):
        cache.delete_group(PARTS_GROUP)
    return _create_census(problem, classes, datetime.date.today())


def _create_census(problem: Problem, classes: ClassList, date: datetime.date) -> Census:
    orbit_sizes = None if problem.classes_only else classes.sizes
    return Census(problem, classes.representatives, orbit_sizes, classes.keys, date)


class _CensusBuilder:
    """Solves the units of a census plan, and periodically saves the solved units."""

    def __init__(
        self,
        problem: Problem,
        plan: CensusPlan,
        cache: ProblemCache | None,
        progress: ProgressCallback,
    ) -> None:
        self._problem = problem
        self._cache = cache
        self._progress = progress
        self._plan = plan
        self._parts: list[ClassList] = []
        self._solved_units: set[int] = set()
        self._unsaved_parts: dict[int, ClassList] = {}
        self._class_count = 0

    def build(self) -> ClassList:
        for entry in self._cache.load_group(PARTS_GROUP) if self._cache else ():
            # Two commands may have worked on the same units.
            if self._solved_units.isdisjoint(entry.metadata["units"]):
                self._add_part(ClassList(*entry.arrays), entry.metadata["units"])
        try:
            self._solve_remaining_units()
        except BaseException:
            self._save_parts()
            raise
        return merge_classes(concatenate_classes(self._problem, self._parts))

    def _solve_remaining_units(self) -> None:
        units = [unit for unit in range(self._plan.units) if unit not in self._solved_units]
        last_save_time = time.monotonic()
        with map_in_threads(self._plan.solve, units, self._report_progress) as outputs:
            for unit, classes in outputs:
                # Validated on this thread, since a user's functions need not be thread-safe.
                part = validate_classes(self._problem, classes)
                self._unsaved_parts[unit] = part
                self._add_part(part, [unit])
                self._check_capacity()
                self._report_progress()
                if time.monotonic() - last_save_time > SECONDS_BETWEEN_SAVES:
                    self._save_parts()
                    last_save_time = time.monotonic()

    def _add_part(self, part: ClassList, units: list[int]) -> None:
        self._parts.append(part)
        self._solved_units.update(units)
        self._class_count += len(part.keys)

    def _report_progress(self) -> None:
        self._progress(len(self._solved_units) / self._plan.units, self._class_count)

    def _save_parts(self) -> None:
        if self._cache and self._unsaved_parts:
            classes = concatenate_classes(self._problem, self._unsaved_parts.values())
            metadata = {"units": list(self._unsaved_parts)}
            self._cache.save(f"{PARTS_GROUP}/{secrets.token_hex(8)}", classes, metadata)
        self._unsaved_parts.clear()

    def _check_capacity(self) -> None:
        """Raise `InputError` as soon as the first units show that the census will not fit."""
        solved_count = len(self._solved_units)
        fraction = solved_count / self._plan.units
        expected_count = 0.0
        if solved_count >= _MIN_UNITS_TO_EXTRAPOLATE and fraction >= _MIN_FRACTION_TO_EXTRAPOLATE:
            expected_count = self._class_count / fraction
        if self._class_count > MAX_CLASSES or expected_count > 2 * MAX_CLASSES:
            raise InputError(
                f"This census has about {max(self._class_count, expected_count):.0e} classes, and "
                f"the limit is {MAX_CLASSES:.0e}. Narrow the space, or use `estimate`."
            )
