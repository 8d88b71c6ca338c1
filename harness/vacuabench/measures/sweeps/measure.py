"""The sweeps measure: the anytime score against the parameters that the runs vary."""

from vacuabench.analysis.cells import format_estimate_cell, format_rank_cells
from vacuabench.analysis.measure import Measure
from vacuabench.analysis.ranking_text import describe_interval_conflict, describe_required_runs
from vacuabench.analysis.study import Study
from vacuabench.core.document import Headline, Row, Section, Table, Text
from vacuabench.formats import numbers
from vacuabench.formats.spec import format_value
from vacuabench.measures.sweeps.figure import build_sweep_figure, is_number
from vacuabench.measures.sweeps.settings import Sweep, find_sweeps

_LEGEND = (
    "The anytime score, with its 95% interval, is the fraction of the goal that a run has found, "
    "averaged over logarithmically spaced budgets. A rank (#) is one more than the number of "
    "settings that are shown to be better."
)


class SweepsMeasure(Measure):
    """The anytime score against each swept parameter, and the best setting."""

    name = "sweeps"
    scope = "name"

    def compute(self, study: Study) -> list[Sweep] | None:
        return list(find_sweeps(study)) or None

    def section(self, study: Study, found: list[Sweep]) -> list[Section]:
        return list(map(_build_section, found))

    def headline(self, study: Study, found: list[Sweep]) -> list[Headline]:
        return [_describe_best_setting(sweep) for sweep in found if sweep.of_searcher]


def _build_section(sweep: Sweep) -> Section:
    parameters = numbers.format_list(sweep.parameters)
    verdict = _describe_best_setting(sweep)
    return Section(
        f"Sweep of {parameters} for {sweep.searcher} on {sweep.problem}",
        [_build_table(sweep), Text(verdict.text, verdict.tone), build_sweep_figure(sweep)],
    )


def _build_table(sweep: Sweep) -> Table:
    ranking = sweep.scores.ranking
    rank_cells = format_rank_cells(ranking)
    rows: list[Row] = [
        [
            *(_format_value_cell(sweep, entry.searcher, key) for key in sweep.parameters),
            rank_cells[entry.searcher],
            format_estimate_cell(entry.cost, "{:.3f}".format, rank_cells[entry.searcher].tone),
        ]
        for entry in ranking.places
    ]
    goal = numbers.format_count(sweep.scores.goal, "class")
    budget = numbers.format_cost(sweep.scores.last_checkpoint, sweep.unit)
    return Table(
        [*sweep.parameters, "#", "score"],
        rows,
        "l" * len(sweep.parameters) + "rl",
        f"Anytime score, for {goal} in {budget}",
        legend=_LEGEND,
        name="score",
        notes=[*describe_interval_conflict(ranking), *sweep.scores.notes],
        key_column_count=len(sweep.parameters),
    )


def _format_value_cell(sweep: Sweep, setting: str, key: str) -> Text:
    value = sweep.settings[setting][key]
    text = sweep.texts[setting][key]
    if text == "auto" and value is not None:
        value_text = numbers.format_float(value) if type(value) is float else format_value(value)
        text = f"auto ({value_text})"
    if isinstance(value, str | bool):
        return Text(text, value=value)
    return Text(text, numbers=(value if is_number(value) else None,))


def _describe_best_setting(sweep: Sweep) -> Headline:
    ranking = sweep.scores.ranking
    leader = ranking.places[0]
    subject = f"setting of {sweep.searcher} on {sweep.problem}"
    if not leader.successes:
        return Headline(f"No {subject} found a solution.", "empty", tone="bad")
    subject = (
        f"The best {subject}" if sweep.of_searcher else f"The easiest case for {sweep.searcher}"
    )
    rivals = ranking.list_unseparated(leader.searcher)
    if not rivals:
        return Headline(f"{subject} is {leader.searcher}.", tone="good")
    comparison = ranking.get_comparison(leader.searcher, rivals[0])
    return Headline(
        f"{subject} seems to be {leader.searcher}. The runs do not separate it from {rivals[0]}; "
        f"{describe_required_runs(comparison, ranking.replicates)}."
    )
