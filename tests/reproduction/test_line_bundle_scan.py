"""The study of how the cost of line bundle sums grows with h."""

import statistics

import pytest

import vacuabench as vb
from vacuabench.reproduction import line_bundle_scan


@pytest.mark.usefixtures("no_ground_truth_time")
def test_step_factor_is_ratio_of_median_costs():
    runs_by_h = {
        h: [
            vb.run(f"lines:k_min=-2,k_max=2,h={h},instance={i}", "tempering", goal=1, evals=4e6)
            for i in range(5)
        ]
        for h in (6, 7)
    }
    medians = {h: statistics.median(run.evaluations for run in runs_by_h[h]) for h in runs_by_h}
    section = line_bundle_scan._build_first_solution_section(runs_by_h[6] + runs_by_h[7])
    (table,) = (
        block
        for block in section.blocks
        if isinstance(block, vb.Table) and block.title == "The factor for each step"
    )
    ((step, factor),) = table.rows
    assert step == "6 to 7"
    assert factor.numbers[0] == pytest.approx(medians[7] / medians[6])
