"""Expands a suite into jobs, and validates all of them before anything runs."""

import functools
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vacuabench.core.parameters import Configurable
from vacuabench.core.problem import Problem, get_problem_size
from vacuabench.formats.spec import normalize_key
from vacuabench.registry.components import ComponentRegistry, get_registry, replace_pipes
from vacuabench.registry.plugin_files import get_plugin_file, is_plugin_file_name, share_imports
from vacuabench.registry.versions import ComponentVersion
from vacuabench.runner.job import Job
from vacuabench.runner.suite import CallerComponent, Suite, SuiteCase
from vacuabench.utils.errors import InputError, unknown_choice

MAX_RUNS = 10**6


class _ParameterGrid(NamedTuple):
    """A problem or searcher class, with fixed and with swept parameters."""

    cls: type[Configurable]
    fixed_values: dict[str, Any]
    swept_values: dict[str, Sequence[Any]]
    base_directory: Path
    """The directory to which the paths in its parameters are relative."""

    @property
    def point_count(self) -> int:
        return math.prod(map(len, self.swept_values.values()))

    def create_components(self) -> Iterator[Any]:
        parameters = self.cls.parameters()
        for point in itertools.product(*self.swept_values.values()):
            values = self.fixed_values | dict(zip(self.swept_values, point, strict=True))
            for key in values.keys() & parameters.keys():
                if parameters[key].takes_file:
                    values[key] = _resolve_path(self.base_directory, values[key])
            yield self.cls(**values)


def plan_jobs(suite: Suite) -> list[Job]:
    """Return each distinct job of `suite` once. Those of one problem are adjacent.

    Raises:
        InputError: If a spec, a sweep or a budget is not valid, or if there are too many jobs.
    """
    jobs: dict[str, Job] = {}
    get_version = functools.cache(ComponentVersion)
    with share_imports():
        for case in suite.resolve_cases():
            for job in _expand_case(case, suite.base_directory, MAX_RUNS - len(jobs), get_version):
                jobs.setdefault(job.identity, job)
    versions_by_spec: dict[tuple[bool, str], str] = {}
    for version in {version for job in jobs.values() for version in job.versions}:
        component = version.component
        key = isinstance(component, Problem), component.spec
        if versions_by_spec.setdefault(key, version.version) != version.version:
            raise InputError(
                f"Two different classes are both named '{component.name}'. Give one another `name`."
            )
    return list(jobs.values())


def select_shard(jobs: list[Job], shard: str) -> list[Job]:
    """Return one of several disjoint parts of a plan, which together contain every job.

    Args:
        jobs: The plan.
        shard: "I/N" for part I of N, counted from 0.

    Raises:
        InputError: If `shard` is not of that form.
    """
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", shard)
    if match is None or int(match[1]) >= int(match[2]):
        raise InputError(f"shard must be I/N with 0 <= I < N, such as 0/4, got '{shard}'.")
    return jobs[int(match[1]) :: int(match[2])]


def check_pairs(jobs: list[Job]) -> None:
    """Raise `InputError` if a searcher rejects its problem, or if their module names collide."""
    jobs_by_pair = {(id(job.problem), id(job.searcher)): job for job in jobs}
    for job in jobs_by_pair.values():
        job.searcher.check_problem(job.problem)
        _check_helper_names(job)


def _check_helper_names(job: Job) -> None:
    """Raise `InputError` if a deferred import of the problem would find a searcher's module."""
    problem_file = get_plugin_file(type(job.problem))
    searcher_file = get_plugin_file(type(job.searcher))
    if problem_file is None or searcher_file is None:
        return
    problem_sources = problem_file.sources
    for path, name in searcher_file.sources.files.items():
        if name in problem_sources.deferred_packages and path not in problem_sources.files:
            raise InputError(
                f"{problem_file.path} imports '{name}' inside a function, and the searcher has "
                f"another module of that name, {path}. Rename one, or import it at the top."
            )


