"""Creation of an installable plugin package from the templates."""

import importlib.metadata
import json
import re
from importlib import resources
from pathlib import Path
from string import Template

from vacuabench.analysis.measure import get_measure_registry
from vacuabench.registry.components import get_registry
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import write_text

_NAME_PATTERN = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_MAX_NAME_LENGTH = 40
_PUBLIC_URL_PATTERN = re.compile(r"https://[\w./-]+")
# With these goals and twenty seeds, the gate distinguishes a doubled cost from noise.
_BENCHMARK_ARGUMENTS = frozendict(
    searcher='"monad", "{}", goal=50',
    problem='"{}", "metropolis", goal=10',
    measure='"monad", "tempering", goal=100',
)


def create_scaffold(kind: str, name: str, parent_directory: Path) -> Path:
    """Write a plugin package with a test and a workflow.

    Args:
        kind: "searcher", "problem" or "measure".
        name: The name of the plugin, and of the new directory.
        parent_directory: Where that directory is created.

    Returns:
        The new directory.

    Raises:
        InputError: If `name` is invalid or registered already, or the directory exists.
    """
    _validate_name(name)
    package_directory = parent_directory / name
    if package_directory.exists():
        raise InputError(f"{package_directory} exists already.")
    module_name = f"vacuabench_{name.replace('-', '_')}"
    substitutions = {
        "name": name,
        "kind": kind,
        "module": module_name,
        "cls": name.title().replace("-", "") + kind.title(),
        "source": _get_install_source(),
        "case": _BENCHMARK_ARGUMENTS[kind].format(name),
    }
    templates_by_path = {
        f"{module_name}.py": f"{kind}.py",
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"tests/test_{module_name}.py": "test.py",
        ".github/workflows/ci.yml": "workflow.yml",
    }
    template_directory = resources.files(__package__) / "templates"
    for path, template_name in templates_by_path.items():
        template = Template((template_directory / f"{template_name}.tmpl").read_text("utf-8"))
        write_text(package_directory / path, template.substitute(substitutions))
    return package_directory


def _validate_name(name: str) -> None:
    if not _NAME_PATTERN.fullmatch(name) or len(name) > _MAX_NAME_LENGTH:
        raise InputError(
            f"NAME must be up to {_MAX_NAME_LENGTH} lower-case letters, digits and hyphens, as in "
            f"hill-climb, got '{name}'."
        )
    registry = get_registry()
    component_registries = (registry.searchers, registry.problems, get_measure_registry())
    if any(name in component_registry.names for component_registry in component_registries):
        raise InputError(f"A plugin with the name '{name}' is installed already.")


def _get_install_source() -> str:
    """Return the public git URL of this installation, or else a repository variable to set."""
    direct_url = importlib.metadata.distribution("vacuabench").read_text("direct_url.json")
    origin = json.loads(direct_url or "{}")
    if "vcs_info" in origin and _PUBLIC_URL_PATTERN.fullmatch(origin["url"]):
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return "${{ vars.VACUABENCH_SOURCE }}"
