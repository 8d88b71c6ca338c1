"""Process-wide state during a run: global generators, thread pools, imports and the collector."""

import gc
import importlib
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np

from vacuabench.jit.random import seed_numba
from vacuabench.utils.thread_pools import limit_loaded_pools, limit_pools_sized_at_import

type ImportWrapper = Callable[[], AbstractContextManager[None]]

_import_wrappers: dict[int, ImportWrapper] = {}
"""The wrapper of each thread that is running a search."""
_is_frozen_for_forking = False
_bootstrap: Any = importlib._bootstrap
_find_and_load = _bootstrap._find_and_load


class GlobalState:
    """Seeds the global generators and limits the thread pools, also of libraries imported later.

    Leaving the `with` block restores the generators and the pools of the calling program.

    Args:
        seed: The seed of the run.
        pause_clock: Returns a context manager that stops the search clock.
    """

    def __init__(self, seed: int, pause_clock: ImportWrapper) -> None:
        # The spawn key makes these streams independent of `run.rng`.
        self._seed_words = np.random.SeedSequence(seed, spawn_key=[1]).generate_state(8).tolist()
        self._pause_clock = pause_clock
        self._cleanup = ExitStack()

    def __enter__(self) -> GlobalState:
        self._cleanup.enter_context(_preserve_generators())
        self._cleanup.enter_context(limit_pools_sized_at_import())
        limit_loaded_pools(self._cleanup)
        self.seed_generators()
        self._cleanup.enter_context(_wrap_imports(self._isolate_import))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def seed_generators(self) -> None:
        """Seed the generators of `random`, numpy, numba and, if it has been imported, torch."""
        random.seed(self._seed_words[0] << 32 | self._seed_words[1])
        np.random.seed(self._seed_words[2:4])
        seed_numba(self._seed_words[4])
        self._seed_torch()

    def _seed_torch(self) -> None:
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(self._seed_words[5])
            torch.cuda.manual_seed_all(self._seed_words[6])  # deferred until CUDA starts

    @contextmanager
    def _isolate_import(self) -> Iterator[None]:
        """Make a run the same, in results and in time, whether or not a module was loaded."""
        with self._pause_clock():
            had_torch = "torch" in sys.modules
            module_count = len(sys.modules)
            with _preserve_generators():
                yield
            if not had_torch:
                self._seed_torch()
            if len(sys.modules) != module_count:
                limit_loaded_pools(self._cleanup)


def freeze_for_forking() -> None:
    """Hide all existing objects from the garbage collector, which would copy their pages."""
    global _is_frozen_for_forking
    gc.freeze()
    _is_frozen_for_forking = True


@contextmanager
def freeze_existing_objects() -> Iterator[None]:
    """Freeze existing objects, whose garbage collection would add 100 ms to a search."""
    # Counting the frozen objects visits each, which takes 40 ms with torch loaded.
    was_frozen = _is_frozen_for_forking or gc.get_freeze_count() > 0
    if not was_frozen:
        gc.freeze()
    try:
        yield
    finally:
        if not was_frozen:
            gc.unfreeze()


@contextmanager
def _preserve_generators() -> Iterator[None]:
    torch = sys.modules.get("torch")
    python_state = random.getstate()
    numpy_state = np.random.get_state(legacy=False)
    torch_state = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)


@contextmanager
def _wrap_imports(wrapper: ImportWrapper) -> Iterator[None]:
    """Enter `wrapper` around each outermost import of a new module by this thread.

    Python has no public hook around an import. Import statements, lazy imports and
    `importlib.import_module` all look up `_find_and_load` when a module is not loaded yet.
    """
    thread_id = threading.get_ident()
    outer_wrapper = _import_wrappers.get(thread_id)
    _import_wrappers[thread_id] = wrapper
    _bootstrap._find_and_load = _find_and_load_in_wrapper
    try:
        yield
    finally:
        del _import_wrappers[thread_id]
        if outer_wrapper:
            _import_wrappers[thread_id] = outer_wrapper
        elif not _import_wrappers:
            _bootstrap._find_and_load = _find_and_load


def _find_and_load_in_wrapper(name: str, *arguments: Any, **keywords: Any) -> Any:
    thread_id = threading.get_ident()
    wrapper = _import_wrappers.get(thread_id, nullcontext)
    if name in sys.modules or wrapper is nullcontext:
        return _find_and_load(name, *arguments, **keywords)
    _import_wrappers[thread_id] = nullcontext  # for the imports that this one triggers
    try:
        with wrapper():
            return _find_and_load(name, *arguments, **keywords)
    finally:
        _import_wrappers[thread_id] = wrapper
