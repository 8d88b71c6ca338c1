"""`Recorder`, which stores each distinct solution of a run with its stamp, hit count and class."""

from typing import Any, Self

import numpy as np

from vacuabench.core.budget import Budget
from vacuabench.core.problem import Problem
from vacuabench.core.space import Space
from vacuabench.engine.best_state import BestState
from vacuabench.engine.best_value import BestValue
from vacuabench.engine.box import Box
from vacuabench.engine.counter import EvaluationCounter
from vacuabench.engine.key_table import KeyTable, resize_field
from vacuabench.engine.solutions import FULL_FRAME, STAMP_DTYPE, Solutions, get_frame_size
from vacuabench.engine.symmetry import Symmetry
from vacuabench.jit.intrinsics import call_python
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.random import compute_state_key
from vacuabench.jit.struct import Callback, Struct, Var
from vacuabench.utils.arrays import Array, State

_UNLIMITED = 1 << 62
_BYTES_PER_TABLE_ENTRY = 24
"""The size of one entry of a `KeyTable`: a key, a hit count and two slots."""
_BYTES_PER_SOLUTION = STAMP_DTYPE.itemsize + 2 * _BYTES_PER_TABLE_ENTRY
_RECENT_STATE_COUNT = 1 << 16
_RECENT_STATE_DTYPE = np.dtype(
    [("key", np.int64), ("index", np.int32), ("is_set", np.bool_)], align=True
)


