"""The ground truth that a report can load, or compute in a few seconds."""

import math
import os
import shlex
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from vacuabench.core.problem import Problem, get_compiled_landscape
from vacuabench.core.validated_calls import verify_states
from vacuabench.ground_truth.brute_force import BruteForcePlan, create_census_plan
from vacuabench.ground_truth.census import Census, ProgressCallback, compute_census, load_census
from vacuabench.ground_truth.count_estimate import CountEstimate, load_best_estimate
from vacuabench.ground_truth.estimator import EstimateSettings, check_estimable, compute_estimate
from vacuabench.ground_truth.population import measure_evaluation_seconds
from vacuabench.ground_truth.time_budget import TimeBudget
from vacuabench.registry.components import get_registry
from vacuabench.registry.plugin_files import get_plugin_file
from vacuabench.registry.standard import read_recorded_censuses
from vacuabench.registry.versions import is_user_code
from vacuabench.utils.arrays import Ints, States
from vacuabench.utils.errors import ContractError, InputError
from vacuabench.utils.resources import count_available_cores

type Effort = Literal["full", "brief"]
"""Lookups for many instances are "brief". Their time budget is separate from the "full" one."""

TIMEOUT_SECONDS: dict[tuple[str, Effort], float] = {
    ("census", "full"): 3.0,
    ("estimate", "full"): 4.0,
    ("census", "brief"): 2.0,
    ("estimate", "brief"): 1.5,
}
_VERIFICATION_TIMEOUT_SECONDS = 2.0
_VERIFICATION_BATCH_SIZE = 256
_MIN_ESTIMATE_EVALUATIONS = 20_000
"""The cost of an estimate if a fifth of all states are solutions."""
_MAX_RETRIED_EVALUATIONS = 10**7
"""A stored estimate without an interval is attempted again if it had a smaller budget."""
_BUDGET_INCREASE = 10


@dataclass(frozen=True)
class GroundTruth:
    """The exact numbers of a problem's solutions."""

    classes: int
    states: int | None
    """None if only the problem's classes matter."""
    census: Census | None = None
    """None where only the counts were recorded."""


class NextStep(NamedTuple):
    """Advice to the user."""

    sentence: str
    command: str = ""
    """For a shell or, if the problem was defined in a script or a notebook, for Python."""


class GroundTruthLookup:
    """Finds ground truth for the problems of one report, within time limits that they share.

    Args:
        notes: Sentences on what was discarded or failed are appended to this list.
    """

    def __init__(self, notes: list[str]) -> None:
        self.notes = notes
        self.budgets = {key: TimeBudget(seconds) for key, seconds in TIMEOUT_SECONDS.items()}
        self._sources: dict[tuple[str, str], GroundTruthSource] = {}

    def get_source(self, problem: Problem, version: str) -> GroundTruthSource:
        """Return the source for one `version` of a problem."""
        key = (problem.spec, version)
        if key not in self._sources:
            self._sources[key] = GroundTruthSource(problem, self)
        return self._sources[key]


