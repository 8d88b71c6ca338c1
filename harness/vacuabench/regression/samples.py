"""The samples of each case, from a directory of runs, a baseline or pytest-benchmark's JSON."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from vacuabench.analysis.cost_metrics import TIME_METRIC
from vacuabench.analysis.measure import Measure, Metric
from vacuabench.analysis.pooling import MIN_MATCHING_EVENTS
from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.core.budget import Status
from vacuabench.regression.baselines import iter_committed_texts, summarize_runs
from vacuabench.storage.score_files import (
    RunSummary,
    format_validation_error,
    parse_json_object,
    validate_scores,
)
from vacuabench.storage.store import load_runs
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import RUN_SUFFIX, read_text
from vacuabench.utils.grouping import group_by

DEFAULT_TIMER = "perf_counter"
_HISTORY_LENGTH = 16
_MAX_INTERPOLATED_ROUNDS = 30
_MIN_ROUND_SECONDS = 1e-12

type _Seconds = Annotated[float, pydantic.Field(ge=0, le=1e30, allow_inf_nan=False, strict=True)]


@dataclass(frozen=True)
class BenchmarkSamples:
    """The data of one case: a searcher on a problem with one budget, or one plain benchmark."""

    label: str = ""
    """The name of the case without its budget. For pytest-benchmark, the name of the test."""
    runs: list[RunSummary] = field(default_factory=list)
    """The complete runs, without duplicates."""
    error_message: str = ""
    """Why the first incomplete run ended, if there is one."""
    round_times: MetricSample | None = None
    """The times of a plain benchmark, which has no runs."""
    timer: str = DEFAULT_TIMER
    """The clock function that measured `round_times`."""
    has_contended_rounds: bool = False

    def get_sample(self, metric: Metric, other: Self | None = None) -> MetricSample | None:
        """Return the values of a metric, in a unit that is comparable with `other`."""
        if not self.runs:
            return self.round_times if metric == TIME_METRIC else None
        if metric.read:
            return metric.read(self.runs, other.runs if other and other.runs else self.runs)
        measured_runs = [run for run in self.runs if metric.name in run.measured]
        if not measured_runs:
            return None
        values = np.array([run.measured[metric.name] for run in measured_runs])
        return MetricSample(values, [run.seed for run in measured_runs], metric.unit)

    def drop_seeds(self, seeds: Collection[int]) -> Self:
        """Return a copy without the runs of `seeds`."""
        return replace(self, runs=[run for run in self.runs if run.seed not in seeds])


type Cases = dict[str, BenchmarkSamples]
"""Samples by the name of their case."""


def load_cases(path: Path, measures: Sequence[Measure] | None = None) -> Cases:
    """Read one side of a comparison.

    Args:
        path: A directory of runs, a run file, a baseline file, or pytest-benchmark's JSON.
        measures: The measures that observe stored runs. By default, all that are installed.

    Raises:
        InputError: If `path` is none of these, or a run file is damaged.
    """
    if path.exists() and not path.is_dir() and path.suffix != RUN_SUFFIX:
        return _parse_cases(read_text(path), path)
    results, error_messages = load_runs([path])
    if error_messages:
        raise InputError(" ".join(error_messages))
    return group_into_cases(summarize_runs(results, measures))


def load_history(path: Path) -> list[Cases]:
    """Return the latest committed versions of a baseline file, oldest first."""
    versions = []
    if path.is_file():
        for text in iter_committed_texts(path, _HISTORY_LENGTH):
            with contextlib.suppress(InputError):  # The file was not yet a baseline.
                versions.append(_parse_cases(text, path))
    return versions


def group_into_cases(summaries: Sequence[RunSummary]) -> Cases:
    """Group summaries by searcher, problem and budget. Skipped runs are excluded."""
    groups = group_by(
        (run for run in summaries if run.status is not Status.SKIPPED),
        lambda run: (f"{run.searcher} on {run.problem}", str(run.budget)),
    )
    return {
        f"{label}, {budget}": _create_case(label, runs) for (label, budget), runs in groups.items()
    }


def _create_case(label: str, runs: list[RunSummary]) -> BenchmarkSamples:
    duplicates = group_by((run for run in runs if run.status.is_complete), _get_duplicate_key)
    error_messages = (
        f"seed {run.seed} {run.status}: {run.reason}" for run in runs if not run.status.is_complete
    )
    independent_runs = [group[0] for group in duplicates.values()]
    return BenchmarkSamples(label, independent_runs, next(error_messages, ""))


def _get_duplicate_key(run: RunSummary) -> object:
    """Return a key that is equal for runs with the same solutions at the same evaluations."""
    if run.digest and run.classes >= MIN_MATCHING_EVENTS:
        return run.digest, run.evaluations
    return run.seed


class _Statistics(pydantic.BaseModel):
    data: list[_Seconds] = []
    rounds: pydantic.PositiveInt = 1
    q1: _Seconds | None = None
    median: _Seconds | None = None
    q3: _Seconds | None = None


class _ExtraInfo(pydantic.BaseModel):
    vacuabench: dict[str, Any] | None = None
    calibration_seconds: _Seconds | None = None
    contended: bool = False


class _Benchmark(pydantic.BaseModel):
    fullname: str
    stats: _Statistics
    extra_info: _ExtraInfo = _ExtraInfo()
    timer: str = pydantic.Field(
        DEFAULT_TIMER, validation_alias=pydantic.AliasPath("options", "timer")
    )


class _BenchmarkFile(pydantic.BaseModel):
    benchmarks: list[_Benchmark]
    cpu: str = pydantic.Field(
        "",
        # Before 2020, pytest-benchmark called it `brand`.
        validation_alias=pydantic.AliasChoices(
            pydantic.AliasPath("machine_info", "cpu", "brand_raw"),
            pydantic.AliasPath("machine_info", "cpu", "brand"),
        ),
    )


def _parse_cases(text: str, source_path: Path) -> Cases:
    data = parse_json_object(text, source_path)
    if "benchmarks" not in data:
        return group_into_cases(validate_scores(data, source_path))
    try:
        file = _BenchmarkFile.model_validate(data)
    except pydantic.ValidationError as error:
        raise InputError(
            f"{source_path} is not the JSON of pytest-benchmark: {format_validation_error(error)}."
        ) from None
    cpu = "" if file.cpu.lower() == "unknown" else file.cpu
    return {
        benchmark.fullname: _convert_benchmark(benchmark, cpu, source_path)
        for benchmark in file.benchmarks
    }


def _convert_benchmark(benchmark: _Benchmark, cpu: str, source_path: Path) -> BenchmarkSamples:
    extra_info = benchmark.extra_info
    if extra_info.vacuabench is not None:
        summaries = validate_scores(extra_info.vacuabench, source_path)
        runs = [run for run in summaries if run.status is not Status.SKIPPED]
        return _create_case(benchmark.fullname, runs)
    stats = benchmark.stats
    times = np.array(stats.data)
    if not stats.data:
        # A saved benchmark may have only its quartiles, from which rounds are then interpolated.
        quartiles = [value for value in (stats.q1, stats.median, stats.q3) if value is not None]
        if len(quartiles) < 3:
            raise InputError(
                f"{source_path} has neither times nor quartiles for {benchmark.fullname}."
            )
        positions = np.linspace(0, 2, min(stats.rounds, _MAX_INTERPOLATED_ROUNDS))
        times = np.interp(positions, range(3), quartiles)
    round_times = MetricSample(
        values=np.maximum(times, _MIN_ROUND_SECONDS),
        seeds=None,
        unit="seconds per round",
        cpu=cpu,
        calibration_seconds=extra_info.calibration_seconds,
    )
    return BenchmarkSamples(
        label=benchmark.fullname,
        round_times=round_times,
        timer=benchmark.timer.rpartition(".")[2],
        has_contended_rounds=extra_info.contended,
    )
