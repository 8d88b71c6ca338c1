"""The live progress display on standard error."""

import sys
import threading
import time
from collections.abc import Hashable
from typing import Self

from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column

from vacuabench.core.document import remove_control_characters
from vacuabench.rendering.terminal import create_console

_TOTAL_KEY = "all"
_NOTEBOOK_REFRESH_SECONDS = 0.25
_NOTEBOOK_BAR_WIDTH = 20
_MAX_COMPLETED_FRACTION = 0.999
"""rich stops the timer of a task that reaches its total."""


class ProgressDisplay:
    """A context manager that shows a progress bar for each running task.

    A notebook gets a single line, which needs no widgets. In a pipe, only notices are printed.
    """

    _live_display_lock = threading.Lock()
    """rich supports one live display at a time."""

    def __init__(self) -> None:
        self._console = create_console(stderr=True)
        name_column = Column(no_wrap=True, overflow="ellipsis", ratio=3)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False, table_column=name_column),
            BarColumn(bar_width=None, table_column=Column(ratio=1)),
            TextColumn("{task.fields[detail]}", markup=False, table_column=Column(no_wrap=True)),
            TimeElapsedColumn(),
            console=self._console,
            expand=True,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task_ids: dict[Hashable, TaskID] = {}
        self._printed_notices: set[str] = set()
        self._is_notebook = "ipykernel" in type(sys.stderr).__module__
        self._is_live = False
        self._has_total = False
        self._notebook_line = ""
        self._last_refresh_time = 0.0

    def __enter__(self) -> Self:
        is_terminal = self._console.is_terminal and not self._is_notebook
        self._is_live = is_terminal and self._live_display_lock.acquire(blocking=False)
        if self._is_live:
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._progress.stop()
            self._live_display_lock.release()
        elif self._notebook_line:
            print(f"\r{self._notebook_line}", file=sys.stderr)

    @property
    def is_visible(self) -> bool:
        """Whether progress is displayed, in a terminal or a notebook."""
        return self._is_live or self._is_notebook

    def update(self, key: Hashable, name: str, fraction: float, detail: str = "") -> None:
        """Add or advance a bar.

        Args:
            key: Identifies the bar. "all" is the total, which a notebook shows in place of others.
            name: The text before the bar.
            fraction: The completed fraction, from 0 to 1.
            detail: The text after the bar.
        """
        name = remove_control_characters(name)
        self._has_total |= key == _TOTAL_KEY
        if self._is_live:
            if key not in self._task_ids:
                self._task_ids[key] = self._progress.add_task(name, total=1, detail=detail)
            completed = min(fraction, _MAX_COMPLETED_FRACTION)
            self._progress.update(self._task_ids[key], completed=completed, detail=detail)
        elif self._is_notebook and (key == _TOTAL_KEY or not self._has_total):
            self._update_notebook_line(name, fraction, detail)

    def remove(self, key: Hashable) -> None:
        """Remove the bar with `key`, if there is one."""
        if key in self._task_ids:
            self._progress.remove_task(self._task_ids.pop(key))

    def print_once(self, notice: str) -> None:
        """Print `notice`, unless this display has already printed it."""
        if notice not in self._printed_notices:
            self._printed_notices.add(notice)
            self._console.print(remove_control_characters(notice), style="dim", soft_wrap=True)

    def _update_notebook_line(self, name: str, fraction: float, detail: str) -> None:
        bar = ("█" * round(fraction * _NOTEBOOK_BAR_WIDTH)).ljust(_NOTEBOOK_BAR_WIDTH, "░")
        # Padding overwrites the end of a longer previous line.
        self._notebook_line = f"{name} {bar} {detail}".ljust(len(self._notebook_line))
        if time.monotonic() > self._last_refresh_time + _NOTEBOOK_REFRESH_SECONDS:
            self._last_refresh_time = time.monotonic()
            print(f"\r{self._notebook_line}", end="", file=sys.stderr, flush=True)
