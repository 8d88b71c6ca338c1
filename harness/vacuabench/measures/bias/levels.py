"""The events "this entry has this level", whose frequencies the test of bias compares."""

import math

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.utils.arrays import Floats, States

_MAX_EVENTS = 10**6
_MAX_BINS_PER_ENTRY = 256
_BATCH_ENTRIES = 1 << 20


class LevelEvents:
    """An event for each level of each entry. A spin has one event: that it is high.

    An entry with over 256 levels has an event for each range of levels. Beyond a million events,
    only evenly spaced entries are tested.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        space = problem.space
        self._is_binary = space.is_binary
        self._step = space.step
        max_bins = 1 if space.is_binary else min(int(space.levels.max()), _MAX_BINS_PER_ENTRY)
        self._stride = math.ceil(space.dimension * max_bins / _MAX_EVENTS)
        self._lows = space.low[:: self._stride]
        self._highs = space.high[:: self._stride]
        levels = space.levels[:: self._stride]
        self._bin_widths = -(-levels // _MAX_BINS_PER_ENTRY)
        bin_counts = np.ones_like(levels) if space.is_binary else -(-levels // self._bin_widths)
        self._first_events = np.cumsum(bin_counts) - bin_counts
        self.event_count = int(bin_counts.sum())
        self.entry_count = len(levels)

    def count_levels(self, states: States, weights: Floats | None = None) -> Floats:
        """Return for each event the number of `states` in which it occurs, or their weight."""
        counts = np.zeros(self.event_count)
        batch_size = max(1, _BATCH_ENTRIES // self.entry_count)
        for start in range(0, len(states), batch_size):
            entries = states[start : start + batch_size, :: self._stride]
            row_weights = None if weights is None else weights[start : start + batch_size]
            if self._is_binary:
                is_high = entries > self._lows.astype(entries.dtype)
                counts += is_high.sum(axis=0) if row_weights is None else row_weights @ is_high
                continue
            events = self._first_events + (entries - self._lows) // (self._step * self._bin_widths)
            if row_weights is not None:
                row_weights = np.repeat(row_weights, self.entry_count)
            counts += np.bincount(events.ravel(), row_weights, self.event_count)
        return counts

    def scale_entries(self, entries: Floats) -> Floats:
        """Select the tested entries of a state, and scale each from its bounds to [0, 1]."""
        return (entries[:: self._stride] - self._lows) / np.maximum(self._highs - self._lows, 1)

    def describe_event(self, event: int) -> str:
        """Return the name of an event, such as "x3 = -1"."""
        entry = int(np.searchsorted(self._first_events, event, "right")) - 1
        name = self.get_entry_name(entry)
        if self._is_binary:
            return f"{name} = {self._highs[entry]}"
        width = self._step * self._bin_widths[entry]
        first_level = self._lows[entry] + width * (event - self._first_events[entry])
        last_level = min(first_level + width - self._step, self._highs[entry])
        return (
            f"{name} = {first_level}"
            if first_level == last_level
            else f"{name} = {first_level} to {last_level}"
        )

    def get_entry_name(self, entry: int) -> str:
        """Return the column name of the tested entry with this index."""
        position = entry * self._stride
        if type(self._problem).columns is Problem.columns:  # Avoids building millions of names.
            return f"x{position + 1}"
        return self._problem.columns()[position]
