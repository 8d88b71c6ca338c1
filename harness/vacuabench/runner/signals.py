"""Treats SIGTERM, which batch systems send, like Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

SIGTERM_EXIT_CODE = 128 + signal.SIGTERM


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM."""


@contextmanager
def interrupt_on_sigterm() -> Iterator[None]:
    """Raise `KeyboardInterrupt` in this block on SIGTERM, and `SystemExit` if that propagates.

    A handler that the calling program has installed stays in place.
    """
    has_default_action = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if not has_default_action or threading.current_thread() is not threading.main_thread():
        yield
        return

    def raise_terminated(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second signal must not abort the saving
        raise _Terminated

    signal.signal(signal.SIGTERM, raise_terminated)
    try:
        yield
    except _Terminated:
        raise SystemExit(SIGTERM_EXIT_CODE) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
