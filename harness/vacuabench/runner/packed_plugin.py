"""A problem or searcher serialised for a worker, which may run on another machine.

These are pickles, so they only go to the user's own workers. Results never return as pickles.
"""

import functools
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from vacuabench.core.parameters import set_recorded_settings
from vacuabench.formats.spec import format_value
from vacuabench.registry.plugin_files import (
    activate_plugin_file,
    get_plugin_file,
    import_plugin_classes,
    resolve_lazy_imports,
)
from vacuabench.registry.versions import ComponentVersion, get_path_parameters, is_user_code
from vacuabench.runner.pickling import serialize
from vacuabench.utils.errors import ContractError, InputError


@dataclass(frozen=True)
class PackedPlugin:
    """The class, the parameters and the version of a problem or searcher."""

    pickled_class: bytes
    """The class, or its name if `plugin_path` is set."""
    plugin_path: Path | None
    helper_paths: tuple[Path, ...]
    """The source files in and below the directory of `plugin_path`."""
    deferred_imports: tuple[str, ...]
    pickled_settings: bytes
    setting_texts: frozendict[str, str]
    """The parameters as the campaign's records show them, with the user's own paths."""
    parameter_paths: frozendict[str, Path]
    """The absolute path of each file or directory that a parameter names, by its key."""
    is_user_code: bool
    version: str
    code_version: str
    class_digest: str

    @classmethod
    def from_version(cls, version: ComponentVersion) -> Self:
        """Serialise the component of `version`.

        Raises:
            InputError: If its class or a parameter cannot be pickled.
        """
        component = version.component
        plugin_class = type(component)
        plugin_file = get_plugin_file(plugin_class)
        try:
            with activate_plugin_file(plugin_class):
                pickled_class = serialize(plugin_class.__name__ if plugin_file else plugin_class)
                pickled_settings = serialize(component.settings)
        except (pickle.PicklingError, TypeError, ContractError, ImportError) as error:
            raise InputError(f"'{component.name}' cannot be sent to a worker: {error}") from None
        helper_paths = [
            path
            for path in version.sources.files
            if plugin_file and path.is_relative_to(plugin_file.path.parent)
        ]
        parameter_paths = get_path_parameters(component)
        return cls(
            pickled_class=pickled_class,
            plugin_path=plugin_file.path if plugin_file else None,
            helper_paths=tuple(helper_paths),
            deferred_imports=tuple(sorted(version.sources.deferred_imports)),
            pickled_settings=pickled_settings,
            parameter_paths=frozendict(
                {key: path.resolve() for key, path in parameter_paths.items()}
            ),
            setting_texts=frozendict(
                {key: format_value(value) for key, value in component.settings.items()}
            ),
            is_user_code=is_user_code(component),
            version=version.version,
            code_version=version.code_version,
            class_digest=version.class_digest,
        )

    def relocate(self, root: Path) -> Self:
        """Return a copy that reads each of its files from below `root`."""
        parameter_paths = {
            key: relocate_path(path, root) for key, path in self.parameter_paths.items()
        }
        return replace(
            self,
            plugin_path=relocate_path(self.plugin_path, root) if self.plugin_path else None,
            parameter_paths=frozendict(parameter_paths),
        )

    def unpack(self) -> ComponentVersion:
        """Construct the component again.

        Raises:
            InputError: If its sources or input files differ from those that were packed.
        """
        plugin_class = _load_class(self.pickled_class, self.plugin_path)
        with activate_plugin_file(plugin_class):
            settings = pickle.loads(self.pickled_settings)
            component = plugin_class(**{**settings, **self.parameter_paths})
        set_recorded_settings(component, dict(self.setting_texts))
        version = ComponentVersion(component, self.class_digest)
        resolve_lazy_imports(version.sources)
        if self.class_digest:
            # The class was pickled by value, so its version does not depend on local files.
            version.version = self.version
            version.code_version = self.code_version
        if version.version != self.version:
            raise InputError(
                f"the worker has another version of '{component.name}' than the campaign began "
                "with: it was edited meanwhile, or the two machines' installations differ"
            )
        return version


def relocate_path(path: Path, root: Path) -> Path:
    """Return the location below `root` that mirrors an absolute `path`."""
    return root / path.relative_to(path.anchor)


@functools.cache
def _load_class(pickled_class: bytes, plugin_path: Path | None) -> Any:
    class_or_name = pickle.loads(pickled_class)
    if plugin_path is None:
        return class_or_name
    classes = {cls.__name__: cls for cls in import_plugin_classes(plugin_path)}
    return classes[class_or_name]
