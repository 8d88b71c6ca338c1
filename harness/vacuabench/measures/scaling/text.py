"""Sentences and phrases about the growth of a cost."""

import math

from vacuabench.analysis.ranking_text import format_ratio
from vacuabench.formats import numbers
from vacuabench.statistics.estimates import Estimate
from vacuabench.statistics.growth import Growth
from vacuabench.statistics.growth_fits import GrowthFit
from vacuabench.statistics.trends import Trend

_MAX_NARROW_SIZE_RATIO = 5
_TREND_PREDICATES: dict[Trend, str] = {
    "rises": "higher at larger {size}",
    "falls": "lower at larger {size}",
    "flat": "flat",
    "not monotonic": "not monotonic",
    "unknown": "not shown to rise or to fall",
}
_TREND_CLAUSES: dict[Trend, str] = {
    "rises": "it rises, with a ratio of",
    "falls": "it falls, with a ratio of",
    "flat": "a change by half is ruled out, with a ratio of",
    "not monotonic": "it both rises and falls, with a ratio of",
    "unknown": "the ratio is",
}


def is_wide_range(min_size: int, max_size: int) -> bool:
    """Return whether a range of sizes is better described by factors than by steps."""
    return max_size > _MAX_NARROW_SIZE_RATIO * min_size > 0


def format_exponent(exponent: float) -> str:
    """Format an exponent to two decimals."""
    return f"{exponent:z.2f}" if math.isfinite(exponent) else numbers.format_float(exponent)


def format_rate(rate: float) -> str:
    """Format the rate of an exponential to two significant digits."""
    return numbers.format_float(rate, 2)


def is_slope_determined(fit: GrowthFit) -> bool:
    """Return whether the data bound the slope of `fit` on at least one side."""
    return fit.slope.low != -math.inf or fit.slope.high != math.inf


def is_trend_internal(growth: Growth) -> bool:
    """Return whether a rise or a fall is shown, but not by the ratio of the two end sizes."""
    ratio = growth.ratio
    if ratio is None or ratio.low is None or ratio.high is None:
        return False
    if growth.trend == "rises":
        return ratio.low <= 1
    return growth.trend == "falls" and ratio.high >= 1


def format_fit(fit: GrowthFit, size_name: str) -> str:
    """Format a fit as a formula, followed by the interval of its slope."""
    if not is_slope_determined(fit):
        term = f"{size_name}^p" if fit.is_power else f"exp(c {size_name})"
        symbol = "p" if fit.is_power else "c"
        return f"a + b·{term} with {symbol} undetermined"
    format_slope = format_exponent if fit.is_power else format_rate
    slope, _, interval = fit.slope.format(format_slope).partition(" ")
    term = f"{size_name}^{slope}" if fit.is_power else f"exp({slope} {size_name})"
    return f"a + b·{term} {interval}".strip()


def describe_law(growth: Growth, size_name: str) -> str:
    """Name the law, with its formula if it has one."""
    if growth.fit is None:
        return growth.law
    name = "a power" if growth.law == "power" else "exponential"
    return f"{name}, {format_fit(growth.fit, size_name)}"


def describe_growth(subject: str, growth: Growth, size_name: str) -> str:
    """Give the trend, the ratio, both fits and the law of a cost.

    Args:
        subject: The name of the cost, with which the text starts.
        growth: The growth of the cost, with at least one point.
        size_name: The name of the size.
    """
    if growth.law == "undecided":
        predicate = _TREND_PREDICATES[growth.trend].format(size=size_name)
    else:
        predicate = describe_law(growth, size_name)
    if ratio := _describe_ratio(growth, size_name):
        predicate += f": {_TREND_CLAUSES[growth.trend]} {ratio}"
    sentences = [f"{subject} is {predicate}."]
    if is_trend_internal(growth):
        sentences.append("The trend is shown by all sizes together, and not by the two ends alone.")
    other_fits = [
        format_fit(fit, size_name)
        for fit in (growth.power, growth.exponential)
        if fit and fit is not growth.fit
    ]
    if other_fits:
        introduction = "The rejected fit is" if growth.fit else "The fits are"
        sentences.append(f"{introduction} {numbers.format_list(other_fits)}.")
    if growth.reason:
        sentences.append(f"No law is named: {growth.reason}.")
    return " ".join(sentences)


def has_known_ratio(ratio: Estimate | None) -> bool:
    """Return whether `ratio` has a value or a bound to show."""
    return ratio is not None and any(
        0 < (number or 0) < math.inf for number in (ratio.value, ratio.low, ratio.high)
    )


def _describe_ratio(growth: Growth, size_name: str) -> str:
    ratio = growth.ratio
    if ratio is None or not has_known_ratio(ratio):
        return ""
    min_size = growth.points[0].size
    max_size = growth.points[-1].size
    text = f"{format_ratio(ratio)} from {size_name} = {min_size:,} to {max_size:,}"
    step_count = max_size - min_size
    is_monotonic = growth.trend in ("rises", "falls")
    if not is_monotonic or step_count == 1 or is_wide_range(min_size, max_size):
        return text
    step_factor = ratio.transform(lambda value: value ** (1 / step_count))
    return f"{text}, or {format_ratio(step_factor)} for each step of {size_name}"