class Recorder(Struct):
    """The solutions of a run so far. Its arrays grow through a callback into Python.

    With `Problem.classes_only`, it stores only the first state of each class, and counts the hits
    of the class's other states towards that one.
    """

    counter: EvaluationCounter
    best: BestValue
    best_state: BestState
    box: Box
    symmetry: Any
    states: KeyTable
    classes: KeyTable
    classes_only: bool
    recent_states: Array
    """With `classes_only`, a direct-mapped cache from the key of an unstored state to the index of
    its class's stored state. It saves computing the canonical form of a repeated state."""
    stamps: Var[Array]
    frames: Var[Array]
    flips: Var[Array]
    goal: int
    max_storage_bytes: int
    on_full: Callback
    frame_count: Var[int] = 0
    flip_count: Var[int] = 0
    last_class: Var[int] = -1
    is_full: Var[bool] = False

    @classmethod
    def create(
        cls,
        counter: EvaluationCounter,
        box: Box,
        symmetry: Symmetry,
        problem: Problem,
        budget: Budget,
    ) -> Self:
        """Create an empty recorder, which requests a pause at the goal or the storage limit."""
        recent_state_count = _RECENT_STATE_COUNT if problem.classes_only else 0
        return cls(
            counter=counter,
            best=BestValue.create(counter),
            best_state=BestState.create(problem.space),
            box=box,
            symmetry=symmetry,
            states=KeyTable.create(),
            classes=KeyTable.create(),
            classes_only=problem.classes_only,
            recent_states=np.zeros(recent_state_count, _RECENT_STATE_DTYPE),
            stamps=np.zeros(0, STAMP_DTYPE),
            frames=np.zeros((0, get_frame_size(problem.space)), np.uint8),
            flips=np.zeros(0, np.uint32),
            goal=budget.goal or _UNLIMITED,
            max_storage_bytes=min(int(budget.storage_mb * 1e6), _UNLIMITED),
            on_full=Callback(cls._ensure_capacity),
        )

    def get_solutions(self, space: Space) -> Solutions:
        """Return views of the arrays, which are valid until the next solution is recorded."""
        state_count = self.states.count
        return Solutions(
            space=space,
            stamps=self.stamps[:state_count],
            keys=self.states.keys[:state_count],
            hits=self.states.hits[:state_count],
            class_keys=self.classes.keys[: self.classes.count],
            frames=self.frames[: self.frame_count],
            flips=self.flips[: self.flip_count],
        )

    @kernel(inline=True)
    def record_evaluation(self, value: float, state: State) -> None:
        """Record the evaluation of a state that does not belong to a walker."""
        if not self.best.exceeds_threshold(value):
            return
        if self.best.update(value):
            self.best_state.copy_state(state)
        if value == 0:
            self.record_solution(state, compute_state_key(state), self.flips[:0], False)

    @kernel
    def record_solution(self, state: State, key: int, flips: Array, use_flips: bool) -> bool:
        """Count a hit of a solution, and store the solution if it is new.

        Args:
            state: The solution.
            key: The hash of `state`.
            flips: The positions in which `state` differs from the last stored solution.
            use_flips: Whether `flips` is valid, and is stored in place of a frame.

        Returns:
            Whether `state` was stored.
        """
        previous_count = self.states.count
        index = self.find_solution(key)
        if index < 0:
            index = self._classify_and_store(state, key, flips, use_flips)
        self.last_class = self.stamps[index].class_number
        self.states.hits[index] += 1
        self.classes.hits[self.last_class] += 1
        return self.states.count > previous_count

    @kernel(inline=True)
    def find_solution(self, key: int) -> int:
        """Return the index of the stored solution that represents the state with `key`, or -1."""
        index = self.states.find_index(key)
        if index < 0 and self.classes_only:
            recent_state = self.recent_states[key & (_RECENT_STATE_COUNT - 1)]
            if recent_state.is_set and recent_state.key == key:
                return recent_state.index
        return index

    @kernel
    def _classify_and_store(self, state: State, key: int, flips: Array, use_flips: bool) -> int:
        """Return the index of the stored solution that represents a state that is not known."""
        seconds = self.counter.read_seconds()
        class_key = self.symmetry.compute_class_key(state, key)
        class_number = self.classes.find_index(class_key)
        if self.classes_only and class_number >= 0:
            # Each class has one stored solution, so their indices are equal.
            recent_state = self.recent_states[key & (_RECENT_STATE_COUNT - 1)]
            recent_state.key = key
            recent_state.index = class_number
            recent_state.is_set = True
            return class_number
        if (
            self.states.count == len(self.stamps)
            or self.classes.count == len(self.classes.keys)
            or self.frame_count == len(self.frames)
            or self.flip_count + len(flips) > len(self.flips)
        ):
            call_python(self.on_full, len(flips))
        if class_number < 0:
            class_number = self.classes.insert_key(class_key)
        index = self.states.insert_key(key)
        stamp = self.stamps[index]
        stamp.evaluations = self.counter.evaluations
        stamp.seconds = seconds
        stamp.class_number = class_number
        if use_flips:
            stamp.flips = len(flips)
            copy(flips, self.flips[self.flip_count :])
            self.flip_count += len(flips)
        else:
            stamp.flips = FULL_FRAME
            self._encode_frame(state, self.frames[self.frame_count])
            self.frame_count += 1
        self._check_limits()
        return index

    @kernel(inline=True)
    def _check_limits(self) -> None:
        storage_bytes = (
            self.frame_count * self.frames.shape[1]
            + self.flip_count * self.flips.itemsize
            + self.states.count * _BYTES_PER_SOLUTION
        )
        self.is_full = storage_bytes >= self.max_storage_bytes
        if self.classes.count >= self.goal or self.is_full:
            self.counter.pause_at = 0

    @kernel
    def _encode_frame(self, state: State, frame: Array) -> None:
        low = self.box.low
        if self.box.is_binary:
            for byte in range(len(frame)):
                bits = 0
                for position in range(8 * byte, min(8 * byte + 8, len(state))):
                    bits |= (state[position] != low[position]) << (position & 7)
                frame[byte] = bits
        elif low.itemsize == 1:
            copy(state, frame)
        else:
            for position in range(len(state)):
                frame[2 * position] = state[position] & 0xFF
                frame[2 * position + 1] = (state[position] >> 8) & 0xFF

    def _ensure_capacity(self, new_flip_count: int) -> None:
        """Grow the arrays so that one more solution fits, as a frame or as flips."""
        self.states.ensure_capacity()
        self.classes.ensure_capacity()
        resize_field(self, "stamps", len(self.states.keys))
        required_lengths = {
            "frames": self.frame_count + 1,
            "flips": self.flip_count + new_flip_count,
        }
        for field_name, length in required_lengths.items():
            if length > len(getattr(self, field_name)):
                spare_length = length // 4 + 1
                resize_field(self, field_name, length + spare_length)
