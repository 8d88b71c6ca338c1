"""Synthetic costs for the tests of the statistics, and the figures that docs/measures.md quotes.

`python tests/simulation.py` prints those figures. With `--real` it also calibrates on real runs.
"""

import collections
import math
import sys

import numpy as np

import vacuabench as vb
from vacuabench.statistics.costs import Costs, estimate_expected_cost
from vacuabench.statistics.growth import fit_growth
from vacuabench.statistics.ranking import rank_costs
from vacuabench.statistics.richness import compute_chao_bound, compute_chapman_bound

CLASS_COUNT = 693
LINE_BUNDLE_BUDGET = 4e6
SIZE_RANGES = [
    (4, 5, 6, 7),
    (10, 20, 30, 40, 50),
    (100, 200, 400, 800),
    (10, 100, 1000, 10**4, 10**5),
]
NON_EXPONENTIAL_LAWS = {
    "a + bN": lambda size, sizes: 3 * sizes[1] + size,
    "N log N": lambda size, sizes: size * math.log(size),
    "a + N²": lambda size, sizes: 3 * sizes[1] ** 2 + size**2,
    "N³": lambda size, sizes: size**3,
    "an early step": lambda size, sizes: 100 if size >= sizes[1] else 1,
    "a late step": lambda size, sizes: 100 if size >= sizes[-2] else 1,
    "a last step": lambda size, sizes: 100 if size >= sizes[-1] else 1,
}
# Median evaluations of tempering to the first line bundle sum, at h = 5 to 10.
MEDIAN_SERIES = {
    "flat": [1e5] * 6,
    "listed manifolds": [77e3, 84e3, 134e3, 239e3, 366e3, 1.2e6],
    "random manifolds": [103e3, 54e3, 96e3, 136e3, 353e3, 788e3],
}


def censor(costs, budget=math.inf, instances=()):
    return Costs(np.minimum(costs, budget), np.asarray(costs) <= budget, instances)


def compute_coverage(estimates, true_value):
    return np.mean(
        [
            estimate.low is not None and estimate.low <= true_value <= estimate.high
            for estimate in estimates
        ]
    )


