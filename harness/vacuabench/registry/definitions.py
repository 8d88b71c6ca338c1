"""A digest of the source code that defines a class, without the other code in its files.

Values on probe states cannot show a change that affects only solutions, such as an edit to
`Refined.accepts`. The regression gate uses this digest to detect that such a change is possible.
An edit to a searcher in the same file, to a comment or to a docstring leaves the digest unchanged.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from vacuabench.utils.digests import compute_digest
from vacuabench.utils.introspection import is_built_in

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MAIN_GUARD = "__name__ == '__main__'"


def compute_definition_digest(cls: type, source_files: Iterable[Path]) -> str:
    """Return a digest of the top-level statements that a class and its bases can reach by name.

    Args:
        cls: The class. Its built-in bases are excluded.
        source_files: The files of the class and of its helpers. They are treated as one namespace,
            which can only add statements.
    """
    statements_by_name: dict[str, list[ast.stmt]] = defaultdict(list)
    for file in source_files:
        for statement in _read_statements(file):
            for name in _list_assigned_names(statement):
                statements_by_name[name].append(statement)
    pending_names = {
        base.__qualname__.partition(".")[0] for base in cls.__mro__ if not is_built_in(base)
    }
    sources = set()
    while pending_names:
        for statement in statements_by_name.pop(pending_names.pop(), ()):
            sources.add(_format_without_docstrings(statement))
            pending_names.update(_list_referenced_names(statement))
    return compute_digest(sorted(sources))


def _read_statements(file: Path) -> Iterator[ast.stmt]:
    """Yield a file's top-level statements, with a separate statement for each imported name."""
    try:
        module = ast.parse(file.read_bytes())
    except OSError, SyntaxError, ValueError:
        return  # An extension module, or a helper that this platform never imports.
    for statement in module.body:
        match statement:
            case ast.Import(names=aliases):
                yield from (ast.Import([alias]) for alias in aliases)
            case ast.ImportFrom(module=module_name, names=aliases, level=level):
                yield from (ast.ImportFrom(module_name, [alias], level) for alias in aliases)
            case ast.If(test=condition) if ast.unparse(condition) == _MAIN_GUARD:
                continue
            case _:
                yield statement


def _list_assigned_names(node: ast.AST) -> Iterator[str]:
    """Yield the global names that a statement binds, or whose objects it may modify."""
    match node:
        case ast.alias(name=name, asname=asname):
            yield asname or name.partition(".")[0]
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            yield from _list_referenced_names(node)
        case ast.Subscript(value=target, ctx=ast.Store()):
            yield from _list_referenced_names(target)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target))):
            yield from _list_referenced_names(target)
        case _ if isinstance(node, _Definition):
            yield node.name
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _list_assigned_names(child)


def _list_referenced_names(root: ast.AST) -> Iterator[str]:
    for node in ast.walk(root):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                yield name


def _format_without_docstrings(statement: ast.stmt) -> str:
    for node in ast.walk(statement):
        if isinstance(node, _Definition):
            node.body = [child for child in node.body if not _is_constant(child)]
    return ast.unparse(statement)


def _is_constant(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
