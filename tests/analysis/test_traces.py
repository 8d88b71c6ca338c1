import tracemalloc

import pytest

import vacuabench as vb

SOLUTION_COUNT = 40_000

pytestmark = pytest.mark.usefixtures("no_ground_truth_time")


class AllSolutions(vb.Problem):
    n: int = 8
    space = vb.Space(8, low=0, high=99)
    size_parameters = ("n",)

    @property
    def size(self):
        return "N", self.n

    def value(self, states):
        return 0 * states[:, 0]


def measure_peak_bytes(directories, measure):
    results = vb.load(*directories)
    tracemalloc.start()
    try:
        vb.report(results, only=measure)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("measure", ["efficiency", "scaling"])
def test_report_memory_does_not_grow_with_run_count(measure):
    directories = [f"seed{seed}" for seed in range(8)]
    for seed, directory in enumerate(directories):
        for size in (8, 9):
            vb.run(AllSolutions(n=size), "random", seed=seed, evals=SOLUTION_COUNT, out=directory)
    # Warm up, to exclude imports from the measurement.
    vb.report(directories[:2], only=measure)
    large_peak_bytes = measure_peak_bytes(directories, measure)
    small_peak_bytes = measure_peak_bytes(directories[:2], measure)
    # Retaining a float per solution of the 12 additional runs would take 96 * SOLUTION_COUNT bytes.
    assert large_peak_bytes - small_peak_bytes < 32 * SOLUTION_COUNT
