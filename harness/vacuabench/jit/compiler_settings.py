"""The versions and settings of numba and LLVM, which are part of each kernel's cache key."""

import os
import re
import sys

import llvmlite
import numba
import numpy as np
from llvmlite.binding import llvm_version_info

# Each unlisted setting is part of the cache key, including any that a later numba adds.
_IRRELEVANT_SETTING = re.compile(
    r"""
    _.*
    | .*CUDA.* | .*THREAD.* | .*CACHE.*           # other back ends, and numba's own caches
    | DUMP_.* | DEBUG_PRINT_.* | HIGHLIGHT_DUMPS  # diagnostic output
    | .*WARN.* | COLOR_SCHEME | FULL_TRACEBACKS | SHOW_HELP | GDB_BINARY
    """,
    re.VERBOSE,
)


def _read_settings() -> list[tuple[str, str]]:
    settings = [
        (name, repr(value))
        for name, value in vars(numba.config).items()
        if name.isupper() and not _IRRELEVANT_SETTING.fullmatch(name)
    ]
    settings += [item for item in os.environ.items() if item[0].startswith("LLVMLITE_")]
    return sorted(settings)


# numba fixes some settings when it creates its target machine, and reads others for each function.
_INITIAL_SETTINGS = _read_settings()
_VERSIONS = (
    numba.__version__,
    llvmlite.__version__,
    llvm_version_info,
    np.__version__,
    sys.implementation.cache_tag,
)


def describe_compiler() -> str:
    """Return a string that changes with each version or setting that can alter machine code."""
    return repr((_VERSIONS, _INITIAL_SETTINGS, _read_settings()))
