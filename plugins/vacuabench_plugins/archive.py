"""An archive of one solution per class, from which searchers restart near rarely hit classes."""

import mmap
from typing import Any, Self

import numpy as np

import vacuabench as vb

_MAX_ENTRY_COUNT = 1 << 25
_MAX_CLASS_COUNT = 1 << 20
_INFINITE_COUNT = 1 << 62


class Archive(vb.Struct):
    """A ring buffer of solutions. When it is full, the newest class replaces the oldest.

    Attributes:
        states: One solution per row.
        class_indices: The class of each row.
        visit_counts: How often `jump_to_rare_class` has selected each row.
        added_count: The number of classes added so far, including those since replaced.
        newest_class_index: The class that was added last, or -1.
    """

    run: vb.Run
    states: vb.States
    class_indices: vb.Ints
    visit_counts: vb.Ints
    state_buffer: vb.State
    added_count: vb.Var[int] = 0
    newest_class_index: vb.Var[int] = -1

    @classmethod
    def create(cls, run: vb.Run) -> Self:
        """Return an empty archive for the problem of `run`."""
        dimension = run.space.dimension
        capacity = max(1, min(_MAX_CLASS_COUNT, _MAX_ENTRY_COUNT // dimension))
        return cls(
            run=run,
            states=_allocate_lazily((capacity, dimension), run.space.dtype),
            class_indices=_allocate_lazily((capacity,), np.dtype(np.int64)),
            visit_counts=_allocate_lazily((capacity,), np.dtype(np.int64)),
            state_buffer=np.zeros(dimension, run.space.dtype),
        )

    @vb.kernel
    def add_if_new(self, walkers: vb.Walkers, walker: int) -> None:
        """Store the state of `walker` if its class is newer than every stored class."""
        if self.run.classes() - 1 > self.newest_class_index:
            walkers.read(walker, self.state_buffer)
            class_index = self.run.class_of(self.state_buffer)
            if class_index > self.newest_class_index:
                row = self.added_count % len(self.states)
                vb.copy(self.state_buffer, self.states[row])
                self.class_indices[row] = class_index
                self.visit_counts[row] = 0
                self.added_count += 1
                self.newest_class_index = class_index

    @vb.kernel
    def jump_to_rare_class(self, walkers: vb.Walkers, walker: int, tournament_size: int) -> None:
        """Move a walker to a stored solution, by tournament selection.

        The archive must not be empty.

        Args:
            walkers: The set that contains `walker`.
            walker: The index of the walker to move.
            tournament_size: The number of rows drawn. The one with the fewest hits plus visits is
                selected.
        """
        selected_row = 0
        min_count = _INFINITE_COUNT
        for _ in range(tournament_size):
            row = self.run.random.below(min(self.added_count, len(self.states)))
            count = self.run.hits(self.class_indices[row]) + self.visit_counts[row]
            if count < min_count:
                selected_row = row
                min_count = count
        self.visit_counts[selected_row] += 1
        walkers.jump(walker, self.states[selected_row])


def _allocate_lazily(shape: tuple[int, ...], dtype: np.dtype[Any]) -> vb.Array:
    """Return a zeroed array whose memory is committed one small page at a time, on first access.

    `np.zeros` may clear the array or request huge pages, which can take longer than a short run.
    """
    byte_count = int(np.prod(shape)) * dtype.itemsize
    return np.frombuffer(mmap.mmap(-1, byte_count, mmap.MAP_PRIVATE), dtype).reshape(shape)
