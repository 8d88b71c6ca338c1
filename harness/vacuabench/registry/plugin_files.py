"""Imports plugins from Python files that belong to no package.

A file is imported under its own name, with its directory on `sys.path`, so that processes which it
starts can import it too. Every call that names a file imports it and its helpers afresh, since
they, or the data that they read on import, may have been edited.
"""

import contextlib
import importlib.util
import sys
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import LazyImportType, ModuleType

lazy import psutil

from vacuabench.core.parameters import Configurable
from vacuabench.registry.sources import Sources, is_library_name, is_library_path
from vacuabench.utils.errors import InputError, format_error, unknown_choice
from vacuabench.utils.files import expand_user_path, translate_read_errors
from vacuabench.utils.thread_pools import limit_pools_sized_at_import
from vacuabench.utils.tracebacks import format_error_location

_CLASS_ATTRIBUTE = "__plugin_file__"
_current_modules: ContextVar[dict[Path, ModuleType] | None] = ContextVar("modules", default=None)
"""The modules that have been imported in the current `share_imports` block, by file."""
_imported_for_plugins: weakref.WeakSet[ModuleType] = weakref.WeakSet()


@dataclass(frozen=True)
class PluginFile:
    """One import of a plugin file, with the modules that it loaded from the user's files."""

    path: Path
    sources: Sources
    modules: dict[str, ModuleType] = field(default_factory=dict)

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        """Make imports in this block find this file's helpers, not modules of the same name."""
        for file, name in self.sources.files.items():
            if name in self.modules:
                sys.modules[name] = self.modules[name]
            elif name in sys.modules and _get_module_file(sys.modules[name]) != file:
                _unload_module(name)
        preloaded_names = set(sys.modules)
        try:
            with _prefer_directory(self.path.parent):
                yield
        finally:
            for file, name in self.sources.files.items():
                module = sys.modules.get(name)
                if module and _get_module_file(module) == file:
                    self.modules[name] = module
                    if name not in preloaded_names:
                        _imported_for_plugins.add(module)


def is_plugin_file_name(name: str) -> bool:
    """Return whether the name in a spec is `file.py` or `file.py@Class`."""
    return name.rpartition("@")[0].endswith(".py") or name.endswith(".py")


def get_plugin_file(cls: type) -> PluginFile | None:
    """Return the import that defined `cls`, if `load_class_from_file` loaded it."""
    return vars(cls).get(_CLASS_ATTRIBUTE)


def activate_plugin_file(cls: type) -> contextlib.AbstractContextManager[None]:
    """Return `PluginFile.activate` for the file of `cls`, which does nothing if it has none."""
    plugin_file = get_plugin_file(cls)
    return plugin_file.activate() if plugin_file else contextlib.nullcontext()


@contextlib.contextmanager
def share_imports() -> Iterator[None]:
    """Import each file once in this block, so that a problem and a searcher share helpers."""
    modules = _current_modules.get()
    with _current_modules.set({} if modules is None else modules):
        yield


def load_class_from_file[Component: Configurable](
    name: str, base: type[Component]
) -> type[Component]:
    """Import a file, and return its subclass of `base`.

    Args:
        name: `file.py`, or `file.py@Class` if it defines several.
        base: The class of problems, searchers or measures.

    Raises:
        InputError: If the import fails, or if `name` does not determine one class.
    """
    file_name, _, class_name = (name, "", "") if name.endswith(".py") else name.rpartition("@")
    classes = {
        cls.__name__: cls
        for cls in import_plugin_classes(expand_user_path(file_name).resolve())
        if issubclass(cls, base)
    }
    kind = "plugin" if base is Configurable else base.__name__.lower()
    if class_name:
        if class_name not in classes:
            raise unknown_choice(f"{kind} class", class_name, classes)
        return classes[class_name]
    if not classes:
        bases = "vb.Searcher or vb.Problem" if base is Configurable else f"vb.{base.__name__}"
        raise InputError(f"{file_name} defines no {kind}: it has no subclass of {bases}.")
    if len(classes) > 1:
        choices = ", ".join(f"{file_name}@{candidate}" for candidate in classes)
        raise InputError(f"{file_name} defines several {kind}s. Choose one of {choices}.")
    return next(iter(classes.values()))


