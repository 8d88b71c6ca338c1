"""Work that the parent of forked runs does once, so that no run has to repeat it."""

import contextlib
import importlib
import sys
import threading
from pathlib import Path

import psutil

from vacuabench.core.budget import Budget
from vacuabench.engine.run import Run
from vacuabench.engine.searcher import Searcher
from vacuabench.registry.plugin_files import activate_plugin_file
from vacuabench.registry.versions import ComponentVersion
from vacuabench.runner.calibration import measure_calibration_seconds
from vacuabench.runner.global_state import freeze_for_forking
from vacuabench.runner.job import Job
from vacuabench.runner.packed_plugin import PackedPlugin
from vacuabench.runner.session import Session

_FORK_SAFE_THREAD_NAMES = frozenset({"jemalloc_bg_thd"})
"""pandas and polars start this allocator thread, which handles `fork` itself."""


class _KernelLoader(Searcher):
    def search(self, run: Run) -> None:
        run.evaluate(run.random_states(1))


def preload_plugin(plugin: PackedPlugin) -> None:
    """Import a plugin, and the libraries that its functions would import during a run."""
    component = plugin.unpack().component
    names = [*getattr(component, "preload", ()), *plugin.deferred_imports]
    with activate_plugin_file(type(component)):
        for name in names:
            # The last part may be an attribute, and the library may be optional.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    if torch := sys.modules.get("torch"):
        # The first optimiser imports for 2 s. A step or a backward pass could start CUDA.
        torch.optim.Adam([torch.zeros(1, requires_grad=True, device="cpu")])


def preload_problem(job: Job) -> None:
    """Build the problem of `job`, and load the kernels that every run on it calls."""
    with contextlib.suppress(Exception):  # the run itself will report the error
        versions = job.problem_version, ComponentVersion(_KernelLoader())
        Session(Job.from_versions(*versions, seed=0, budget=Budget(evals=1))).search()
    measure_calibration_seconds()
    freeze_for_forking()


def is_fork_safe() -> bool:
    """Return whether this process has no second thread, no child and no CUDA context."""
    process = psutil.Process()
    thread_count = process.num_threads()
    for name_file in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            if name_file.read_text().strip() in _FORK_SAFE_THREAD_NAMES:
                thread_count -= 1
    torch = sys.modules.get("torch")
    has_cuda_context = torch is not None and torch.cuda.is_initialized()
    has_threads = thread_count > 1 or threading.active_count() > 1
    return not (has_threads or has_cuda_context or process.children())
