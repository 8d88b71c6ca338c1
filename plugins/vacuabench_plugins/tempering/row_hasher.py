"""Incremental hashing of a state as the rows of the problem's notation, such as line bundles."""

from typing import Self

import numpy as np

import vacuabench as vb

_PROBE_COUNT = 8
_MIN_INFORMATIVE_PROBES = 3
_MAX_TESTED_ROWS = 32
"""With more rows, testing which are interchangeable would take longer than a short run."""
_CHANGE_DTYPE = np.dtype([("row", "u8"), ("code_delta", "i8"), ("row_hash", "i8")])
_HASH_SHIFT = 29
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class RowHasher(vb.Struct):
    """Tracks the row hashes of one walker, and computes how a move would change them.

    A state's key is the sum of its row hashes. Interchangeable rows use the same hash function, so
    their order does not affect the key.

    Attributes:
        row_indices: The row of each position.
        weights: A random coefficient for each position, repeated in every row.
        salts: A random offset for each row, equal for interchangeable rows.
        distinct_salts: A different offset for each row, for `disable_symmetry`.
        codes: For each row, its salt plus the dot product of its entries and the weights.
        edit_buffer: Receives the output of `walkers.changes`.
        staged_changes: One record of `_CHANGE_DTYPE` per entry that the staged move changes.
        staged_count: The number of valid records in `staged_changes`.
        key: The key of the walker's state.
        staged_key: The key after the staged move.
    """

    walkers: vb.Walkers
    row_indices: vb.Array
    weights: vb.Ints
    salts: vb.Ints
    distinct_salts: vb.Ints
    codes: vb.Ints
    edit_buffer: vb.Ints
    staged_changes: vb.Array
    staged_count: vb.Var[int] = 0
    key: vb.Var[int] = 0
    staged_key: vb.Var[int] = 0

    @classmethod
    def create(cls, run: vb.Run, walkers: vb.Walkers, *, is_enabled: bool = True) -> Self:
        """Return a hasher for the rows of the run's problem.

        Args:
            run: Supplies the problem, and random states for probing its symmetry.
            walkers: The walkers whose states are hashed.
            is_enabled: If False, the hasher has no rows, and `stage_move` must not be called.
        """
        row_width, row_groups = _detect_layout(run) if is_enabled else (1, np.arange(0))
        row_count = len(row_groups)
        rng = np.random.default_rng(0)
        weights = rng.integers(1 << 63, size=row_width)
        salts = rng.integers(1 << 63, size=row_count)
        return cls(
            walkers=walkers,
            row_indices=np.repeat(np.arange(row_count, dtype=np.uint32), row_width),
            weights=np.tile(weights, row_count),
            salts=salts[row_groups],
            distinct_salts=salts,
            codes=np.zeros(row_count, np.int64),
            edit_buffer=np.zeros((walkers.most_changes, 2), np.int64),
            staged_changes=np.zeros(walkers.most_changes, _CHANGE_DTYPE),
        )

    @vb.kernel
    def load_walker(self, walker: int) -> None:
        """Compute `codes` and `key` from the state of `walker`."""
        vb.copy(self.salts, self.codes)
        for position in range(len(self.weights)):
            entry = self.walkers.entry(walker, position)
            self.codes[self.row_indices[position]] += self.weights[position] * entry
        self.key = 0
        for code in self.codes:
            self.key += _hash_code(code)

    @vb.kernel
    def disable_symmetry(self) -> None:
        """Make the key depend on the order of all rows, from the next `load_walker` on."""
        vb.copy(self.distinct_salts, self.salts)

    @vb.kernel(inline=True)
    def stage_move(self, walker: int, move: int) -> None:
        """Compute `staged_changes` and `staged_key` for a move of the loaded walker."""
        edits = self.edit_buffer
        codes = self.codes
        key = self.key
        # mypy sees the Python signature of `changes`, which has no output array.
        edit_count: int = self.walkers.changes(walker, move, edits)  # type: ignore[call-arg, assignment]
        for index in range(edit_count):
            position = edits[index, 0]
            row = self.row_indices[np.uint64(position)]
            entry_delta = edits[index, 1] - self.walkers.entry(walker, position)
            code_delta = self.weights[np.uint64(position)] * entry_delta
            row_hash = _hash_code(codes[row] + code_delta)
            key += row_hash - _hash_code(codes[row])
            codes[row] += code_delta  # The next edit may be in the same row. This is undone below.
            change = self.staged_changes[index]
            change.row = row
            change.code_delta = code_delta
            change.row_hash = row_hash
        for index in range(edit_count):
            codes[self.staged_changes[index].row] -= self.staged_changes[index].code_delta
        self.staged_count = edit_count
        self.staged_key = key

    @vb.kernel(inline=True)
    def commit_move(self) -> None:
        """Apply the staged move to `codes` and `key`."""
        for index in range(self.staged_count):
            self.codes[self.staged_changes[index].row] += self.staged_changes[index].code_delta
        self.key = self.staged_key


@vb.kernel(inline=True)
def _hash_code(code: int) -> int:
    return (code ^ (code >> _HASH_SHIFT)) * _HASH_MULTIPLIER


def _detect_layout(run: vb.Run) -> tuple[int, vb.Ints]:
    """Return the row width, and a group index per row that is equal for interchangeable rows."""
    try:
        row_width = _detect_row_width(run)
        return row_width, _group_interchangeable_rows(run, row_width)
    except Exception:  # A problem's `nest` and `canonical` may be defined only on solutions.
        return 1, np.arange(run.space.dimension)


def _detect_row_width(run: vb.Run) -> int:
    """Return the length of the innermost lists of the notation, or 1 if it has no rows."""
    dimension = run.space.dimension
    nested = run.problem.nest(run.space.low[None])[0]
    width = dimension
    while isinstance(nested, list) and nested:
        width = len(nested)
        nested = nested[0]
    return width if width < dimension and dimension % width == 0 else 1


def _group_interchangeable_rows(run: vb.Run, row_width: int) -> vb.Ints:
    """Give adjacent rows one group index if swapping them preserves the class of random states."""
    row_count = run.space.dimension // row_width
    if row_count > _MAX_TESTED_ROWS:
        return np.arange(row_count)
    row_shape = (row_count, row_width)
    bounds = np.hstack([run.space.low.reshape(row_shape), run.space.high.reshape(row_shape)])
    matches_previous = (bounds[1:] == bounds[:-1]).all(axis=1)
    # Permutation 0 is the identity, and permutation r swaps the rows r - 1 and r.
    permutations = np.tile(np.arange(row_count), (row_count, 1))
    for row in np.flatnonzero(matches_previous) + 1:
        permutations[row, [row - 1, row]] = row, row - 1
    probes = run.random_states(_PROBE_COUNT).reshape(_PROBE_COUNT, *row_shape)[:, permutations]
    flat_probes = probes.reshape(_PROBE_COUNT * row_count, -1).astype(np.int64)
    forms = np.asarray(run.problem.canonical(flat_probes)).reshape(_PROBE_COUNT, row_count, -1)
    if (forms == forms[0, 0]).all():
        return np.arange(row_count)  # `canonical` does not distinguish non-solutions.
    matches_previous &= (forms[:, 1:] == forms[:, :1]).all(axis=(0, 2))
    # A probe in which the two rows are equal carries no information.
    informative_counts = (probes[:, 1:] != probes[:, :1]).any(axis=(2, 3)).sum(axis=0)
    matches_previous &= informative_counts >= _MIN_INFORMATIVE_PROBES
    return np.cumsum([0, *~matches_previous])
