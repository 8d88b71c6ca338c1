"""A problem and searchers that produce real runs with predetermined costs."""

import contextvars
import itertools

import numpy as np

import vacuabench as vb

_current_script = contextvars.ContextVar("script")
"""The gap, seed and class count. Not searcher parameters, because only equal specs are pooled."""


class GridProblem(vb.Problem):
    """The solutions are the states (0, row, column) with `20 * row + column < classes`."""

    name = "grid"
    h: int = 4
    instance: int = 0
    classes: int = 400
    space = vb.Space(3, low=0, high=19)
    size_parameters = ("h",)

    @property
    def size(self):
        return "h", self.h

    def value(self, states):
        return -states[:, 0] - (20 * states[:, 1] + states[:, 2] >= self.classes)


class ScriptedSearcher(vb.Searcher):
    """Evaluates a new solution every `gap` evaluations. The seed selects the first solution."""

    name = "scripted"

    def search(self, run):
        gap, seed, class_count = _current_script.get()
        for index in itertools.count():
            states = np.ones((gap, 3), int)
            if index < class_count:
                states[-1] = 0, *divmod((seed + index) % class_count, 20)
            run.evaluate(states)


def run_script(problem=None, searcher=ScriptedSearcher, *, gap, seed=0, evals=1000, **options):
    """Run `searcher` so that class k costs `k * gap` evaluations. Sets `cpu_wait_seconds` to 0."""
    problem = problem or GridProblem()
    _current_script.set((gap, seed, problem.classes))
    result = vb.run(problem, searcher, seed=seed, evals=evals, **options)
    return edit_record(result, cpu_wait_seconds=0.0)


def edit_record(result, **fields):
    return result.with_record(result.record.model_copy(update=fields))


class PeriodicSearcher(vb.Searcher):
    """Finds a new class of `GridProblem` once in every `period + seed * jitter` evaluations."""

    name = "periodic"
    period: int = 10
    jitter: int = 0
    unused: float | None = None

    def search(self, run):
        for index in run.rng.permutation(GridProblem.classes):
            states = np.ones((self.period + run.seed * self.jitter, 3), int)
            states[-1] = 0, *divmod(index, 20)
            run.evaluate(states)


def run_seeds(searcher, seed_count=3, problem=GridProblem, **options):
    """Run `searcher` with the first `seed_count` seeds, by default for 1,000 evaluations."""
    options = {"evals": 1000} | options
    return [vb.run(problem, searcher, seed=seed, **options) for seed in range(seed_count)]


def get_summary(report):
    """Return the sentences of a report's summary."""
    return [block.text for block in report.sections[0].blocks]
