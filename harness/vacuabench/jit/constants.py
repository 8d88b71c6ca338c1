"""Late binding of `Const` fields, as the last step before a kernel is optimised.

Until then, a kernel loads such a field from memory and passes it through a *marker*, a function
that returns its argument. The LLVM module that numba generates for one value therefore serves as a
template for all others.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import binding, ir


def emit_marker_call(builder: Any, marker_name: str, value: Any) -> Any:
    """Emit a call that passes `value` through the marker `marker_name`, and return its result."""
    function = builder.module.globals.get(marker_name)
    if function is None:
        function = _define_marker(builder.module, marker_name, value.type, None)
        function.linkage = "weak"  # so that `bind_constants` can replace it
    return builder.call(function, [value])


def bind_constants(module: Any, constants: Iterable[tuple[str, Any]]) -> None:
    """Redefine markers to return constants.

    Args:
        module: The LLVM module, which is modified.
        constants: Pairs of a marker's name and an LLVM constant. A marker with several distinct
            constants is left as the identity, which is correct for all of them.
    """
    constants_by_marker: dict[str, dict[str, Any]] = {}
    for marker_name, constant in constants:
        constants_by_marker.setdefault(marker_name, {})[str(constant)] = constant
    definitions = ir.Module()
    definitions.triple = module.triple
    definitions.data_layout = module.data_layout
    for marker_name, distinct_constants in constants_by_marker.items():
        if len(distinct_constants) == 1:
            (constant,) = distinct_constants.values()
            _define_marker(definitions, marker_name, constant.type, constant)
    module.link_in(binding.parse_assembly(str(definitions)))


def _define_marker(module: Any, name: str, llvm_type: Any, constant: Any) -> Any:
    function = ir.Function(module, ir.FunctionType(llvm_type, [llvm_type]), name)
    ir.IRBuilder(function.append_basic_block()).ret(constant or function.args[0])
    return function
