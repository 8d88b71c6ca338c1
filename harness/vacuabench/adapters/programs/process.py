"""A child process with non-blocking pipes, whose process group cannot outlive the harness."""

import codecs
import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

_TERMINATION_POLL_SECONDS = 0.002
_READ_SIZE = 1 << 16
_MAX_FINAL_ERROR_READS = 16
_ERROR_TAIL_LENGTH = 1000
_WATCHDOG_COMMAND = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Kills its process group when its input closes, which also happens if the harness is killed."""


class ChildProcess:
    """Starts a program in a new process group. Call `terminate` to release it.

    Args:
        command: The executable and its arguments.
        environment: The program's environment variables.

    Attributes:
        error_tail: The end of what the program has written to standard error.

    Raises:
        OSError: If the program cannot be started.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        with contextlib.ExitStack() as resources:
            pipe = subprocess.PIPE
            watchdog = resources.enter_context(
                subprocess.Popen(_WATCHDOG_COMMAND, stdin=pipe, process_group=0)
            )
            self._process = resources.enter_context(
                subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    env=environment,
                    process_group=watchdog.pid,
                )
            )
            self._resources = resources.pop_all()
        self._group_id = watchdog.pid
        assert self._process.stdin
        assert self._process.stdout
        assert self._process.stderr
        self._input = self._process.stdin
        self._input_descriptor = self._input.fileno()
        self._output_descriptor = self._process.stdout.fileno()
        self._error_descriptor = self._process.stderr.fileno()
        for descriptor in (self._input_descriptor, self._output_descriptor, self._error_descriptor):
            os.set_blocking(descriptor, False)
        self._poller = select.poll()
        self._poller.register(self._output_descriptor, select.POLLIN)
        self._poller.register(self._error_descriptor, select.POLLIN)
        self._input_queue = bytearray()
        self._error_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.error_tail = ""

    def get_exit_code(self) -> int | None:
        """Return the exit code, which is negative for a signal, or None while the program runs."""
        return self._process.poll()

    def send(self, data: bytes | memoryview) -> int:
        """Write to the program's input without blocking, and return the number of queued bytes."""
        written_count = 0 if self._input_queue or not data else self._write_input(data)
        if written_count < len(data):
            self._input_queue += data[written_count:]
            self._poller.register(self._input_descriptor, select.POLLOUT)
        return len(self._input_queue)

    def receive_into(self, buffer: memoryview, timeout_seconds: float) -> int:
        """Wait for any pipe to become ready, and serve all that are.

        Args:
            buffer: Receives the program's output.
            timeout_seconds: The longest time to wait.

        Returns:
            The number of bytes of output, which is 0 if there was none.
        """
        byte_count = 0
        for descriptor, _ in self._poller.poll(1000 * timeout_seconds):
            if descriptor == self._output_descriptor:
                byte_count = os.readinto(descriptor, buffer)
                if not byte_count:
                    self._poller.unregister(descriptor)
            elif descriptor == self._error_descriptor:
                if not self._copy_error_output():
                    self._poller.unregister(descriptor)
            else:
                del self._input_queue[: self._write_input(self._input_queue)]
                if not self._input_queue:
                    self._poller.unregister(descriptor)
        return byte_count

    def terminate(self, timeout_seconds: float, on_poll: Callable[[], None]) -> None:
        """Close the program's input, wait for its exit or the timeout, and kill its group.

        Args:
            timeout_seconds: The longest time to wait.
            on_poll: Called repeatedly during the wait.
        """
        try:
            self._wait_for_exit(timeout_seconds, on_poll)
        finally:
            # macOS refuses to signal a group that contains only zombies.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group_id, signal.SIGKILL)
            self._process.kill()  # The program may have left its process group.
            with self._resources, contextlib.suppress(BlockingIOError):
                for _ in range(_MAX_FINAL_ERROR_READS):
                    self._copy_error_output()

    def _wait_for_exit(self, timeout_seconds: float, on_poll: Callable[[], None]) -> None:
        deadline = time.monotonic() + timeout_seconds
        discarded_output = memoryview(bytearray(_READ_SIZE))
        while self.get_exit_code() is None and time.monotonic() < deadline:
            on_poll()
            if not self._input_queue:
                self._input.close()
            self.receive_into(discarded_output, _TERMINATION_POLL_SECONDS)

    def _write_input(self, data: bytes | bytearray | memoryview) -> int:
        """Write as much of `data` as the pipe takes, and return the number of bytes consumed."""
        try:
            return os.write(self._input_descriptor, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:  # The program has closed its input, and expects no answers.
            return len(data)

    def _copy_error_output(self) -> bool:
        """Copy one block of standard error, and return False at the end of the stream."""
        data = os.read(self._error_descriptor, _READ_SIZE)
        text = self._error_decoder.decode(data)
        print(text, end="", file=sys.stderr, flush=True)
        self.error_tail = (self.error_tail + text)[-_ERROR_TAIL_LENGTH:]
        return bool(data)
