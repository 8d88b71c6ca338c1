"""`vacuabench list`. It must start fast, so nothing here may import numba."""

import tomllib
from typing import Any

import click

from vacuabench.analysis.measure import get_measure_registry
from vacuabench.cli.options import json_option, print_json
from vacuabench.core.document import Block, Section, Table, Text
from vacuabench.core.parameters import Configurable, Parameter, get_summary
from vacuabench.formats.spec import format_value
from vacuabench.registry.components import get_registry
from vacuabench.registry.standard import list_standard_suites
from vacuabench.rendering.notices import print_to_stderr
from vacuabench.rendering.terminal import print_sections


@click.command("list")
@json_option
def command(as_json: bool) -> None:
    """List problems, searchers, measures and suites, with their parameters and defaults."""
    registry = get_registry()
    problems, problem_errors = registry.problems.load_all()
    searchers, searcher_errors = registry.searchers.load_all()
    measure_names = get_measure_registry().names
    suite_descriptions = {
        name: tomllib.loads(path.read_text("utf-8"))["description"]
        for name, path in list_standard_suites().items()
    }
    if as_json:
        print_json(
            {
                "problems": list(map(_describe_class, problems)),
                "searchers": list(map(_describe_class, searchers)),
                "measures": measure_names,
                "suites": suite_descriptions,
            }
        )
    else:
        print_sections(
            [
                Section("Problems", list(map(_build_parameter_table, problems))),
                Section("Searchers", list(map(_build_parameter_table, searchers))),
                Section("Measures", [Text(", ".join(measure_names))]),
                Section("Suites", [Table(["", ""], list(suite_descriptions.items()), "ll")]),
            ]
        )
    error_messages = [*map(str, registry.broken_plugins), *problem_errors, *searcher_errors]
    for message in dict.fromkeys(error_messages):
        print_to_stderr(message)


def _describe_class(cls: type[Configurable]) -> dict[str, Any]:
    defaults = {key: parameter.default for key, parameter in cls.parameters().items()}
    return {"name": cls.name, "summary": get_summary(cls), "parameters": defaults}


def _build_parameter_table(cls: type[Configurable]) -> Block:
    rows = [
        [f"  {key}={_format_default(parameter)}", _format_help(parameter)]
        for key, parameter in cls.parameters().items()
    ]
    suffix = " (white-box)" if getattr(cls, "white_box", False) else ""
    return Table(["", ""], rows, "ll", title=f"{cls.name}{suffix}: {get_summary(cls)}")


def _format_default(parameter: Parameter) -> str:
    if parameter.default is None:
        return "FILE" if parameter.takes_file else "auto"
    return format_value(parameter.default)


def _format_help(parameter: Parameter) -> str:
    parts = [parameter.help] if parameter.help else []
    if other_choices := [choice for choice in parameter.choices if choice != parameter.default]:
        parts.append(f"or {', '.join(other_choices)}")
    return "; ".join(parts)
