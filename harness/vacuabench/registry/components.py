"""Finds problems, searchers and measures by name. One broken plugin never hides the others."""

import functools
import pkgutil
import typing
import weakref
from collections.abc import Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from vacuabench.core.parameters import Configurable
from vacuabench.core.problem import Problem
from vacuabench.engine.black_box import unwrap_problem
from vacuabench.engine.searcher import Searcher
from vacuabench.formats.spec import PROGRAM_NAME, parse_searcher_spec, parse_spec
from vacuabench.registry import hooks
from vacuabench.registry.plugin_files import is_plugin_file_name, load_class_from_file
from vacuabench.utils.errors import InputError, format_error, unknown_choice
from vacuabench.utils.files import get_rereadable_path, is_stream
lazy from vacuabench.registry.versions import compute_input_files_digest, get_path_parameters

_HOOK_NAMES = ("vacuabench_problems", "vacuabench_searchers", "vacuabench_measures")

_initial_input_digests: weakref.WeakKeyDictionary[Configurable, str] = weakref.WeakKeyDictionary()
"""The digest of each instance's input files when the registry first saw that instance."""


class BrokenPlugin(NamedTuple):
    """An installed plugin that cannot be loaded, or of which a part is ignored."""

    plugin: str
    cause: str

    def __str__(self) -> str:
        return f"The plugin '{self.plugin}' is broken: {' '.join(self.cause.split())}"


class _Registration(NamedTuple):
    plugin: str
    entry: hooks.Entry | type


class ComponentRegistry[Component: Configurable]:
    """The installed problems, searchers or measures.

    Args:
        base: The base class of the components.
        broken_plugins: The shared list to which name clashes are added.
    """

    def __init__(self, base: type[Component], broken_plugins: list[BrokenPlugin]) -> None:
        self.base = base
        self.kind = base.__name__.lower()
        self._broken_plugins = broken_plugins
        self._registrations: dict[str, _Registration] = {}

    @property
    def names(self) -> list[str]:
        """The registered names, except `program`, which needs a file to run."""
        return [name for name in self._registrations if name != PROGRAM_NAME]

    def parse_spec(self, text: str) -> tuple[str, dict[str, str]]:
        """Split a spec into its name and its parameters. Only a searcher may be a program."""
        return parse_searcher_spec(text) if self.base is Searcher else parse_spec(text)

    def register(self, plugin: str, entry: Any) -> None:
        """Add a class or an `Entry` from `plugin`, unless its name is taken."""
        if not isinstance(entry, hooks.Entry):
            self._require_subclass(entry)
        name = entry.name.lower()
        if existing := self._registrations.get(name):
            cause = f"its {self.kind} '{name}' is ignored, as '{existing.plugin}' has the name"
            self._broken_plugins.append(BrokenPlugin(plugin, cause))
        else:
            self._registrations[name] = _Registration(plugin, entry)

    def find_key(self, name: str) -> str:
        """Return the registered name that matches `name` in any case or with underscores, or ""."""
        spellings = (name.lower(), name.lower().replace("_", "-"))
        return next((key for key in spellings if key in self._registrations), "")

    def load(self, name: str) -> type[Component]:
        """Return the class with a registered name, or the class in a file.

        Raises:
            InputError: If `name` is unknown, or if its class cannot be imported.
        """
        if is_plugin_file_name(name):
            return load_class_from_file(name, self.base)
        key = self.find_key(name)
        if not key:
            unknown_name = unknown_choice(self.kind, name, self._registrations)
            raise InputError(" ".join(map(str, [unknown_name, *self._broken_plugins])))
        plugin, entry = self._registrations[key]
        try:
            cls: Any = (
                pkgutil.resolve_name(entry.target) if isinstance(entry, hooks.Entry) else entry
            )
            self._require_subclass(cls)
            if cls.name.lower() != key:
                raise TypeError(f"it offers '{key}', but the class is named '{cls.name}'")
            cls.parameters()  # raises if a declaration is invalid
        except (Exception, SystemExit) as error:
            raise InputError(str(BrokenPlugin(plugin, format_error(error)))) from error
        return cls

    def load_all(self) -> tuple[list[type[Component]], list[str]]:
        """Return the classes that load, and an error message for each of the others."""
        classes = []
        error_messages = []
        for name in self._registrations:
            try:
                classes.append(self.load(name))
            except InputError as error:
                error_messages.append(str(error))
        return classes, error_messages

    def create(self, spec: str | Component | type[Component], /, **parameters: Any) -> Component:
        """Construct a component from a spec, a class or an instance.

        Args:
            spec: An instance is returned as it is, unless its parameters or input files differ.
            **parameters: Parameters that override those of `spec`.

        Raises:
            InputError: If the name or a parameter is unknown or not valid.
        """
        if isinstance(spec, str):
            name, spec_parameters = self.parse_spec(spec)
            spec = self.load(name)
            parameters = spec_parameters | parameters
        spec = typing.get_origin(spec) or spec  # `Mine[int]` of a generic class
        if isinstance(spec, type) and issubclass(spec, self.base):
            component = spec(**replace_pipes(spec, parameters))
        elif isinstance(spec, self.base):
            component = spec.but(**parameters) if parameters else spec
        else:
            raise InputError(f"Expected a {self.kind} or its spec, got {spec!r}.")
        if not any(path.is_file() for path in get_path_parameters(component).values()):
            return component
        # An instance may cache what it has read from a file, so an edit requires a new one.
        input_digest = compute_input_files_digest(component)
        if _initial_input_digests.setdefault(component, input_digest) != input_digest:
            return component.but()
        return component

    def _require_subclass(self, cls: Any) -> None:
        if not (isinstance(cls, type) and issubclass(cls, self.base)):
            raise TypeError(f"{cls!r} is not a subclass of vacuabench.{self.base.__name__}")


