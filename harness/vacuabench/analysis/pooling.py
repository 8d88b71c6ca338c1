"""Grouping of runs by searcher, in which runs that follow one path count once."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from vacuabench.analysis.concurrent_runs import merge_concurrent_runs
from vacuabench.analysis.traces import load_trace
from vacuabench.core.budget import Status
from vacuabench.engine.curves import Curve
from vacuabench.statistics.costs import Unit
from vacuabench.storage.labels import Labels
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

type RunsBySearcher = dict[str, list[Result]]
"""Runs by the label of their searcher."""

MIN_MATCHING_EVENTS = 3
"""The number of equal solutions and improvements that rules out a match of two runs by chance."""
_MIN_LARGE_DIMENSION = 20
"""At this dimension or above, a single equal solution rules out a match by chance."""
_MAX_COMPARED_RUNS = 8
"""The limit on comparisons per run. Distinct runs with an equal start signature are rare."""

_prefix_cache: weakref.WeakKeyDictionary[Result, weakref.WeakKeyDictionary[Result, bool]] = (
    weakref.WeakKeyDictionary()
)


def group_by_searcher(
    results: Iterable[Result], labels: Labels | None = None, *, with_imports: bool = False
) -> RunsBySearcher:
    """Return the independent runs of each version of each searcher.

    Of several runs that follow one path, only the longest is kept. Such runs have the same seed
    and different budgets, or a hard-coded seed. A searcher whose path depends on its budget gets a
    group for each budget. Environments that one agent stepped together are merged into one run.

    Args:
        results: The runs. Skipped ones are ignored.
        labels: The labels of the whole report. By default they are derived from `results`.
        with_imports: Whether imported runs are included.
    """
    groups: RunsBySearcher = {}
    for searcher, runs_by_seed in _group_distinct_paths(results, labels, with_imports).items():
        runs = [run for seed_runs in runs_by_seed for run in seed_runs]
        if _depends_on_budget(runs_by_seed):
            for budget, budget_runs in group_by(runs, lambda run: run.record.budget).items():
                groups.setdefault(f"{searcher} ({budget})", []).extend(budget_runs)
        else:
            groups[searcher] = runs
    return {searcher: _remove_duplicates(runs) for searcher, runs in groups.items()}


def list_budget_dependent_searchers(results: Iterable[Result], labels: Labels) -> list[str]:
    """Return the searchers that followed different paths with one seed and different budgets."""
    groups = _group_distinct_paths(results, labels, with_imports=False)
    return [
        searcher for searcher, runs_by_seed in groups.items() if _depends_on_budget(runs_by_seed)
    ]


def count_duplicate_runs(results: Iterable[Result], labels: Labels | None = None) -> dict[str, int]:
    """Return the number of runs that repeat another seed's path, for each searcher with any."""
    counts = {}
    for searcher, runs_by_seed in _group_distinct_paths(
        results, labels, with_imports=False
    ).items():
        runs = [run for seed_runs in runs_by_seed for run in seed_runs]
        if count := len(runs) - len(_remove_duplicates(runs)):
            counts[searcher] = count
    return counts


def is_duplicate_run(run: Result, longer_run: Result) -> bool:
    """Return whether `run` repeats the start of `longer_run` in too much detail for coincidence."""
    trace = load_trace(run)
    if trace.start_signature is None:
        return False
    if trace.start_signature != load_trace(longer_run).start_signature:
        return False
    if trace.dimension < _MIN_LARGE_DIMENSION and run.record.solutions < MIN_MATCHING_EVENTS:
        events = run.found.stamps["evaluations"]
        if best_curve := run.best_curve:
            events = np.union1d(events, best_curve.evaluations)
        if len(events) < MIN_MATCHING_EVENTS:
            return False
    return _is_prefix(run, longer_run)


def is_white_box(runs: Iterable[Result]) -> bool:
    """Return whether a searcher accessed the problem's internals in any of `runs`."""
    return any(run.record.searcher.white_box for run in runs)


