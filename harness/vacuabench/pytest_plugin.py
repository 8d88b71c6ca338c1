"""The `track_searcher` fixture for pytest-benchmark. pytest loads this module by entry point."""

import json
import time
from collections.abc import Callable, Generator, Iterable
from typing import Any

import pytest

lazy from vacuabench.registry import components
lazy from vacuabench.regression.baselines import summarize_runs
lazy from vacuabench.runner.in_process import run
lazy from vacuabench.storage.result import Result
lazy from vacuabench.storage.score_files import format_scores
lazy from vacuabench.utils.cpu_wait import is_contended, read_cpu_wait_seconds
lazy from vacuabench.utils.errors import InputError


@pytest.fixture
def track_searcher(benchmark: Any) -> Callable[..., list[Result]]:
    """`track_searcher(problem, searcher, seeds=10, **budget)` runs one round for each seed.

    `seeds` is a count or a list. The call returns the results, and stores their summaries in the
    benchmark's JSON, where `vacuabench compare` reads them.
    """

    def track(
        problem: Any, searcher: Any, seeds: int | Iterable[int] = 10, **run_options: Any
    ) -> list[Result]:
        seed_list = list(seeds if isinstance(seeds, Iterable) else range(seeds))
        if not seed_list:
            raise InputError(f"seeds must select at least one seed, got {seeds!r}.")
        problem = components.problem(problem)
        results: list[Result] = []

        def run_unrecorded() -> None:
            options = {name: value for name, value in run_options.items() if name != "out"}
            run(problem, searcher, seed=seed_list[0], **options)

        def run_next_seed() -> None:
            if len(results) < len(seed_list):
                results.append(run(problem, searcher, seed=seed_list[len(results)], **run_options))
            else:
                run_unrecorded()  # --benchmark-cprofile adds calls after the timed rounds.

        if not benchmark.disabled:
            run_unrecorded()  # Compilation and set-up stay outside the timed rounds.
        benchmark.pedantic(run_next_seed, rounds=len(seed_list))
        while len(results) < len(seed_list):  # A disabled benchmark, as under xdist, runs once.
            run_next_seed()
        benchmark.extra_info["vacuabench"] = json.loads(format_scores(summarize_runs(results)))
        return results

    return track


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Mark a plain benchmark that waited for a CPU, so that `compare` does not judge its time."""
    fixtures = getattr(item, "funcargs", {})
    extra_info = getattr(fixtures.get("benchmark"), "extra_info", None)
    if extra_info is None or "track_searcher" in fixtures:
        return (yield)
    start_wait_seconds = read_cpu_wait_seconds() or 0
    start_time = time.perf_counter()
    try:
        return (yield)
    finally:
        elapsed_seconds = time.perf_counter() - start_time
        wait_seconds = (read_cpu_wait_seconds() or 0) - start_wait_seconds
        if is_contended(wait_seconds, elapsed_seconds):
            extra_info["contended"] = True