class GroundTruthSource:
    """The census and the estimate of one problem. Each is attempted once for each effort."""

    def __init__(self, problem: Problem, lookup: GroundTruthLookup) -> None:
        self._problem = problem
        self._lookup = lookup
        self._is_user_code = is_user_code(problem)
        self._census: Census | None = None
        self._estimate: CountEstimate | None = None
        self._loaded_kinds: set[str] = set()
        self._attempts: set[tuple[str, Effort]] = set()
        self._is_census_stored = False
        self._is_census_feasible = True

    def find_counts(self, run_class_keys: Iterable[Ints], effort: Effort) -> GroundTruth | None:
        """Return the exact counts, from a census or from the recorded ones.

        Args:
            run_class_keys: As for `find_census`.
            effort: Which time limit applies.
        """
        recorded = None if self._is_user_code else read_recorded_censuses().get(self._problem.spec)
        census = self._load_census() if recorded else self.find_census(run_class_keys, effort)
        if census:
            return GroundTruth(census.classes, census.states, census)
        return GroundTruth(recorded.classes, recorded.states) if recorded else None

    def find_census(self, run_class_keys: Iterable[Ints], effort: Effort) -> Census | None:
        """Return the stored census, or compute one if the remaining time suffices.

        Args:
            run_class_keys: The classes of each run. A stored census of user code that lacks one
                of them is out of date, and is discarded.
            effort: Which time limit applies.
        """
        census = self._load_census()
        may_be_outdated = self._is_user_code and self._is_census_stored
        if census and may_be_outdated and not _covers_all(census, run_class_keys):
            self._note_discarded(f"census of {census.date}", "a run holds a class that it lacks")
            self._census = None
            self._is_census_stored = False
        if self._census is None and self._is_census_feasible:
            try:
                self._census = self._attempt("census", effort, self._compute_census)
            except InputError:
                self._is_census_feasible = False
        return self._census

    def find_estimate(self, effort: Effort) -> CountEstimate | None:
        """Return the best stored estimate, or compute one within the time for `effort`."""
        if not self._is_estimable():
            return None
        stored = self._load_estimate()
        if stored is None or (
            stored.states.value is None and stored.evaluations < _MAX_RETRIED_EVALUATIONS
        ):
            self._estimate = self._attempt("estimate", effort, self._compute_estimate) or stored
        return self._estimate

    def compute_log10_density(self, truth: GroundTruth | None, effort: Effort) -> float | None:
        """Return the decimal logarithm of the fraction of starting states that are solutions.

        Args:
            truth: The exact counts. Without them it uses `log_solution_count`, or an estimate.
            effort: Which time limit applies to that estimate.
        """
        if truth and truth.states is not None:
            log_count: float | None = math.log(truth.states) if truth.states else -math.inf
        elif (log_count := self._problem.log_solution_count()) is None:
            estimate = self.find_estimate(effort)
            log_count = estimate.states.log_value if estimate else None
        if log_count is None:
            return None
        landscape = get_compiled_landscape(self._problem)
        log_start_count = landscape.log_start_count() if landscape else None
        if log_start_count is None:
            return log_count / math.log(10) - self._problem.space.log10_size
        return (log_count - log_start_count) / math.log(10)

    def suggest_next_step(self) -> NextStep:
        """Return how to get the ground truth that the lookups did not find."""
        estimate = self._estimate
        if self._is_estimable() and estimate is None:
            return NextStep("For an estimate, run:", self._format_command("estimate"))
        if self._is_census_feasible and self._census is None:
            return NextStep("For a census, run:", self._format_command("census"))
        if estimate is None:
            return NextStep("The problem allows neither a census nor an estimate.")
        if estimate.states.low is not None and estimate.classes.low is None:
            return NextStep(estimate.notes[-1])
        evals = int(float(f"{_BUDGET_INCREASE * estimate.evaluations:.0e}"))
        return NextStep("For a longer estimate, run:", self._format_command("estimate", evals))

    def _format_command(self, command: str, evals: int | None = None) -> str:
        spec = _format_loadable_spec(self._problem)
        if spec is None:  # defined in a script or a notebook
            function = "census" if command == "census" else "estimate_counts"
            return f"vb.{function}(problem, evals={evals})" if evals else f"vb.{function}(problem)"
        options = ["--evals", str(evals)] if evals else []
        return shlex.join(["vacuabench", command, "-p", spec, *options])

    def _load_census(self) -> Census | None:
        if "census" not in self._loaded_kinds:
            self._loaded_kinds.add("census")
            census = load_census(self._problem)
            if census and not self._verify_stored(census.representatives):
                self._note_discarded(f"census of {census.date}", "a representative fails verify")
            elif census:
                self._census = census
                self._is_census_stored = True
        return self._census

    def _load_estimate(self) -> CountEstimate | None:
        if "estimate" not in self._loaded_kinds:
            self._loaded_kinds.add("estimate")
            estimate = load_best_estimate(self._problem)
            if estimate and not self._verify_stored(estimate.sample.states):
                self._note_discarded(f"estimate of {estimate.date}", "a state of it fails verify")
            else:
                self._estimate = estimate
        return self._estimate

    def _verify_stored(self, states: States) -> bool:
        """Verify stored solutions of user code, in random order until the timeout."""
        if not self._is_user_code:
            return True
        order = np.random.default_rng(0).permutation(len(states))
        deadline = time.monotonic() + _VERIFICATION_TIMEOUT_SECONDS
        for start in range(0, len(states), _VERIFICATION_BATCH_SIZE):
            batch = states[order[start : start + _VERIFICATION_BATCH_SIZE]]
            if not verify_states(self._problem, batch).all():
                return False
            if time.monotonic() > deadline:
                break
        return True

    def _attempt[Output](
        self, kind: str, effort: Effort, compute: Callable[[Problem, ProgressCallback], Output]
    ) -> Output | None:
        if not self._attempts.isdisjoint([(kind, effort), (kind, "full")]):
            return None
        self._attempts.add((kind, effort))
        budget = self._lookup.budgets[kind, effort]
        try:
            # A copy, because the computation may still be running after its timeout.
            return budget.call(lambda progress: compute(self._problem.but(), progress))
        except TimeoutError:
            return None
        except ContractError as error:
            self._lookup.notes.append(f"The {kind} of {self._problem.spec} failed. {error}")
            self._attempts.add((kind, "full"))
            return None

    def _compute_census(self, problem: Problem, progress: ProgressCallback) -> Census:
        plan = create_census_plan(problem)
        if isinstance(plan, BruteForcePlan):
            _require_time(problem, plan.state_count, TIMEOUT_SECONDS["census", "full"])
        # Partial results of user code are reused only on request.
        return compute_census(problem, plan, progress, use_parts=not self._is_user_code)

    def _compute_estimate(self, problem: Problem, progress: ProgressCallback) -> CountEstimate:
        _require_time(problem, _MIN_ESTIMATE_EVALUATIONS, TIMEOUT_SECONDS["estimate", "full"])
        settings = EstimateSettings(refine=False)
        return compute_estimate(problem, settings, progress, use_parts=not self._is_user_code)

    def _is_estimable(self) -> bool:
        try:
            check_estimable(self._problem)
        except InputError:
            return False
        return True

    def _note_discarded(self, description: str, reason: str) -> None:
        self._lookup.notes.append(
            f"The stored {description} for {self._problem.spec} was discarded: {reason}."
        )


def _format_loadable_spec(problem: Problem) -> str | None:
    """Return the spec with which a command finds this problem, if one can."""
    cls = type(problem)
    if plugin_file := get_plugin_file(cls):
        parameters = problem.spec.removeprefix(problem.name)
        return f"{os.path.relpath(plugin_file.path)}@{cls.__name__}{parameters}"
    problems = get_registry().problems
    if problems.find_key(problem.name) and problems.load(problem.name) is cls:
        return problem.spec
    return None


def _covers_all(census: Census, run_class_keys: Iterable[Ints]) -> bool:
    return all((census.numbers_of(keys) >= 0).all() for keys in run_class_keys)


def _require_time(problem: Problem, evaluation_count: int, timeout_seconds: float) -> None:
    """Raise `TimeoutError` in advance if `value` is too slow, since a batch cannot be cancelled."""
    seconds = evaluation_count * measure_evaluation_seconds(problem) / count_available_cores()
    if seconds > timeout_seconds:
        raise TimeoutError
