"""Detection of parameter sweeps among runs, and the ranking of their settings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from vacuabench.analysis.anytime_comparison import AnytimeComparison, compare_anytime_scores
from vacuabench.analysis.display_names import format_setting
from vacuabench.analysis.pooling import RunsBySearcher, group_by_searcher, is_white_box
from vacuabench.analysis.selection import drop_unstarted_runs
from vacuabench.analysis.study import Study
from vacuabench.statistics.costs import Unit
from vacuabench.storage.parameter_values import ParameterValue
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

type Role = Literal["problem", "searcher"]

_INSTANCE_KEY = "instance"


@dataclass(frozen=True)
class Sweep:
    """The settings of one searcher on one problem, or of one problem for one searcher.

    Attributes:
        searcher: The label of the searcher, without the swept parameters.
        problem: The label of the problem, without the swept parameters.
        of_searcher: Whether the swept parameters are the searcher's.
        parameters: The names of the swept parameters.
        settings: The resolved parameter values of each setting, by its name in the ranking.
        unit: The unit of cost.
        scores: The ranking of the settings.
        texts: The values as a spec writes them, with "auto" for a default that is resolved.
    """

    searcher: str
    problem: str
    of_searcher: bool
    parameters: list[str]
    settings: dict[str, dict[str, ParameterValue]]
    unit: Unit
    scores: AnytimeComparison
    texts: dict[str, dict[str, str]] = field(metadata={"json": False})


def find_sweeps(study: Study) -> Iterator[Sweep]:
    """Yield each sweep in a study of one problem name. Versions are separate sweeps."""
    labels = study.labels

    def get_searcher_sweep_key(run: Result) -> tuple[str, str, str]:
        searcher = run.record.searcher
        suffix = labels.get_version_suffix(searcher)
        return searcher.name, suffix, labels.get_family_label(run.record)

    # Different sizes are compared by the scaling measure instead.
    def get_problem_sweep_key(run: Result) -> tuple[str, str, int]:
        problem = run.record.problem
        return (
            labels.get_searcher_label(run.record),
            labels.get_version_suffix(problem),
            problem.size,
        )

    for (name, suffix, problem), runs in group_by(study.results, get_searcher_sweep_key).items():
        display_names = {run.record.searcher.spec.partition(":")[0] for run in runs}
        searcher = display_names.pop() if len(display_names) == 1 else name
        if sweep := _rank_settings(study, runs, searcher + suffix, problem, "searcher"):
            yield sweep
    for (searcher, suffix, _), runs in group_by(study.results, get_problem_sweep_key).items():
        if sweep := _rank_settings(study, runs, searcher, study.label + suffix, "problem"):
            yield sweep


def _rank_settings(
    study: Study, runs: list[Result], searcher: str, problem: str, role: Role
) -> Sweep | None:
    keys = _find_swept_keys(runs, role)
    if not keys:
        return None

    def get_texts(run: Result) -> dict[str, str]:
        parameters = getattr(run.record, role).parameters
        return {key: format_setting(parameters.get(key, "none")) for key in keys}

    def format_name(run: Result) -> str:
        return ", ".join(f"{key}={text}" for key, text in get_texts(run).items())

    groups: RunsBySearcher = {}
    for name, setting_runs in group_by(runs, format_name).items():
        if pooled_runs := drop_unstarted_runs(group_by_searcher(setting_runs, study.labels)):
            groups[name] = max(pooled_runs.values(), key=len)
    if len(groups) < 2:
        return None
    unit: Unit = "seconds" if is_white_box(runs) else "evaluations"
    scores = compare_anytime_scores(groups, unit, study.target, get_instance=_get_instance)
    if scores is None or len(scores.ranking.places) < 2:
        return None
    return Sweep(
        searcher=searcher,
        problem=problem,
        of_searcher=role == "searcher",
        parameters=keys,
        settings={name: _get_shared_values(group, role, keys) for name, group in groups.items()},
        unit=unit,
        scores=scores,
        texts={name: get_texts(group[0]) for name, group in groups.items()},
    )


def _find_swept_keys(runs: list[Result], role: Role) -> list[str]:
    components = [getattr(run.record, role) for run in runs]
    settings = {component.spec: component.parameters for component in components}.values()
    keys = dict.fromkeys(key for parameters in settings for key in parameters)
    return [
        key
        for key in keys
        if (role, key) != ("problem", _INSTANCE_KEY)
        and len({parameters.get(key) for parameters in settings}) > 1
    ]


def _get_instance(run: Result) -> str:
    """Name an instance by its seed, which the settings of a problem sweep have in common."""
    return f"{_INSTANCE_KEY} {run.record.problem.parameters.get(_INSTANCE_KEY, 0)}"


def _get_shared_values(
    runs: list[Result], role: Role, keys: list[str]
) -> dict[str, ParameterValue]:
    """Return the value of each of `keys`, or None where a default resolves differently by run."""
    values = [getattr(run.record, role).get_values() for run in runs]
    distinct_values = {key: {run_values.get(key) for run_values in values} for key in keys}
    return {key: items.pop() if len(items) == 1 else None for key, items in distinct_values.items()}
