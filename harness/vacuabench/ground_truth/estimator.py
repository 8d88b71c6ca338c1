"""Spends a budget on rounds of population annealing, until the replicas of a round agree."""

import datetime
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.ground_truth.annealing import Schedule
from vacuabench.ground_truth.cache import SECONDS_BETWEEN_SAVES
from vacuabench.ground_truth.census import ProgressCallback
from vacuabench.ground_truth.count_estimate import (
    CountEstimate,
    WeightedSample,
    open_estimate_cache,
    save_estimate,
)
from vacuabench.ground_truth.population import measure_evaluation_seconds
from vacuabench.ground_truth.replicas import (
    Replica,
    get_reversible_landscape,
    run_pilot,
    run_replica,
    summarize_replicas,
)
from vacuabench.ground_truth.threads import map_in_threads
from vacuabench.jit.kernel import drop_outdated_kernels
from vacuabench.registry.versions import is_user_code
from vacuabench.statistics.counts import compute_variation
from vacuabench.utils.arrays import Array, Bools
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.errors import InputError

MAX_DIMENSION = 100_000
MIN_EVALUATIONS = 10_000
_DEFAULT_WALK_EVALUATIONS = 2 * 10**9
_DEFAULT_NUMPY_EVALUATIONS = 3 * 10**8
_DEFAULT_CPU_SECONDS = 100
"""Lowers the default budget of user code, whose `value` may be arbitrarily slow."""
_REFINEMENT_FRACTION = 0.1
"""An interval is narrowed only until this fraction of the default budget has been spent."""
_TARGET_RELATIVE_ERROR = 0.029
_TARGET_VARIATION = 0.15

_MIN_REPLICAS = 16
_MAX_REPLICAS = 128
_PROBE_REPLICAS = 4
_PROBE_MAX_VARIATION = 0.35
"""A round whose first few replicas scatter more than this is abandoned for a larger one."""
_MIN_GROWTH = 2
_MAX_GROWTH = 9
_MOVE_GROWTH_EXPONENT = 2 / 3
"""If chains mix slowly, their length grows by the round's growth factor to this power."""
_MIN_MIXING_FRACTION = 0.6
"""If the states scatter less than this fraction of the classes, rare small orbits are the cause."""

_INITIAL_POPULATION = 1000
_INITIAL_MOVE_COUNT = 6
_TYPICAL_STEP_COUNT = 1000
"""The steps per state over all stages of a first round. It scales a pilot to a small budget."""
_MIN_POPULATION = 32
_MAX_POPULATION = 1 << 18
_MAX_POPULATION_ENTRIES = 1 << 26


class EstimateSettings(NamedTuple):
    """The inputs that determine an estimate, apart from the problem."""

    evals: int | None = None
    """The budget, most of which is spent. With None, it stops once the interval is narrow."""
    seed: int = 0
    refine: bool = True
    """With False, it stops as soon as there is an interval."""

    @property
    def cache_name(self) -> str:
        return compute_digest(*self)

    @property
    def parts_group(self) -> str:
        """The group of the cache that contains the replicas of an unfinished estimate."""
        return f"parts/{self.cache_name}"


def compute_estimate(
    problem: Problem, settings: EstimateSettings, progress: ProgressCallback, *, use_parts: bool
) -> CountEstimate:
    """Estimate the problem's counts, and store the result.

    Args:
        problem: The problem.
        settings: The budget and the seed.
        progress: Receives the completed fraction of the current round, and the evaluations.
        use_parts: Whether to continue from stored replicas, and to store new ones.

    Raises:
        InputError: If the problem does not qualify.
        ContractError: If the problem breaks the rules of its interface.
    """
    check_estimable(problem)
    drop_outdated_kernels()
    estimate = _Estimator(problem, settings, progress, use_parts).estimate()
    if save_estimate(estimate, settings.cache_name):
        open_estimate_cache(problem).delete_group(settings.parts_group)
    return estimate


