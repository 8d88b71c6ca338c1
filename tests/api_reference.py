"""Generates docs/reference.md from the docstrings of the exported names: `make reference`."""

import functools
import inspect
import itertools
import re
from pathlib import Path

import griffe

ROOT = Path(__file__).parent.parent
REFERENCE_PATH = ROOT / "docs" / "reference.md"
INTRODUCTION = """\
# Reference

These are the names in `import vacuabench as vb`. `make reference` generates this page from their
docstrings, so edit those. A class also has the members of its base classes.
"""
CHAPTERS = {
    "Running and reporting": ("api", "runner", "registry", "leaderboard", "interchange"),
    "Results and ground truth": ("storage", "ground_truth", "statistics", "rendering"),
    "Problems": ("core",),
    "Searchers, runs and landscapes": ("engine",),
    "Adapters": ("adapters",),
    "Measures": ("analysis", "measures", "core.document"),
    "Kernels": ("jit",),
    "Errors, arrays and files": ("utils", "formats"),
}
SECTION_TITLES = {
    "parameters": "Arguments",
    "attributes": "Attributes",
    "returns": "Returns",
    "yields": "Yields",
    "raises": "Raises",
}
MAX_SIGNATURE_WIDTH = 100


@functools.cache
def load_exports():
    """Return each exported name with its definition, read from the source without importing."""
    package = griffe.load("vacuabench", search_paths=[ROOT / "harness"], allow_inspection=False)
    return {
        name: member.final_target
        for name, member in package.members.items()
        if member.is_alias and not name.startswith("_")
    }


def list_documented_objects():
    """Return the exports, and the base classes of the package through which they inherit."""
    objects = {definition.path: definition for definition in load_exports().values()}
    for definition in load_exports().values():
        if definition.is_class:
            objects |= {base.path: base for base in definition.mro()}
    return list(objects.values())


def list_public_members(cls):
    """Return the members that `cls` defines, except undocumented overrides of inherited ones."""
    inherited_names = {name for base in cls.mro() for name in base.members}
    return [
        member
        for name, member in cls.members.items()
        if not name.startswith("_") and (member.docstring or name not in inherited_names)
    ]


def list_arguments(function):
    return [
        parameter
        for parameter in function.parameters
        if parameter.name not in ("self", "cls") and not parameter.name.startswith("_")
    ]


def parse_docstring(definition):
    if definition.docstring is None:
        return []
    return definition.docstring.parse(
        "google", warnings=False, returns_multiple_items=False, returns_named_value=False
    )


def format_signature(name, function):
    parts = []
    has_star = False
    for parameter in list_arguments(function):
        prefix = {"variadic positional": "*", "variadic keyword": "**"}.get(
            parameter.kind.value, ""
        )
        if parameter.kind.value == "keyword-only" and not has_star:
            parts.append("*")
        has_star |= prefix == "*" or parameter.kind.value == "keyword-only"
        part = prefix + parameter.name
        if parameter.annotation is not None:
            part += f": {parameter.annotation}"
        if parameter.default is not None and not prefix:
            part += f" = {parameter.default}"
        parts.append(part)
    result = "" if str(function.returns) == "None" else f" -> {function.returns}"
    signature = f"{name}({', '.join(parts)}){result}"
    if len(signature) > MAX_SIGNATURE_WIDTH:
        signature = f"{name}(\n" + "".join(f"    {part},\n" for part in parts) + f"){result}"
    return format_code(signature)


def format_code(code):
    """Use the tag `py`, since the tests of the docs run each block that is tagged `python`."""
    return f"```py\n{code}\n```"


def join_lines(text):
    return " ".join(text.split())


