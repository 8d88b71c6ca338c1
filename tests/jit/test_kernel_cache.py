"""The disk cache reuses a kernel only for the same code, values and compiler settings."""

from pathlib import Path

import numba
import pytest

from support import run_python, write_file
from vacuabench.jit.compiler_settings import describe_compiler

PROBLEM_MODULE = """
    import numpy as np
    import vacuabench as vb
    from helper import get_target

    class Compiled(vb.Landscape):
        @vb.kernel
        def value(self, state):
            return -float(abs(state[0] - get_target()))

    class Pick(vb.Problem):
        space = vb.Space(1, 0, 9)

        def landscape(self):
            return Compiled(box=vb.Box.of(self.space))
"""
HELPER_MODULE = """
    import vacuabench as vb

    @vb.kernel
    def get_target():
        return {}
"""
SOLVE_SCRIPT = """
import numpy as np
from pick import Pick

print(np.flatnonzero(Pick().value(np.arange(10)[:, None]) == 0))
"""
COPY_SCRIPT = "import numpy, vacuabench as vb; a = numpy.zeros(1); vb.copy(a + 2, a); print(a)"
GLOBALS_SCRIPT = """
    import os, types
    import numpy as np
    import vacuabench as vb

    NUMBER = int(os.environ["NUMBER"])
    ARRAY = np.array([NUMBER])
    NESTED = ((1, np.array([NUMBER])),)
    module = types.ModuleType("module")
    module.ARRAY = ARRAY

    def create_closure():
        captured = np.array([NUMBER])
        return vb.kernel(lambda: captured[0])

    read_array = vb.kernel(lambda: ARRAY[0])

    @vb.kernel
    def read_number():
        return NUMBER

    @vb.kernel
    def read_nested():
        return NESTED[0][1][0]

    @vb.kernel
    def read_module():
        return module.ARRAY[0]

    @vb.kernel
    def call_helper():
        return read_array()

    kernels = (read_number, read_array, create_closure(), read_nested, read_module, call_helper)
    print([kernel() for kernel in kernels])
"""


def read_output(*arguments, cache_directory="cache", **environment):
    cache_path = str(Path(cache_directory).absolute())
    process = run_python("-B", *arguments, VACUABENCH_CACHE=cache_path, **environment)
    return process.stdout.strip()


def list_cache_entries():
    return {path: path.stat().st_mtime_ns for path in Path("cache").rglob("*.kernel")}


def test_second_process_reuses_the_cache_until_a_source_changes():
    write_file("pick.py", PROBLEM_MODULE)
    write_file("helper.py", HELPER_MODULE.format(3))
    assert read_output("-c", SOLVE_SCRIPT) == "[3]"
    entries = list_cache_entries()
    assert entries
    assert read_output("-c", SOLVE_SCRIPT) == "[3]"
    assert list_cache_entries() == entries
    write_file("helper.py", HELPER_MODULE.format(7))
    assert read_output("-c", SOLVE_SCRIPT) == "[7]"
    write_file("pick.py", PROBLEM_MODULE.replace("get_target()", "get_target() + 1"))
    assert read_output("-c", SOLVE_SCRIPT) == "[6]"


def test_kernel_is_not_reused_for_other_global_values():
    write_file("script.py", GLOBALS_SCRIPT)
    for number in (3, 4):
        assert read_output("script.py", NUMBER=str(number)) == str([number] * 6)


def test_kernel_is_not_reused_at_another_optimisation_level():
    read_output("-c", COPY_SCRIPT, NUMBA_OPT="0")
    assert len(list_cache_entries()) == 1
    read_output("-c", COPY_SCRIPT)
    assert len(list_cache_entries()) == 2
    read_output("-c", COPY_SCRIPT, NUMBA_NUM_THREADS="3", NUMBA_CACHE_DIR="elsewhere")
    assert len(list_cache_entries()) == 2


@pytest.mark.parametrize(
    "setting",
    [
        "OPT",
        "LOOP_VECTORIZE",
        "SLP_VECTORIZE",
        "ENABLE_AVX",
        "CPU_NAME",
        "CPU_FEATURES",
        "BOUNDSCHECK",
        "DEBUGINFO_DEFAULT",
        "DISABLE_INTEL_SVML",
        "EXTEND_VARIABLE_LIFETIMES",
    ],
)
def test_each_code_generation_setting_changes_the_key(setting, monkeypatch):
    original_description = describe_compiler()
    monkeypatch.setattr(numba.config, setting, "changed")
    assert describe_compiler() != original_description


def test_kernels_work_with_an_unwritable_cache():
    write_file("file", "")
    assert read_output("-c", COPY_SCRIPT, cache_directory="file") == "[2.]"
