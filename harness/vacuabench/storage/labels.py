"""The labels under which runs are pooled. Runs of different code or data never share one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from vacuabench.storage.record import Component, Record
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.grouping import group_by

_SUFFIX_LENGTH = 6

type _PluginKey = tuple[type, str]
"""The kind of component, and its name."""
type _Input = tuple[str, str]
"""The name and the digest of something that a component read."""


class Labels:
    """Labels each problem and searcher by its spec and, if there are several, by its version.

    One version has the same suffix for all values of the parameters, so that a sweep or a size
    series of it stays together.

    Args:
        records: All the runs that will be labelled.
    """

    def __init__(self, records: Iterable[Record]) -> None:
        components = {
            id(component): component
            for record in records
            for component in (record.problem, record.searcher)
        }.values()
        self._conflicting_inputs: dict[_PluginKey, set[_Input]] = defaultdict(set)
        for same_spec in group_by(components, _get_spec_key).values():
            inputs = {*_list_inputs(component) for component in same_spec}
            for same_name in group_by(inputs, lambda item: item[0]).values():
                if len(same_name) > 1:
                    self._conflicting_inputs[_get_plugin_key(same_spec[0])].update(same_name)
        self._plugins_with_several_versions = {
            plugin
            for plugin, same_plugin in group_by(components, _get_plugin_key).items()
            if _has_several_code_versions(same_plugin)
        }

    def get_problem_label(self, record: Record) -> str:
        """Return the label of a run's problem."""
        return record.problem.spec + self.get_version_suffix(record.problem)

    def get_family_label(self, record: Record) -> str:
        """Return the label that all instances of a run's problem share."""
        return record.problem.family + self.get_version_suffix(record.problem)

    def get_size_series_label(self, record: Record) -> str:
        """Return the label that all sizes and instances of a run's problem share."""
        return record.problem.ladder + self.get_version_suffix(record.problem)

    def get_searcher_label(self, record: Record) -> str:
        """Return the label of a run's searcher."""
        return record.searcher.spec + self.get_version_suffix(record.searcher)

    def get_version_suffix(self, component: Component) -> str:
        """Return the text that follows the spec: the start of the version, or ""."""
        has_several_versions = _get_plugin_key(component) in self._plugins_with_several_versions
        if has_several_versions or self._select_conflicting_inputs(component):
            return f" @{self.get_version(component)[:_SUFFIX_LENGTH]}"
        return ""

    def get_version(self, component: Component) -> str:
        """Return a digest that differs between two runs whose code or data differed."""
        conflicting_inputs = self._select_conflicting_inputs(component)
        if not conflicting_inputs and not component.superseded_at:
            return component.code_version
        return compute_digest(_get_code_key(component), conflicting_inputs)

    def _select_conflicting_inputs(self, component: Component) -> list[_Input]:
        conflicting_inputs = self._conflicting_inputs.get(_get_plugin_key(component))
        if not conflicting_inputs:
            return []
        return sorted(conflicting_inputs.intersection(_list_inputs(component)))


def _has_several_code_versions(components: Sequence[Component]) -> bool:
    """Return whether code versions conflict. An unknown one conflicts only within its spec."""
    known_components = [component for component in components if component.code_version]
    groups = [known_components, *group_by(components, lambda component: component.spec).values()]
    return any(len(set(map(_get_code_key, group))) > 1 for group in groups)


def _get_plugin_key(component: Component) -> _PluginKey:
    return type(component), component.name


def _get_code_key(component: Component) -> tuple[str, str]:
    return component.code_version, component.superseded_at


def _get_spec_key(component: Component) -> object:
    return type(component), component.spec, _get_code_key(component)


def _list_inputs(component: Component) -> list[_Input]:
    # Without a code version, only `version` distinguishes runs of the same spec.
    files_digest = component.input_files if component.code_version else component.version
    return [("input files", files_digest), *component.observed.items()]
