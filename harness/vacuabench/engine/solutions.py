"""`Solutions`, the distinct solutions of a run in the compact form in which they are stored."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vacuabench.core.space import Space
from vacuabench.utils.arrays import Array, Ints, State, States
from vacuabench.utils.errors import InputError

# Loading stored runs must not import numba.
lazy from vacuabench.engine.replay import Replay

STAMP_DTYPE = np.dtype(
    [("evaluations", "<i8"), ("seconds", "<f8"), ("class_number", "<i4"), ("flips", "<i4")]
)
FULL_FRAME = -1
"""The value of a stamp's `flips` for a solution that is stored as a frame."""
MAX_ARRAY_BYTES = 2 * 10**9
_BATCH_ENTRIES = 1 << 22
_WORD_BITS = 64


def get_frame_size(space: Space) -> int:
    """Return the size of a frame in bytes. An entry takes one bit if binary, else `space.dtype`."""
    if space.is_binary:
        return (space.dimension + 7) // 8
    return space.dimension * space.dtype.itemsize


def encode_frames(space: Space, states: States) -> Array:
    """Return the stored form of each row of `states`, as the recorder's kernel writes it."""
    if space.is_binary:
        low, _ = space.corner_states
        return np.packbits(states != low, axis=1, bitorder="little")
    return np.ascontiguousarray(states, space.dtype.newbyteorder("<")).view(np.uint8)


@dataclass(frozen=True)
class Solutions:
    """The distinct solutions of a run, in order of discovery. `result.found` is one.

    Each is stored either in full, as a frame, or as the flips that lead to it from the previous
    one. To get states, iterate over it, or call `array` or `batches`. For a problem with
    `classes_only`, it contains the first state of each class, with the hits of the whole class.
    """

    space: Space
    """The space of the problem."""
    stamps: Array
    """For each solution, the `evaluations` and `seconds` at which it was found, and its
    `class_number`."""
    keys: Ints
    """A 64-bit hash of each solution, which is the same in every run."""
    hits: Ints
    """The number of evaluations of each solution."""
    class_keys: Ints
    """The hash of each class's canonical form, in order of discovery."""
    frames: Array
    """The solutions that are stored in full, as a row of bytes each."""
    flips: Array
    """The flipped positions of all other solutions, in order."""

    @classmethod
    def none(cls, space: Space) -> Solutions:
        """Return an empty set of solutions.

        Args:
            space: The space of the problem.
        """
        empty = np.zeros(0, np.int64)
        return cls(
            space=space,
            stamps=np.zeros(0, STAMP_DTYPE),
            keys=empty,
            hits=empty,
            class_keys=empty,
            frames=np.zeros((0, get_frame_size(space)), np.uint8),
            flips=np.zeros(0, np.uint32),
        )

    def check(self) -> None:
        """Validate the arrays, since kernels index them without bounds checks.

        Raises:
            ValueError: If their types, shapes or indices are inconsistent.
        """
        flip_counts = self.stamps["flips"]
        class_numbers = self.stamps["class_number"]
        is_frame = flip_counts == FULL_FRAME
        must_be_frames = is_frame[:1] if self.space.is_binary else is_frame
        is_consistent = (
            self.stamps.dtype == STAMP_DTYPE
            and self.flips.dtype == np.uint32
            and self.frames.dtype == np.uint8
            and self.stamps.shape == self.keys.shape == self.hits.shape
            and self.frames.shape == (np.count_nonzero(is_frame), get_frame_size(self.space))
            and self.flips.shape == (flip_counts[flip_counts > 0].sum(dtype=np.int64),)
            and flip_counts.min(initial=0) >= FULL_FRAME
            and must_be_frames.all()
            and self.flips.max(initial=0) < self.space.dimension
            and class_numbers.min(initial=0) >= 0
            and class_numbers.max(initial=-1) + 1 == len(self.class_keys)
        )
        if not is_consistent:
            raise ValueError("its solution arrays are inconsistent")

    def __len__(self) -> int:
        return len(self.stamps)

    def __iter__(self) -> Iterator[State]:
        for batch in self.batches():
            yield from batch

    @functools.cached_property
    def first_of_class(self) -> Ints:
        """The index of each class's first solution."""
        running_maximum = np.maximum.accumulate(self.stamps["class_number"])
        return np.searchsorted(running_maximum, np.arange(len(self.class_keys)))

    @property
    def class_hits(self) -> Ints:
        """The number of evaluations of each class."""
        counts = np.bincount(self.stamps["class_number"], self.hits, len(self.class_keys))
        return counts.astype(np.int64)

    def first(self, count: int) -> Solutions:
        """Return the earliest solutions.

        Args:
            count: The maximum number to return.
        """
        stamps = self.stamps[:count]
        is_frame = stamps["flips"] == FULL_FRAME
        return Solutions(
            space=self.space,
            stamps=stamps,
            keys=self.keys[:count],
            hits=self.hits[:count],
            class_keys=self.class_keys[: stamps["class_number"].max(initial=-1) + 1],
            frames=self.frames[: np.count_nonzero(is_frame)],
            flips=self.flips[: stamps["flips"][~is_frame].sum(dtype=np.int64)],
        )

    def array(self) -> States:
        """Return all solutions in `space.dtype`, one in each row.

        Raises:
            InputError: If the array would exceed 2 GB.
        """
        byte_count = len(self) * self.space.dimension * self.space.dtype.itemsize
        if byte_count > MAX_ARRAY_BYTES:
            raise InputError(
                f"These {len(self):,} solutions would take {byte_count / 1e9:,.1f} GB as one "
                "array, and the limit is 2 GB. Loop over result.iter_solutions() instead."
            )
        states = np.empty((len(self), self.space.dimension), self.space.dtype)
        start = 0
        for batch in self.batches():
            states[start : start + len(batch)] = batch
            start += len(batch)
        return states

    def batches(self) -> Iterator[States]:
        """Yield all solutions in order, as arrays of a few megabytes."""
        batch_size = max(1, _BATCH_ENTRIES // self.space.dimension)
        replay = self.replay() if len(self.frames) < len(self) else None
        for start in range(0, len(self), batch_size):
            if replay:
                row_count = min(batch_size, len(self) - start)
                frames = np.empty((row_count, self.frames.shape[1]), np.uint8)
                replay.fill(frames)
            else:
                frames = self.frames[start : start + batch_size]
            yield self._decode_frames(frames)

    def packed(self) -> Ints:
        """Return the solutions of a binary space as rows of 64-bit words. A high entry is a 1."""
        word_count = (self.space.dimension + _WORD_BITS - 1) // _WORD_BITS
        words = np.zeros((len(self), word_count), np.int64)
        self.replay().fill(words.view(np.uint8))
        return words

    def replay(self) -> Replay:
        """Return a decoder with which a kernel can iterate over the solutions."""
        return Replay(self.stamps["flips"], self.frames, self.flips)

    def _decode_frames(self, frames: Array) -> States:
        space = self.space
        if not space.is_binary:
            stored_dtype = space.dtype.newbyteorder("<")
            return np.ascontiguousarray(frames).view(stored_dtype).astype(space.dtype)
        bits = np.unpackbits(frames, axis=1, count=space.dimension, bitorder="little")
        low, _ = space.corner_states
        return bits.view(np.int8) * np.int8(space.step) + low
