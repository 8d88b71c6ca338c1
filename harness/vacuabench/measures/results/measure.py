"""The results measure: the table of searchers by problems, and the summary's ranking."""

from collections import Counter
from dataclasses import dataclass

from vacuabench.analysis.display_names import name_varying_parameters
from vacuabench.analysis.measure import Measure
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.document import Headline, Section
from vacuabench.formats import numbers
from vacuabench.measures.results.class_means import ProblemResults, compute_problem_results
from vacuabench.measures.results.table import build_records, build_results_table, format_budget
from vacuabench.statistics.estimates import format_seed_count
from vacuabench.storage.result import Result
from vacuabench.utils.grouping import group_by

_MAX_SEPARATE_HEADLINES = 3
_MAX_NAMED_SEARCHERS = 3


@dataclass(frozen=True)
class Results:
    """The results on each problem."""

    problems: list[ProblemResults]

    def to_json_data(self) -> list[dict[str, object]]:
        """Return the rows of the results table in long form."""
        return build_records(self.problems)


class ResultsMeasure(Measure):
    """The mean classes of each searcher on each problem, at the budget that they share."""

    name = "results"
    scope = "all"

    def compute(self, study: Study) -> Results | None:
        families = group_by(
            _sort_by_size(study.results), lambda run: study.labels.get_family_label(run.record)
        )
        order = {run: index for index, run in enumerate(study.results)}
        problems = [
            compute_problem_results(study.part(label, sorted(runs, key=order.__getitem__)))
            for label, runs in families.items()
        ]
        return Results(list(filter(None, problems))) if any(problems) else None

    def section(self, study: Study, found: Results) -> Section:
        listed_searchers = dict.fromkeys(
            name for problem in found.problems for name in problem.searchers
        )
        report_order = (study.labels.get_searcher_label(run.record) for run in study.results)
        ordered_searchers = dict.fromkeys([*report_order, *listed_searchers])
        searchers = [name for name in ordered_searchers if name in listed_searchers]
        table = build_results_table(found.problems, searchers, _get_problem_display_names(study))
        return Section("Results", [table])

    def headline(self, study: Study, found: Results) -> list[Headline]:
        if study.target:
            return []
        problems = [problem for problem in found.problems if not problem.has_goal]
        ranked_problems = list(filter(_is_ranked_by_classes, problems))
        if ranked_problems and len(problems) > _MAX_SEPARATE_HEADLINES:
            return [_describe_all_problems(problems)]
        names = _get_problem_display_names(study)
        return [
            _describe_problem(problem, names.get(problem.problem, problem.problem))
            for problem in ranked_problems
        ]


def _get_problem_display_names(study: Study) -> dict[str, str]:
    records = (run.record for run in study.results)
    components = {study.labels.get_problem_label(record): record.problem for record in records}
    return name_varying_parameters(components, ignored_keys=["instance"])


def _sort_by_size(results: list[Result]) -> list[Result]:
    """Order the runs on each problem name by size, since file names sort 10 before 2."""
    by_name = group_by(results, lambda run: run.record.problem.name)
    return [
        run
        for runs in by_name.values()
        for run in sorted(runs, key=lambda run: run.record.problem.size)
    ]


def _is_ranked_by_classes(problem: ProblemResults) -> bool:
    """Return whether the summary uses this table. Otherwise it uses the efficiency measure."""
    means = [result.classes.value for result in problem.searchers.values()]
    if len(means) == 1:
        return means[0] > 0
    if problem.comparison is None:
        return False
    leader = problem.searchers[problem.comparison.leader]
    rival = problem.searchers[problem.comparison.rival]
    # If both searchers find no class or every class, only their costs distinguish them.
    is_complete = rival.recall is not None and rival.recall.value == 1
    return leader.classes.value > 0 and not is_complete


def _describe_problem(problem: ProblemResults, name: str) -> Headline:
    comparison = problem.comparison
    leader = problem.searchers[comparison.leader if comparison else next(iter(problem.searchers))]
    evidence = (
        f"{numbers.format_float(leader.classes.value)} classes per run at {format_budget(problem)}"
    )
    problems = [problem.family]
    if comparison is None:
        text = f"On {name}, {leader.searcher} finds {evidence}."
        return Headline(text, topic="ranking", problems=problems)
    rival_mean = numbers.format_float(problem.searchers[comparison.rival].classes.value)
    if comparison.is_shown:
        kinds = {result.kind for result in problem.searchers.values()}
        best = "Best black box" if "white-box" in kinds and problem.unit != "seconds" else "Best"
        text = (
            f"{best} on {name}: {leader.searcher}, with {evidence}, against {rival_mean} "
            f"for {comparison.rival}."
        )
        return Headline(text, topic="ranking", tone="good", problems=problems)
    replicates = "seeds" if leader.instances == 1 else "instances"
    text = (
        f"On {name}, {leader.searcher} finds {evidence}, against {rival_mean} for "
        f"{comparison.rival}; {format_seed_count(comparison.required_size, replicates)} are "
        "needed to separate them."
    )
    return Headline(text, topic="ranking", problems=problems)


def _describe_all_problems(problems: list[ProblemResults]) -> Headline:
    families = [problem.family for problem in problems]
    if not any(problem.comparison for problem in problems):
        text = f"The results table has the mean classes per run on {len(problems)} problems."
        return Headline(text, topic="ranking", problems=families)
    win_counts = Counter(filter(None, (problem.best_searcher for problem in problems)))
    wins = [f"{searcher} on {count}" for searcher, count in win_counts.most_common()]
    scope = f"By classes per run on {len(problems)} problems"
    if not wins:
        text = f"{scope}, the runs show no best searcher."
        return Headline(text, topic="ranking", problems=families)
    text = f"{scope}, the best searcher is {format_names(wins, _MAX_NAMED_SEARCHERS)}."
    if undecided_count := len(problems) - win_counts.total():
        text += f" On the other {undecided_count}, the runs show no best."
    return Headline(text, topic="ranking", tone="good", problems=families)
