"""The description of one run that is still to be executed."""

import functools
import numbers
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Self

from vacuabench.core.budget import Budget, Status
from vacuabench.core.parameters import Configurable
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.registry.versions import ComponentVersion, is_user_code
from vacuabench.storage.hardware import detect_hardware
from vacuabench.storage.record import (
    ProblemRecord,
    Record,
    SearcherRecord,
    format_current_time,
    get_loaded_versions,
)
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.errors import InputError

_SEED_LIMIT = 2**63


class JobOrigin(Enum):
    """What drives the search of a job."""

    PLAN = auto()
    """The job's searcher, started from the job's seed."""
    REPLAY = auto()
    """The job's searcher, replaying a recorded run."""
    ENVIRONMENT = auto()
    """An agent that steps a Gymnasium environment."""
    IMPORT = auto()
    """Another program, whose solutions are read from a file."""


@dataclass(frozen=True)
class Job:
    """A searcher on a problem, with a seed and a budget.

    Raises:
        InputError: If the seed is out of range.
    """

    problem: Problem
    searcher: Searcher
    seed: int
    budget: Budget
    origin: JobOrigin = JobOrigin.PLAN
    external_key: str = ""
    """Distinguishes environments and imports, whose results no spec or seed determines."""
    enforced_budget: Budget | None = None
    """The limits that end a replay. The searcher and the record still get `budget`."""
    get_version: Callable[[Configurable], ComponentVersion] = field(
        default=ComponentVersion, compare=False
    )
    """The jobs of one plan share a cached function, so that each plugin is inspected once."""

    def __post_init__(self) -> None:
        if not isinstance(self.seed, numbers.Integral) or not 0 <= self.seed < _SEED_LIMIT:
            raise InputError(f"seed must be an integer from 0 to 2^63 - 1, got {self.seed!r}.")

    @classmethod
    def from_versions(
        cls,
        problem_version: ComponentVersion,
        searcher_version: ComponentVersion,
        seed: int,
        budget: Budget,
    ) -> Self:
        """Return a job for components whose versions are already known."""
        problem: Any = problem_version.component
        searcher: Any = searcher_version.component
        versions = {problem: problem_version, searcher: searcher_version}
        return cls(problem, searcher, seed, budget, get_version=versions.__getitem__)

    def to_replay(self, enforced_budget: Budget) -> Self:
        """Return a job that repeats this one until `enforced_budget` ends it."""
        return replace(self, origin=JobOrigin.REPLAY, enforced_budget=enforced_budget)

    @functools.cached_property
    def problem_version(self) -> ComponentVersion:
        return self.get_version(self.problem)

    @functools.cached_property
    def searcher_version(self) -> ComponentVersion:
        return self.get_version(self.searcher)

    @property
    def versions(self) -> tuple[ComponentVersion, ComponentVersion]:
        """The versions of the problem and of the searcher."""
        return self.problem_version, self.searcher_version

    @property
    def has_user_code(self) -> bool:
        return is_user_code(self.problem) or is_user_code(self.searcher)

    @functools.cached_property
    def identity(self) -> str:
        """A digest that is equal for two jobs of the same code, specs, seed and budget."""
        components = [(version.component.spec, version.version) for version in self.versions]
        if self.enforced_budget:
            return compute_digest(components, int(self.seed), self.enforced_budget, self.budget)
        return compute_digest(components, int(self.seed), self.budget, self.external_key)

    def create_record(
        self, status: Status, *, was_run: bool = True, white_box_access: str = "", **fields: Any
    ) -> Record:
        """Describe this job and its outcome.

        Args:
            status: Why the run ended.
            was_run: Whether it ran in this process. If not, no method of the problem is called.
            white_box_access: How a black-box searcher read the problem, if it did.
            **fields: Further fields of the record.
        """
        fields.setdefault("started", format_current_time())
        return Record(
            identity=self.identity,
            problem=ProblemRecord.from_version(self.problem_version, was_run),
            searcher=SearcherRecord.from_version(
                self.searcher_version, self.problem if was_run else None, white_box_access
            ),
            seed=self.seed,
            budget=self.budget,
            status=status,
            outside=self.origin in (JobOrigin.ENVIRONMENT, JobOrigin.IMPORT),
            versions=get_loaded_versions(),
            hardware=detect_hardware(),
            **fields,
        )

    def __str__(self) -> str:
        return f"{self.searcher.spec} on {self.problem.spec}, seed {self.seed}"
