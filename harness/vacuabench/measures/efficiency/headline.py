"""The efficiency measure's sentence in the summary of a report."""

from vacuabench.analysis.ranking_text import describe_required_runs, format_ratio
from vacuabench.core.document import Headline, Tone
from vacuabench.formats import numbers
from vacuabench.measures.efficiency.comparisons import Efficiency
from vacuabench.measures.efficiency.tables import format_target
from vacuabench.statistics.ranking import Ranking


def build_headline(problem: str, result: Efficiency) -> Headline:
    """Name the best searcher by cost, or else by anytime score, or else by best value.

    Args:
        problem: The label of the problem.
        result: The efficiency of the searchers on it.
    """
    unit = result.main_unit
    if unit not in result.scores:
        text = f"On {problem}, no searcher is ranked: the runs contended for a CPU."
        return Headline(text, "empty", "ranking")
    if headline := _describe_costs(problem, result):
        return headline
    scores = result.scores[unit].ranking
    if scores.places[0].successes:
        evidence = f"an anytime score of {scores.places[0].cost.value:.2f}"
        if len(scores.places) > 1:
            evidence += (
                f", against {scores.places[1].cost.value:.2f} for {scores.places[1].searcher}"
            )
        return _describe_leader(problem, scores, evidence)
    if result.best_values:
        ranking = result.best_values.ranking
        best_value = numbers.format_float(ranking.places[0].cost.value)
        return _describe_leader(problem, ranking, f"no solution, but a best value of {best_value}")
    if any(entry.successes for entry in result.races[0].get_ranking(unit).places):
        text = f"On {problem}, no run found a solution within the budget that all share."
        return Headline(text, "empty", "ranking")
    return Headline(f"On {problem}, no run found a solution.", "empty", "ranking", "bad")


def _describe_costs(problem: str, result: Efficiency) -> Headline | None:
    unit = result.main_unit
    target_comparison = result.races[-1]
    ranking = target_comparison.get_ranking(unit)
    leader = ranking.places[0]
    if not leader.successes:
        return None
    if len(ranking.places) == 1:
        cost = numbers.format_cost(leader.cost.value, unit)
        text = (
            f"On {problem}, {leader.searcher} takes {cost} to {format_target(target_comparison)}."
        )
        return Headline(text, topic="ranking")
    comparison = ranking.get_comparison(leader.searcher, ranking.places[1].searcher)
    # Over instances the paired ratio can contradict the order of the mean costs.
    if comparison.lead is None or comparison.lead.value < 1:
        return None
    saving = "fewer evaluations" if unit == "evaluations" else "less time"
    ratio = format_ratio(comparison.lead)
    evidence = f"{ratio} {saving} than {comparison.second} to {format_target(target_comparison)}"
    if ranking.replicates == "instances":
        evidence += " on a typical instance"
    return _describe_leader(problem, ranking, evidence)


def _describe_leader(problem: str, ranking: Ranking, evidence: str) -> Headline:
    leader, *rivals = ranking.places
    unseparated_searchers = ranking.list_unseparated(leader.searcher)
    tone: Tone = "plain"
    if not rivals:
        text = f"On {problem}, {leader.searcher} has {evidence}."
    elif not unseparated_searchers:
        text = f"Best on {problem}: {leader.searcher}, with {evidence}."
        tone = "good"
    elif leader.cost.value == rivals[0].cost.value:
        names = f"{leader.searcher} from {rivals[0].searcher}"
        text = f"On {problem}, there is no verdict: this case does not discriminate {names}."
        return Headline(text, "empty", "ranking")
    else:
        rival = unseparated_searchers[0]
        comparison = ranking.get_comparison(leader.searcher, rival)
        pair = "the two" if rival == rivals[0].searcher else f"it from {rival}"
        text = (
            f"On {problem}, {leader.searcher} seems ahead, with {evidence}. The runs do not "
            f"separate {pair}; {describe_required_runs(comparison, ranking.replicates)}."
        )
    return Headline(text, topic="ranking", tone=tone)
