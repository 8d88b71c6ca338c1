"""Limits the thread pools of numerical libraries to one thread, since searchers get one core."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy import threadpoolctl

_RESIZABLE_POOL_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_FIXED_POOL_VARIABLES = (
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "PJRT_NPROC",  # JAX
)
"""Libraries read these once, and cannot resize their pools afterwards."""

SINGLE_THREAD_ENVIRONMENT = frozendict.fromkeys(
    (*_RESIZABLE_POOL_VARIABLES, *_FIXED_POOL_VARIABLES), "1"
)
"""The environment variables of a worker process."""


@contextmanager
def limit_pools_sized_at_import() -> Iterator[None]:
    """Give one thread to the pools that libraries create in this block and cannot resize."""
    unset_variables = [name for name in _FIXED_POOL_VARIABLES if name not in os.environ]
    os.environ.update(dict.fromkeys(unset_variables, "1"))
    try:
        yield
    finally:
        for name in unset_variables:
            os.environ.pop(name, None)


def limit_loaded_pools(cleanup: ExitStack) -> None:
    """Give one thread to the pools of the loaded libraries, until `cleanup` is closed."""
    torch = sys.modules.get("torch")
    if torch and hasattr(torch, "get_num_threads") and torch.get_num_threads() > 1:
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
    for pool in _find_pools(len(sys.modules)).lib_controllers:
        if (pool.num_threads or 1) > 1:
            cleanup.callback(pool.set_num_threads, pool.num_threads)
            pool.set_num_threads(1)


@functools.lru_cache(maxsize=1)
def _find_pools(_module_count: int) -> threadpoolctl.ThreadpoolController:
    """Scan the shared libraries. That takes milliseconds, so it is cached by `_module_count`."""
    return threadpoolctl.ThreadpoolController()