def _expand_case(
    case: SuiteCase,
    base_directory: Path,
    max_job_count: int,
    get_version: Callable[[Configurable], ComponentVersion],
) -> Iterator[Job]:
    if not case.problems or not case.searchers:
        raise InputError("Name a problem and a searcher (-p monad -s metropolis), or a suite.")
    registry = get_registry()
    problem_grids = [
        _create_grid(registry.problems, spec, base_directory) for spec in case.problems
    ]
    searcher_grids = [
        _create_grid(registry.searchers, spec, base_directory) for spec in case.searchers
    ]
    for key, values in (case.sweep or {}).items():
        _add_sweep(
            normalize_key(key), values, {"problem": problem_grids, "searcher": searcher_grids}
        )
    seeds: Sequence[int] = (
        case.seeds if isinstance(case.seeds, list) else range(min(case.seeds or 1, MAX_RUNS + 1))
    )
    jobs_per_problem = len(seeds) * sum(grid.point_count for grid in searcher_grids)
    max_problem_count = max_job_count // jobs_per_problem
    _require_within_limit(sum(grid.point_count for grid in problem_grids), max_problem_count)
    problems = [*grid.create_components() for grid in problem_grids]
    if case.instances:
        problems = _expand_instances(problems, case.instances, max_problem_count)
    searchers = [*grid.create_components() for grid in searcher_grids]
    budget = case.budget.closed()
    for problem in problems:
        # Read the space and the size now, so that an error is reported as bad input.
        _ = problem.space
        get_problem_size(problem)
        for searcher, seed in itertools.product(searchers, seeds):
            yield Job(problem, searcher, seed, budget, get_version=get_version)


def _expand_instances(problems: list[Any], instance_count: int, max_count: int) -> list[Any]:
    """Replace each random problem by its first `instance_count` instances."""
    random_count = sum(problem.has_instances for problem in problems)
    if not random_count:
        specs = ", ".join(problem.spec for problem in problems[:3])
        raise InputError(f"instances={instance_count} was given, but {specs} has no instances.")
    _require_within_limit(len(problems) + random_count * (instance_count - 1), max_count)
    expanded_problems: list[Any] = []
    for problem in problems:
        if problem.has_instances:
            expanded_problems += (problem.but(instance=index) for index in range(instance_count))
        else:
            expanded_problems.append(problem)
    return expanded_problems


def _require_within_limit(problem_count: int, max_problem_count: int) -> None:
    if problem_count > max_problem_count:
        raise InputError(f"A campaign is limited to {MAX_RUNS:,} runs. Split this one.")


def _create_grid(
    registry: ComponentRegistry[Any], component: Any, base_directory: Path
) -> _ParameterGrid:
    if isinstance(component, CallerComponent):
        return _create_grid(registry, component.value, Path())
    if isinstance(component, str):
        name, values = registry.parse_spec(component)
        if is_plugin_file_name(name):
            name = _resolve_path(base_directory, name)
        cls = registry.load(name)
        return _ParameterGrid(cls, replace_pipes(cls, values), {}, base_directory)
    if isinstance(component, type) and issubclass(component, registry.base):
        return _ParameterGrid(component, {}, {}, base_directory)
    instance = registry.create(component)
    return _ParameterGrid(type(instance), instance.settings, {}, base_directory)


def _add_sweep(key: str, values: list[Any], grids_by_role: dict[str, list[_ParameterGrid]]) -> None:
    """Sweep a parameter in each problem, or in each searcher, that has it."""
    role, _, name = key.rpartition(".")
    roles = [role] if role in grids_by_role else list(grids_by_role)
    matches_by_role = {}
    for candidate_role in roles:
        matches = [grid for grid in grids_by_role[candidate_role] if name in grid.cls.parameters()]
        if matches and role in ("", candidate_role):
            matches_by_role[candidate_role] = matches
    if not matches_by_role:
        grids = [*grids_by_role[candidate_role] for candidate_role in roles]
        valid_keys = dict.fromkeys([*grid.cls.parameters() for grid in grids])
        raise unknown_choice("parameter to sweep", key, valid_keys)
    if len(matches_by_role) > 1:
        raise InputError(f"'{name}' is ambiguous. Sweep problem.{name} or searcher.{name}.")
    for grid in next(iter(matches_by_role.values())):
        grid.swept_values[name] = values


def _resolve_path(base_directory: Path, value: Any) -> Any:
    if not isinstance(value, str) or value.startswith("~") or value.lower() == "none":
        return value
    return os.path.normpath(base_directory / value)
