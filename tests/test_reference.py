"""docs/reference.md is current, and each exported name documents its interface."""

import ast
import textwrap

import pytest

import vacuabench as vb
from api_reference import (
    REFERENCE_PATH,
    generate_reference,
    get_attribute_description,
    list_arguments,
    list_documented_objects,
    list_public_members,
    load_exports,
    parse_docstring,
)

UNDOCUMENTED_EXCEPTIONS = {"NotImplementedError", "AssertionError"}
VOID_INTRINSICS = {"prefetch"}
"""Intrinsics without a result, whose return annotation describes their LLVM emitter."""


def list_section_items(definition, kind):
    sections = (section for section in parse_docstring(definition) if section.kind.value == kind)
    return [item for section in sections for item in section.value]


def list_raised_exceptions(function):
    """Return the names of the exception classes that the function's own body raises."""
    if not function.lineno:
        return set()
    calls = (
        node.exc
        for node in ast.walk(ast.parse(textwrap.dedent(function.source)))
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)
    )
    names = {ast.unparse(call.func).rpartition(".")[2] for call in calls}
    classes = {"InputError" if name == "unknown_choice" else name for name in names}
    return {name for name in classes if name[0].isupper()} - UNDOCUMENTED_EXCEPTIONS


def find_function_omissions(function, documentation):
    """List what `documentation`, the function itself or a constructor's class, does not cover."""
    if documentation.docstring is None:
        return ["a docstring"]
    documented_names = {
        item.name.lstrip("*") for item in list_section_items(documentation, "parameters")
    }
    omissions = [
        f"the argument {argument.name}"
        for argument in list_arguments(function)
        if argument.name not in documented_names
    ]
    has_result = str(function.returns) not in ("None", "NoReturn")
    describes_result = (
        documentation.docstring.value.startswith(("Return", "Yield"))
        or list_section_items(documentation, "returns")
        or list_section_items(documentation, "yields")
    )
    if has_result and not describes_result and function.name not in VOID_INTRINSICS:
        omissions.append("the result")
    documented_exceptions = {
        str(item.annotation).rpartition(".")[2]
        for item in list_section_items(documentation, "raises")
    }
    return omissions + sorted(list_raised_exceptions(function) - documented_exceptions)


def find_omissions(definition):
    if definition.is_function:
        return find_function_omissions(definition, definition)
    if definition.docstring is None:
        return ["a docstring"]
    if not definition.is_class:
        return []
    omissions = []
    constructor = definition.members.get("__init__")
    if constructor is not None and constructor.lineno:
        omissions += find_function_omissions(constructor, definition)
    listed_names = {
        item.name
        for kind in ("attributes", "parameters")
        for item in list_section_items(definition, kind)
    }
    for member in list_public_members(definition):
        if member.is_function:
            omissions += [
                f"{member.name}: {omission}" for omission in find_function_omissions(member, member)
            ]
        elif member.name not in listed_names and not get_attribute_description(member):
            omissions.append(f"the attribute {member.name}")
    return omissions


def test_reference_is_current():
    is_current = REFERENCE_PATH.read_text(encoding="utf-8") == generate_reference()
    assert is_current, "Run `make reference`."


def test_reference_covers_all_exports():
    assert sorted(load_exports()) == vb.__all__


@pytest.mark.parametrize("definition", list_documented_objects(), ids=lambda item: item.name)
def test_arguments_results_and_errors_are_documented(definition):
    assert find_omissions(definition) == []
