"""The sampling measure and its report section."""

import math
from dataclasses import dataclass

from vacuabench.analysis.cells import format_cost_cell, format_estimate_cell
from vacuabench.analysis.measure import Measure
from vacuabench.analysis.selection import filter_runs, format_names
from vacuabench.analysis.study import Study
from vacuabench.core.document import Headline, Row, Section, Table, Text, create_name_cell
from vacuabench.formats import numbers
from vacuabench.measures.sampling.phases import (
    SamplingStatistics,
    has_sampling_phase,
    summarise_sampling,
)
from vacuabench.measures.sampling.pretraining import (
    BreakEven,
    PretrainingCosts,
    is_pretrained,
    summarise_pretraining,
)
from vacuabench.statistics.estimates import Estimate

_SAMPLING_LEGEND = (
    "Validity is solutions per sample, uniqueness is distinct classes per solution, and novelty is "
    "the fraction of those classes that training did not find. They are means over runs with 95% "
    "intervals, and the last two fall as a run gets longer. The bias test also skips "
    "the training phase."
)
_BREAK_EVEN_LEGEND = (
    "The break-even point is the number of searches for the target after which the pretraining has "
    "paid for itself, against the best searcher without one. Costs are expected evaluations."
)


@dataclass(frozen=True)
class Sampling:
    """The sampling phases and pretraining costs of a study, by searcher."""

    phases: dict[str, SamplingStatistics]
    pretraining: dict[str, PretrainingCosts]


class SamplingMeasure(Measure):
    """How a learned sampler performs after its training, and what the training cost."""

    name = "sampling"
    scope = "instance"

    def applies(self, study: Study) -> bool:
        return is_pretrained(study.results) or any(map(has_sampling_phase, study.results))

    def compute(self, study: Study) -> Sampling:
        phases = {
            searcher: summarise_sampling(runs, study.results)
            for searcher, runs in filter_runs(study.searchers, has_sampling_phase).items()
        }
        pretraining = {
            searcher: summarise_pretraining(searcher, study.searchers)
            for searcher, runs in study.searchers.items()
            if is_pretrained(runs)
        }
        return Sampling(phases, pretraining)

    def section(self, study: Study, found: Sampling) -> Section:
        section = Section(f"Training and sampling on {study.label}")
        if found.phases:
            section.blocks += _build_phase_tables(study, found.phases)
        if found.pretraining:
            section.blocks.append(_build_pretraining_table(found.pretraining))
        break_evens = {
            searcher: costs.break_even
            for searcher, costs in found.pretraining.items()
            if costs.break_even
        }
        if break_evens:
            section.blocks.append(_build_break_even_table(break_evens))
        return section

    def headline(self, study: Study, found: Sampling) -> Headline | None:
        if not found.phases:
            return None
        searcher, phase = max(found.phases.items(), key=lambda item: item[1].samples)
        validity = numbers.format_percent(phase.validity.value if phase.validity else None)
        text = f"After training, {validity} of the samples of {searcher} solve {study.label}."
        return Headline(text, "answer" if phase.uniqueness else "empty")


def _build_phase_tables(study: Study, phases: dict[str, SamplingStatistics]) -> list[Table]:
    quality_rows: list[Row] = []
    cost_rows: list[Row] = []
    for searcher, phase in phases.items():
        name = create_name_cell(searcher, study.get_searcher_kind(searcher))
        fractions = (phase.validity, phase.uniqueness, phase.novelty)
        quality_rows.append(
            [name, *(format_estimate_cell(value, numbers.format_percent) for value in fractions)]
        )
        cost_rows.append(
            [
                name,
                phase.runs,
                round(phase.training_evaluations),
                round(phase.samples),
                _format_amount_cell(phase.evaluations_per_new_class, "evaluations"),
                _format_amount_cell(phase.seconds_per_new_class, "seconds"),
            ]
        )
    notes = [_SAMPLING_LEGEND]
    searchers_without_novelty = [
        name for name, phase in phases.items() if phase.uniqueness and not phase.novelty
    ]
    if searchers_without_novelty:
        notes.append(
            f"The novelty of {format_names(searchers_without_novelty)} is unknown, because no run "
            "in this report has the solutions of its whole pretraining."
        )
    quality_table = Table(
        ["searcher", "validity", "uniqueness", "novelty"],
        quality_rows,
        title="Sampling phase",
        legend="The samples after the end of training.",
        notes=notes,
    )
    cost_table = Table(
        ["searcher", "runs", "training", "sampling", "evaluations", "time"],
        cost_rows,
        title="Cost of sampling",
        legend="Mean evaluations in each phase, and the cost of a class that is new to its run.",
        groups=["", "", *["evaluations per run"] * 2, *["per new class"] * 2],
    )
    return [quality_table, cost_table]


def _build_pretraining_table(pretraining: dict[str, PretrainingCosts]) -> Table:
    rows: list[Row] = [
        [
            create_name_cell(searcher),
            costs.runs,
            costs.pretraining_evaluations,
            _format_amount_cell(costs.pretraining_seconds, "seconds"),
            costs.search_evaluations,
            _format_amount_cell(costs.search_seconds, "seconds"),
        ]
        for searcher, costs in pretraining.items()
    ]
    return Table(
        ["searcher", "runs", "evaluations", "time", "evaluations", "time"],
        rows,
        title="Pretraining",
        legend="The total costs of each searcher's runs.",
        notes=["A pretraining that several runs share counts once. Rankings charge it in full."],
        groups=["", "", *["pretraining"] * 2, *["search"] * 2],
    )


def _build_break_even_table(break_evens: dict[str, BreakEven]) -> Table:
    rows: list[Row] = [
        [
            create_name_cell(searcher),
            break_even.rival,
            break_even.target,
            format_cost_cell(break_even.cost, "evaluations"),
            format_cost_cell(break_even.rival_cost, "evaluations"),
            _format_searches_cell(break_even.searches),
        ]
        for searcher, break_even in break_evens.items()
    ]
    return Table(
        ["searcher", "rival", "target", "cost", "rival's cost", "searches"],
        rows,
        "ll",
        title="Break-even",
        legend="Estimates with 95% intervals.",
        notes=[_BREAK_EVEN_LEGEND],
    )


def _format_amount_cell(amount: float, unit: str) -> Text:
    if math.isinf(amount):
        return Text(numbers.MISSING, numbers=(None,))
    format_amount = numbers.format_duration if unit == "seconds" else numbers.format_compact
    return Text(format_amount(amount), numbers=(amount,))


def _format_searches_cell(searches: Estimate) -> Text:
    if searches.high is not None and math.isfinite(searches.high):
        return format_estimate_cell(searches)
    if searches.low == math.inf:
        text = "never"
    elif math.isinf(searches.value):
        text = "no saving seen"
    else:
        text = f"{numbers.format_float(searches.value)} (not significant)"
    return Text(text, numbers=(searches.value, searches.low, searches.high))