def check_estimable(problem: Problem) -> None:
    """Raise `InputError` if population annealing does not apply to the problem."""
    if problem.classes_only:
        raise InputError(
            f"'{problem.spec}' declares classes_only, so its states are not counted, and an "
            "estimate is a count of states. Use a census, or `report --known-solutions`."
        )
    if problem.space.dimension > MAX_DIMENSION:
        raise InputError(
            f"An estimate needs a dimension of at most {MAX_DIMENSION:,}, and '{problem.spec}' "
            f"has {problem.space.dimension:,}."
        )


@dataclass
class _Round:
    """Replicas with one population size and one schedule."""

    index: int
    size: int
    schedule: Schedule
    replicas: list[Replica] = field(default_factory=list)

    @property
    def replica_cost(self) -> int:
        return self.schedule.count_evaluations(self.size)


class _Estimator:
    """Runs the rounds of one estimate.

    The outcome depends only on the settings, and not on timing or the number of cores.

    The exception is the default budget of user code, which follows the speed of its `value`.
    """

    def __init__(
        self,
        problem: Problem,
        settings: EstimateSettings,
        progress: ProgressCallback,
        use_parts: bool,
    ) -> None:
        self._problem = problem
        self._settings = settings
        self._progress = progress
        self._cache = open_estimate_cache(problem) if use_parts else None
        self._budget = settings.evals or _choose_default_budget(problem)
        self._evaluations = 0
        self._completed_fraction = 0.0
        self._unsaved_parts: dict[str, Sequence[Array]] = {}
        self._last_save_time = time.monotonic()

    def estimate(self) -> CountEstimate:
        try:
            final_round = self._run_rounds()
        except BaseException:
            self._save_parts()
            raise
        summary = summarize_replicas(final_round.replicas, final_round.size)
        return CountEstimate(
            problem=self._problem,
            classes=summary.classes,
            states=summary.states,
            evaluations=self._evaluations,
            replicas=len(final_round.replicas),
            notes=self._explain_missing_counts(final_round),
            sample=WeightedSample.from_replicas(final_round.replicas),
            date=datetime.date.today(),
        )

    def _run_rounds(self) -> _Round:
        """Return the last round. Earlier ones only set its size, and do not enter the estimate."""
        size: float = _INITIAL_POPULATION
        move_count: float = _INITIAL_MOVE_COUNT
        max_size = min(_MAX_POPULATION, _MAX_POPULATION_ENTRIES // self._problem.space.dimension)
        previous_cost = 0
        index = 0
        while True:
            current_round = self._start_round(index, round(min(size, max_size)), move_count)
            # A round that costs no more than the last has reached its size limits.
            may_grow = current_round.replica_cost > previous_cost
            growth = self._complete_round(current_round, may_grow)
            if growth is None:
                return current_round
            move_growth = (
                growth**_MOVE_GROWTH_EXPONENT if _needs_longer_chains(current_round) else 1
            )
            move_count *= move_growth
            size = current_round.size * growth / move_growth
            previous_cost = current_round.replica_cost
            index += 1

    def _start_round(self, index: int, size: int, move_count: float) -> _Round:
        """Run a pilot, and choose a population size with which the budget allows a full round."""
        remaining_evaluations = self._budget - self._evaluations
        pilot_size = remaining_evaluations // ((_MIN_REPLICAS + 1) * _TYPICAL_STEP_COUNT)
        pilot_size = max(min(pilot_size, size), _MIN_POPULATION)
        # This leaves room for replicas of at least an eighth of the pilot's size.
        max_evaluations = remaining_evaluations // 3

        def run(rng: np.random.Generator, cancelled: Bools) -> Schedule:
            return run_pilot(self._problem, pilot_size, move_count, max_evaluations, rng, cancelled)

        self._completed_fraction = 0
        inputs = [pilot_size, move_count, max_evaluations]
        (arrays,) = self._run_tasks(run, index, tasks=[0], inputs=inputs, task_cost=0)
        schedule = Schedule(*arrays)
        self._evaluations += schedule.count_evaluations(pilot_size)
        remaining_evaluations = self._budget - self._evaluations
        affordable_size = remaining_evaluations // (_MIN_REPLICAS * schedule.count_evaluations(1))
        return _Round(index, min(size, affordable_size), schedule)

    def _complete_round(self, current_round: _Round, may_grow: bool) -> float | None:
        """Run the replicas. Return the factor by which the next round should cost more, or None."""
        self._add_replicas(current_round, _PROBE_REPLICAS)
        state_logs = np.array([replica.log_counts[0] for replica in current_round.replicas])
        variation = compute_variation(state_logs)
        if variation > _PROBE_MAX_VARIATION and may_grow and self._can_afford_growth(current_round):
            return self._choose_growth(current_round, variation)
        self._add_replicas(current_round, _MIN_REPLICAS)
        while True:
            summary = summarize_replicas(current_round.replicas, current_round.size)
            is_scattered = summary.variation > _TARGET_VARIATION
            if is_scattered and may_grow and self._can_afford_growth(current_round):
                return self._choose_growth(current_round, summary.variation)
            replica_count = self._choose_replica_count(current_round, summary.relative_error)
            if replica_count > _MAX_REPLICAS and may_grow and self._settings.evals:
                affordable_growth = self._compute_affordable_growth(current_round)
                return min(affordable_growth / _MIN_GROWTH, _MAX_GROWTH**2)
            replica_count = min(replica_count, _MAX_REPLICAS)
            if replica_count <= len(current_round.replicas):
                return None
            self._add_replicas(current_round, replica_count)

    def _compute_affordable_growth(self, current_round: _Round) -> float:
        round_cost = (_MIN_REPLICAS + 1) * current_round.replica_cost  # the pilot counts as one
        return (self._budget - self._evaluations) / round_cost

    def _can_afford_growth(self, current_round: _Round) -> bool:
        return self._compute_affordable_growth(current_round) >= _MIN_GROWTH

    def _choose_growth(self, current_round: _Round, variation: float) -> float:
        # The variance falls at least in proportion to the cost. The factor 2 is a safety margin.
        growth = min(2 * (variation / _TARGET_VARIATION) ** 2, _MAX_GROWTH)
        return min(growth, self._compute_affordable_growth(current_round))

    def _choose_replica_count(self, current_round: _Round, relative_error: float) -> int:
        """Return the number of replicas that the round should have in all."""
        replica_count = len(current_round.replicas)
        if self._settings.evals:
            return replica_count + (self._budget - self._evaluations) // current_round.replica_cost
        if not (self._settings.refine and _TARGET_RELATIVE_ERROR < relative_error < math.inf):
            return replica_count
        required_count = math.ceil(replica_count * (relative_error / _TARGET_RELATIVE_ERROR) ** 2)
        remaining_evaluations = _REFINEMENT_FRACTION * self._budget - self._evaluations
        # At most doubling, because the scatter of a few replicas may overstate what is required.
        return min(
            required_count + required_count % 2,
            2 * replica_count,
            replica_count + int(remaining_evaluations // current_round.replica_cost),
        )

    def _add_replicas(self, current_round: _Round, replica_count: int) -> None:
        def run(rng: np.random.Generator, cancelled: Bools) -> Replica:
            return run_replica(
                self._problem, current_round.size, current_round.schedule, rng, cancelled
            )

        tasks = range(len(current_round.replicas) + 1, replica_count + 1)
        inputs = [current_round.size, *(array.tolist() for array in current_round.schedule)]
        outputs = self._run_tasks(
            run, current_round.index, tasks, inputs, current_round.replica_cost
        )
        current_round.replicas += [Replica(*arrays) for arrays in outputs]

    def _run_tasks(
        self,
        function: Callable[[np.random.Generator, Bools], Sequence[Array]],
        round_index: int,
        tasks: Sequence[int],
        inputs: object,
        task_cost: int,
    ) -> list[Sequence[Array]]:
        """Return the output of `function` for each task, from the cache or from all cores.

        Args:
            function: Runs one task.
            round_index: With the seed and a task's index, it seeds that task.
            tasks: The indices of the tasks: 0 for the pilot, and from 1 for replicas.
            inputs: The other values that determine the outputs, for their names in the cache.
            task_cost: The evaluations that one task makes.
        """

        def run_task(task: int, cancelled: Bools) -> Sequence[Array]:
            if self._cache and (entry := self._cache.load(get_name(task))):
                return entry.arrays
            return function(
                np.random.default_rng([self._settings.seed, round_index, task]), cancelled
            )

        def get_name(task: int) -> str:
            return f"{self._settings.parts_group}/{compute_digest(round_index, task, inputs)}"

        outputs = {}
        with map_in_threads(run_task, tasks, self._report_progress) as completed:
            for task, arrays in completed:
                outputs[task] = arrays
                self._unsaved_parts[get_name(task)] = arrays
                self._evaluations += task_cost
                completed_count = tasks[0] + len(outputs)
                self._completed_fraction = completed_count / (max(tasks[-1], _MIN_REPLICAS) + 1)
                self._report_progress()
                if time.monotonic() - self._last_save_time > SECONDS_BETWEEN_SAVES:
                    self._save_parts()
        return [outputs[task] for task in tasks]

    def _report_progress(self) -> None:
        self._progress(self._completed_fraction, self._evaluations)

    def _save_parts(self) -> None:
        for name, arrays in self._unsaved_parts.items():
            if self._cache:
                self._cache.save(name, arrays, {})
        self._unsaved_parts.clear()
        self._last_save_time = time.monotonic()

    def _explain_missing_counts(self, final_round: _Round) -> tuple[str, ...]:
        summary = summarize_replicas(final_round.replicas, final_round.size)
        if summary.states.low is None:
            return (
                f"No replica met a solution in {self._evaluations:,} evaluations, so there is no "
                "estimate. That does not show that there is no solution.",
            )
        notes = []
        has_classes = summary.classes.low is not None
        if summary.states.value is None or (has_classes and summary.classes.value is None):
            notes.append(
                "The replicas disagree, so only a lower bound is given. A budget (evals) above "
                f"{self._budget:,} may give an interval."
            )
        if not has_classes:
            notes.append(
                f"'{self._problem.name}' has a symmetry but no orbit sizes, so its classes are "
                "not counted. Add the method compute_orbit_sizes(states)."
            )
        return tuple(notes)


def _needs_longer_chains(current_round: _Round) -> bool:
    """Return whether the round's scatter comes from slow mixing, and not from too few states."""
    state_logs, class_logs = np.transpose(
        [replica.log_counts for replica in current_round.replicas]
    )
    state_variation = compute_variation(state_logs)
    variation = summarize_replicas(current_round.replicas, current_round.size).variation
    if variation <= _TARGET_VARIATION:
        return False
    if np.isnan(class_logs).any():
        return True
    return state_variation >= _MIN_MIXING_FRACTION * compute_variation(class_logs)


def _choose_default_budget(problem: Problem) -> int:
    has_walk = get_reversible_landscape(problem) is not None
    budget = _DEFAULT_WALK_EVALUATIONS if has_walk else _DEFAULT_NUMPY_EVALUATIONS
    if not is_user_code(problem):
        return budget
    # A power of ten, so that noise in the timing seldom changes the result.
    exponent = round(math.log10(_DEFAULT_CPU_SECONDS / measure_evaluation_seconds(problem)))
    return min(max(int(10**exponent), MIN_EVALUATIONS), budget)
