"""Axis ranges and ticks, shared by the terminal and the matplotlib figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from vacuabench.core.document import Plot, remove_control_characters
from vacuabench.formats.numbers import format_compact, format_float
from vacuabench.utils.arrays import Floats

type AxisName = Literal["x", "y"]

_MAX_EXPONENT = 100
"""Linear data beyond 1e±100 is rescaled, to avoid overflow."""
_MAX_LOG_EXPONENT = 250
"""The margins of a logarithmic axis could overflow beyond this exponent or number of decades."""
_MIN_ZERO_GAP = 0.5
_ZERO_GAP_FRACTION = 0.12
_MIN_RELATIVE_RANGE = 1e-12
_MAX_BAND_FACTOR = 100
"""On a logarithmic axis, an interval extends the range by at most this factor."""
_MAX_BIN_COUNT = 7
_MAX_EXACT_INTEGER = 2**53
_MAX_SIGNIFICANT_DIGITS = 15
_LOG_SUBDIVISIONS = ((1.0, 2.0, 5.0), (1.0, 3.0), (1.0,))
_MAX_SUBDIVIDED_DECADES = 2.5
_LINES_PER_VERTICAL_TICK = 2
_MIN_LABEL_GAP = 1.5
"""The space between two horizontal tick labels, in characters."""


class Ticks(NamedTuple):
    """The data values of the ticks of an axis, and their labels."""

    values: list[float]
    labels: list[str]


@dataclass(frozen=True)
class Axis:
    """The scale of one axis of a plot."""

    label: str
    low: float
    """The smallest value to show. On a logarithmic axis, the smallest positive one."""
    high: float
    is_log: bool = False
    has_zero: bool = False
    """Whether a logarithmic axis has a position for 0, below its smallest positive value."""
    is_integer: bool = False
    unit: float = 1.0
    """The divisor of all data. `label` names it if it is not 1."""
    names: Sequence[str] = ()

    @classmethod
    def from_plot(cls, plot: Plot, name: AxisName, with_intervals: bool) -> Self:
        """Fit an axis to the finite data of `plot`.

        A logarithmic axis falls back to a linear one if the data is negative, all zero or extreme.

        Args:
            plot: The plot.
            name: "x" or "y".
            with_intervals: Whether the range covers bands and error bars.
        """
        label = remove_control_characters(getattr(plot, f"{name}_label"))
        if name == "x" and plot.x_names:
            names = list(map(remove_control_characters, plot.x_names))
            # The categories are at 0 to len(names) - 1, with a margin of 0.3 at each end.
            return cls(label, -0.3, len(names) - 0.7, names=names)
        values = _collect_values(plot, name)
        is_log = getattr(plot, f"log_{name}") and values.min() >= 0 and values.max() > 0
        ends = _collect_interval_ends(plot, name) if with_intervals else np.empty(0)
        if is_log:
            return cls._create_logarithmic(label, values, ends)
        return cls._create_linear(label, values, ends)

    @classmethod
    def _create_logarithmic(cls, label: str, values: Floats, interval_ends: Floats) -> Self:
        exponents = np.log10(values[values > 0])
        max_band_decades = math.log10(_MAX_BAND_FACTOR)
        end_exponents = np.log10(interval_ends[interval_ends > 0])
        end_exponents = end_exponents.clip(
            exponents.min() - max_band_decades, exponents.max() + max_band_decades
        )
        exponents = np.r_[exponents, end_exponents]
        # A range of at least one decade keeps a flat curve looking flat.
        padding = max(0.0, 1 - float(np.ptp(exponents))) / 2
        low = float(exponents.min()) - padding
        high = float(exponents.max()) + padding
        if max(-low, high, high - low) > _MAX_LOG_EXPONENT:
            return cls._create_linear(label, values, interval_ends)
        return cls(label, 10**low, 10**high, is_log=True, has_zero=bool((values == 0).any()))

    @classmethod
    def _create_linear(cls, label: str, values: Floats, interval_ends: Floats) -> Self:
        is_integer = not (values % 1).any() and 0 < np.abs(values).max() < _MAX_EXACT_INTEGER
        values = np.r_[values, interval_ends]
        exponent = math.floor(math.log10(np.abs(values).max() or 1))
        unit = 1.0
        if abs(exponent) > _MAX_EXPONENT:
            unit = max(10.0**exponent, np.finfo(float).tiny)
            label = f"{label} / {format_float(unit)}"
        low = float(values.min()) / unit
        high = float(values.max()) / unit
        axis = cls(label, low, high, is_integer=bool(is_integer) and unit == 1, unit=unit)
        if high - low > _MIN_RELATIVE_RANGE * abs(high):
            return axis
        padding = max(abs(high) / 2, 1) if axis.is_integer else abs(high) / 2 or 1
        return replace(axis, low=low - padding if low else 0.0, high=high + padding)

    def with_view(self, low: float, high: float) -> Self:
        """Return the axis with the range of a view, which a user may have zoomed or inverted."""
        low, high = sorted([float(low), float(high)])
        if self.has_zero:
            return replace(self, high=max(high, 10 * self.low))
        return replace(self, low=low, high=high)

    @property
    def zero_gap(self) -> float:
        """The distance from 0 to `low` on a logarithmic axis, in decades."""
        return max(_MIN_ZERO_GAP, _ZERO_GAP_FRACTION * math.log10(self.high / self.low))

    @property
    def position_range(self) -> tuple[float, float]:
        """The positions of both ends, as `to_positions` gives them."""
        low, high = self.to_positions([0 if self.has_zero else self.low, self.high])
        return float(low), float(high)

    def normalize_values(self, values: ArrayLike) -> Floats:
        """Divide `values` by `unit`. Values that the axis cannot show become NaN."""
        scaled_values = np.atleast_1d(np.asarray(values, float)) / self.unit
        is_visible = np.isfinite(scaled_values)
        if self.is_log:
            is_visible &= scaled_values >= 0 if self.has_zero else scaled_values > 0
        return np.where(is_visible, scaled_values, np.nan)

    def to_positions(self, normalized_values: ArrayLike) -> Floats:
        """Map values to coordinates in which the axis is linear."""
        values = np.asarray(normalized_values, float)
        if not self.is_log:
            return values
        return np.log10(np.where(values == 0, self.low / 10**self.zero_gap, values))

    def select_ticks(self, length: float, is_horizontal: bool) -> Ticks:
        """Select the densest ticks whose labels do not overlap.

        Args:
            length: The length of the axis, in characters if it is horizontal and else in lines.
            is_horizontal: Whether the labels lie side by side.
        """
        start, end = self.position_range
        ticks = Ticks([], [])
        for ticks in self._list_tick_candidates():
            gaps = np.diff(self.to_positions(ticks.values)) / (end - start) * length
            widths = np.array([max(map(len, label.split("\n"))) for label in ticks.labels])
            min_gaps = (widths[1:] + widths[:-1]) / 2 + _MIN_LABEL_GAP
            if (gaps >= (min_gaps if is_horizontal else _LINES_PER_VERTICAL_TICK)).all():
                return ticks
        return Ticks(ticks.values[:1], ticks.labels[:1])

    def _list_tick_candidates(self) -> Iterator[Ticks]:
        if self.names:
            for step in range(1, len(self.names) + 1):
                yield Ticks(list(range(0, len(self.names), step)), list(self.names[::step]))
            return
        for candidates in self._locate_log_ticks() if self.is_log else self._locate_linear_ticks():
            tolerance = 1e-9 * (self.low if self.is_log else self.high - self.low)
            is_inside = (candidates >= self.low - tolerance) & (candidates <= self.high + tolerance)
            values = candidates[is_inside].tolist()
            if values:
                values = [0.0, *values] if self.has_zero else values
                yield Ticks(values, _format_tick_labels(values))

    def _locate_linear_ticks(self) -> Iterator[Floats]:
        for bin_count in range(_MAX_BIN_COUNT, 0, -1):
            locator = MaxNLocator(bin_count, steps=[1, 2, 5, 10], integer=self.is_integer)
            yield np.asarray(locator.tick_values(self.low, self.high))

    def _locate_log_ticks(self) -> Iterator[Floats]:
        low_exponent = math.log10(self.low)
        high_exponent = math.log10(self.high)
        if high_exponent - low_exponent <= _MAX_SUBDIVIDED_DECADES:
            for subdivisions in _LOG_SUBDIVISIONS:
                locator = LogLocator(subs=subdivisions, numticks=_MAX_BIN_COUNT)
                yield np.asarray(locator.tick_values(self.low, self.high))
        for bin_count in range(_MAX_BIN_COUNT, 0, -1):
            exponents = MaxNLocator(bin_count, integer=True, min_n_ticks=1)
            yield 10.0 ** np.asarray(exponents.tick_values(low_exponent, high_exponent))


def _collect_values(plot: Plot, name: AxisName) -> Floats:
    """Return the coordinates of all finite points and reference lines. It is never empty."""
    arrays = [np.array(list(plot.reference_lines.values()) if name == "y" else [], float)]
    for series in plot.series:
        points = np.array([series.x, series.y], float).reshape(2, -1)
        values = points["xy".index(name), np.isfinite(points).all(axis=0)]
        # A fit that dips below zero must not make a logarithmic axis linear.
        is_log_guide = series.style == "guide" and getattr(plot, f"log_{name}")
        arrays.append(values[values > 0] if is_log_guide else values)
    values = np.concatenate(arrays)
    finite_values = values[np.isfinite(values)]
    return finite_values if finite_values.size else np.zeros(1)


def _collect_interval_ends(plot: Plot, name: AxisName) -> Floats:
    arrays = [
        np.ravel(np.asarray(ends, float))
        for series in plot.series
        for ends in (series.low, series.high)
        if ends is not None and series.band_along == name
    ]
    values = np.concatenate([np.empty(0), *arrays])
    return values[np.isfinite(values)]


def _format_tick_labels(values: list[float]) -> list[str]:
    """Format `values` with the fewest digits that state each of them exactly."""
    exact_values = [float(f"{value:.{_MAX_SIGNIFICANT_DIGITS - 2}g}") for value in values]
    if all(float(f"{value:.3g}") == value for value in exact_values):
        return [("-" if value < 0 else "") + format_compact(abs(value)) for value in exact_values]
    return [format_float(value, _MAX_SIGNIFICANT_DIGITS) for value in exact_values]