def import_plugin_classes(path: Path) -> list[type[Configurable]]:
    """Import the file at an absolute `path`, and return the plugin classes that it defines.

    Raises:
        InputError: If it cannot be read, or if importing it raises an exception.
    """
    with translate_read_errors(path):
        path.open("rb").close()
    module_name = path.stem
    if "." in module_name or is_library_name(module_name):
        module_name = f"vacuabench_file_{module_name.replace('.', '_')}"
    importlib.invalidate_caches()
    plugin_file = PluginFile(path, Sources())
    plugin_file.sources.add_file(path, module_name, path.parent)
    current_modules = _current_modules.get()
    if current_modules is None:
        current_modules = {}
    _unload_outdated_modules(plugin_file, current_modules)
    try:
        with plugin_file.activate(), limit_pools_sized_at_import():
            module = sys.modules.get(module_name) or _execute_file(path, module_name)
            resolve_lazy_imports(plugin_file.sources)
            classes = [
                cls
                for cls in vars(module).values()
                if isinstance(cls, type)
                and issubclass(cls, Configurable)
                and cls.__module__ == module_name
            ]
            for cls in classes:
                cls.parameters()  # its annotations are evaluated in this import's namespace
    except (Exception, SystemExit) as error:
        cause = format_error(error) + format_error_location(error)
        raise InputError(f"Cannot load {path}: {cause}") from error
    for file, name in plugin_file.sources.files.items():
        if name in plugin_file.modules:
            current_modules[file] = plugin_file.modules[name]
    for cls in classes:
        setattr(cls, _CLASS_ATTRIBUTE, plugin_file)
    return classes


def resolve_lazy_imports(sources: Sources) -> None:
    """Perform the lazy imports of the loaded modules of `sources`, and of the modules they load."""
    pending_names = set(sources.files.values())
    while loaded_names := sorted(pending_names & sys.modules.keys()):
        pending_names.difference_update(loaded_names)
        for module in map(sys.modules.__getitem__, loaded_names):
            for name, value in list(vars(module).items()):
                if isinstance(value, LazyImportType):
                    # An optional dependency may be missing. It then fails where it is used.
                    with contextlib.suppress(Exception):
                        setattr(module, name, value.resolve())


def _unload_outdated_modules(
    plugin_file: PluginFile, current_modules: dict[Path, ModuleType]
) -> None:
    for file, name in plugin_file.sources.files.items():
        if file in current_modules:
            plugin_file.modules[name] = current_modules[file]
            continue
        _remove_outdated_bytecode(file)
        module = sys.modules.get(name)
        if module is None or file.suffix != ".py":  # an extension cannot be loaded twice
            continue
        # A module that the calling program imported stays, so that its classes keep their identity.
        if module in _imported_for_plugins or file.stat().st_mtime > psutil.Process().create_time():
            _unload_module(name)


def _unload_module(name: str) -> None:
    module = sys.modules.pop(name)
    package_name, _, attribute = name.rpartition(".")
    package = sys.modules.get(package_name)
    if package and vars(package).get(attribute) is module:
        delattr(package, attribute)


def _remove_outdated_bytecode(file: Path) -> None:
    """Delete bytecode that is older than `file`.

    Python misses an edit that keeps the size and falls in the same second as the previous edit.
    """
    bytecode_file = Path(importlib.util.cache_from_source(str(file)))
    with contextlib.suppress(OSError):
        if bytecode_file.stat().st_mtime_ns <= file.stat().st_ctime_ns:
            bytecode_file.unlink()


def _execute_file(path: Path, module_name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[module_name] = module
    spec.loader.exec_module(module)
    return module


def _get_module_file(module: ModuleType) -> Path | None:
    file_name = getattr(module, "__file__", None)
    return Path(file_name).resolve() if file_name else None


@contextlib.contextmanager
def _prefer_directory(directory: Path) -> Iterator[None]:
    """Search `directory` after the libraries, so that it shadows none, and before all others."""
    entry = str(directory)
    if entry not in sys.path:
        sys.path.append(entry)
    original_entries = list(sys.path)
    sys.path.sort(key=lambda other: (not is_library_path(other), other != entry))
    sorted_entries = list(sys.path)
    try:
        yield
    finally:
        if sys.path == sorted_entries:  # otherwise the plugin has set its own search path
            sys.path[:] = original_entries
