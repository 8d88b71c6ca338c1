"""`vb.rank_searcher`, which is `vacuabench leaderboard -s` as a function."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from vacuabench.core.budget import Budget
from vacuabench.engine.searcher import Searcher
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.entries import create_searcher
from vacuabench.leaderboard.evaluation import EvaluationRequest, evaluate_searchers
from vacuabench.leaderboard.reservations import describe_missing_score
from vacuabench.statistics.costs import Unit
from vacuabench.utils.errors import ContractError, InputError


@dataclass(frozen=True)
class SearcherRank:
    """A searcher's result on a leaderboard.

    Attributes:
        searcher: The spec of the searcher.
        score: The mean over cases and seeds of the anytime score, or of the leaderboard's distance.
        low: The lower end of the 95% interval of `score`, or None with one seed.
        high: The upper end of the interval, or None with one seed.
        rank: One more than the number of entries that are shown to be better. None if the searcher
            is ranked by seconds, and its times are from another processor or a busy one.
        track: "evaluations", or "seconds" for a white-box searcher.
        not_separated_from: The entries that the runs do not separate from it.
        cases: The problems on which it has a score.
    """

    searcher: str
    score: float
    low: float | None
    high: float | None
    rank: int | None
    track: Unit
    not_separated_from: list[str]
    cases: list[str]


def rank_searcher(
    searcher: str | Searcher | type[Searcher],
    board: str,
    *,
    evals: float | None = None,
    seeds: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    resume: bool = False,
) -> SearcherRank:
    """Run a searcher on a leaderboard, and rank it among the entries.

    Args:
        searcher: A spec, a class or a searcher.
        board: The name of a leaderboard, such as "bicubic-completeness".
        evals: A smaller budget, at which all entries are then scored.
        seeds: A smaller number of seeds, on which all entries are then scored.
        out: A directory in which to store the runs. By default they are discarded.
        jobs: The number of runs at a time. By default, one for each core.
        resume: Whether to reuse the runs of user code that `out` already contains.

    Returns:
        Its `score` with the interval from `low` to `high`, and its `rank`.

    Raises:
        InputError: If an argument is invalid, or the searcher has no score on any case.
        ContractError: If a run fails.

    Example:
        ```python
        result = vb.rank_searcher("metropolis:temperature=0.3", "adk-precision", evals=1e3, seeds=3)
        print(result.score, result.rank)
        ```
    """
    leaderboard = Leaderboard.load(board)
    searcher = create_searcher(searcher)
    with tempfile.TemporaryDirectory() as temporary_directory:
        request = EvaluationRequest(
            searchers=[searcher],
            max_evaluations=Budget(evals=evals).evals,  # type: ignore[arg-type]
            seed_count=seeds,
            resume=resume,
            output_directory=Path(out or temporary_directory),
            worker_count=jobs,
        )
        (results,), failed_runs = evaluate_searchers([leaderboard], request)
    spec = searcher.spec
    if failed_runs:
        run = failed_runs[0]
        raise ContractError(f"{spec} failed on {run.problem} with seed {run.seed}: {run.reason}")
    track: Unit = "evaluations" if spec in results.evaluations_ranking.entries else "seconds"
    ranked_entries = [
        ranking.entries[spec] for ranking in results.rankings if spec in ranking.entries
    ]
    entry = ranked_entries[0] if ranked_entries else results.unranked_entries.get(spec)
    if entry is None:
        raise InputError(
            f"{spec} has no score on {board}: {describe_missing_score(results, spec)}."
        )
    return SearcherRank(
        searcher=spec,
        score=entry.score.value,
        low=entry.score.low,
        high=entry.score.high,
        rank=entry.rank if ranked_entries else None,
        track=track,
        not_separated_from=entry.not_separated_from if ranked_entries else [],
        cases=entry.cases,
    )