class Registry:
    """The problems, searchers and measures of the plugins behind `plugin_entry_points`."""

    def __init__(self, plugin_entry_points: Iterable[EntryPoint]) -> None:
        self.broken_plugins: list[BrokenPlugin] = []
        self._registrations: dict[str, list[_Registration]] = {name: [] for name in _HOOK_NAMES}
        self._component_registries: dict[type, ComponentRegistry[Any]] = {}
        manager = pluggy.PluginManager("vacuabench")
        manager.add_hookspecs(hooks)
        # The built-in plugins come first, so that their names win any clash.
        for entry_point in sorted(
            plugin_entry_points, key=lambda point: _get_distribution_name(point) != "vacuabench"
        ):
            plugin = f"{_get_distribution_name(entry_point)} ({entry_point.name})"
            try:
                self._call_hooks(manager, plugin, entry_point.load())
            except (Exception, SystemExit) as error:
                self.broken_plugins.append(BrokenPlugin(plugin, format_error(error)))
        self.problems = self.get_components(Problem)
        self.searchers = self.get_components(Searcher)

    def get_components[Base: Configurable](self, base: type[Base]) -> ComponentRegistry[Base]:
        """Return the registry of the subclasses of `base`: `Problem`, `Searcher` or `Measure`.

        The caller supplies the class, since `Measure` is defined in a higher layer.
        """
        if base not in self._component_registries:
            components = ComponentRegistry(base, self.broken_plugins)
            for plugin, entry in self._registrations[f"vacuabench_{components.kind}s"]:
                try:
                    components.register(plugin, entry)
                except Exception as error:
                    self.broken_plugins.append(BrokenPlugin(plugin, format_error(error)))
            self._component_registries[base] = components
        return self._component_registries[base]

    def _call_hooks(self, manager: pluggy.PluginManager, plugin: str, module: object) -> None:
        other_plugins = list(manager.get_plugins())
        manager.register(module, plugin)
        is_optional_by_hook = {
            caller.name: implementation.optionalhook
            for caller in manager.get_hookcallers(module) or ()
            for implementation in caller.get_hookimpls()
            if implementation.plugin is module
        }
        if not is_optional_by_hook:
            raise TypeError("it has no function marked with @vacuabench.hookimpl")
        for hook_name, is_optional in sorted(is_optional_by_hook.items()):
            if hook_name in _HOOK_NAMES:
                for entries in manager.subset_hook_caller(hook_name, other_plugins)():
                    self._registrations[hook_name] += (
                        _Registration(plugin, entry) for entry in entries
                    )
            elif not is_optional:
                raise unknown_choice("hook", hook_name, _HOOK_NAMES)


def replace_pipes(cls: type[Configurable], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return parameter values in which each pipe is replaced by a copy that workers can read."""
    replaced_values = dict(values)
    for key, parameter in cls.parameters().items():
        value = values.get(key)
        if parameter.takes_file and isinstance(value, str | Path) and is_stream(Path(value)):
            replaced_values[key] = get_rereadable_path(value)
    return replaced_values


@functools.cache
def get_registry() -> Registry:
    """Return the registry of all installed plugins."""
    return Registry(entry_points(group="vacuabench"))


def problem(spec: str | Problem | type[Problem], **parameters: Any) -> Problem:
    """Construct a problem.

    Args:
        spec: A spec such as `adk:n=1e6,delta=1e-10` or `mine.py:size=3`, a class, or a problem.
        **parameters: Further parameters, which override those of the spec.

    Returns:
        The problem.

    Raises:
        InputError: If the name or a parameter is unknown or not valid.
    """
    if isinstance(spec, Problem):
        spec = unwrap_problem(spec)
    return unwrap_problem(get_registry().problems.create(spec, **parameters))


def searcher(spec: str | Searcher | type[Searcher], **parameters: Any) -> Searcher:
    """Construct a searcher.

    Args:
        spec: A spec such as `metropolis:reshuffle=restart` or `mine.py`, a class, or a searcher.
        **parameters: Further parameters, which override those of the spec.

    Returns:
        The searcher.

    Raises:
        InputError: If the name or a parameter is unknown or not valid.
    """
    return get_registry().searchers.create(spec, **parameters)


def _get_distribution_name(entry_point: EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else entry_point.module
