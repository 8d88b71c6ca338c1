"""The demonstration: a short campaign on three problems, and a report with every measure."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from vacuabench.api import run_campaign
from vacuabench.core.document import Figure, Section, Table, remove_details
from vacuabench.runner.plan import plan_jobs
from vacuabench.runner.suite import Suite
from vacuabench.utils.grouping import group_by
lazy from vacuabench.analysis.pipeline import Analysis, MeasureOutput, analyse_results
lazy from vacuabench.analysis.study import Study
lazy from vacuabench.measures.overview.report_sections import build_report_sections

_BUNDLE_EVALUATIONS = 1.2e6
_SUITE = {
    "seeds": 8,
    # The slowest runs come first, so that all cores stay busy until the end.
    "cases": [
        {
            "problems": "monad",
            "searchers": ["reinforce", "actor-critic"],
            "evals": _BUNDLE_EVALUATIONS,
            "seeds": 1,
        },
        {
            "problems": "monad",
            "searchers": ["ga", "metropolis", "random"],
            "evals": _BUNDLE_EVALUATIONS,
        },
        {
            "problems": "lines",
            "searchers": ["tempering", "metropolis"],
            "evals": _BUNDLE_EVALUATIONS,
        },
        {
            "problems": "adk",
            "searchers": "metropolis",
            "sweep": {"n": [1e3, 1e4, 1e5, 1e6]},
            "goal": 100,
            "evals": 1e8,
        },
        {
            "problems": "adk",
            "searchers": ["metropolis", "metropolis:reshuffle=restart", "uniform"],
            "goal": 100,
            "evals": 1e8,
        },
    ],
}
_PROBLEMS_BY_MEASURE = {
    "results": ("monad", "lines"),
    "efficiency": ("monad", "lines"),
    "scaling": (),
    "bias": ("adk",),
    "completeness": ("monad", "lines"),
}
"""The specs of the problems that each measure is shown on. An empty tuple means all."""


class DemoReport(NamedTuple):
    """The whole report, its JSON data, and the excerpt for the terminal."""

    sections: list[Section]
    data: dict[str, Any]
    excerpt: list[Section]


def run_demo(output_directory: Path | None) -> DemoReport:
    """Run the campaign and build its report. Without `output_directory`, no run is kept."""
    jobs = plan_jobs(Suite.from_settings(_SUITE))
    with tempfile.TemporaryDirectory() as temporary_directory:
        results = run_campaign(jobs, output_directory or Path(temporary_directory))
        outputs: list[MeasureOutput] = []
        for measure, specs in _PROBLEMS_BY_MEASURE.items():
            selected_results = [
                result for result in results if not specs or result.record.problem.spec in specs
            ]
            if measure == "scaling":  # the other searchers have only one size
                selected_results = [
                    result for result in results if result.record.searcher.spec == "metropolis"
                ]
            outputs += analyse_results(selected_results, [measure]).outputs
        analysis = Analysis(Study("", results), outputs)
        sections = build_report_sections(analysis)
        return DemoReport(sections, analysis.to_json_data(), _select_excerpt(sections))


def _select_excerpt(sections: list[Section]) -> list[Section]:
    """Keep the summary, and one block of each measure: the first figure of all, or else a table."""
    summary, *other_sections = remove_details(sections)
    all_blocks = [*section.blocks for section in other_sections]
    first_figure = next(block for block in all_blocks if isinstance(block, Figure))
    excerpt = [summary]
    # A section's title starts with the name of its measure.
    for section, *_ in group_by(other_sections, lambda part: part.title.split()[0]).values():
        tables = [block for block in section.blocks if isinstance(block, Table)]
        if any(block is first_figure for block in section.blocks):
            excerpt.append(replace(section, blocks=[first_figure]))
        elif tables:
            excerpt.append(replace(section, blocks=[tables[0]]))
    return excerpt
