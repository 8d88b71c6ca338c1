"""Selection and relabelling of runs by problem and searcher, for reports and exports."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from vacuabench.core.problem import Problem
from vacuabench.formats.spec import PROGRAM_NAME, format_spec, parse_searcher_spec, parse_spec
from vacuabench.formats.spec_values import is_key_in_spec, is_same_value
from vacuabench.registry.components import get_registry
from vacuabench.registry.plugin_files import is_plugin_file_name
from vacuabench.registry.versions import compute_input_files_digest, get_path_parameters
from vacuabench.storage.record import Component
from vacuabench.storage.result import Result
from vacuabench.storage.store import LoadedRuns
from vacuabench.utils.errors import InputError, unknown_choice
from vacuabench.utils.grouping import group_by


class _SearcherMatch(NamedTuple):
    """A stored searcher that a spec selects.

    Attributes:
        spec: The recorded spec.
        other_settings: The searcher's non-default parameters that the spec omits.
    """

    spec: str
    other_settings: dict[str, str]


def filter_readable(results: Iterable[Result]) -> LoadedRuns:
    """Return the runs whose arrays can be read, and an error message for each of the others."""
    loaded_runs = LoadedRuns([], [])
    for result in results:
        try:
            _ = result.contents
        except InputError as error:
            loaded_runs.error_messages.append(str(error))
        else:
            loaded_runs.results.append(result)
    return loaded_runs


def select_by_problem(results: list[Result], problem: Any) -> list[Result]:
    """Select the runs on a problem, with that problem attached.

    Args:
        results: The runs.
        problem: A spec or an instance, or None to select all runs. A class, or a plugin file
            without parameters, selects its runs with any parameters.
    """
    if problem is None:
        return results
    problems = get_registry().problems
    if isinstance(problem, type):
        return _select_by_problem_class(results, problem)
    if isinstance(problem, str):
        name, settings = parse_spec(problem)
        if is_plugin_file_name(name) and not settings:
            return _select_by_problem_class(results, problems.load(name))
    return select_by_problem_instance(results, problems.create(problem))


def select_by_problem_instance(results: list[Result], problem: Problem) -> list[Result]:
    """Select the runs with the parameters and input files of `problem`, with it attached."""
    input_files = compute_input_files_digest(problem)
    path_keys = get_path_parameters(problem).keys() if input_files else set()

    def is_selected_spec(spec: str) -> bool:
        if spec == problem.spec or not path_keys:
            return spec == problem.spec
        name, settings = parse_spec(spec)
        expected_settings = parse_spec(problem.spec)[1]
        if name != problem.name or settings.keys() != expected_settings.keys():
            return False
        return all(
            text == settings[key] or (key in path_keys and is_same_value(text, settings[key]))
            for key, text in expected_settings.items()
        )

    specs = set(filter(is_selected_spec, {result.record.problem.spec for result in results}))
    return [
        result.with_problem(problem)
        for result in results
        if result.record.problem.spec in specs and result.record.problem.input_files == input_files
    ]


def select_by_searchers(
    results: list[Result], searchers: str | Iterable[str] | Mapping[str, str]
) -> list[Result]:
    """Select the runs of some searchers, in the order of `searchers`.

    Args:
        results: The runs.
        searchers: Specs, each of which selects all runs with its name and its parameter values,
            however those are spelt. A mapping also gives each a label. Empty selects all runs.

    Raises:
        InputError: If a spec selects no run, or two searchers would get the same label.
    """
    specs = [searchers] if isinstance(searchers, str) else list(searchers)
    if not specs or not results:
        return results
    runs_by_spec = group_by(results, lambda result: result.record.searcher.spec)
    components = _index_searchers(results)
    selected_specs = dict.fromkeys(
        match.spec for spec in specs for match in _match_searchers(components, spec)
    )
    selected_runs = [run for spec in selected_specs for run in runs_by_spec[spec]]
    if isinstance(searchers, Mapping):
        return relabel_searchers(selected_runs, searchers)
    return selected_runs


def relabel_searchers(results: list[Result], labels: Mapping[str, str]) -> list[Result]:
    """Return the runs with a display label for each searcher that a key of `labels` selects.

    If a spec selects several settings, each keeps its other parameters after the label.

    Raises:
        InputError: If a spec selects no run, or two searchers would get the same label.
    """
    components = _index_searchers(results)
    labels_by_spec = {spec: spec for spec in components}
    # A spec with more parameters is more specific, so its label is assigned last.
    for spec in sorted(labels, key=lambda spec: spec.count("=")):
        matches = _match_searchers(components, spec)
        exact_matches = [match for match in matches if not match.other_settings]
        if "=" in spec and exact_matches:
            matches = exact_matches
        for match in matches:
            settings = match.other_settings if len(matches) > 1 else {}
            labels_by_spec[match.spec] = format_spec(labels[spec], settings)
    for label, specs in group_by(labels_by_spec, labels_by_spec.__getitem__).items():
        if len(specs) > 1:
            raise InputError(f"{specs[0]} and {specs[1]} cannot both be labelled '{label}'.")
    return [run.with_searcher_label(labels_by_spec[run.record.searcher.spec]) for run in results]


def _select_by_problem_class(results: list[Result], problem_class: Any) -> list[Result]:
    runs = [result for result in results if result.record.problem.name == problem_class.name]
    attached_runs = {}
    for same_spec_runs in group_by(runs, lambda run: run.record.problem.spec).values():
        try:
            problem = problem_class(**same_spec_runs[0].record.problem.parameters)
            input_files = compute_input_files_digest(problem)
        except InputError:  # The class has changed, so the report lists what it must omit.
            continue
        for run in same_spec_runs:
            if run.record.problem.input_files == input_files:
                attached_runs[run] = run.with_problem(problem)
    return [attached_runs.get(run, run) for run in runs]


def _index_searchers(results: list[Result]) -> dict[str, Component]:
    return {result.record.searcher.spec: result.record.searcher for result in results}


def _match_searchers(components: Mapping[str, Component], spec: str) -> list[_SearcherMatch]:
    """Return the stored searchers that `spec` selects, or raise `InputError` if there are none."""
    try:
        # The name of an imported searcher may look like a path.
        name, settings = (parse_spec if spec in components else parse_searcher_spec)(spec)
    except InputError:
        if spec not in components:  # The name of an imported searcher need not be a valid spec.
            raise
        return [_SearcherMatch(spec, {})]
    if is_plugin_file_name(name):
        name = get_registry().searchers.load(name).name
    elif name == PROGRAM_NAME and "file" in settings:
        name = Path(settings.pop("file")).stem
    candidates = [searcher for searcher in components.values() if searcher.name == name]
    if not candidates:
        candidates = [
            searcher
            for searcher in components.values()
            if searcher.name.casefold() == name.casefold()
        ]
    for key, text in settings.items():
        # An exact match takes precedence, since text values may differ only in letter case.
        exact_matches = [
            searcher for searcher in candidates if searcher.parameters.get(key) == text
        ]
        candidates = exact_matches or [
            searcher
            for searcher in candidates
            if key in searcher.parameters and is_same_value(text, searcher.parameters[key])
        ]
    matches = [
        _SearcherMatch(searcher.spec, _get_other_settings(searcher, settings))
        for searcher in candidates
    ]
    if not matches and spec in components:
        return [_SearcherMatch(spec, {})]
    if not matches:
        raise unknown_choice("searcher", spec, components)
    return matches


def _get_other_settings(component: Component, settings: Mapping[str, str]) -> dict[str, str]:
    return {
        key: text
        for key, text in component.parameters.items()
        if key not in settings and is_key_in_spec(key, component.spec)
    }
