"""The fraction of a problem's classes that each searcher has found."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.pooling import RunsBySearcher, group_by_searcher
from vacuabench.ground_truth.count_estimate import CountEstimate, WeightedSample
from vacuabench.measures.completeness.tally import LATE_FRACTION, SearcherTally, Tally, tally_runs
from vacuabench.statistics.counts import Count
from vacuabench.statistics.estimates import Estimate, estimate_proportion
from vacuabench.statistics.frequencies import pool_replica_frequencies
from vacuabench.statistics.richness import compute_chao_bound, compute_chapman_bound
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Bools, Ints

_MIN_RECALL_FOR_SAMPLE = 0.9
"""Below this, classes that are rare for both the searcher and the replicas skew the sample."""


@dataclass(frozen=True)
class Saturation:
    """Distinct classes and states against evaluations, with the runs concatenated."""

    evaluations: Ints
    classes: Ints
    states: Ints


@dataclass(frozen=True)
class Coverage:
    """The counts and the recall of the union of one searcher's runs."""

    searcher: str
    runs: int
    evaluations: int
    classes: int
    states: int | None
    """The number of distinct states, or None if the problem is `classes_only`."""
    chao: Estimate | None
    """A lower bound on the total, in `low`. It is None where the total is known or estimated."""
    recall: float | None
    recall_low: float | None
    """With `recall_high`, the 95% interval of a recall whose total is estimated."""
    recall_high: float | None
    new_class_probability: float | None
    """The probability that the searcher's next solution is of a class that no run of it found."""
    known_recall: float | None
    """The fraction of the classes of the known solutions that the searcher has found."""
    discoveries: int | None
    """The number of classes that the searcher has found beyond the known solutions."""
    saturation: Saturation


@dataclass(frozen=True)
class Overlap:
    """The classes that two searchers share."""

    first: str
    second: str
    shared: int
    only_first: int
    only_second: int
    jaccard: float | None
    capture_recapture: Estimate | None
    """A lower bound on the total, in `low`. It is None where the total is known or estimated."""


@dataclass(frozen=True)
class Completeness:
    """The coverage of all searchers, and what is known about the total number of classes."""

    searchers: list[Coverage]
    overlaps: list[Overlap]
    together: int
    """The classes that any searcher has found."""
    true_classes: int | None
    estimated_classes: Count | None
    """Without a census, an estimate or a lower bound. It is at least the number of seen classes."""
    outside_census: int
    """The number of found classes that the census lacks. Any indicates a bug in the problem."""
    known_classes: int | None
    """The classes of the known solutions."""
    discoveries: int | None
    """The classes that any searcher has found beyond the known solutions."""


@dataclass(frozen=True)
class CompletenessReference:
    """The ground truth that the runs are compared with."""

    true_classes: int | None = None
    census_keys: Ints | None = None
    estimate: CountEstimate | None = None
    known_keys: Ints | None = None
    """The distinct class keys of a list of known solutions."""


def completeness(results: Iterable[Result], true_classes: int | None = None) -> Completeness:
    """Compute how much each searcher has found, with its runs taken together.

    Args:
        results: Runs on one problem.
        true_classes: The size of its census, if that is known.

    Returns:
        The coverage of each of the `searchers`, their `overlaps`, and the classes found `together`.
    """
    groups = group_by_searcher(results, with_imports=True)
    return compute_completeness(groups, CompletenessReference(true_classes))


def compute_completeness(groups: RunsBySearcher, reference: CompletenessReference) -> Completeness:
    """Compare the runs of each searcher with a census, an estimate or known solutions."""
    sample_keys = reference.estimate.sample.class_keys if reference.estimate else np.zeros(0, int)
    key_lists = {
        "census": reference.census_keys,
        "known": reference.known_keys,
        "sample": np.unique(sample_keys),
    }
    present_lists = {name: keys for name, keys in key_lists.items() if keys is not None}
    tally = tally_runs(groups, present_lists, sample_keys)
    # A listed class exists even if no run found it, so it raises the lower bound on the total.
    unfound_counts = [
        len(keys) - tally.matched_counts[name] for name, keys in present_lists.items()
    ]
    existing_count = tally.class_count + max(unfound_counts)
    total = None
    outside_count = 0
    if reference.true_classes is None:
        total = reference.estimate.classes if reference.estimate else Count()
        total = total.raise_to(math.log(existing_count)) if existing_count else total
    elif reference.census_keys is None:
        outside_count = max(0, tally.class_count - reference.true_classes)
    else:
        outside_count = tally.class_count - tally.matched_counts["census"]
    has_total = total is None or total.value is not None
    known_keys = reference.known_keys
    discovery_count = None
    if known_keys is not None:
        discovery_count = tally.class_count - tally.matched_counts["known"]
    return Completeness(
        searchers=[
            _create_coverage(name, searcher, reference, total, existing_count)
            for name, searcher in tally.searchers.items()
        ],
        overlaps=_create_overlaps(tally, with_bounds=not has_total),
        together=tally.class_count,
        true_classes=reference.true_classes,
        estimated_classes=total,
        outside_census=outside_count,
        known_classes=None if known_keys is None else len(known_keys),
        discoveries=discovery_count,
    )


