"""The version of a problem or searcher: a digest of its code, libraries, input files and probes."""

import functools
import sys
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vacuabench import engine
from vacuabench.core.parameters import Configurable, format_spec_without
from vacuabench.core.problem import Problem
from vacuabench.jit.kernel import drop_outdated_kernels
from vacuabench.registry.definitions import compute_definition_digest
from vacuabench.registry.plugin_files import get_plugin_file
from vacuabench.registry.probes import compute_values_fingerprint
from vacuabench.registry.sources import Sources, get_library_version
from vacuabench.utils.digests import compute_digest, compute_file_digest
from vacuabench.utils.files import is_stored_run_path, list_files_recursively, translate_read_errors
from vacuabench.utils.introspection import is_built_in, is_importable
from vacuabench.utils.value_digest import ValueDigester

VALUES_KEY = "values"
"""The key, among the observations, of a problem's values on the probe states."""
_DIRECTORY_KEY_PREFIX = "folder "
_MODIFIED_DIRECTORY = "modified during the run"

_compute_script_digest = functools.cache(compute_file_digest)
"""Cached, because the process keeps executing the script that it loaded, even after an edit."""
_built_in_fingerprints: dict[tuple[str, str], str] = {}
_digests_before_runs: weakref.WeakKeyDictionary[type, dict[str, str]] = weakref.WeakKeyDictionary()
"""For each non-importable class, maps its digest after a run to its digest before that run."""


class _DirectorySnapshot(NamedTuple):
    digest: str
    timestamps: dict[Path, int]


class ComponentVersion:
    """The state of a problem or searcher at the time of construction.

    Args:
        component: The problem or searcher.
        class_digest: In a worker, the parent process's digest of a class pickled by value.

    Attributes:
        sources: The user's files and the libraries that it imports.
        class_digest: A digest of the code and globals of a class that cannot be imported, or "".
        input_files: A digest of the files that parameters name, or "".
        version: A digest of the code, library versions and input files. See also the observations.
        code_version: `version` without the input files, so it is equal for all parameter values.
    """

    def __init__(self, component: Configurable, class_digest: str = "") -> None:
        self.component = component
        cls = type(component)
        self.sources, local_class_digest = _inspect_class(cls)
        self.class_digest = class_digest or local_class_digest
        self.input_files = compute_input_files_digest(component)
        self._code_parts = self._list_code_parts()
        self.version = compute_digest(*self._code_parts, self.input_files)
        self.code_version = compute_digest(*self._code_parts, "")

    def update_version_if_source_changed(self) -> None:
        """Change the version if a source file was edited after this process defined the class."""
        definition_time = type(self.component).__definition_time__
        imported_files = [
            file
            for file, name in self.sources.files.items()
            if name in sys.modules and name != "__main__"
        ]
        if any(file.exists() and file.stat().st_mtime > definition_time for file in imported_files):
            self.version = compute_digest(definition_time, self.input_files)
            self.code_version = compute_digest(definition_time, "")

    def compute_observations(self) -> dict[str, str]:
        """Return digests of the values on the probes and of the directories that parameters name.

        The first call caches the digests. A directory that has been modified since then matches no
        later observation, since it is unknown what a run read from it.
        """
        observations = {}
        for key, (digest, timestamps) in self._directory_snapshots.items():
            directory = get_path_parameters(self.component)[key]
            if _read_timestamps(directory) != timestamps:
                digest = _MODIFIED_DIRECTORY
            observations[_DIRECTORY_KEY_PREFIX + key] = digest
        if self.values_fingerprint:
            observations[VALUES_KEY] = self.values_fingerprint
        return observations

    def matches_observations(self, stored_observations: Mapping[str, str]) -> bool:
        """Return whether the observations of a stored run or census equal the current ones."""
        if not is_user_code(self.component) and not self._directory_snapshots:
            return True  # the golden tests tie built-in values to the version
        return self.compute_observations() == stored_observations

    @contextmanager
    def ignore_changes_to_globals(self) -> Iterator[None]:
        """Keep the version unchanged if a run in this block modifies the globals of a notebook."""
        try:
            yield
        finally:
            if self.class_digest:
                cls = type(self.component)
                digest_after_run = ValueDigester().compute_digest(cls)
                _digests_before_runs[cls] = {digest_after_run: self.class_digest}

    @functools.cached_property
    def values_fingerprint(self) -> str:
        """A digest of a problem's values on the probe states, or "" for a searcher."""
        problem = self.component
        if not isinstance(problem, Problem):
            return ""
        if not is_built_in(type(problem)):
            drop_outdated_kernels()
            with self.ignore_changes_to_globals():
                return compute_values_fingerprint(problem)
        key = problem.spec, self.version
        if key not in _built_in_fingerprints:
            _built_in_fingerprints[key] = compute_values_fingerprint(problem)
        return _built_in_fingerprints[key]

    @functools.cached_property
    def definition(self) -> str:
        """A digest of the component's own code, parameters and inputs, for the regression gate.

        Unlike `version`, it ignores libraries, the paths of inputs, and other code in its files.
        """
        cls = type(self.component)
        return compute_digest(
            _list_results_versions(cls),
            format_spec_without(self.component, *get_path_parameters(self.component)),
            self.input_files,
            [snapshot.digest for snapshot in self._directory_snapshots.values()],
            self.class_digest,
            compute_definition_digest(cls, self.sources.files),
        )

    @functools.cached_property
    def _directory_snapshots(self) -> dict[str, _DirectorySnapshot]:
        snapshots = {}
        for key, directory in get_path_parameters(self.component).items():
            if directory.is_dir():
                timestamps = _read_timestamps(directory)
                contents = [
                    (str(file.relative_to(directory)), compute_file_digest(file))
                    for file in timestamps
                ]
                snapshots[key] = _DirectorySnapshot(compute_digest(contents), timestamps)
        return snapshots

    def _list_code_parts(self) -> tuple[object, ...]:
        cls = type(self.component)
        return (
            engine.VERSION,
            _list_results_versions(cls),
            [get_library_version(name) for name in cls.results_depend_on],
            sorted(
                _compute_script_digest(file) if name == "__main__" else compute_file_digest(file)
                for file, name in self.sources.files.items()
            ),
            sorted(self.sources.libraries.items()),
            None if is_built_in(cls) else cls.__qualname__,
            [self.class_digest] if self.class_digest else [],
        )


