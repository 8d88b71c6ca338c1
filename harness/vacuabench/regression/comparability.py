"""The conditions under which two sides of a case can be compared: equal tasks, and a free CPU."""

from collections.abc import Iterator, Sequence

from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.core.budget import Status
from vacuabench.regression.samples import BenchmarkSamples
from vacuabench.storage.score_files import RunSummary

_MAX_CONTENDED_FRACTION = 0.2
"""Above this fraction of contended runs, the machine was too busy for the others to be trusted."""


def describe_mismatch(base: BenchmarkSamples, new: BenchmarkSamples) -> str:
    """Return why the two sides of a case measure different things, or "" if they are comparable."""
    if bool(base.runs) != bool(new.runs):
        return "the timer differs: one side tracks a searcher, and the other is a plain benchmark"
    if base.timer != new.timer:
        return f"the timer was {base.timer}, and is now {new.timer}"
    if not base.runs:
        return ""
    return (
        _describe_budget_change(base.runs, new.runs)
        or _describe_access_change(base.runs, new.runs)
        or _describe_problem_change(base.runs, new.runs)
    )


def describe_contention(sample: MetricSample, *sides: BenchmarkSamples) -> str:
    """Return how waiting for a CPU invalidates a metric of a case, or "" if it does not.

    Args:
        sample: The metric's values on one side, which show whether it depends on time.
        *sides: The sides whose runs are examined.
    """
    advice = "rerun on an idle machine, or with fewer --jobs"
    for side in sides:
        contended_runs = [run for run in side.runs if run.contended]
        if sample.is_time:
            if side.has_contended_rounds:
                return f"the benchmark waited for a CPU; {advice}"
            if len(contended_runs) > _MAX_CONTENDED_FRACTION * len(side.runs):
                return f"{len(contended_runs)} of {len(side.runs)} runs waited for a CPU; {advice}"
        elif not sample.ignores_time_limit and any(
            run.status is Status.SECONDS for run in contended_runs
        ):
            return f"runs reached their time limit while waiting for a CPU; {advice}"
    return ""


def list_contended_seeds(*sides: BenchmarkSamples) -> set[int]:
    """Return the seeds whose run waited for a CPU on any of `sides`."""
    return {run.seed for side in sides for run in side.runs if run.contended}


def _describe_budget_change(base: Sequence[RunSummary], new: Sequence[RunSummary]) -> str:
    base_budget = base[0].budget
    new_budget = new[0].budget
    if (base_budget.evals, base_budget.seconds) != (new_budget.evals, new_budget.seconds):
        return f"the budget was {base_budget}, and is now {new_budget}"
    if base_budget.goal != new_budget.goal:
        return (
            f"the goal was {base_budget.goal or 'unset'}, and is now {new_budget.goal or 'unset'}"
        )
    storage_limits = {run.budget.storage_mb for run in (*base, *new)}
    if len(storage_limits) > 1 and any(run.status is Status.STORAGE for run in (*base, *new)):
        return "the budget differs in storage_mb, which ended some runs"
    return ""


def _describe_access_change(base: Sequence[RunSummary], new: Sequence[RunSummary]) -> str:
    was_white_box = any(run.white_box for run in base)
    is_white_box = any(run.white_box for run in new)
    if was_white_box == is_white_box:
        return ""
    if is_white_box:
        return "the searcher was black-box, and is now white-box"
    return "the searcher was white-box, and is now black-box"


def _describe_problem_change(base: Sequence[RunSummary], new: Sequence[RunSummary]) -> str:
    if len({run.values for run in (*base, *new) if run.values}) > 1:
        return "the problem's values have changed"
    # Equal values on the probe states do not imply equal solutions: probes are rarely solutions.
    is_identical_by_seed = list(_compare_solutions_by_seed(base, new))
    if is_identical_by_seed and all(is_identical_by_seed):
        return ""
    base_run = base[0]
    new_run = new[0]
    if base_run.definition and new_run.definition:
        if base_run.definition != new_run.definition:
            return "the problem's code or parameters have changed, so it may accept other solutions"
    elif base_run.problem != new_run.problem:
        return f"the problem was {base_run.problem}, and is now {new_run.problem}"
    if is_identical_by_seed and _has_same_built_in_searcher(base_run, new_run):
        return "an unchanged built-in searcher finds other solutions, so the problem has changed"
    return ""


def _compare_solutions_by_seed(
    base: Sequence[RunSummary], new: Sequence[RunSummary]
) -> Iterator[bool]:
    """Yield, for each shared seed, whether both runs found their solutions at the same costs."""
    base_by_seed = {run.seed: run for run in base}
    for new_run in new:
        if (base_run := base_by_seed.get(new_run.seed)) is None:
            continue
        if Status.SECONDS not in (base_run.status, new_run.status):
            yield base_run.digest == new_run.digest
        elif base_run.counts and new_run.counts:
            shared_length = min(len(base_run.counts), len(new_run.counts))
            yield base_run.counts[:shared_length] == new_run.counts[:shared_length]


def _has_same_built_in_searcher(base_run: RunSummary, new_run: RunSummary) -> bool:
    # The processor matters because floating-point rounding can change the path of a search.
    return (
        bool(base_run.searcher_version)
        and base_run.searcher_version == new_run.searcher_version
        and base_run.searcher == new_run.searcher
        and base_run.cpu == new_run.cpu
    )
