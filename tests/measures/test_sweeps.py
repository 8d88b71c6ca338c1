"""The sweeps measure."""

import numpy as np

import vacuabench as vb
from scripted_runs import GridProblem, PeriodicSearcher, get_summary, run_seeds


def report_sweep(searchers, problem=GridProblem):
    results = [run for searcher in searchers for run in run_seeds(searcher, 3, problem)]
    return vb.report(results, only="sweeps")


def test_swept_values_are_numbers_in_the_table_and_in_order_in_the_figure():
    report = report_sweep(PeriodicSearcher(period=period) for period in (100, 9, 20))
    (table,) = report.tables.values()
    (figure,) = report.figures.values()
    assert table["period"].tolist() == [9, 20, 100]
    assert figure.axes[0].lines[0].get_xdata().tolist() == [9, 20, 100]
    assert get_summary(report) == ["The best setting of periodic on grid is period=9."]


def test_unresolved_default_is_missing_in_the_table_and_last_in_the_figure():
    report = report_sweep(PeriodicSearcher(unused=value) for value in (10, None, 9.5))
    (table,) = report.tables.values()
    plot = report.sections[1].blocks[-1].panels[0]
    np.testing.assert_array_equal(np.sort(table["unused"]), [9.5, 10, np.nan])
    assert plot.x_names == ["9.5", "10", "auto"]


def test_grid_has_a_line_for_each_value_of_the_other_parameter():
    report = report_sweep(
        PeriodicSearcher(period=period, jitter=jitter) for period in (10, 20) for jitter in (10, 2)
    )
    (figure,) = report.figures.values()
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["jitter=2", "jitter=10", "period=10", "period=20"]
