"""The efficiency measure: its section, its headline and its metrics."""

from collections.abc import Sequence

from vacuabench.analysis import cost_metrics
from vacuabench.analysis.cells import RANK_LEGEND
from vacuabench.analysis.measure import Measure, Metric
from vacuabench.analysis.selection import drop_unstarted_runs
from vacuabench.analysis.study import Study
from vacuabench.core.document import Block, Headline, Section, Text, create_method_note
from vacuabench.measures.efficiency.comparisons import (
    Efficiency,
    FixedTargetComparison,
    compare_searchers,
)
from vacuabench.measures.efficiency.figures import build_anytime_figure, build_best_value_figure
from vacuabench.measures.efficiency.headline import build_headline
from vacuabench.measures.efficiency.tables import (
    COST_LEGEND,
    SCORE_LEGEND,
    build_best_value_table,
    build_score_table,
    build_target_table,
    format_target,
)

_METHOD = (
    f"{COST_LEGEND} {RANK_LEGEND} The interval of a ratio holds for all pairs together. With "
    "several instances, intervals and tests are over instances, and a ratio is a geometric mean "
    f"over them. {SCORE_LEGEND} Without a goal or --target, the goal is the most that a run found, "
    "and so depends on which searchers are compared."
)


class EfficiencyMeasure(Measure):
    """The cost of solutions for each searcher, and a ranking of the searchers."""

    name = "efficiency"

    def applies(self, study: Study) -> bool:
        return bool(drop_unstarted_runs(study.searchers))

    def compute(self, study: Study) -> Efficiency:
        result = compare_searchers(study)
        score_notes = (note for comparison in result.scores.values() for note in comparison.notes)
        notes = [*result.notes, *result.races[-1].notes, *score_notes]
        study.notes += (f"On {study.label}: {note}" for note in notes)
        return result

    def section(self, study: Study, found: Efficiency) -> Section:
        main_comparison = found.races[-1]
        blocks: list[Block] = []
        if any(run.classes for runs in study.searchers.values() for run in runs):
            blocks += (
                build_target_table(study, found, target_comparison)
                for target_comparison in found.races
            )
            if found.scores:
                is_score_main = not _has_success(main_comparison)
                if is_score_main:
                    target = format_target(main_comparison)
                    text = f"No ranked run reached {target}, so the anytime score gives the order."
                    blocks.append(Text(text))
                blocks.append(build_score_table(study, found, is_score_main))
        else:
            blocks += [
                build_target_table(study, found, main_comparison),
                Text("No run found a solution."),
            ]
        if found.best_values:
            blocks.append(build_best_value_table(study, found.best_values))
        blocks.append(create_method_note(_METHOD))
        if figure := build_anytime_figure(found) or build_best_value_figure(study):
            blocks.append(figure)
        return Section(f"Efficiency on {study.label}", blocks)

    def headline(self, study: Study, found: Efficiency) -> Headline:
        return build_headline(study.label, found)

    def metrics(self) -> Sequence[Metric]:
        return cost_metrics.EVALUATIONS_METRIC, cost_metrics.TIME_METRIC


def _has_success(target_comparison: FixedTargetComparison) -> bool:
    return any(
        entry.successes
        for entry in target_comparison.evaluations.places + target_comparison.seconds.places
    )
