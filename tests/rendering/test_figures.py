"""Layout, axes and export of figures."""

import itertools
import math
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

import vacuabench as vb
from vacuabench.rendering.axes import Axis

LONG_LABEL = "metropolis:temperature=0.{},restart_every=1000"


def create_report(*plots, title="Figure"):
    return vb.Report([vb.Section(title, [vb.Figure("Caption.", plots)])])


def create_plot(x, y, **options):
    return vb.Plot("panel", "x", "y", [vb.Series("a", x, y)], **options)


def create_crowded_plot(series_count):
    series = [vb.Series(LONG_LABEL.format(k), [0, 1], [k, k + 1]) for k in range(series_count)]
    return vb.Plot("", "x", "y", series)


def compute_layout(figure):
    figure.draw_without_rendering()
    return figure


def list_tick_labels(axis):
    return [label for label in axis.get_ticklabels(which="both") if label.get_text()]


def count_overlaps(artists):
    boxes = [artist.get_window_extent() for artist in artists]
    return sum(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("is_log", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        [12_000, 500_000],
        [1_000_000.1, 1_000_000.5],
        [0, 1e-9, 1e12],
        [5, 5],
        [0, 0],
        [-1.7e308, 1.7e308],
        [5e-324, 1e-320],
        [1e-300, 1e300],
        [math.nan, math.inf],
    ],
)
def test_ticks_never_overlap(values, is_log):
    report = create_report(create_plot(values, values, log_x=is_log, log_y=is_log))
    (axes,) = compute_layout(report.create_figure("figure", size=(2.5, 2))).axes
    for axis in (axes.xaxis, axes.yaxis):
        assert list_tick_labels(axis)
        assert count_overlaps(list_tick_labels(axis)) == 0
    assert "Caption." in repr(report)


@given(st.lists(st.floats(), min_size=1, max_size=4), st.booleans(), st.integers(10, 100))
def test_tick_labels_are_distinct_for_any_data(values, is_log, length):
    axis = Axis.from_plot(create_plot(values, values, log_x=is_log), "x", with_intervals=True)
    labels = axis.select_ticks(length, is_horizontal=True).labels
    assert len(labels) > 0
    assert len(set(labels)) == len(labels)


def test_long_category_names_are_all_shown():
    names = [f"a-rather-long-name-{k}" for k in range(8)]
    report = create_report(create_plot(range(8), range(8), x_names=names))
    (axes,) = compute_layout(report.figures["figure"]).axes
    assert len(list_tick_labels(axes.xaxis)) == len(names)
    assert count_overlaps(list_tick_labels(axes.xaxis)) == 0


def test_zero_is_visible_on_a_logarithmic_axis():
    plot = create_plot([1, 2, 3], [0, 0.01, 10], log_y=True, reference_lines={"unbiased": 1})
    figure = compute_layout(create_report(plot).figures["figure"])
    (axes,) = figure.axes
    curve, reference_line = axes.lines
    assert all(axes.bbox.contains(*point) for point in axes.transData.transform(curve.get_xydata()))
    assert list_tick_labels(axes.yaxis)[0].get_text() == "0"
    assert reference_line.get_ydata() == [1, 1]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "unbiased"]


@pytest.mark.parametrize("size", [None, (3.4, 2.4)])
@pytest.mark.parametrize("series_count", [16, 100])
def test_legend_is_on_the_canvas_and_off_the_panels(series_count, size):
    report = create_report(*[create_crowded_plot(series_count)] * 2)
    figure = compute_layout(report.create_figure("figure", size=size))
    (legend,) = figure.legends
    box = legend.get_window_extent()
    assert count_overlaps([legend, *figure.axes]) == 0
    assert figure.bbox.count_contains(box.corners()) == 4
    assert figure.axes[0].bbox.height / figure.dpi > 0.7


@pytest.mark.parametrize("series_count", [3, 16])
def test_legend_on_user_axes_covers_no_data(series_count):
    figure = matplotlib.figure.Figure()
    FigureCanvasAgg(figure)
    axes = figure.add_subplot()
    create_report(create_crowded_plot(series_count)).draw("fig", axes)
    compute_layout(figure)
    points = axes.transData.transform(np.concatenate([line.get_xydata() for line in axes.lines]))
    assert axes.get_legend().get_window_extent().count_contains(points) == 0


def test_saved_figures_embed_no_type_3_font():
    report = create_report(create_plot([1, 2], [1, 2]))
    report.figures["figure"].savefig("own.pdf")
    for path in [Path("own.pdf"), *report.save_figures("figures")]:
        assert b"/Type3" not in path.read_bytes()


def test_size_and_titles_can_be_chosen():
    report = create_report(create_plot([1, 2], [1, 2]))
    figure = report.create_figure("fig", size=(3.4, 2.6), title="Cost $1", panel_titles=False)
    assert figure.get_size_inches().tolist() == [3.4, 2.6]
    assert figure.get_suptitle() == "Cost $1"
    assert figure.axes[0].get_title() == ""


@pytest.mark.parametrize("options", [{"size": (0, 3)}, {"size": 3}, {"titles": {"other": "x"}}])
def test_invalid_figure_option_is_refused(options):
    with pytest.raises(vb.InputError, match="figure"):
        create_report(create_plot([1], [1])).save_figures("figures", **options)


def test_export_regenerates_every_format_and_removes_old_figures():
    plot = create_plot([1, 2], [1, 2])
    create_report(plot, title="Old").save_figures("figures", "svg")
    create_report(plot, title="New").save_figures("figures", "pdf")
    assert sorted(path.name for path in Path("figures").glob("[!.]*")) == ["new.pdf", "new.svg"]
