"""The harness's side of the program protocol: the header, the request loop and the failures."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NoReturn

from vacuabench.adapters.programs.process import ChildProcess
from vacuabench.adapters.programs.requests import MAX_ENTRY_LENGTH, LineStatus, RequestInterpreter
from vacuabench.engine.run import Run
from vacuabench.storage.record import Failure
from vacuabench.utils.errors import ContractError, RunOver

PROTOCOL_VERSION = 1
MAX_QUEUED_BYTES = 256 * 10**6

_POLL_SECONDS = 0.01
_EXIT_TIMEOUT_SECONDS = 2.0
_EXIT_TIMEOUT_AFTER_FAILURE_SECONDS = 0.1
_LINE_LENGTH_ALLOWANCE = 1 << 20
"""A line may exceed the longest state by this many bytes."""
_MAX_COUNTED_GAP_SECONDS = 0.5
"""A longer gap between two polls was a suspension or a slow evaluation, not the program's delay."""
_MAX_READS_AFTER_EXIT = 64
"""Enough to empty a pipe. The limit applies if a surviving child of the program keeps writing."""
_MAX_QUOTED_LENGTH = 200
_NUMBER_PATTERN = re.compile(
    r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)", re.IGNORECASE
)


class ProgramError(ContractError):
    """Raised when a program cannot start, breaks the protocol, hangs or crashes."""

    def __init__(self, message: str, failure: Failure = Failure.CONTRACT) -> None:
        super().__init__(message)
        self.failure = failure


def format_header(run: Run, move_count: int) -> bytes:
    """Return the lines that a program receives before it sends requests."""
    budget = run.budget
    fields = {
        "vacuabench": PROTOCOL_VERSION,
        "problem": run.problem.spec.encode("unicode_escape").decode(),
        "seed": run.seed,
        "evaluations": budget.evals or 0,
        "seconds": str(budget.seconds or 0).removesuffix(".0"),
        "goal": budget.goal or 0,
        "dimension": run.space.dimension,
        "low": " ".join(map(str, run.space.low.tolist())),
        "high": " ".join(map(str, run.space.high.tolist())),
        "step": run.space.step,
        "moves": move_count,
    }
    return "".join([*(f"{key} {value}\n" for key, value in fields.items()), "start\n"]).encode()


def serve_program(run: Run, command: Sequence[str]) -> None:
    """Start `command`, and answer its requests until it exits with code 0.

    Raises:
        RunOver: If the run reaches a limit.
        ProgramError: If the program cannot start, breaks the protocol, hangs or crashes.
    """
    with contextlib.ExitStack() as startup:
        # The clock is halted until the first request, so that start-up is not search time.
        startup.enter_context(run._controller.stopwatch.halted())
        _ProgramServer(run, on_first_request=startup.close).serve(command)


