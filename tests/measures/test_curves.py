"""The curves measure."""

import math

import numpy as np
import pytest

import vacuabench as vb
from scripted_runs import run_seeds


class Logger(vb.Searcher):
    diverges_at: int = 10**6

    def search(self, run):
        for step in range(10**6):
            run.evaluate(run.random_states(100))
            run.log("loss", math.nan if step >= self.diverges_at else step + 10 * run.seed)


def test_curve_is_the_median_over_seeds_with_quartiles():
    report = vb.report(run_seeds(Logger, 5), only="curves")
    curve = report.data["curves"]["grid"]["loss"]["logger"]
    steps = curve["evaluations"] / 100 - 1
    np.testing.assert_allclose(curve["values"], steps + 20)
    np.testing.assert_allclose(curve["low"], steps + 10)
    np.testing.assert_allclose(curve["high"], steps + 30)


@pytest.mark.parametrize("diverges_at", [0, 4])
def test_nan_is_reported_in_every_format(diverges_at):
    report = vb.report(run_seeds(Logger(diverges_at=diverges_at)), only="curves")
    assert "NaN or infinite in 3 of 3 runs" in repr(report)
    assert "NaN or infinite in 3 of 3 runs" in report.save("report.html").read_text()
