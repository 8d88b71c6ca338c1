"""Tests of the sampling measure, on scripted searchers whose statistics are known exactly."""

import itertools

import pytest

import vacuabench as vb
from vacuabench.measures.bias.biases import compute_biases
from vacuabench.measures.sampling.measure import SamplingMeasure

PRETRAINING_EVALUATIONS = 9000


class Antidiagonal(vb.Problem):
    """The solutions are (k, 9 - k). Swapping the entries preserves the class, so there are 5."""

    space = vb.Space(2, 0, 9)

    def value(self, states):
        return -abs(states.sum(axis=1) - 9.0)

    def canonical(self, states):
        return states.min(axis=1, keepdims=True) * 10 + states.max(axis=1, keepdims=True)


class TwoPhases(vb.Searcher):
    def search(self, run):
        run.evaluate([[0, 9], [1, 8], [0, 0], [1, 8]])
        run.begin_sampling()
        run.evaluate([[1, 8], [8, 1], [2, 7], [2, 7], [3, 6]] + [[0, 0]] * 5)
        run.begin_sampling()


class Periodic(vb.Searcher):
    """Finds a new class with every `period`-th evaluation."""

    period: int = 100
    pretraining: int = 0
    pretraining_seconds: float = 2.0

    def search(self, run):
        if self.pretraining:
            run.declare_pretraining(self.pretraining, self.pretraining_seconds)
            run.begin_sampling()
        # The seed rotates the classes, so that runs are not detected as duplicates.
        for entry in itertools.count(run.seed):
            run.evaluate([[0, 0]] * (self.period - 1) + [[entry % 5, 9 - entry % 5]])


class EvenSum(vb.Problem):
    space = vb.Space(3, 0, 9)

    def value(self, states):
        return -(states.sum(axis=1) % 2.0)


class Unbiased(vb.Searcher):
    """Trains on states whose first entry is 0, and then samples uniform states."""

    is_marked: bool = True

    def search(self, run):
        run.evaluate(run.random_states(600) * [0, 1, 1])
        if self.is_marked:
            run.begin_sampling()
        while True:
            run.evaluate(run.random_states(100))


def compute_sampling(results):
    return SamplingMeasure().compute(vb.Study("problem", results))


def run_seeds(searcher):
    return [vb.run(Antidiagonal, searcher, seed=seed, evals=400) for seed in range(3)]


def test_statistics_cover_only_the_evaluations_after_the_first_mark():
    vb.run(Antidiagonal, TwoPhases, evals=100, out="runs")
    results = [result.attach(Antidiagonal()) for result in vb.load("runs")]
    phase = compute_sampling(results).phases["two-phases"]
    assert phase.training_evaluations == 4
    assert phase.samples == 10
    assert phase.validity.value == 5 / 10
    assert phase.uniqueness.value == 3 / 5
    assert phase.novelty.value == 2 / 3
    assert phase.evaluations_per_new_class == 10 / 2


def test_shared_pretraining_counts_once_and_breaks_even_against_the_best_rival():
    pretrained = Periodic(period=10, pretraining=PRETRAINING_EVALUATIONS)
    results = run_seeds(pretrained) + run_seeds(Periodic()) + run_seeds(Periodic(period=200))
    costs = compute_sampling(results).pretraining[pretrained.spec]
    assert costs.pretraining_evaluations == PRETRAINING_EVALUATIONS
    assert costs.search_evaluations == 3 * 400
    assert costs.break_even.rival == "periodic"
    assert costs.break_even.target == 4
    assert costs.break_even.searches.value == PRETRAINING_EVALUATIONS / (400 - 40)


@pytest.mark.parametrize(("period", "expected_text"), [(10, "25"), (130, "never")])
def test_report_shows_the_break_even_point(period, expected_text):
    pretrained = Periodic(period=period, pretraining=PRETRAINING_EVALUATIONS)
    results = run_seeds(pretrained) + run_seeds(Periodic())
    study = vb.Study("antidiagonal", results)
    section = SamplingMeasure().section(study, compute_sampling(results))
    assert section.blocks[-1].rows[0][-1].text.startswith(expected_text)
    assert vb.report(results, only="sampling").tables


def test_novelty_after_pretraining_needs_the_training_run():
    training = vb.run(Antidiagonal, Periodic(), evals=200)
    frozen = Periodic(period=10, pretraining=200, pretraining_seconds=training.seconds)
    sampling = vb.run(Antidiagonal, frozen, evals=50)
    assert compute_sampling([sampling]).phases[frozen.spec].novelty is None
    assert compute_sampling([sampling, training]).phases[frozen.spec].novelty.value == 3 / 5


@pytest.mark.parametrize("is_marked", [False, True])
def test_bias_ignores_a_marked_training_phase(is_marked, ample_ground_truth_time):
    searcher = Unbiased(is_marked=is_marked)
    results = [vb.run(EvenSum, searcher, seed=seed, evals=720) for seed in range(8)]
    verdict = compute_biases(vb.Study("even-sum", results)).verdicts[searcher.spec]
    assert verdict.biased is not is_marked
    assert verdict.biased is not None


def test_measure_does_not_apply_without_a_sampling_phase():
    mark_at_the_end = vb.run(Antidiagonal, TwoPhases, evals=4)
    assert not SamplingMeasure().applies(vb.Study("antidiagonal", [mark_at_the_end]))
