"""Support for environments that run in the worker processes of a library's vector environment."""

import multiprocessing
import os
import sys
import traceback
from typing import Any, NoReturn

from vacuabench.utils.errors import RunOver

_WORKER_MODULES = frozenset(
    {"gymnasium.vector.async_vector_env", "stable_baselines3.common.vec_env.subproc_vec_env"}
)


def is_in_vector_worker() -> bool:
    """Return whether the caller is a worker of `AsyncVectorEnv` or `SubprocVecEnv`.

    Only the call stack distinguishes such a worker from a process that trains its own agent.
    """
    return multiprocessing.parent_process() is not None and any(
        frame.f_globals.get("__name__") in _WORKER_MODULES
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


def get_agent_process_id() -> int:
    """Return the ID of the process that chooses the actions of the caller's environment."""
    parent = multiprocessing.parent_process()
    if parent and parent.pid and is_in_vector_worker():
        return parent.pid
    return os.getpid()


class RunOverReward(float):
    """A reward of 0 in a worker, which raises `RunOver` when the agent's process stacks rewards.

    An exception in the worker itself would end that process, and lose its result. The rewards are
    stacked after all workers have replied, so the vector environment remains usable.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _RunOverSignal, ()


class _RunOverSignal:
    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise RunOver("an environment in a worker process has reached its limit")