def format_docstring(definition):
    blocks = []
    for section in parse_docstring(definition):
        kind = section.kind.value
        if kind == "text":
            blocks.append(section.value)
        elif kind == "admonition":
            blocks.append(f"{section.title}:\n\n{section.value.description}")
        elif kind in ("returns", "yields"):
            blocks.append(f"**{SECTION_TITLES[kind]}:** {join_lines(section.value[0].description)}")
        else:
            items = (
                f"- `{item.annotation if kind == 'raises' else item.name}`: "
                + join_lines(item.description)
                for item in section.value
            )
            blocks += [f"**{SECTION_TITLES[kind]}**", "\n".join(items)]
    return [block.replace("```python", "```py") for block in blocks]


def get_attribute_description(attribute):
    """Return an attribute's docstring, or the help text of a `parameter` declaration."""
    if attribute.docstring:
        return join_lines(attribute.docstring.value)
    if str(attribute.value).startswith("parameter("):
        return str(attribute.value.arguments[1]).strip("'\"")
    return ""


def format_attribute(attribute):
    declaration = attribute.name
    if attribute.annotation is not None:
        declaration += ": " + re.sub(r"^ClassVar\[(.*)\]$", r"\1", str(attribute.annotation))
    if "class-attribute" in attribute.labels and attribute.value is not None:
        is_parameter = str(attribute.value).startswith("parameter(")
        declaration += f" = {attribute.value.arguments[0] if is_parameter else attribute.value}"
    return f"- `{declaration}`: {get_attribute_description(attribute)}"


def format_class(cls):
    blocks = []
    if cls.bases:
        base_names = (str(base).partition("[")[0] for base in cls.bases)
        blocks.append("Base: " + ", ".join(f"`{name}`" for name in base_names))
    constructor = cls.members.get("__init__")
    if constructor is not None and constructor.lineno:  # A generated __init__ has no source.
        blocks.append(format_signature(cls.name, constructor))
    blocks += format_docstring(cls)
    members = list_public_members(cls)
    attributes = [
        member for member in members if member.is_attribute and get_attribute_description(member)
    ]
    if attributes:
        blocks += ["**Fields and properties**", "\n".join(map(format_attribute, attributes))]
    for method in (member for member in members if member.is_function):
        blocks += [f"#### {cls.name}.{method.name}", format_signature(method.name, method)]
        blocks += format_docstring(method)
    return blocks


def format_definition(definition):
    blocks = [f"### {format_heading(definition)}"]
    if definition.is_class:
        return blocks + format_class(definition)
    if definition.is_function:
        blocks.append(format_signature(definition.name, definition))
    return blocks + format_docstring(definition)


def format_heading(definition):
    """Include the kind, since `run` and `Run` would otherwise have the same anchor."""
    kind = {"type alias": "type", "attribute": "value"}.get(definition.kind.value)
    return f"{kind or definition.kind.value} {definition.name}"


def find_chapter(definition):
    """Return the chapter with the longest prefix of the definition's module."""
    path = definition.path.removeprefix("vacuabench.")
    matches = [
        (len(prefix), chapter)
        for chapter, prefixes in CHAPTERS.items()
        for prefix in prefixes
        if path.startswith(f"{prefix}.")
    ]
    assert matches, f"Add the package of {definition.path} to CHAPTERS."
    return max(matches)[1]


def generate_reference():
    index_rows = ["| Chapter | Names |", "|---|---|"]
    blocks = []
    objects = sorted(list_documented_objects(), key=lambda item: (item.name.lower(), item.name))
    for chapter in CHAPTERS:
        definitions = [item for item in objects if find_chapter(item) == chapter]
        links = (
            f"[`{item.name}`](#{format_heading(item).lower().replace(' ', '-')})"
            for item in definitions
        )
        index_rows.append(f"| {chapter} | {', '.join(links)} |")
        blocks += [f"## {chapter}", *itertools.chain(*map(format_definition, definitions))]
    return "\n\n".join([inspect.cleandoc(INTRODUCTION), "\n".join(index_rows), *blocks]) + "\n"


if __name__ == "__main__":
    REFERENCE_PATH.write_text(generate_reference(), encoding="utf-8")
