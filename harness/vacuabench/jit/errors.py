"""Translation of numba's compilation errors into errors with a hint."""

import re

from vacuabench.utils.errors import CompileError

_ANSI_STYLE = re.compile(r"\x1b\[\d*m")
_HINTS_BY_PATTERN = frozendict(
    {
        r"NRT required|Only accept returning of array passed": (
            "A kernel cannot allocate memory. Make arrays in Python and pass them in, use "
            "`vb.stack_array(n)` for scratch space, and write `vb.copy(b, a)` for `a[:] = b`."
        ),
        r"Unknown attribute 'rng'": (
            "`run.rng` works in Python only. In a kernel, use `run.random.uniform()` or "
            "`.below(n)`."
        ),
        r"Unknown attribute '\w+' of type (Run|Walkers)_": (
            "This member works in Python only. Read it there, and pass its value to the kernel."
        ),
        r"non-precise type pyobject|Cannot determine Numba type|Untyped global name": (
            "A kernel cannot use a Python object. Pass numbers, arrays or a `vb.Struct`, and "
            "decorate each function that it calls with `@vb.kernel`."
        ),
    }
)


def translate_compile_error(error: Exception, kernel_name: str) -> Exception:
    """Return a `CompileError` for a compilation failure, and any other `error` unchanged."""
    if not type(error).__module__.startswith("numba") and "NRT required" not in str(error):
        return error
    message = _ANSI_STYLE.sub("", str(error)).strip()
    paragraphs = [f"The kernel '{kernel_name}' does not compile."]
    for pattern, hint in _HINTS_BY_PATTERN.items():
        if re.search(pattern, message):
            paragraphs.append(f"Hint: {hint}")
            break
    return CompileError("\n\n".join([*paragraphs, message]))