def is_user_code(component: Configurable) -> bool:
    """Return whether a problem or searcher can run code that does not come with vacuabench."""
    return not is_built_in(type(component)) or getattr(component, "_is_user_code", False)


def find_sources(cls: type) -> Sources:
    """Return the user's files and the libraries that a plugin class depends on."""
    return _inspect_class(cls)[0]


def get_path_parameters(component: Configurable) -> dict[str, Path]:
    """Return the files and directories that parameters name, by the key of the parameter."""
    return {key: value for key, value in component.settings.items() if isinstance(value, Path)}


def list_input_files(path: Path) -> list[Path]:
    """Return a file itself, or the files in a directory apart from stored runs and bytecode."""
    if not path.is_dir():
        return [path]
    return [
        file
        for file in list_files_recursively(path)
        if file.is_file()
        and "__pycache__" not in file.parts
        and not is_stored_run_path(file.relative_to(path))
    ]


def compute_input_files_digest(component: Configurable) -> str:
    """Return a digest of the files that parameters name, or "" if there are none.

    Raises:
        InputError: If one of them cannot be read.
    """
    digests = []
    for path in get_path_parameters(component).values():
        if not path.is_dir():
            with translate_read_errors(path), path.open("rb"):
                digests.append(compute_file_digest(path))
    return compute_digest(digests) if digests else ""


def _list_results_versions(cls: type) -> list[int]:
    return [
        vars(base)["results_version"]
        for base in cls.__mro__
        if is_built_in(base) and vars(base).get("results_version")
    ]


def _inspect_class(cls: type) -> tuple[Sources, str]:
    """Return the sources of a class, and the digest of its value if it cannot be imported."""
    if plugin_file := get_plugin_file(cls):
        return plugin_file.sources, ""
    digester = ValueDigester()
    class_digest = ""
    if not is_importable(cls):
        class_digest = digester.compute_digest(cls)
        original_digests = _digests_before_runs.get(cls, {})
        class_digest = original_digests.get(class_digest, class_digest)
    sources = Sources()
    for base in cls.__mro__:
        file_name = getattr(sys.modules.get(base.__module__), "__file__", None)
        is_stdlib = base.__module__.partition(".")[0] in sys.stdlib_module_names
        if file_name and Path(file_name).is_file() and not (is_built_in(base) or is_stdlib):
            sources.add_file(Path(file_name).resolve(), base.__module__)
    for module_name in sorted(digester.module_names):
        sources.add_import(module_name)
    return sources, class_digest


def _read_timestamps(directory: Path) -> dict[Path, int]:
    return {file: file.stat().st_ctime_ns for file in list_input_files(directory)}