def sum_costs(runs: Sequence[Result], unit: Unit) -> float:
    """Return the total cost of `runs`. A pre-training that several of them declare counts once."""
    pretraining_costs = {
        (run.record.searcher.spec, run.record.pretraining): run.record.get_pretraining_cost(unit)
        for run in runs
    }
    return sum(getattr(run.record, unit) for run in runs) + sum(pretraining_costs.values())


def _group_distinct_paths(
    results: Iterable[Result], labels: Labels | None, with_imports: bool
) -> dict[str, list[list[Result]]]:
    """Return for each searcher, and each problem and seed, the runs with distinct paths."""
    excluded_statuses = [Status.SKIPPED] if with_imports else [Status.SKIPPED, Status.IMPORTED]
    runs = merge_concurrent_runs(
        result for result in results if result.status not in excluded_statuses
    )
    labels = labels or Labels(run.record for run in runs)

    def get_seed_key(run: Result) -> Hashable:
        record = run.record
        return (
            record.identity if record.outside else (labels.get_problem_label(record), record.seed)
        )

    by_searcher = group_by(runs, lambda run: labels.get_searcher_label(run.record))
    return {
        searcher: [
            _keep_longest(seed_runs, _is_prefix)
            for seed_runs in group_by(searcher_runs, get_seed_key).values()
        ]
        for searcher, searcher_runs in by_searcher.items()
    }


def _depends_on_budget(runs_by_seed: Iterable[list[Result]]) -> bool:
    return any(
        run.record.budget != runs[0].record.budget for runs in runs_by_seed for run in runs[1:]
    )


def _remove_duplicates(runs: list[Result]) -> list[Result]:
    if len(runs) == 1:
        return runs

    def get_start_key(run: Result) -> Hashable:
        signature = load_trace(run).start_signature
        return run if signature is None else (run.record.problem.spec, signature)

    candidates = group_by(runs, get_start_key).values()
    originals = {run for group in candidates for run in _keep_longest(group, is_duplicate_run)}
    return [run for run in dict.fromkeys(runs) if run in originals]


def _keep_longest(runs: list[Result], is_repeat: Callable[[Result, Result], bool]) -> list[Result]:
    """Return the runs that do not repeat a longer one, longest first."""
    if len(runs) == 1:
        return runs
    originals: list[Result] = []
    for run in sorted(runs, key=lambda run: -run.evaluations):
        if not any(is_repeat(run, original) for original in originals[:_MAX_COMPARED_RUNS]):
            originals.append(run)
    return originals


def _is_prefix(run: Result, longer_run: Result) -> bool:
    """Return whether `run` agrees with the start of `longer_run`. The result is cached."""
    cache = _prefix_cache.setdefault(run, weakref.WeakKeyDictionary())
    if longer_run not in cache:
        cache[longer_run] = _compare_paths(run, longer_run)
    return cache[longer_run]


def _compare_paths(run: Result, longer_run: Result) -> bool:
    solutions = run.found
    longer_solutions = longer_run.found
    longer_stamps = longer_solutions.stamps["evaluations"]
    count = int(np.searchsorted(longer_stamps, run.evaluations, "right"))
    if run.status is not Status.EVALS:
        # The run may have ended before it recorded the solutions of its last batch.
        count = min(count, max(len(solutions), 1))
    if count or len(solutions):
        have_equal_keys = np.array_equal(solutions.keys, longer_solutions.keys[:count])
        stamps = solutions.stamps["evaluations"]
        return have_equal_keys and np.array_equal(stamps, longer_stamps[:count])
    return _have_equal_start(run.best_curve, longer_run.best_curve)


def _have_equal_start(curve: Curve | None, longer_curve: Curve | None) -> bool:
    if curve is None or longer_curve is None:
        return True
    # A longer run may have overwritten the last point with a later improvement.
    values = curve.values[:-1]
    return np.array_equal(values, longer_curve.values[: len(values)])
