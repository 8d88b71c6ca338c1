"""The figure of a sweep: the anytime score against each swept parameter."""

import math

import numpy as np

from vacuabench.core.document import Figure, Plot, Series
from vacuabench.measures.sweeps.settings import Sweep
from vacuabench.statistics.ranking import Place
from vacuabench.utils.grouping import group_by

_MAX_LINE_COUNT = 6
_MAX_JOINED_POINT_COUNT = 30
_MIN_LOG_RATIO = 5
"""An axis is logarithmic if its positive values span more than this factor."""


def build_sweep_figure(sweep: Sweep) -> Figure:
    """Build a panel for each parameter, with a line for each setting of the other parameters."""
    caption = "The mean anytime score of each setting, with its 95% interval. Higher is better."
    return Figure(caption, [_build_plot(sweep, key) for key in sweep.parameters])


def is_number(value: object) -> bool:
    """Return whether a parameter value is a number and not a boolean."""
    return type(value) in (int, float)


def _build_plot(sweep: Sweep, key: str) -> Plot:
    entries = sweep.scores.ranking.places
    x_by_setting, x_names = _assign_x_values(sweep, key)
    other_keys = [other_key for other_key in sweep.parameters if other_key != key]

    def format_line_label(entry: Place) -> str:
        texts = sweep.texts[entry.searcher]
        return ", ".join(f"{other_key}={texts[other_key]}" for other_key in other_keys)

    def get_line_order(entry: Place) -> list[tuple[float, str]]:
        return [_get_sort_key(sweep, entry.searcher, other_key) for other_key in other_keys]

    lines = group_by(sorted(entries, key=get_line_order), format_line_label)
    is_joined = len(lines) <= _MAX_LINE_COUNT and len(lines) < len(entries)
    series = []
    for label, line_entries in lines.items() if is_joined else [("", entries)]:
        ordered_entries = sorted(line_entries, key=lambda entry: x_by_setting[entry.searcher])
        x = [x_by_setting[entry.searcher] for entry in ordered_entries]
        estimates = [entry.cost for entry in ordered_entries]
        rows = [[estimate.value, estimate.low, estimate.high] for estimate in estimates]
        scores, low, high = np.array(rows, float).T
        if is_joined and not x_names and len(x) <= _MAX_JOINED_POINT_COUNT:
            series.append(Series(label, x, scores))
        series.append(Series(label, x, scores, "points", low, high))
    positive_values = [x for x in x_by_setting.values() if x > 0] or [1]
    is_log = not x_names and max(positive_values) > _MIN_LOG_RATIO * min(positive_values)
    # Evenly spaced values, such as 0 to 10, read better on a linear axis.
    steps = np.diff(np.unique(list(x_by_setting.values())))
    is_even = len(steps) > 1 and bool(np.allclose(steps, steps[0], atol=0))
    return Plot("", key, "anytime score", series, log_x=is_log and not is_even, x_names=x_names)


def _assign_x_values(sweep: Sweep, key: str) -> tuple[dict[str, float], list[str]]:
    """Return the x of each setting, and the names of the categories unless all are numbers."""
    names = [entry.searcher for entry in sweep.scores.ranking.places]
    if all(is_number(sweep.settings[name][key]) for name in names):
        return {name: _get_sort_key(sweep, name, key)[0] for name in names}, []
    ordered_names = sorted(names, key=lambda name: _get_sort_key(sweep, name, key))
    categories = list(dict.fromkeys(sweep.texts[name][key] for name in ordered_names))
    indices = {text: index for index, text in enumerate(categories)}
    return {name: indices[sweep.texts[name][key]] for name in names}, categories


def _get_sort_key(sweep: Sweep, setting: str, key: str) -> tuple[float, str]:
    """Sort numbers numerically, before all text."""
    value = sweep.settings[setting][key]
    number = float(value or 0) if is_number(value) else math.inf
    return number, sweep.texts[setting][key]
