"""Checks of a measure against its contract, on a few short runs."""

import functools
import json

from vacuabench.analysis.measure import Measure
from vacuabench.analysis.pipeline import analyse_results
from vacuabench.analysis.run_summaries import observe_metrics
from vacuabench.measures.overview.report_sections import build_report_sections
from vacuabench.plugin_tools.check_result import CheckResult, run_check
from vacuabench.rendering.markdown import render_markdown
from vacuabench.runner.in_process import run
from vacuabench.storage.result import Result
from vacuabench.utils.errors import ContractError

# Two sizes with many solutions, and a problem on which no run finds any.
_EVALUATIONS_BY_PROBLEM = frozendict(
    {"adk:n=24,delta=0.01": 3000, "adk:n=32,delta=0.01": 3000, "monad": 100}
)
_SEARCHERS = ("metropolis", "random")
_SEED_COUNT = 3


def check_measure(measure: Measure) -> list[CheckResult]:
    """Apply a measure to runs with and without solutions."""
    return [
        run_check(
            "report",
            lambda: _check_report(measure),
            "Handle runs without solutions, or return None from `compute`.",
        ),
        run_check(
            "metrics",
            lambda: _check_metrics(measure),
            "Return a number from `observe` for each `vb.Metric`, under the same name.",
        ),
    ]


@functools.cache
def _create_sample_runs() -> tuple[Result, ...]:
    return tuple(
        run(problem, searcher, seed=seed, evals=evaluation_count)
        for problem, evaluation_count in _EVALUATIONS_BY_PROBLEM.items()
        for searcher in _SEARCHERS
        for seed in range(_SEED_COUNT)
    )


def _check_report(measure: Measure) -> None:
    analysis = analyse_results(_create_sample_runs(), [measure])
    render_markdown(build_report_sections(analysis))
    json.dumps(analysis.to_json_data(), default=str)
    for note in analysis.study.notes:
        if note.startswith(f"The measure '{measure.name}'"):
            raise ContractError(note)


def _check_metrics(measure: Measure) -> None:
    """Detect a name that differs between `observe` and `metrics`.

    Score files may keep more observations than the gate tests, and a metric may not apply to the
    sample runs. So an unlisted observation is an error only if some metric is never observed.
    """
    observed_names = {*observe_metrics(measure, result) for result in _create_sample_runs()}
    metrics = measure.metrics()
    unlisted_names = observed_names - {metric.name for metric in metrics}
    has_unobserved_metric = any(
        metric.read is None and metric.name not in observed_names for metric in metrics
    )
    if unlisted_names and (has_unobserved_metric or not metrics):
        raise ContractError(
            f"`observe` returns '{min(unlisted_names)}', which `metrics` does not list."
        )
