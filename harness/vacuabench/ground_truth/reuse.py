"""The policy for reusing a stored census or estimate on request of a command or a function."""

from collections.abc import Callable
from dataclasses import dataclass

from vacuabench.core.problem import Problem
from vacuabench.ground_truth.brute_force import create_census_plan
from vacuabench.ground_truth.cache import ProblemCache
from vacuabench.ground_truth.census import (
    PARTS_GROUP,
    Census,
    ProgressCallback,
    compute_census,
    load_census,
    open_census_cache,
)
from vacuabench.ground_truth.count_estimate import CountEstimate, load_estimate, open_estimate_cache
from vacuabench.ground_truth.estimator import EstimateSettings, compute_estimate
from vacuabench.registry.versions import is_user_code
from vacuabench.utils.errors import InputError


@dataclass(frozen=True)
class ReusePolicy:
    """Stored results of built-in problems are reused by default, and those of user code are not.

    Attributes:
        fresh: Whether to compute even for a built-in problem.
        resume: Whether to reuse even for user code.
        notify: Receives a sentence if stored results of user code are not reused.

    Raises:
        InputError: If both `fresh` and `resume` are true.
    """

    fresh: bool
    resume: bool
    notify: Callable[[str], None]

    def __post_init__(self) -> None:
        if self.fresh and self.resume:
            raise InputError("fresh and resume contradict each other: give only one of them.")

    def get_census(self, problem: Problem, progress: ProgressCallback) -> Census:
        """Return the problem's census, from the cache if the policy allows it."""
        may_reuse = self._prepare_cache(problem, open_census_cache(problem), PARTS_GROUP, "census")
        if may_reuse and (census := load_census(problem)):
            return census
        return compute_census(problem, create_census_plan(problem), progress, use_parts=True)

    def get_estimate(
        self, problem: Problem, settings: EstimateSettings, progress: ProgressCallback
    ) -> CountEstimate:
        """Return the estimate with these `settings`, from the cache if the policy allows it."""
        cache = open_estimate_cache(problem)
        may_reuse = self._prepare_cache(problem, cache, settings.parts_group, "estimate")
        if may_reuse and (estimate := load_estimate(problem, settings.cache_name)):
            return estimate
        return compute_estimate(problem, settings, progress, use_parts=True)

    def _prepare_cache(
        self, problem: Problem, cache: ProblemCache, parts_group: str, kind: str
    ) -> bool:
        """Delete partial results that must not be reused. Return whether a complete one may be."""
        if self.resume or not (self.fresh or is_user_code(problem)):
            # Partial results belong to a newer attempt than the complete one.
            return not cache.has_entries(parts_group)
        if not self.fresh and cache.has_entries():
            self.notify(
                f"The stored {kind} of {problem.spec} is not reused, because it is user code and "
                "its inputs may have changed. To reuse it, pass --resume (resume=True)."
            )
        cache.delete_group(parts_group)
        return False