def draw_instance_costs(rng, instance_means, seed_count, budget=math.inf):
    """Draw exponential costs around each instance's mean."""
    means = np.repeat(instance_means, seed_count)
    instances = [str(index // seed_count) for index in range(len(means))]
    return censor(rng.exponential(means), budget, instances)


def simulate_cost_intervals(run_count, budget=math.inf, heavy_tailed=False, trials=2000):
    """Estimate costs whose true mean is 1."""
    rng = np.random.default_rng(run_count)
    shape = trials, run_count
    costs = rng.lognormal(-0.5, 1, shape) if heavy_tailed else rng.exponential(size=shape)
    return [estimate_expected_cost(censor(sample, budget)) for sample in costs]


def simulate_family_coverage(instance_count, scatter, trials=400):
    """Return how often the interval over instances covers the mean of a log-normal family."""
    rng = np.random.default_rng(instance_count)
    means = rng.lognormal(-(scatter**2) / 2, scatter, (trials, instance_count))
    estimates = [estimate_expected_cost(draw_instance_costs(rng, row, 5)) for row in means]
    return compute_coverage(estimates, 1)


def compute_chao_bound_from_incidence(incidence):
    """`incidence` has a row for each run and a column for each class, true where it was found."""
    run_counts = incidence.sum(axis=0)
    counts = np.transpose([(incidence & (run_counts == count)).sum(axis=1) for count in (1, 2, 3)])
    return compute_chao_bound(np.count_nonzero(run_counts), counts)


def simulate_richness_bounds(hits_per_class, trial_count):
    """Return Chao's and Chapman's bounds from 6 runs on equally likely classes."""
    hits = np.random.default_rng(1).poisson(hits_per_class / 6, (trial_count, 6, CLASS_COUNT))
    chao_bounds = [compute_chao_bound_from_incidence(trial > 0) for trial in hits]
    halves = zip(hits[:, :3].any(axis=1), hits[:, 3:].any(axis=1), strict=True)
    chapman_bounds = [
        compute_chapman_bound(first.sum(), second.sum(), (first & second).sum())
        for first, second in halves
    ]
    return np.array(chao_bounds), np.array(chapman_bounds)


def _rank_lognormal_costs(rng, scales):
    samples = [censor(scale * rng.lognormal(0, 0.5, 5)) for scale in scales]
    return rank_costs({str(index): sample for index, sample in enumerate(samples)})


def simulate_tenfold_power(searcher_count, trials=400):
    rng = np.random.default_rng(2)
    scales = [1] + [10] * (searcher_count - 1)
    rankings = (_rank_lognormal_costs(rng, scales) for _ in range(trials))
    return np.mean(["1" not in ranking.list_unseparated("0") for ranking in rankings])


def simulate_false_separations(searcher_count, trials=400):
    rng = np.random.default_rng(3)
    rankings = (_rank_lognormal_costs(rng, [1] * searcher_count) for _ in range(trials))
    return np.mean([ranking.is_separated.any() for ranking in rankings])


def simulate_paired_separations(factor, seed_counts=(3, 3), budgets=(10, 10), trials=200):
    """Return how often two searchers are separated on 20 instances with an ln scatter of 1.5."""
    rng = np.random.default_rng(5)
    separations = []
    for means in rng.lognormal(0, 1.5, (trials, 20)):
        first = draw_instance_costs(rng, means, seed_counts[0], budgets[0])
        second = draw_instance_costs(rng, factor * means, seed_counts[1], budgets[1])
        separations.append(rank_costs({"first": first, "second": second}).is_separated.any())
    return np.mean(separations)


def simulate_exponential_rate(law, size_ranges=SIZE_RANGES, scatters=(0.05, 0.2, 0.5), trials=10):
    rng = np.random.default_rng(4)
    series = (
        {size: censor(law(size, sizes) * rng.lognormal(0, scatter, 10)) for size in sizes}
        for sizes in size_ranges
        for scatter in scatters
        for _ in range(trials)
    )
    return np.mean([fit_growth(costs).law == "exponential" for costs in series])


def simulate_exponential_power(trials=100):
    return simulate_exponential_rate(
        lambda size, _: 2 ** (size / 4), SIZE_RANGES[1:2], [0.3], trials
    )


def simulate_instance_growths(medians, instance_count=30, seed_count=3, budget=1e7, trials=100):
    """Fit series at h = 5, 6, ... whose instances' ln cost scatters by 1.5 around `medians`."""
    rng = np.random.default_rng(6)

    def draw_costs(median):
        means = median * rng.lognormal(0, 1.5, instance_count)
        return draw_instance_costs(rng, means, seed_count, budget)

    return [fit_growth(dict(enumerate(map(draw_costs, medians), start=5))) for _ in range(trials)]


def simulate_flat_seed_growths(seed_count, trials=100):
    rng = np.random.default_rng(7)
    costs = rng.exponential(size=(trials, 5, seed_count))
    return [fit_growth(dict(enumerate(map(censor, rows), start=4))) for rows in costs]


def count_trends(growths):
    counts = collections.Counter(growth.trend for growth in growths)
    return collections.defaultdict(
        float, {trend: count / len(growths) for trend, count in counts.items()}
    )


def measure_adk_exponents(searcher, sizes, trials, seed_count=5):
    """Fit the cost of the first ADK solution, which is linear in N, on disjoint sets of seeds."""
    costs = {}
    for size in sizes:
        problem = vb.problem("adk", n=size)
        seeds = range(trials * seed_count)
        runs = (vb.run(problem, searcher, seed=seed, goal=1, evals=1e8) for seed in seeds)
        costs[size] = np.reshape([run.evaluations for run in runs], (trials, seed_count))
    return [
        fit_growth({size: censor(costs[size][trial].astype(float)) for size in sizes}).power.slope
        for trial in range(trials)
    ]


def measure_line_bundle_costs():
    """Return the evaluations to the first solution, with a row for each h from 5 to 10."""

    def measure_cost(h, instance):
        problem = vb.problem("lines", h=h, instance=instance, k_min=-2, k_max=2)
        result = vb.run(problem, "tempering", seed=instance, goal=1, evals=LINE_BUNDLE_BUDGET)
        return result.evaluations if result.classes else math.inf

    return np.array([[measure_cost(h, instance) for instance in range(30)] for h in range(5, 11)])


def fit_line_bundle_costs(costs):
    instances = list(map(str, range(len(costs[0]))))
    samples = (censor(row, LINE_BUNDLE_BUDGET, instances) for row in costs)
    return fit_growth(dict(enumerate(samples, start=5)))


def print_synthetic_figures():
    for budget, heavy_tailed in ((math.inf, False), (0.7, False), (math.inf, True)):
        samples = [simulate_cost_intervals(count, budget, heavy_tailed) for count in (5, 10, 30)]
        print("coverage", budget, heavy_tailed, [compute_coverage(sample, 1) for sample in samples])
    print("widest", max(cost.high / cost.value for cost in simulate_cost_intervals(5)))
    print("family", [simulate_family_coverage(count, 1.5, 1000) for count in (2, 5, 10, 30)])
    for hits_per_class in (0.3, 1, 3, 5, 10):
        bounds = simulate_richness_bounds(hits_per_class, 500)
        print("Chao, Chapman", hits_per_class, np.mean(np.array(bounds) <= CLASS_COUNT, axis=1))
    print("tenfold", [simulate_tenfold_power(count, 1000) for count in (2, 5, 30)])
    print("equals", [simulate_false_separations(count, 1000) for count in (2, 5, 30)])
    print("paired equals", simulate_paired_separations(1, (1, 10), (3, 30), 1000))
    print("paired threefold", simulate_paired_separations(3, trials=1000))
    for name, law in NON_EXPONENTIAL_LAWS.items():
        print("called exponential:", name, simulate_exponential_rate(law, trials=50))
    print("exponential", simulate_exponential_power(500))
    for name, medians in MEDIAN_SERIES.items():
        growths = simulate_instance_growths(medians, trials=1000)
        coverage = compute_coverage([growth.ratio for growth in growths], medians[-1] / medians[0])
        print(name, dict(count_trends(growths)), "coverage of the ratio", coverage)
    for seed_count in (3, 5, 10):
        print("flat", seed_count, dict(count_trends(simulate_flat_seed_growths(seed_count, 1000))))


def print_real_figures():
    for searcher in ("tempering", "metropolis"):
        exponents = measure_adk_exponents(searcher, (10**3, 10**4, 10**5, 10**6), trials=40)
        print("ADK exponent", searcher, compute_coverage(exponents, 1))
    costs = measure_line_bundle_costs()
    rng = np.random.default_rng(0)
    shuffled = [rng.permutation(costs.ravel()).reshape(costs.shape) for _ in range(400)]
    resampled = [[rng.choice(row, len(row)) for row in costs] for _ in range(200)]
    for name, samples in (("shuffled", shuffled), ("resampled", resampled)):
        print("line bundles", name, dict(count_trends(list(map(fit_line_bundle_costs, samples)))))


if __name__ == "__main__":
    print_synthetic_figures()
    if "--real" in sys.argv:
        print_real_figures()
