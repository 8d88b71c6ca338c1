"""Measures how often the test of bias flags exact samplers, and samplers with an injected bias.

`python tests/calibrate_bias.py [CASE...]` prints the figures that docs/measures.md quotes.
"""

import functools
import sys

import numpy as np

import vacuabench as vb
from known_counts import FluxShell
from support import search_with
from vacuabench.analysis.study import Study
from vacuabench.measures.bias.levels import LevelEvents
from vacuabench.measures.bias.reference import find_reference
from vacuabench.measures.bias.uniformity import UniformityTest
from vacuabench.problems.monad import Monad

RUN_COUNT = 5
SAMPLE_SIZE = 1000
MIN_COMMON_FREQUENCY = 0.05
BATCH_SIZE = 2000


class MonadWithoutCensus(Monad):
    def census_plan(self):
        raise vb.InputError("The census is hidden.")


def create_exact_sampler(problem):
    """Return a function that takes a generator and returns uniform solutions."""
    if isinstance(problem, FluxShell):
        return functools.partial(problem.sample_exactly, BATCH_SIZE)
    if sampler := problem.uniform_sampler():
        return sampler.draw
    census = vb.census("monad")

    def draw(rng):
        classes = rng.choice(census.classes, BATCH_SIZE, p=census.orbit_sizes / census.states)
        return census.problem.random_images(census.representatives[classes], rng)

    return draw


def omit_common_level(problem, draw, rng):
    """Return a sampler that never sets one random entry to one of its common levels."""
    entry = rng.integers(problem.space.dimension)
    entries = np.concatenate([draw(rng)[:, entry] for _ in range(3)])
    levels, counts = np.unique(entries, return_counts=True)
    level = rng.choice(levels[counts >= MIN_COMMON_FREQUENCY * len(entries)])

    def draw_filtered(rng):
        states = draw(rng)
        return states[states[:, entry] != level]

    return draw_filtered


def omit_fifth_of_classes(problem, draw, rng):
    """Return a sampler that never draws a random fifth of the classes."""
    multipliers = rng.integers(1, 10**6, problem.space.dimension)

    def draw_filtered(rng):
        states = draw(rng)
        return states[problem.canonical(states) @ multipliers % 1_000_003 % 5 != 0]

    return draw_filtered


def keep_exact(problem, draw, rng):
    """Return an exact sampler that evaluates each draw up to five times."""
    repeat_count = rng.integers(1, 6)
    return lambda rng: draw(rng).repeat(repeat_count, axis=0)


def run_sampler(problem, draw, seed):
    def search(run):
        distinct_states = set()
        while len(distinct_states) < SAMPLE_SIZE:
            if len(states := draw(run.rng)):
                run.evaluate(states)
                distinct_states.update(map(bytes, np.ascontiguousarray(states)))

    return search_with(search, problem, seed=seed)


def measure_detection_rates(problem, sampler_variants, trial_count, first_seed=0):
    """Return for each sampler variant the fraction of 5-run trials that are flagged as biased."""
    draw = create_exact_sampler(problem)
    events = LevelEvents(problem)
    study = Study("", [vb.run(problem, "random", evals=1)])
    test = UniformityTest(problem, events, find_reference(study, problem, events))
    rates = {}
    for create_variant in sampler_variants:
        verdicts = []
        for trial in range(first_seed, first_seed + trial_count):
            draw_variant = create_variant(problem, draw, np.random.default_rng(trial))
            seeds = range(RUN_COUNT * trial, RUN_COUNT * (trial + 1))
            verdict, _, _ = test.test_runs(
                [run_sampler(problem, draw_variant, seed) for seed in seeds]
            )
            verdicts.append(bool(verdict.biased))
        rates[create_variant.__name__] = float(np.mean(verdicts))
    return rates


CASES = {
    "adk, N = 32": ("adk:n=32,delta=1e-3", False),
    "adk, N = 200": ("adk:n=200", False),
    "monad": ("monad", False),
    "monad without census": (MonadWithoutCensus, True),
    "numpy flux shell": (FluxShell, True),
}
"""Each problem, and whether its reference is an estimate."""


def calibrate_case(name):
    """Make 200 trials of an exact sampler and 50 of each biased one, on 10 references."""
    spec, uses_estimate = CASES[name]
    problem = vb.problem(spec)
    sampler_variants = [omit_common_level]
    if not problem.space.is_binary:
        sampler_variants.append(omit_fifth_of_classes)
    rates = []
    for seed in range(10):
        if uses_estimate:
            vb.estimate_counts(problem, evals=3e7, seed=seed, fresh=True)
        exact_rates = measure_detection_rates(problem, [keep_exact], 20, 20 * seed)
        rates.append(exact_rates | measure_detection_rates(problem, sampler_variants, 5, 5 * seed))
    return {key: round(float(np.mean([rate[key] for rate in rates])), 3) for key in rates[0]}


if __name__ == "__main__":
    for case_name in sys.argv[1:] or CASES:
        print(case_name, calibrate_case(case_name), flush=True)
