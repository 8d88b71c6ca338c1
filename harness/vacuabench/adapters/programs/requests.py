"""The compiled interpreter of a program's requests: it parses lines and formats the answers."""

from enum import IntEnum
from typing import Self

import numpy as np

from vacuabench.adapters.programs.number_format import MAX_FLOAT_LENGTH, write_float, write_integer
from vacuabench.engine.run import Run
from vacuabench.engine.walkers import Walkers
from vacuabench.jit.kernel import kernel
from vacuabench.jit.random import compute_state_key
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array, Floats, State, States, int64

_MAX_BATCH_SIZE = 1024
_MAX_BATCH_ENTRIES = 1 << 18
MAX_ENTRY_LENGTH = len(" -32768")
_MAX_VALUE_ANSWER_LENGTH = MAX_FLOAT_LENGTH + len(" 2147483647\n")
_ANSWER_FLUSH_LENGTH = 1 << 16
_SATURATED_INTEGER = 10**17
_NOT_AN_INTEGER = -(10**18)

_LINE_FEED = ord("\n")
_CARRIAGE_RETURN = ord("\r")
_SPACE = ord(" ")
_TAB = ord("\t")
_PLUS = ord("+")
_MINUS = ord("-")
_ZERO = ord("0")
_NINE = ord("9")
_EVALUATE = tuple(b"evaluate")
_DRAW = tuple(b"draw")
_JUMP = tuple(b"jump")
_PEEK = tuple(b"peek")
_COMMIT = tuple(b"commit")
_READ = tuple(b"read")
_NONE_ANSWER = tuple(b"none\n")


class LineStatus(IntEnum):
    """The outcome of a line. Any but `HANDLED` stops the interpreter at that line."""

    HANDLED = 0
    OTHER_REQUEST = 1
    """The first word names no compiled request, so Python must handle the line."""
    WRONG_ARGUMENTS = 2
    OUTSIDE_SPACE = 3
    NO_WALKER = 4
    NO_SUCH_MOVE = 5
    MOVE_NOT_ALLOWED = 6


