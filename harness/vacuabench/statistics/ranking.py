"""Rankings of searchers by cost, score, distance or best value."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from vacuabench.statistics.cost_tests import InstanceCostTester, SeedCostTester
from vacuabench.statistics.costs import Costs, estimate_expected_cost
from vacuabench.statistics.estimates import (
    Estimate,
    compute_sample_variance,
    estimate_mean,
    estimate_proportion,
    exp_or_inf,
)
from vacuabench.statistics.pairwise import (
    Differences,
    IndependentTester,
    SampleSummary,
    align_instances,
    compare_paired,
    compute_pair_significance,
)
from vacuabench.utils.arrays import Bools, Floats
from vacuabench.utils.grouping import group_by

type Replicates = Literal["seeds", "instances"]
type InstancesBySearcher = Mapping[str, Sequence[str]]
"""For each searcher, the name of each run's instance."""

# Family-wise error rates. A report has several rankings, whose rates add up to about 5%.
MAIN_LEVEL = 0.015
SIDE_LEVEL = 0.005
MINOR_LEVEL = 0.001
MAX_SEARCHERS_WITH_ALL_PAIRS = 20
_MAX_DISTANCE = 1e300
_TIE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Place:
    """One searcher's entry in a ranking.

    Attributes:
        searcher: The label of the searcher.
        rank: One more than the number of searchers that are shown to be better. It never decreases
            down the ranking, and equal estimates share it.
        cost: The estimate that is ranked: a cost, a score, a distance or a best value.
        successes: The number of runs that reached the target, or that have a positive score.
        runs: The number of runs.
        success_rate: The fraction of runs that are successes.
    """

    searcher: str
    rank: int
    cost: Estimate
    successes: int
    runs: int
    success_rate: Estimate


@dataclass(frozen=True)
class PairwiseComparison:
    """The test of two searchers.

    Attributes:
        first: The searcher with the better estimate.
        second: The other searcher.
        winner: `first` if it is shown to be better. None does not mean that the two are equal.
        lead: A ratio of costs or of best values, or a difference of scores, with an interval that
            holds for all pairs together. None if the runs give no estimate.
        seeds_needed: The estimated number of the ranking's `replicates` that would separate the
            two. None if they are separated, or if longer runs are needed first.
    """

    first: str
    second: str
    winner: str | None
    lead: Estimate | None
    seeds_needed: int | None = None


@dataclass(frozen=True)
class Ranking:
    """Searchers in the order of their estimates, with the tests between them.

    Attributes:
        places: One entry for each searcher, best first.
        duels: The comparison of each pair. Above `MAX_SEARCHERS_WITH_ALL_PAIRS` searchers, all
            pairs are tested but only the leader's pairs and adjacent pairs are listed.
        replicates: The unit of replication of the intervals and the tests.
        is_separated: A symmetric matrix over `places`: whether either searcher is shown better.
    """

    places: list[Place]
    duels: list[PairwiseComparison]
    replicates: Replicates
    is_separated: Bools = field(repr=False, compare=False, metadata={"json": False})

    def get_comparison(self, first: str, second: str) -> PairwiseComparison:
        """Return the listed comparison of two searchers, of which `first` is ranked earlier."""
        return self._comparisons[first, second]

    def list_unseparated(self, searcher: str) -> list[str]:
        """Return the other searchers that the runs do not separate from `searcher`."""
        index = self._indices[searcher]
        rivals = np.flatnonzero(~self.is_separated[index])
        return [self.places[rival].searcher for rival in rivals if rival != index]

    @functools.cached_property
    def _indices(self) -> dict[str, int]:
        return {entry.searcher: index for index, entry in enumerate(self.places)}

    @functools.cached_property
    def _comparisons(self) -> dict[tuple[str, str], PairwiseComparison]:
        return {(pair.first, pair.second): pair for pair in self.duels}


@dataclass(frozen=True)
class _Entry:
    searcher: str
    estimate: Estimate
    successes: int
    run_count: int
    replicate_count: int


def rank_costs(costs: Mapping[str, Costs], level: float = MAIN_LEVEL) -> Ranking:
    """Rank searchers by expected running time.

    Args:
        costs: The costs of each searcher.
        level: The probability of separating any two searchers if all are equal.
    """
    entries = [
        _Entry(
            name,
            estimate_expected_cost(sample),
            sample.successes,
            len(sample),
            len(sample.replicates[0]),
        )
        for name, sample in costs.items()
    ]
    # Searchers without a success are ordered by their lower bounds.
    entries.sort(key=lambda entry: (entry.estimate.value, entry.estimate.low or 0))
    samples = [costs[entry.searcher] for entry in entries]
    if len({instance for sample in samples for instance in sample.instances}) > 1:
        tester = InstanceCostTester(samples, level)
        return _build_ranking(entries, tester.compare, "instances", exp_or_inf)
    return _build_ranking(entries, SeedCostTester(samples, level).compare, "seeds", exp_or_inf)


def rank_scores(
    scores: Mapping[str, Floats],
    tie_breaks: Mapping[str, float],
    instances: InstancesBySearcher = frozendict(),
) -> Ranking:
    """Rank searchers by a mean score from 0 to 1, highest first.

    Args:
        scores: The score of each run of each searcher.
        tie_breaks: Orders searchers with equal means, highest first. It does not change a rank.
        instances: The instance of each run, if there may be several.
    """
    names = sorted(scores, key=lambda name: -tie_breaks.get(name, -math.inf))
    return _rank_means(
        {name: -scores[name] for name in names},
        instances,
        estimate=lambda losses: estimate_mean(-losses, min_value=0, max_value=1),
        count_successes=np.count_nonzero,
    )


