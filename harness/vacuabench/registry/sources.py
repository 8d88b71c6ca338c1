"""The source files and libraries that a plugin depends on, found with `ast` without importing."""

import ast
import contextlib
import functools
import importlib.util
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from vacuabench.utils.digests import compute_file_digest
from vacuabench.utils.introspection import BUILT_IN_PACKAGES

_STANDARD_LIBRARY = f"{Path(os.__file__).parent}{os.sep}"
_map_packages_to_distributions = functools.cache(metadata.packages_distributions)


class _Import(NamedTuple):
    name: str
    level: int
    """The number of leading dots."""
    is_in_function: bool


@dataclass
class Sources:
    """The user's files that some code imports, directly or not, and the libraries that they use.

    Attributes:
        files: The name of the module in each file.
        libraries: The installed version of each top-level package.
        deferred_imports: The dotted names that functions import from libraries.
        deferred_packages: The user's top-level modules that are imported inside a function.
    """

    files: dict[Path, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    deferred_imports: set[str] = field(default_factory=set)
    deferred_packages: set[str] = field(default_factory=set)

    def add_file(self, file: Path, module_name: str, directory: Path | None = None) -> None:
        """Add a file and everything that it imports.

        Args:
            file: An absolute path.
            module_name: The name under which it is imported.
            directory: Where top-level modules are searched before `sys.path`.
        """
        if file in self.files:
            return
        self.files[file] = module_name
        package = module_name.partition(".")[0]
        for name, level, is_in_function in _parse_imports(file, compute_file_digest(file)):
            if level:
                parts = module_name.split(".")
                if file.stem == "__init__":
                    parts.append(file.stem)
                name = ".".join([*parts[:-level], name])
            self.add_import(name, directory, own_package=package)
            imported_package = name.partition(".")[0]
            if is_in_function and is_library_name(imported_package):
                self.deferred_imports.add(name)
            elif is_in_function:
                self.deferred_packages.add(imported_package)

    def add_import(self, name: str, directory: Path | None = None, own_package: str = "") -> None:
        """Add what `import name` loads.

        Args:
            name: A dotted name. Its last part may be an attribute.
            directory: Where top-level modules are searched before `sys.path`.
            own_package: A package that counts as the user's even if it is installed.
        """
        package, *submodules = name.split(".")
        if _is_reserved_name(package):
            return
        if package != own_package and (version := get_library_version(package)):
            self.libraries[package] = version
            return
        spec = PathFinder.find_spec(package, [str(directory)]) if directory else None
        if spec is None or not spec.origin:  # a regular package overrides a namespace package
            installed_spec = _find_spec(package)
            if spec is None or (installed_spec and installed_spec.origin):
                spec = installed_spec
        for file, module_name in _list_module_files(spec, package, submodules):
            self.add_file(file, module_name, directory)


def is_library_name(name: str) -> bool:
    """Return whether a top-level name belongs to Python, vacuabench or an installed library."""
    return _is_reserved_name(name) or bool(get_library_version(name))


def is_library_path(path: str) -> bool:
    """Return whether a path lies in the standard library or among the installed packages."""
    in_standard_library = f"{path}{os.sep}".startswith(_STANDARD_LIBRARY)
    return in_standard_library or "site-packages" in path or "dist-packages" in path


@functools.cache
def get_library_version(name: str) -> str:
    """Return the version of the installed distribution that provides a module, or ""."""
    library_paths = list(filter(is_library_path, sys.path))
    if PathFinder.find_spec(name, library_paths) is None:
        return ""
    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(name).partition("+")[0]
    distributions = _map_packages_to_distributions().get(name, ())
    return " ".join(sorted(map(metadata.version, distributions)))


def _is_reserved_name(name: str) -> bool:
    return name in sys.stdlib_module_names or name in (*BUILT_IN_PACKAGES, "__main__")


def _find_spec(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except ImportError, ValueError:
        return None


@functools.lru_cache(maxsize=4096)
def _parse_imports(file: Path, _file_digest: str) -> list[_Import]:
    try:
        tree = ast.parse(file.read_bytes()) if file.suffix == ".py" else ast.Module([], [])
    except OSError, SyntaxError, ValueError:  # importing it will give a better message
        return []
    return list(_find_imports(tree, is_in_function=False))


def _find_imports(node: ast.AST, is_in_function: bool) -> Iterator[_Import]:
    match node:
        case ast.Import(names=aliases):
            for alias in aliases:
                yield _Import(alias.name, 0, is_in_function)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            for alias in aliases:
                name = f"{module}.{alias.name}" if module else alias.name
                yield _Import(name, level, is_in_function)
        case ast.Call(
            func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
            args=[ast.Constant(value=str() as name), *_],
        ) if name and not name.startswith("."):
            yield _Import(name, 0, is_in_function)
    is_in_function |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    for child in ast.iter_child_nodes(node):
        yield from _find_imports(child, is_in_function)


def _list_module_files(
    spec: ModuleSpec | None, name: str, submodules: list[str]
) -> Iterator[tuple[Path, str]]:
    """Yield the file and the name of a module, and of each of `submodules` below it."""
    if spec is None:
        return
    if spec.has_location and spec.origin:
        yield Path(spec.origin).resolve(), name
    if submodules and spec.submodule_search_locations:
        inner_spec = PathFinder.find_spec(submodules[0], list(spec.submodule_search_locations))
        yield from _list_module_files(inner_spec, f"{name}.{submodules[0]}", submodules[1:])
