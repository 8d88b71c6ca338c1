"""Selection of the plugins to check, and the section that reports their results."""

from collections.abc import Mapping, Sequence

from vacuabench.analysis.measure import Measure, get_measure_registry
from vacuabench.core.document import Row, Section, Table, Text
from vacuabench.core.parameters import Configurable
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.formats.spec import parse_searcher_spec
from vacuabench.plugin_tools.check_result import CheckResult
from vacuabench.plugin_tools.check_searcher import check_searchers
from vacuabench.registry.components import get_registry
from vacuabench.registry.plugin_files import is_plugin_file_name, load_class_from_file
from vacuabench.runner.limits import Limits
from vacuabench.utils.errors import InputError, unknown_choice

# Lazy, because these modules import numba, which a check of searchers needs only in its workers.
lazy from vacuabench.plugin_tools.check_measure import check_measure
lazy from vacuabench.plugin_tools.check_problem import check_problem


def check_plugins(
    specs: Sequence[str], worker_count: int | None, limits: Limits
) -> dict[str, list[CheckResult]]:
    """Check searchers, problems and measures against their contracts.

    Args:
        specs: The plugins. If it is empty, all installed problems and searchers are checked.
        worker_count: The number of worker processes for searchers, or None for one per core.
        limits: The limits of each run of a searcher.

    Returns:
        The results of all checks, by the spec of the plugin.

    Raises:
        InputError: If one of `specs` cannot be loaded.
    """
    results: dict[str, list[CheckResult]] = {}
    plugins = []
    for spec in dict.fromkeys(specs or _list_installed_names()):
        try:
            plugins.append(_load_plugin(spec))
        except InputError as error:
            if specs:
                raise
            results[spec] = [CheckResult("loads", str(error))]
    if not specs:
        for broken_plugin in get_registry().broken_plugins:
            results[broken_plugin.plugin] = [CheckResult("loads", broken_plugin.cause)]
    for plugin in plugins:
        if isinstance(plugin, Problem):
            results[plugin.spec] = check_problem(plugin)
        elif isinstance(plugin, Measure):
            results[plugin.spec] = check_measure(plugin)
    searchers = [plugin for plugin in plugins if isinstance(plugin, Searcher)]
    searcher_results = check_searchers(searchers, worker_count, limits)
    results.update(zip((searcher.spec for searcher in searchers), searcher_results, strict=True))
    return results


def build_check_section(results_by_spec: Mapping[str, list[CheckResult]]) -> Section:
    """Return a table with a row for each plugin, followed by the details of each failure."""
    rows: list[Row] = []
    details = []
    for spec, results in results_by_spec.items():
        failures = [result for result in results if result.error_message]
        status = Text("FAILED", "bad") if failures else Text("passed", "good")
        rows.append([spec, status, ", ".join(result.name for result in failures or results)])
        for failure in failures:
            details += _describe_failure(spec, failure)
    return Section("Checks", [Table(["plugin", "result", "checks"], rows, "lll"), *details])


def _list_installed_names() -> list[str]:
    registry = get_registry()
    return [*registry.problems.names, *registry.searchers.names]


def _load_plugin(spec: str) -> Configurable:
    name, settings = parse_searcher_spec(spec)
    if is_plugin_file_name(name):
        return load_class_from_file(name, Configurable)(**settings)
    registry = get_registry()
    measure_registry = get_measure_registry()
    for component_registry in (registry.searchers, registry.problems, measure_registry):
        if component_registry.find_key(name):
            return component_registry.create(spec)
    error = unknown_choice("plugin", name, [*_list_installed_names(), *measure_registry.names])
    raise InputError(" ".join(map(str, [error, *registry.broken_plugins])))


def _describe_failure(spec: str, failure: CheckResult) -> list[Text]:
    summary, _, location = failure.error_message.partition("\n")
    paragraphs = [Text(f"{spec}, {failure.name}: {summary}", "bad")]
    if location.strip():
        paragraphs.append(Text(location.strip("\n"), "code"))
    if failure.advice:
        paragraphs.append(Text(f"Fix: {failure.advice}"))
    return paragraphs
