"""The ranking of searchers by anytime score, at a goal and a budget that all of them share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.pooling import RunsBySearcher
from vacuabench.analysis.progress import collect_progress, get_problem_spec
from vacuabench.analysis.selection import (
    find_max_common_goal,
    format_omitted_runs,
    get_shared_goal,
    select_comparable_runs,
    select_runs_for_ranking,
    select_shared_instances,
)
from vacuabench.formats import numbers
from vacuabench.statistics.anytime import compute_anytime_score, select_common_budget
from vacuabench.statistics.checkpoints import compute_score_checkpoints
from vacuabench.statistics.costs import Unit
from vacuabench.statistics.ranking import Ranking, rank_scores
from vacuabench.storage.result import Result


@dataclass(frozen=True)
class AnytimeComparison:
    """The anytime scores of some searchers.

    Attributes:
        goal: The number of classes at which a run has the maximum score.
        budget: The cost up to which all scored runs are known.
        last_checkpoint: The last checkpoint within `budget`, at which the score ends.
        ranking: The ranking by mean score.
        notes: Sentences that name the excluded runs and instances.
    """

    goal: int
    budget: float
    last_checkpoint: float
    ranking: Ranking
    notes: list[str]


def select_score_goal(groups: RunsBySearcher, target: int | None = None) -> int:
    """Return the goal of the anytime score.

    The goal is `target`, or else the runs' shared goal, or else the largest class count of any
    black-box run. It is capped at `find_max_common_goal`, so that every searcher can reach it.
    """
    goal = target or get_shared_goal(groups)
    if goal is None:
        candidates = select_comparable_runs(groups, "evaluations") or groups
        goal = max([1, *(run.classes for runs in candidates.values() for run in runs)])
    return int(min(goal, find_max_common_goal(groups)))


def compare_anytime_scores(
    groups: RunsBySearcher,
    unit: Unit,
    target: int | None = None,
    *,
    get_instance: Callable[[Result], str] = get_problem_spec,
    class_counts: Mapping[str, int] = frozendict(),
    tie_breaks: Mapping[str, float] = frozendict(),
) -> AnytimeComparison | None:
    """Rank searchers by anytime score, at the largest budget at which all can be scored.

    Args:
        groups: The independent runs of each searcher or setting.
        unit: The unit of cost.
        target: The goal that the user asked for, or None: see `select_score_goal`.
        get_instance: Returns the name of a run's instance.
        class_counts: The positive number of classes of each instance for which it is known.
        tie_breaks: Orders searchers with equal scores, highest first.

    Returns:
        The comparison, or None if no run can be ranked in `unit`.
    """
    goal = select_score_goal(groups, target)
    groups, notes = select_runs_for_ranking(groups, unit, goal, get_instance)
    if not groups:
        return None
    progress = collect_progress(groups, unit, get_instance=get_instance, class_counts=class_counts)
    budget, indices = select_common_budget(progress, goal)
    long_runs = {name: [progress[name][index] for index in indices[name]] for name in progress}
    if omitted_runs := format_omitted_runs(progress, long_runs):
        notes.append(
            f"Left out of the score as too short for {numbers.format_cost(budget, unit)}, whatever "
            f"they found: {omitted_runs}."
        )
    scored_runs, instance_notes = select_shared_instances(long_runs, lambda run: run.instance)
    checkpoints = compute_score_checkpoints(budget, unit)
    scores = {
        name: np.array(
            [
                compute_anytime_score(run.count_finds(checkpoints), run.cap_target(goal))
                for run in runs
            ]
        )
        for name, runs in scored_runs.items()
    }
    instances = {name: [run.instance for run in runs] for name, runs in scored_runs.items()}
    ranking = rank_scores(scores, tie_breaks, instances)
    notes = list(dict.fromkeys(notes + instance_notes))
    return AnytimeComparison(goal, budget, float(checkpoints[-1]), ranking, notes)