def rank_distances(distances: Mapping[str, Floats]) -> Ranking:
    """Rank searchers by the mean of their runs' distances, smallest first."""
    # Large distances scatter far more than small ones, so variances are not pooled.
    return _rank_means(
        distances, {}, estimate=estimate_mean, count_successes=len, pool_variances=False
    )


def rank_best_values(
    values: Mapping[str, Floats], instances: InstancesBySearcher = frozendict()
) -> Ranking:
    """Rank searchers by the geometric mean of their runs' negative best values, highest first.

    Args:
        values: The best value of each run of each searcher.
        instances: The instance of each run, if there may be several.
    """

    def estimate_geometric_mean(log_distances: Floats) -> Estimate:
        return estimate_mean(-log_distances).transform(lambda value: -exp_or_inf(-value))

    return _rank_means(
        {name: compute_log_distances(sample) for name, sample in values.items()},
        instances,
        estimate=estimate_geometric_mean,
        count_successes=lambda _: 0,
        to_lead=exp_or_inf,
    )


def compute_log_distances(values: Floats) -> Floats:
    """Return ln(-value) for each value, clipped so that it is finite."""
    return np.log(np.clip(-values, 1 / _MAX_DISTANCE, _MAX_DISTANCE))


def _rank_means(
    losses: Mapping[str, Floats],
    instances: InstancesBySearcher,
    *,
    estimate: Callable[[Floats], Estimate],
    count_successes: Callable[[Floats], int | np.integer],
    to_lead: Callable[[float], float] = float,
    pool_variances: bool = True,
) -> Ranking:
    """Rank by the mean of `losses`, smallest first. Equal means keep their order."""
    instance_means = {
        name: _average_by_instance(losses[name], run_instances)
        for name, run_instances in instances.items()
    }
    replicates = dict(losses)
    for name, means in instance_means.items():
        if len(means) > 1:
            replicates[name] = np.array(list(means.values()))
    centers = {name: float(sample.mean()) for name, sample in replicates.items()}
    names = sorted(losses, key=centers.__getitem__)
    entries = [
        _Entry(
            name,
            estimate(replicates[name]),
            int(count_successes(losses[name])),
            len(losses[name]),
            len(replicates[name]),
        )
        for name in names
    ]
    if len(set().union(*instance_means.values())) > 1:
        matrix = align_instances([instance_means[name] for name in names])
        significance = compute_pair_significance(SIDE_LEVEL, len(names))

        def compare(index: int) -> Differences:
            return compare_paired(matrix[index + 1 :] - matrix[index], significance)

        return _build_ranking(entries, compare, "instances", to_lead)
    summaries = [
        SampleSummary(centers[name], compute_sample_variance(losses[name]), len(losses[name]))
        for name in names
    ]
    tester = IndependentTester(summaries, SIDE_LEVEL, pool_variances)
    return _build_ranking(entries, tester.compare, "seeds", to_lead)


def _average_by_instance(values: Floats, instances: Sequence[str]) -> dict[str, float]:
    indices = group_by(range(len(values)), instances.__getitem__)
    return {instance: float(values[rows].mean()) for instance, rows in sorted(indices.items())}


def _build_ranking(
    entries: Sequence[_Entry],
    compare: Callable[[int], Differences],
    replicates: Replicates,
    to_lead: Callable[[float], float],
) -> Ranking:
    """Test each of the sorted `entries` against those after it, and assign the ranks."""
    count = len(entries)
    wins = np.zeros((count, count), bool)
    comparisons = []
    for index, entry in enumerate(entries[:-1]):
        differences = compare(index)
        wins[index, index + 1 :] = differences.is_significant
        lists_all_rivals = index == 0 or count <= MAX_SEARCHERS_WITH_ALL_PAIRS
        rivals = entries[index + 1 : None if lists_all_rivals else index + 2]
        comparisons += [
            _extract_comparison(entry.searcher, rival.searcher, differences, column, to_lead)
            for column, rival in enumerate(rivals)
        ]
    places: list[Place] = []
    for entry, loss_count in zip(entries, wins.sum(axis=0).tolist(), strict=True):
        rank = 1 + loss_count
        if places:
            previous = places[-1]
            is_tie = math.isclose(entry.estimate.value, previous.cost.value, rel_tol=_TIE_TOLERANCE)
            is_tie = is_tie and math.isfinite(entry.estimate.value)
            rank = previous.rank if is_tie else max(rank, previous.rank)
        replicate_successes = entry.successes * entry.replicate_count / entry.run_count
        success_rate = estimate_proportion(replicate_successes, entry.replicate_count)
        places.append(
            Place(
                entry.searcher, rank, entry.estimate, entry.successes, entry.run_count, success_rate
            )
        )
    return Ranking(places, comparisons, replicates, wins | wins.T)


def _extract_comparison(
    first: str,
    second: str,
    differences: Differences,
    column: int,
    to_lead: Callable[[float], float],
) -> PairwiseComparison:
    value = float(differences.values[column])
    low = float(differences.lows[column])
    lead = None
    if not math.isnan(value):
        interval = () if math.isnan(low) else (low, float(differences.highs[column]))
        lead = Estimate(value, *interval).transform(to_lead)
    if low > 0:
        return PairwiseComparison(first, second, first, lead)
    required_count = float(differences.required_counts[column])
    seeds_needed = None if math.isnan(required_count) else int(required_count)
    return PairwiseComparison(first, second, None, lead, seeds_needed)
