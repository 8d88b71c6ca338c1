"""All the rankings of one leaderboard at one budget, and their JSON form."""

import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vacuabench.analysis.json_data import to_json_data
from vacuabench.core.budget import Status
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.ranking import RankingEntry, TrackRanking, rank_track
from vacuabench.leaderboard.tracks import Track
from vacuabench.statistics.costs import Costs
from vacuabench.statistics.growth import Growth, fit_growth
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.grouping import group_by

_SECONDS_TRACK = Track("seconds")


@dataclass(frozen=True)
class LeaderboardResults:
    """Runs on a leaderboard, and the rankings of their searchers."""

    leaderboard: Leaderboard
    runs: Sequence[RunSummary]
    max_evaluations: int | None = None
    """A smaller budget at which all runs are scored. There is then no seconds track."""

    @functools.cached_property
    def problems(self) -> list[str]:
        """The specs of all cases, including those for tuning."""
        return list(dict.fromkeys(run.problem for run in self.runs))

    @functools.cached_property
    def cases(self) -> list[str]:
        """The specs of the cases that count."""
        return [spec for spec in self.problems if spec not in self.leaderboard.rules.tuning]

    @functools.cached_property
    def runs_by_searcher(self) -> dict[str, list[RunSummary]]:
        """The runs of each searcher, on both tracks."""
        return group_by(self.runs, lambda run: run.searcher)

    @functools.cached_property
    def white_box_searchers(self) -> set[str]:
        """The searchers that accessed the problem's internals in any run."""
        return {run.searcher for run in self.runs if run.white_box}

    @functools.cached_property
    def evaluations_ranking(self) -> TrackRanking:
        """The evaluations track."""
        return self.rank_by_evaluations(self.cases)

    @functools.cached_property
    def seconds_ranking(self) -> TrackRanking:
        """The seconds track of the black-box searchers."""
        return self.rank_by_seconds(self.cases, white_box=False)

    @functools.cached_property
    def white_box_ranking(self) -> TrackRanking:
        """The seconds track of the white-box searchers."""
        return self.rank_by_seconds(self.cases, white_box=True)

    @property
    def rankings(self) -> tuple[TrackRanking, ...]:
        """The three rankings, starting with the evaluations track."""
        return self.evaluations_ranking, self.seconds_ranking, self.white_box_ranking

    @functools.cached_property
    def cpu(self) -> str:
        """The processor whose times are ranked, which is the most common among the timed runs."""
        return statistics.mode([run.cpu for run in self._timed_runs] or [""])

    @functools.cached_property
    def other_cpu_searchers(self) -> set[str]:
        """The searchers with a timed run on another processor than `cpu`."""
        return {run.searcher for run in self._timed_runs if run.cpu != self.cpu}

    @functools.cached_property
    def contended_searchers(self) -> set[str]:
        """The searchers with a timed run that waited for a CPU, on a case that counts."""
        runs = self._timed_runs
        return {run.searcher for run in runs if run.contended and run.problem in self.cases}

    @functools.cached_property
    def unranked_entries(self) -> dict[str, RankingEntry]:
        """The seconds-track scores that are not comparable. Their ranks are meaningless."""
        runs = [run for run in self._timed_runs if not self._has_comparable_times(run.searcher)]
        return rank_track(runs, self.cases, _SECONDS_TRACK).entries

    @functools.cached_property
    def scaling(self) -> dict[str, dict[str, Growth]]:
        """By problem name and searcher, the growth of the first solution's cost with the size."""
        if not self.leaderboard.rules.scaling_with:
            return {}
        fits: dict[str, dict[str, Growth]] = {}
        for searcher in self.evaluations_ranking.entries:
            searcher_runs = self.evaluations_ranking.runs[searcher]
            runs_by_name = group_by(searcher_runs, lambda run: run.problem.partition(":")[0])
            for problem_name, runs in runs_by_name.items():
                costs_by_size = {
                    size: Costs.from_pairs(map(self._get_first_solution_cost, size_runs))
                    for size, size_runs in group_by(runs, lambda run: run.size or 0).items()
                }
                fits.setdefault(problem_name, {})[searcher] = fit_growth(costs_by_size)
        return fits

    def rank_by_evaluations(self, cases: Sequence[str]) -> TrackRanking:
        """Rank on the evaluations track, on some of the cases."""
        track = Track("evaluations", self.max_evaluations, self.leaderboard.rules.ranks_by)
        excluded_searchers = set() if track.metric else self.white_box_searchers
        runs = [run for run in self.runs if run.searcher not in excluded_searchers]
        return rank_track(runs, cases, track)

    def rank_by_seconds(self, cases: Sequence[str], white_box: bool) -> TrackRanking:
        """Rank the white-box or the black-box searchers by seconds, on some of the cases."""
        runs = [
            run
            for run in self._timed_runs
            if (run.searcher in self.white_box_searchers) == white_box
            and self._has_comparable_times(run.searcher)
        ]
        return rank_track(runs, cases, _SECONDS_TRACK)

    def build_json_rows(self) -> list[dict[str, Any]]:
        """Return a row of `leaderboard --json` for each searcher that has a score."""
        searchers = [searcher for ranking in self.rankings for searcher in ranking.entries]
        return list(map(self._build_json_row, dict.fromkeys([*searchers, *self.unranked_entries])))

    @functools.cached_property
    def _timed_runs(self) -> list[RunSummary]:
        return [] if self.max_evaluations else list(filter(_SECONDS_TRACK.contains, self.runs))

    def _has_comparable_times(self, searcher: str) -> bool:
        return searcher not in self.other_cpu_searchers and searcher not in self.contended_searchers

    def _get_first_solution_cost(self, run: RunSummary) -> tuple[float, bool]:
        limit = self.evaluations_ranking.track.get_evaluation_limit(run.budget)
        if run.first_evaluations is not None and run.first_evaluations <= limit:
            return run.first_evaluations, True
        return min(run.evaluations, limit), False

    def _build_json_row(self, searcher: str) -> dict[str, Any]:
        runs = self.runs_by_searcher[searcher]
        row = {
            "searcher": searcher,
            **_build_entry_data(self.evaluations_ranking.entries.get(searcher)),
            "white_box": searcher in self.white_box_searchers,
            "moves": next(run.moves for run in runs if run.status is not Status.SKIPPED),
            "seconds": self._build_seconds_data(searcher),
        }
        growths = {name: fits[searcher] for name, fits in self.scaling.items() if searcher in fits}
        if growths:
            row["scaling"] = to_json_data(growths)
        return row

    def _build_seconds_data(self, searcher: str) -> dict[str, Any] | None:
        ranked_entries = self.seconds_ranking.entries | self.white_box_ranking.entries
        if searcher in ranked_entries:
            data = _build_entry_data(ranked_entries[searcher])
        elif searcher in self.unranked_entries:
            data = _build_entry_data(self.unranked_entries[searcher])
            data |= {"position": None, "rank": None, "not_separated_from": []}
        else:
            return None
        cpu = next(run.cpu for run in self._timed_runs if run.searcher == searcher)
        return data | {"cpu": cpu, "contended": searcher in self.contended_searchers}


def _build_entry_data(entry: RankingEntry | None) -> dict[str, Any]:
    if entry is None:
        return {"score": None, "rank": None}
    data = to_json_data(entry)
    del data["searcher"]
    return data | {"score": entry.score.value, "low": entry.score.low, "high": entry.score.high}
