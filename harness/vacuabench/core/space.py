"""`Space`, the set of states on which a problem is defined."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vacuabench.utils.arrays import Array, Bools, Ints, States, to_numpy
from vacuabench.utils.errors import InputError, LayoutError
lazy from vacuabench.jit.features import fill_features

_NARROW_RANGE = np.iinfo(np.int8)
_WIDE_RANGE = np.iinfo(np.int16)
_MAX_ONE_HOT_LEVELS = 256
_MAX_PRINTED_BOUNDS = 20


class _FeatureLayout(NamedTuple):
    """The arguments of `fill_features` that describe a space, and the length of a feature row."""

    low: Ints
    max_levels: Ints
    first_columns: Ints
    feature_count: int


class Space:
    """Integer vectors whose entries run from `low` to `high` inclusive, in steps of `step`.

    Args:
        dimension: The number of entries, up to `Space.MAX_DIMENSION`.
        low: The lower bound, at least -32,768: one number for all entries, or one for each.
        high: The upper bound, at most 32,767, in the same form.
        step: 1, or 2 for spins.

    Attributes:
        dimension: The number of entries of a state.
        step: The difference between consecutive values of an entry.
        bounds: `low` and `high` as given: int64 arrays of length 1 or `dimension`.
        dtype: The type in which states are stored: int8 if the bounds fit, and otherwise int16.
        is_binary: Whether every entry has exactly two values.

    Raises:
        InputError: If the arguments do not describe such a set.
    """

    MAX_DIMENSION = 10**8
    """The maximum number of entries of a state."""

    def __init__(self, dimension: int, low: ArrayLike, high: ArrayLike, step: int = 1) -> None:
        if not 1 <= dimension <= Space.MAX_DIMENSION:
            raise InputError(
                f"Space: dimension must be from 1 to {Space.MAX_DIMENSION:,}, got {dimension}."
            )
        if step not in (1, 2):
            raise InputError(f"Space: step must be 1, or 2 for spins, got {step}.")
        lows = _validate_bound("low", low, dimension)
        highs = _validate_bound("high", high, dimension)
        widths = highs - lows
        if (widths < 0).any():
            raise InputError(
                f"Space: low must not exceed high, got low={_format_bound(lows)} and "
                f"high={_format_bound(highs)}."
            )
        if (widths % step).any():
            raise InputError(
                f"Space: high - low must be a multiple of step={step}, got {_format_bound(widths)}."
            )
        self.dimension = int(dimension)
        self.step = step
        self.bounds = (lows, highs)
        is_narrow = lows.min() >= _NARROW_RANGE.min and highs.max() <= _NARROW_RANGE.max
        self.dtype: np.dtype[Any] = np.dtype(np.int8 if is_narrow else np.int16)
        self.is_binary = bool((widths == step).all())

    @classmethod
    def spins(cls, dimension: int) -> Space:
        """Return the space whose entries are each -1 or +1.

        Args:
            dimension: The number of entries.
        """
        return cls(dimension, -1, 1, step=2)

    @functools.cached_property
    def low(self) -> Ints:
        """The smallest value of each entry, as a read-only int64 array."""
        return np.broadcast_to(self.bounds[0], self.dimension)

    @functools.cached_property
    def high(self) -> Ints:
        """The largest value of each entry, as a read-only int64 array."""
        return np.broadcast_to(self.bounds[1], self.dimension)

    @functools.cached_property
    def corner_states(self) -> tuple[States, States]:
        """`low` and `high` in the space's `dtype`, so that operations on states keep that type."""
        low, high = (bound.astype(self.dtype) for bound in self.bounds)
        return np.broadcast_to(low, self.dimension), np.broadcast_to(high, self.dimension)

    @functools.cached_property
    def levels(self) -> Ints:
        """The number of values that each entry can take."""
        low, high = self.bounds
        return np.broadcast_to((high - low) // self.step + 1, self.dimension)

    @functools.cached_property
    def log10_size(self) -> float:
        """The decimal logarithm of the number of states."""
        if all(len(bound) == 1 for bound in self.bounds):
            return self.dimension * math.log10(self.levels[0])
        return float(np.log10(self.levels, dtype=float).sum())

    def as_states(self, states: Any) -> States:
        """Validate states, and convert them to the space's `dtype`.

        Args:
            states: One state, or one in each row: lists, or numpy, torch or JAX arrays.

        Returns:
            A C-contiguous 2-D array with one state in each row.

        Raises:
            LayoutError: If `states` has the wrong shape, or does not contain numbers.
            InputError: If an entry is out of range.
        """
        try:
            array = to_numpy(states)
        except ValueError:
            raise LayoutError(f"Each state must have {self.dimension} entries.") from None
        rows = np.atleast_2d(array)
        if rows.ndim != 2 or rows.shape[1] != self.dimension:
            raise LayoutError(
                f"A state has {self.dimension} entries, but this has shape {array.shape}."
            )
        if rows.dtype.kind not in "biuf":
            raise LayoutError(f"The entries of a state must be integers, got {rows.dtype}.")
        with np.errstate(invalid="ignore"):
            converted = np.ascontiguousarray(rows, self.dtype)
        is_invalid = (converted != rows) | self._find_invalid_entries(converted)
        if is_invalid.any():
            row, position = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
            step_text = " in steps of 2" if self.step == 2 else ""
            raise InputError(
                f"Entry {position} of a state is {rows[row, position]}, but it must be an integer "
                f"from {self.low[position]} to {self.high[position]}{step_text}."
            )
        return converted

    def nearest(self, points: ArrayLike) -> States:
        """Round real vectors, such as a continuous optimiser proposes, to the closest states.

        Args:
            points: One vector, or one in each row.

        Returns:
            One state in each row.

        Raises:
            InputError: If a coordinate is NaN.
        """
        levels = np.rint((np.asarray(to_numpy(points), float) - self.low) / self.step)
        return self.as_states(self.low + self.step * np.clip(levels, 0, self.levels - 1))

    def contains(self, rows: Array) -> Bools:
        """Return whether each row is a state of this space.

        Args:
            rows: A 2-D array with `dimension` columns.
        """
        rows = np.asarray(rows)
        with np.errstate(invalid="ignore"):
            converted = rows.astype(self.dtype, copy=False)
        return ~((converted != rows) | self._find_invalid_entries(converted)).any(axis=1)

    def features(self, states: Array) -> Array:
        """Encode states as the input of a neural network.

        Args:
            states: One state in each row. An entry outside the bounds is scaled like any other,
                and has the one-hot code of the nearest bound.

        Returns:
            For each state, a float32 row of its entries scaled to [-1, 1], followed by a one-hot
            code for each entry of up to 256 levels. A binary space has no one-hot codes.

        Raises:
            LayoutError: If a state has the wrong length.
        """
        entries = np.ascontiguousarray(states, np.int64)
        if entries.shape[-1] != self.dimension:
            raise LayoutError(f"A state has {self.dimension} entries, got shape {entries.shape}.")
        low, max_levels, first_columns, feature_count = self._feature_layout
        rows = entries.reshape(-1, self.dimension)
        features = np.zeros((len(rows), feature_count), np.float32)
        fill_features(rows, low, self.step, max_levels, first_columns, features)
        return features.reshape(*entries.shape[:-1], feature_count)

    def __reduce__(self) -> tuple[Any, ...]:
        # Cached properties are omitted. Otherwise, reading one would change the problem's digest.
        return type(self), (self.dimension, *self.bounds, self.step)

    def __repr__(self) -> str:
        low, high = (bound.tolist() if len(bound) > 1 else int(bound[0]) for bound in self.bounds)
        return f"Space({self.dimension}, {low}, {high}, step={self.step})"

    def _find_invalid_entries(self, rows: States) -> Bools:
        low, high = self.corner_states
        is_invalid = (rows < low) | (rows > high)
        if self.step == 2:
            is_invalid |= (rows ^ low) & 1 != 0
        return is_invalid

    @functools.cached_property
    def _feature_layout(self) -> _FeatureLayout:
        is_encoded = (self.levels <= _MAX_ONE_HOT_LEVELS) & (not self.is_binary)
        widths = np.where(is_encoded, self.levels, 0)
        return _FeatureLayout(
            low=self.low.copy(),
            max_levels=self.levels - 1,
            first_columns=np.where(is_encoded, self.dimension + np.cumsum(widths) - widths, -1),
            feature_count=self.dimension + int(widths.sum()),
        )


def _validate_bound(name: str, bound: ArrayLike, dimension: int) -> Ints:
    entries = np.atleast_1d(bound)
    if entries.shape not in ((1,), (dimension,)):
        raise InputError(
            f"Space: {name} must be one number or {dimension} numbers, got shape {entries.shape}."
        )
    is_valid = (
        entries.dtype.kind in "biufO"
        and ((entries >= _WIDE_RANGE.min) & (entries <= _WIDE_RANGE.max)).all()
        and not (entries % 1).any()
    )
    if not is_valid:
        raise InputError(
            f"Space: {name} must be integers from {_WIDE_RANGE.min:,} to {_WIDE_RANGE.max:,}, got "
            f"{_format_bound(entries)}."
        )
    validated = entries.astype(np.int64)
    validated.flags.writeable = False
    return validated


def _format_bound(bound: Array) -> str:
    if len(bound) == 1:
        return str(bound[0])
    return np.array2string(bound, threshold=_MAX_PRINTED_BOUNDS)
