"""Answers, from the runs, to the questions that the papers leave open."""

from dataclasses import replace

from vacuabench.analysis.cells import format_estimate_cell
from vacuabench.analysis.pipeline import MeasureOutput, analyse_results
from vacuabench.analysis.pooling import group_by_searcher
from vacuabench.analysis.study import Study
from vacuabench.api import estimate_counts
from vacuabench.core.document import Figure, Row, Section, Table, Text, create_name_cell
from vacuabench.formats.numbers import format_compact, format_float, format_integer, format_percent
from vacuabench.ground_truth.census import Census
from vacuabench.ground_truth.count_estimate import format_estimated_count
from vacuabench.measures.bias.sections import build_scores_table
from vacuabench.measures.completeness.coverage import CompletenessReference, compute_completeness
from vacuabench.reproduction.experiments import RunsByExperiment, get_parameter
from vacuabench.reproduction.monad_paper import count_shared_classes
from vacuabench.statistics.estimates import Estimate
from vacuabench.statistics.richness import compute_chapman_bound
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

_RESTARTING_SAMPLER = "metropolis:reshuffle=restart"


def answer_open_questions(runs: RunsByExperiment, bicubic_census: Census) -> list[Section]:
    """Return a section for each question."""
    return [
        # `count_large_monads` must run first: the scaling section reads the estimates it stores.
        count_large_monads(runs["equal cost"]),
        _build_scaling_section(
            "How does the cost of monads grow with h?",
            _apply_measure(runs["h"], "scaling"),
            "evaluations",
            "scaling-h",
        ),
        _build_overlap_section(runs["two ga campaigns"], bicubic_census.classes),
        _build_restart_section(runs["restarts"]),
        _build_swap_section(runs),
    ]


def count_large_monads(runs: list[Result]) -> Section:
    """Return the estimated number of models, and each searcher's recall, from equally long runs."""
    total_rows: list[Row] = []
    recall_rows: list[Row] = []
    for h, size_runs in group_by(runs, lambda run: run.record.problem.size).items():
        estimate = estimate_counts(size_runs[0].problem)
        totals = map(format_estimated_count, (estimate.classes, estimate.states))
        total_rows.append([h, get_parameter(size_runs[0], "manifold"), *totals])
        reference = CompletenessReference(estimate=estimate)
        for coverage in compute_completeness(group_by_searcher(size_runs), reference).searchers:
            recall = None
            if coverage.recall is not None:
                recall = Estimate(coverage.recall, coverage.recall_low, coverage.recall_high)
            name_cell = create_name_cell(coverage.searcher)
            recall_cell = format_estimate_cell(recall, format_percent)
            recall_rows.append([h, name_cell, coverage.classes, recall_cell])
    seed_count = len({run.record.seed for run in runs})
    recall_title = (
        f"Found in the union of {seed_count} runs of {format_integer(runs[0].evaluations)} "
        "evaluations"
    )
    return Section(
        "How many monad models are there at h = 4 and 5?",
        [
            Table(
                ["h", "manifold", "models (classes)", "perfect states"],
                total_rows,
                "rlll",
                "Estimates with 95% intervals, in the paper's box",
                name="totals",
            ),
            Table(
                ["h", "searcher", "classes", "fraction of all"],
                recall_rows,
                "rlrl",
                recall_title,
                name="recall",
            ),
        ],
    )


def _apply_measure(runs: list[Result], measure: str) -> MeasureOutput:
    (output,) = analyse_results(runs, [measure]).outputs
    return output


def _build_scaling_section(
    title: str, scaling: MeasureOutput, unit: str, figure_name: str
) -> Section:
    """Return the section of the scaling measure, for one unit of cost alone."""
    fits = [fit for fit in scaling.value.fits if fit.unit == unit]
    section = scaling.measure.section(scaling.study, replace(scaling.value, fits=fits))
    assert isinstance(section, Section)
    blocks = [
        replace(block, name=figure_name) if isinstance(block, Figure) else block
        for block in section.blocks
    ]
    return Section(title, blocks)


def _build_overlap_section(campaigns: list[Result], true_class_count: int) -> Section:
    first, second = campaigns
    shared_count = count_shared_classes(first, second)
    bound = compute_chapman_bound(first.classes, second.classes, shared_count)
    verdict = "Here it does" if bound is not None and bound >= true_class_count else "No"
    answer = (
        f"{verdict}. Two independent GA campaigns found {first.classes} and {second.classes} "
        f"classes, and shared {shared_count}. Capture-recapture then shows only that there are at "
        f"least {bound}, and the census has {true_class_count}. Searchers that share a bias agree "
        "long before they are complete."
    )
    return Section("Does overlap prove completeness?", [Text(answer)])


def _build_restart_section(runs: list[Result]) -> Section:
    output = _apply_measure(runs, "bias")
    spin_biases = output.value.spins
    verdict = spin_biases[_RESTARTING_SAMPLER].verdict
    has_hidden_bias = "pca_r2" not in verdict.outside and "marginal_slope" in verdict.outside
    answer = (
        f"{'Yes' if has_hidden_bias else 'These runs do not show it'}. With a full restart after "
        f"each sample, R² of the polynomial fits is {verdict.scores['pca_r2'].value:.2f}. Among "
        "all solutions a field points up the more often the larger its weight, but the slope of "
        f"Metropolis's means on those marginals is {verdict.scores['marginal_slope'].value:.2f}, "
        "where a uniform sample has 1."
    )
    tables = [
        build_scores_table(output.study.marked(name), spin_biases[name]) for name in spin_biases
    ]
    return Section("Does bias remain once the PCA structure is gone?", [Text(answer), *tables])


def _build_swap_section(runs: RunsByExperiment) -> Section:
    scaling = _apply_measure(runs["near-equal"], "scaling")
    section = _build_scaling_section(
        "Does using near-equal weights scale better?", scaling, "seconds", "scaling-n"
    )
    time_fits = {fit.searcher: fit for fit in scaling.value.fits if fit.unit == "seconds"}

    def format_ratio_range(stage: str, slower: str, faster: str) -> str:
        slower_points = getattr(time_fits[slower], stage).points
        faster_points = getattr(time_fits[faster], stage).points
        ratios = [
            slower_point.cost.value / faster_point.cost.value
            for slower_point, faster_point in zip(slower_points, faster_points, strict=True)
        ]
        return f"{format_float(min(ratios), 2)} to {format_float(max(ratios), 2)} times"

    answer = (
        f"Across the sizes, Metropolis takes {format_ratio_range('later', 'metropolis', 'swap')} "
        "as long as swap for each later sample. Swap, which must sort, takes "
        f"{format_ratio_range('first', 'swap', 'metropolis')} as long for the first. The last "
        "table has the rates in a window too fine for single flips."
    )
    section.blocks.insert(0, Text(answer))
    section.blocks.append(_build_rate_table(runs["precision"]))
    return section


def _build_rate_table(runs: list[Result]) -> Table:
    study = Study("", runs)
    runs_by_searcher = group_by(runs, lambda run: run.record.searcher.name)
    rows: list[Row] = []
    for name, searcher_runs in runs_by_searcher.items():
        rates = [run.classes / run.seconds for run in searcher_runs]
        cells = [Text(format_compact(rate), numbers=(rate,)) for rate in rates]
        rows.append([create_name_cell(name, study.get_searcher_kind(name)), *cells])
    windows = [f"δ = {get_parameter(run, 'delta')}" for run in runs_by_searcher["swap"]]
    return Table(["searcher", *windows], rows, "l", "Samples per second at N = 10,000")
