"""`vb.report` and `vb.frame` on real runs, as a notebook uses them."""

import re

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest

import vacuabench as vb
from scripted_runs import PeriodicSearcher, run_seeds

SEARCHERS = ("tempering", "metropolis", "ga-compiled")


@pytest.fixture(scope="module")
def results():
    return [
        vb.run("monad", searcher, seed=seed, goal=50, evals=2e6)
        for searcher in SEARCHERS
        for seed in range(5)
    ]


def test_frame_has_a_column_for_each_count_and_parameter():
    sweep = {"temperature": np.array([0.2, 5])}
    runs = vb.run_suite(problems="monad", searchers="metropolis", sweep=sweep, seeds=4, evals=5e4)
    frame = vb.frame(runs)
    assert frame.classes.tolist() == [run.classes for run in runs]
    assert frame.groupby("temperature").classes.mean().idxmax() == 0.2
    assert " temperature=0.2." in " ".join(repr(vb.report("runs", only="sweeps")).split())


def test_frame_has_resolved_defaults():
    frame = vb.frame([vb.run(spec, "metropolis", evals=10) for spec in ("monad", "monad:gamma=3")])
    assert frame.gamma.tolist() == [9, 3]
    assert frame.temperature.tolist() == [vb.problem("monad").hints.temperature] * 2


def test_text_parameter_stays_text_in_a_stored_run():
    class Tagged(PeriodicSearcher):
        tag: str = "12"

    run_seeds(Tagged, 1, out="runs")
    assert vb.frame("runs").tag.tolist() == ["12"]


def test_stored_settings_are_in_numeric_order():
    for period in (100, 9, 20):
        run_seeds(PeriodicSearcher(period=period), 1, out="runs")
    assert vb.frame("runs").period.tolist() == [9, 20, 100]


def test_tables_contain_unrounded_numbers(results):
    mean_cost = np.mean([result.evaluations for result in results[:5]])
    report = vb.report(results, only="efficiency")
    frames = report.tables.values()
    saved_frames = [
        pd.read_csv(path) for path in report.save_tables("tables") if path.suffix == ".csv"
    ]
    assert any(mean_cost in frame.select_dtypes("number").to_numpy() for frame in frames)
    assert [frame.shape for frame in saved_frames] == [frame.shape for frame in frames]


def test_no_table_contains_a_number_as_text(results):
    for key, frame in vb.report(results).tables.items():
        for value in frame.select_dtypes(exclude=["number", "bool"]).to_numpy().flat:
            assert not re.match(r"[-<>≈≥ ]*\d", str(value).replace("nan", "")), (key, value)


def test_every_caption_states_the_seeds_and_the_budget(results):
    source = vb.report(results).save("tables.tex").read_text()
    for caption in re.findall(r"\\caption\{(.*)", source):
        assert "5 seeds" in caption
        assert "2,000,000 evaluations" in caption


def test_searchers_option_controls_labels_order_and_colours(results):
    report = vb.report(results, searchers={"metropolis": "MH", "tempering": "Ours"})
    colours = {
        (line.get_label(), line.get_color())
        for figure in report.figures.values()
        for axes in figure.axes
        for line in axes.lines
        if line.get_label() in ("MH", "Ours")
    }
    axes = matplotlib.figure.Figure().add_subplot()
    report.draw("efficiency", axes)
    assert colours == {("MH", "#0072B2"), ("Ours", "#D55E00")}
    assert not re.search("ga-compiled|tempering", repr(report))
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["MH", "Ours"]


def test_objects_display_as_html(results):
    assert "693" in vb.census("monad")._repr_html_()
    assert "bicubic" in vb.problem("monad")._repr_html_()
    assert "&lt;b&gt;" in results[0].with_searcher_label("<b>")._repr_html_()
