import math

import pytest

from vacuabench.analysis.cells import format_cost_cell
from vacuabench.statistics.estimates import Estimate


@pytest.mark.parametrize(
    ("cost", "unit", "expected"),
    [
        (Estimate(669_000.0), "seconds", "7.74 days"),
        (Estimate(0.00347, 0.002, 0.0061), "seconds", "3.47 [2, 6.1] ms"),
        (Estimate(math.inf, 0.002, math.inf), "seconds", "over 2 ms (95% lower bound)"),
        (Estimate(999.6, 12, 1.5e6), "evaluations", "1k [12, 1.5M]"),
        (Estimate(math.inf, 1.67e-9, math.inf), "evaluations", "over 1 (95% lower bound)"),
    ],
)
def test_cost_cell_rounds_its_text_and_keeps_its_numbers(cost, unit, expected):
    cell = format_cost_cell(cost, unit)
    assert cell.text == expected
    assert cell.numbers == (cost.value, cost.low, cost.high)