class _ProgramServer:
    def __init__(self, run: Run, on_first_request: Callable[[], None]) -> None:
        self._run = run
        self._controller = run._controller
        max_line_length = MAX_ENTRY_LENGTH * run.space.dimension + _LINE_LENGTH_ALLOWANCE
        self._request_bytes = bytearray(max_line_length)
        self._interpreter = RequestInterpreter.create(run, self._request_bytes)
        self._request_text = memoryview(self._request_bytes)
        self._answer_text = memoryview(self._interpreter.answer_text)
        self._request_length = 0
        self._has_received_request = False
        self._on_first_request = on_first_request
        self._last_poll_time = 0.0
        self._last_evaluations = 0
        self._idle_seconds = 0.0

    def serve(self, command: Sequence[str]) -> None:
        header = format_header(self._run, self._interpreter.walkers.moves)
        # These calls do nothing, but compile the kernels while the clock and timeout are halted.
        self._interpreter.answer_batch()
        self._interpreter.execute_lines(0, 0)  # an empty range of offsets
        self._process = self._start_process(command)
        exit_timeout = _EXIT_TIMEOUT_AFTER_FAILURE_SECONDS
        try:
            self._process.send(header)
            self._serve_until_exit()
        except RunOver:
            exit_timeout = _EXIT_TIMEOUT_SECONDS
            self._interpreter.answer_batch()
            self._process.send(self._answer_text[: self._interpreter.answer_length])
            raise
        finally:
            self._controller.stopwatch.stop()
            # The callback is the worker's heartbeat, without which the wait counts as a hang.
            self._process.terminate(exit_timeout, self._controller.stopwatch.on_change)
            if not self._interpreter.has_walker:
                self._controller.move_sets.clear()
        self._check_exit_code()

    def _start_process(self, command: Sequence[str]) -> ChildProcess:
        environment = os.environ | {"VACUABENCH_OUTPUT_DIRECTORY": str(self._run.output_directory)}
        try:
            return ChildProcess(command, environment)
        except OSError as error:
            raise ProgramError(
                f"{command[0]} cannot be started: {error.strerror}. A script needs a valid #! line "
                "or interpreter=.",
                Failure.CRASH,
            ) from None

    def _serve_until_exit(self) -> None:
        self._last_poll_time = time.monotonic()
        while True:
            has_output = self._receive_requests(_POLL_SECONDS)
            if has_output and time.monotonic() < self._last_poll_time + _POLL_SECONDS:
                continue
            self._run.check_limits()
            if self._process.get_exit_code() is not None:
                break
            self._check_timeout()
        for _ in range(_MAX_READS_AFTER_EXIT):
            if not self._receive_requests(timeout_seconds=0):
                break
        # After a crash, an unterminated last line is truncated and not a request.
        if self._request_length and self._process.get_exit_code() == 0:
            self._request_text[self._request_length] = ord("\n")
            self._execute_lines(self._request_length + 1)
        self._run.check_limits()

    def _receive_requests(self, timeout_seconds: float) -> bool:
        """Execute the complete lines of the available output. Return whether there was any."""
        start = self._request_length
        byte_count = self._process.receive_into(self._request_text[start:], timeout_seconds)
        if not byte_count:
            return False
        end = start + byte_count
        lines_end = self._request_bytes.rfind(b"\n", start, end) + 1
        if lines_end:
            self._execute_lines(lines_end)
            if lines_end < end:
                self._request_text[: end - lines_end] = self._request_text[lines_end:end]
        self._request_length = end - lines_end
        if self._request_length == len(self._request_text):
            self._reject_line(0, f"the line is longer than {self._request_length:,} bytes")
        return True

    def _execute_lines(self, end: int) -> None:
        if not self._has_received_request and self._request_bytes[:end].strip():
            self._has_received_request = True
            self._on_first_request()
        start = 0
        while start < end:
            status, start, answer_length = self._interpreter.execute_lines(start, end)
            if self._process.send(self._answer_text[:answer_length]) > MAX_QUEUED_BYTES:
                raise ProgramError(
                    f"the program has left more than {MAX_QUEUED_BYTES // 10**6} MB of answers "
                    "unread. Read its standard input."
                )
            if status == LineStatus.OTHER_REQUEST:
                start = self._execute_python_request(start)
            elif status != LineStatus.HANDLED:
                self._reject_line(start, self._explain_status(start, status))

    def _check_timeout(self) -> None:
        now = time.monotonic()
        self._idle_seconds += min(now - self._last_poll_time, _MAX_COUNTED_GAP_SECONDS)
        self._last_poll_time = now
        if self._run.evaluations() > self._last_evaluations:
            self._last_evaluations = self._run.evaluations()
            self._idle_seconds = 0.0
        if self._idle_seconds <= self._controller.idle_timeout:
            return
        timeout = f"{self._controller.idle_timeout:g} s (see --patience)"
        if self._has_received_request:
            raise ProgramError(f"the program hung: no evaluation for {timeout}", Failure.HANG)
        raise ProgramError(
            f"the program sent no request for {timeout}. It must flush standard output before it "
            "reads an answer.",
            Failure.HANG,
        )

    def _check_exit_code(self) -> None:
        exit_code = self._process.get_exit_code()
        if not exit_code:
            return
        if exit_code < 0:
            message = (
                f"the program was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})."
            )
        else:
            message = f"the program exited with code {exit_code}."
        if error_tail := self._process.error_tail.strip():
            message += f" Its standard error ends with:\n{error_tail}"
        raise ProgramError(message, Failure.CRASH)

    def _execute_python_request(self, start: int) -> int:
        """Execute the line at the offset `start`, and return the offset of the next line."""
        line = self._get_line(start)
        match _split_words(line):
            case ["begin_sampling"]:
                self._run.begin_sampling()
            case ["log", name, number] if _NUMBER_PATTERN.fullmatch(number):
                self._run.log(name, float(number))
            case _:
                self._reject_line(start, self._explain_status(start, LineStatus.WRONG_ARGUMENTS))
        self._interpreter.line_count += 1
        return start + len(line) + 1

    def _explain_status(self, start: int, status: int) -> str:
        """Return the reason why the line at the offset `start` cannot be executed."""
        request, *arguments = _split_words(self._get_line(start)) or [""]
        match status:
            case LineStatus.OUTSIDE_SPACE:
                return self._explain_entries([Decimal(argument) for argument in arguments])
            case LineStatus.NO_WALKER:
                return f"`{request}` needs an earlier `jump`"
            case LineStatus.NO_SUCH_MOVE:
                return f"expected a move from 0 to {self._interpreter.walkers.moves - 1}"
            case LineStatus.MOVE_NOT_ALLOWED:
                return "this move is not allowed from the walker's state"
        state_usage = f"and {self._run.space.dimension} integers"
        usages = {
            "evaluate": state_usage,
            "draw": "alone",
            "jump": state_usage,
            "peek": "and one integer",
            "commit": "and one integer",
            "read": "alone",
            "log": "with a name and a number",
            "begin_sampling": "alone",
        }
        if request in usages:
            return f"expected `{request}` {usages[request]}"
        return (
            f"expected an ASCII line with one of the requests {', '.join(usages)}. Print anything "
            "else to standard error"
        )

    def _explain_entries(self, entries: list[Decimal]) -> str:
        space = self._run.space
        for index, entry in enumerate(entries):
            levels = range(space.low[index], space.high[index] + 1, space.step)
            if not levels.start <= entry < levels.stop or int(entry) not in levels:
                break
        return (
            f"the state is outside the space: x{index + 1} must be from {levels[0]} to "
            f"{levels[-1]} in steps of {space.step}"
        )

    def _get_line(self, start: int) -> bytes:
        """Return the line at the offset `start`, without its line feed."""
        end = self._request_bytes.find(b"\n", start)
        return bytes(self._request_text[start : end if end >= 0 else None])

    def _reject_line(self, start: int, reason: str) -> NoReturn:
        text = self._get_line(start).removesuffix(b"\r").decode(errors="replace")
        if len(text) > _MAX_QUOTED_LENGTH:
            text = text[:_MAX_QUOTED_LENGTH] + "..."
        line_number = self._interpreter.line_count + 1
        raise ProgramError(f"line {line_number} of the program's output is {text!r}: {reason}.")


def _split_words(line: bytes) -> list[str]:
    """Return the words of a line, or no words if it has a byte that is not printable ASCII."""
    text = line.removesuffix(b"\r").replace(b"\t", b" ").decode(errors="replace")
    return text.split() if text.isascii() and text.isprintable() else []