class RequestInterpreter(Struct):
    """Executes the lines in `request_text`, and writes their answers to `answer_text`.

    Attributes:
        line_start: The offset of the first line that has not been executed.
        line_count: The number of lines that have been executed, including blank ones.
        cursor: The offset up to which the current line has been parsed.
        answer_length: The number of bytes in `answer_text` that have not been returned.
        batch_states: The states of consecutive `evaluate` requests, which are evaluated together.
        batch_size: The number of valid rows in `batch_states`.
        batch_start_evaluations: The run's evaluation count before that batch.
        has_walker: Whether the program has sent a `jump`.
    """

    run: Run
    walkers: Walkers
    low: State
    high: State
    step: int
    request_text: Array
    answer_text: Array
    batch_states: States
    batch_values: Floats
    state_buffer: States
    line_start: Var[int] = 0
    line_count: Var[int] = 0
    cursor: Var[int] = 0
    answer_length: Var[int] = 0
    batch_size: Var[int] = 0
    batch_start_evaluations: Var[int] = 0
    has_walker: Var[bool] = False

    @classmethod
    def create(cls, run: Run, request_buffer: bytearray) -> Self:
        """Return an interpreter with one walker, which reads its lines from `request_buffer`."""
        space = run.space
        batch_capacity = max(1, min(_MAX_BATCH_SIZE, _MAX_BATCH_ENTRIES // space.dimension))
        max_state_length = MAX_ENTRY_LENGTH * space.dimension
        # After the last test against `_ANSWER_FLUSH_LENGTH`, a line adds a batch and one answer.
        answer_capacity = (
            _ANSWER_FLUSH_LENGTH
            + (batch_capacity + 1) * _MAX_VALUE_ANSWER_LENGTH
            + max_state_length
        )
        return cls(
            run=run,
            walkers=run.walkers(),
            low=space.low.astype(space.dtype),
            high=space.high.astype(space.dtype),
            step=space.step,
            request_text=np.frombuffer(request_buffer, np.uint8),
            answer_text=np.empty(answer_capacity, np.uint8),
            batch_states=np.empty((batch_capacity, space.dimension), space.dtype),
            batch_values=np.empty(batch_capacity),
            state_buffer=np.empty((1, space.dimension), space.dtype),
        )

    @kernel
    def execute_lines(self, start: int, end: int) -> tuple[int, int, int]:
        """Execute lines until `end`, a line that is not `HANDLED`, or a full `answer_text`.

        Args:
            start: The offset of a line in `request_text`.
            end: An offset that directly follows a line feed.

        Returns:
            The `LineStatus` of the last line, the offset of the first line that has not been
            executed, and the number of bytes in `answer_text`, which the next call overwrites.
        """
        status = LineStatus.HANDLED
        self.line_start = start
        while self.line_start < end and self.answer_length < _ANSWER_FLUSH_LENGTH:
            self.cursor = self.line_start
            status = self._execute_line()
            if status != LineStatus.HANDLED:
                break
            while self._get_byte(self.cursor) != _LINE_FEED:
                self.cursor += 1
            self.line_start = self.cursor + 1
            self.line_count += 1
        self._evaluate_batch()
        self.run._counter.pause_if_due()  # A limit ends the run, whatever the program sends next.
        answer_length = self.answer_length
        self.answer_length = 0
        return status.value, self.line_start, answer_length

    @kernel
    def answer_batch(self) -> None:
        """Answer the rows of the batch that have been evaluated. The budget may have cut it."""
        evaluated_count = self.run.evaluations() - self.batch_start_evaluations
        for row in range(min(self.batch_size, evaluated_count)):
            value = self.batch_values[row]
            self._answer_value(
                value, self._find_class(self.batch_states[row]) if value == 0 else -1
            )
        self.batch_size = 0

    @kernel
    def _find_class(self, solution: State) -> int:
        class_index = self.run.class_of(solution)
        if class_index >= 0:
            return class_index
        # With `classes_only`, a later row of the batch has evicted it from the recorder's cache.
        recorder = self.run._recorder
        class_key = recorder.symmetry.compute_class_key(solution, compute_state_key(solution))
        return recorder.classes.find_index(class_key)

    @kernel(inline=True)
    def _execute_line(self) -> LineStatus:
        if self._skip_to_line_end():
            return LineStatus.HANDLED
        if self._skip_keyword(_EVALUATE):
            status = self._parse_state(self.batch_states[self.batch_size])
            if status == LineStatus.HANDLED:
                self.batch_size += 1
                if self.batch_size == len(self.batch_states):
                    self._evaluate_batch()
            return status
        self._evaluate_batch()  # Answers are written in the order of the requests.
        if self._skip_keyword(_PEEK):
            return self._execute_move(False)
        if self._skip_keyword(_COMMIT):
            return self._execute_move(True)
        if self._skip_keyword(_JUMP):
            return self._execute_jump()
        if self._skip_keyword(_DRAW):
            return self._execute_state_query(False)
        if self._skip_keyword(_READ):
            return self._execute_state_query(True)
        return LineStatus.OTHER_REQUEST

    @kernel
    def _evaluate_batch(self) -> None:
        if self.batch_size:
            self.batch_start_evaluations = self.run.evaluations()
            self.run.evaluate_into(self.batch_states[: self.batch_size], self.batch_values)
            self.answer_batch()

    @kernel
    def _execute_move(self, is_commit: bool) -> LineStatus:
        move = self._parse_integer()
        if move == _NOT_AN_INTEGER or not self._skip_to_line_end():
            return LineStatus.WRONG_ARGUMENTS
        if not self.has_walker:
            return LineStatus.NO_WALKER
        if not 0 <= move < self.walkers.moves:
            return LineStatus.NO_SUCH_MOVE
        if not self.walkers.allowed(0, move):
            if is_commit:
                return LineStatus.MOVE_NOT_ALLOWED
            for byte in _NONE_ANSWER:
                self._append_byte(byte)
        elif is_commit:
            self.walkers.commit(0, move)
        else:
            value = self.walkers.peek(0, move)
            self._answer_value(value, self.run.last_class() if value == 0 else -1)
        return LineStatus.HANDLED

    @kernel
    def _execute_jump(self) -> LineStatus:
        status = self._parse_state(self.state_buffer[0])
        if status == LineStatus.HANDLED:
            self.walkers.jump(0, self.state_buffer[0])
            self.has_walker = True
        return status

    @kernel
    def _execute_state_query(self, is_read: bool) -> LineStatus:
        """Answer `read` with the walker's state, or `draw` with a starting state."""
        if not self._skip_to_line_end():
            return LineStatus.WRONG_ARGUMENTS
        if not is_read:
            self.run.draw_into(self.state_buffer)
        elif self.has_walker:
            self.walkers.read(0, self.state_buffer[0])
        else:
            return LineStatus.NO_WALKER
        for entry in self.state_buffer[0]:
            self.answer_length = write_integer(int64(entry), self.answer_text, self.answer_length)
            self._append_byte(_SPACE)
        self.answer_text[self.answer_length - 1] = _LINE_FEED
        return LineStatus.HANDLED

    @kernel
    def _answer_value(self, value: float, class_index: int) -> None:
        self.answer_length = write_float(value, self.answer_text, self.answer_length)
        self._append_byte(_SPACE)
        self.answer_length = write_integer(class_index, self.answer_text, self.answer_length)
        self._append_byte(_LINE_FEED)

    @kernel(inline=True)
    def _append_byte(self, byte: int) -> None:
        self.answer_text[self.answer_length] = byte
        self.answer_length += 1

    # The parsing methods advance `cursor`, but never beyond the line feed of the current line.

    @kernel
    def _parse_state(self, state: State) -> LineStatus:
        is_outside = False
        for position in range(len(state)):
            entry = self._parse_integer()
            if entry == _NOT_AN_INTEGER:
                return LineStatus.WRONG_ARGUMENTS
            offset = entry - self.low[position]
            is_outside |= (offset < 0) | (entry > self.high[position])
            is_outside |= offset & (self.step - 1) != 0
            state[position] = entry
        if not self._skip_to_line_end():
            return LineStatus.WRONG_ARGUMENTS
        return LineStatus.OUTSIDE_SPACE if is_outside else LineStatus.HANDLED

    @kernel(inline=True)
    def _parse_integer(self) -> int:
        """Return the next word as an integer, saturated in magnitude, or `_NOT_AN_INTEGER`."""
        offset = self._find_word(self.cursor)
        is_negative = self._get_byte(offset) == _MINUS
        offset += is_negative | (self._get_byte(offset) == _PLUS)  # Signs are unpredictable.
        first_digit_offset = offset
        magnitude = 0
        while _ZERO <= self._get_byte(offset) <= _NINE:
            magnitude = min(10 * magnitude + self._get_byte(offset) - _ZERO, _SATURATED_INTEGER)
            offset += 1
        if offset == first_digit_offset or not self._is_word_end(offset):
            return _NOT_AN_INTEGER
        self.cursor = offset
        return -magnitude if is_negative else magnitude

    @kernel(inline=True)
    def _skip_keyword(self, keyword: tuple[int, ...]) -> bool:
        """If the word at `cursor` is `keyword`, advance past it and return True."""
        offset = self.cursor
        for byte in keyword:
            if self._get_byte(offset) != byte:
                return False
            offset += 1
        if not self._is_word_end(offset):
            return False
        self.cursor = offset
        return True

    @kernel(inline=True)
    def _skip_to_line_end(self) -> bool:
        """Advance past spaces and tabs, and return whether the line ends there."""
        self.cursor = self._find_word(self.cursor)
        return self._is_line_end(self.cursor)

    @kernel(inline=True)
    def _find_word(self, offset: int) -> int:
        while self._is_separator(offset):
            offset += 1
        return offset

    @kernel(inline=True)
    def _is_word_end(self, offset: int) -> bool:
        return self._is_separator(offset) or self._is_line_end(offset)

    @kernel(inline=True)
    def _is_separator(self, offset: int) -> bool:
        return self._get_byte(offset) == _SPACE or self._get_byte(offset) == _TAB

    @kernel(inline=True)
    def _is_line_end(self, offset: int) -> bool:
        if self._get_byte(offset) == _CARRIAGE_RETURN:
            offset += 1
        return self._get_byte(offset) == _LINE_FEED

    @kernel(inline=True)
    def _get_byte(self, offset: int) -> int:
        # With an unsigned index, numba emits no check for a negative one.
        return int64(self.request_text[np.uint64(offset)])