def _create_coverage(
    name: str,
    searcher: SearcherTally,
    reference: CompletenessReference,
    total: Count | None,
    existing_count: int,
) -> Coverage:
    class_count = int(searcher.new_classes.sum())
    recall = None
    chao = None
    if total is None:
        recall = _compute_exact_recall(searcher, class_count, reference)
    elif reference.estimate and total.value is not None:
        sample = reference.estimate.sample
        recall = _estimate_recall(
            class_count, total, existing_count, sample, searcher.sample_matches
        )
    else:
        chao = _to_lower_bound(compute_chao_bound(class_count, searcher.incidence_counts))
    new_class_probability = None
    if searcher.hit_count and all(run.evaluations for run in searcher.runs):
        late_hit_count = LATE_FRACTION * searcher.hit_count
        new_class_probability = min(1.0, searcher.late_class_count / late_hit_count)
        if total is None and recall and recall.value == 1:
            new_class_probability = 0.0
    known_recall = None
    discoveries = None
    if reference.known_keys is not None:
        known_recall = searcher.matched_counts["known"] / len(reference.known_keys)
        discoveries = class_count - searcher.matched_counts["known"]
    classes_only = searcher.runs[0].record.problem.classes_only
    return Coverage(
        searcher=name,
        runs=len(searcher.runs),
        evaluations=searcher.evaluations,
        classes=class_count,
        states=None if classes_only else int(searcher.new_states.sum()),
        chao=chao,
        recall=recall.value if recall else None,
        recall_low=recall.low if recall else None,
        recall_high=recall.high if recall else None,
        new_class_probability=new_class_probability,
        known_recall=known_recall,
        discoveries=discoveries,
        saturation=Saturation(
            searcher.checkpoints, np.cumsum(searcher.new_classes), np.cumsum(searcher.new_states)
        ),
    )


def _compute_exact_recall(
    searcher: SearcherTally, class_count: int, reference: CompletenessReference
) -> Estimate | None:
    if not reference.true_classes:
        return None
    if reference.census_keys is not None:
        class_count = searcher.matched_counts["census"]
    return Estimate(min(1.0, class_count / reference.true_classes))


def _estimate_recall(
    class_count: int, total: Count, existing_count: int, sample: WeightedSample, matches: Bools
) -> Estimate:
    """Divide by the estimated total or, for a high recall, use the weighted sample."""
    assert total.value is not None
    assert total.low is not None
    assert total.high is not None
    recall = Estimate(class_count / total.value, class_count / total.high, class_count / total.low)
    if recall.value > _MIN_RECALL_FOR_SAMPLE:
        recall = min(recall, _estimate_recall_from_sample(sample, matches), key=_compute_width)
    max_recall = class_count / existing_count
    assert recall.low is not None
    assert recall.high is not None
    # The lower end moves with the value, as the upper end does in `Count.raise_to`.
    excess = max(0, recall.value - max_recall)
    return Estimate(
        recall.value - excess, max(0, recall.low - excess), min(recall.high, max_recall)
    )


def _estimate_recall_from_sample(sample: WeightedSample, matches: Bools) -> Estimate:
    """Return the fraction of the sample's weight, by class, that lies on the rows in `matches`."""
    class_weights = sample.weights / sample.orbit_sizes
    # Classes that are absent from the sample do not contribute to its variance. Most have small
    # orbits, so the row with the largest weight limits the effective sample size.
    max_sample_size = min(
        len(np.unique(sample.class_keys)), class_weights.sum() / class_weights.max()
    )
    frequencies = pool_replica_frequencies(
        np.bincount(sample.replica_indices, class_weights * matches)[:, None],
        np.bincount(sample.replica_indices, class_weights),
        max_sample_size,
    )
    sample_size = math.ceil(np.min(frequencies.sample_sizes))
    return estimate_proportion(float(frequencies.values[0]) * sample_size, sample_size)


def _compute_width(estimate: Estimate) -> float:
    return min(estimate.high or 1, 1) - (estimate.low or 0)


def _create_overlaps(tally: Tally, with_bounds: bool) -> list[Overlap]:
    overlaps = []
    for (first, second), shared_count in tally.shared_counts.items():
        first_count = int(tally.searchers[first].new_classes.sum())
        second_count = int(tally.searchers[second].new_classes.sum())
        union_count = first_count + second_count - shared_count
        bound = None
        if with_bounds:
            bound = compute_chapman_bound(first_count, second_count, shared_count)
        overlaps.append(
            Overlap(
                first=first,
                second=second,
                shared=shared_count,
                only_first=first_count - shared_count,
                only_second=second_count - shared_count,
                jaccard=shared_count / union_count if union_count else None,
                capture_recapture=_to_lower_bound(bound),
            )
        )
    return overlaps


def _to_lower_bound(bound: int | None) -> Estimate | None:
    return None if bound is None else Estimate(math.inf, bound)
