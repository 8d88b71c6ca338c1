"""Forking, waiting for and killing the processes of a worker.

The root of each worker imports this module, so it must stay free of heavy imports.
"""

import contextlib
import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

lazy import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Become the parent of each descendant whose own parent exits. Only Linux supports this."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def fork_and_call(function: Callable[[], object]) -> int:
    """Call `function` in a child process that exits afterwards, and return the child's ID."""
    sys.stderr.flush()
    process_id = os.fork()
    if process_id:
        return process_id
    exit_code = 1
    try:
        function()
        exit_code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stderr.flush()
        os._exit(exit_code)  # without waiting for threads that a searcher has left running


def wait_for_exit_code(process_id: int) -> int:
    """Wait for a child, and return its exit code, or minus the signal that ended it."""
    return os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])


def exit_like_child(exit_code: int) -> NoReturn:
    """End this process with a child's exit code, or by the signal that ended the child."""
    if exit_code < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler
            signal.signal(-exit_code, signal.SIG_DFL)
        os.kill(os.getpid(), -exit_code)
    os._exit(exit_code)


def kill_descendants(root_id: int) -> None:
    """Kill all processes below `root_id`, also those in sessions of their own."""
    with contextlib.suppress(psutil.NoSuchProcess):
        # A process may fork between the listing and the signal, so repeat until none is new.
        killed: set[psutil.Process] = set()
        while descendants := set(psutil.Process(root_id).children(recursive=True)) - killed:
            for process in descendants:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            killed |= descendants


def kill_own_children() -> None:
    """Kill and reap all descendants of this process."""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # raises if there is no child, which saves listing all processes
        kill_descendants(os.getpid())
        while True:
            os.wait()
