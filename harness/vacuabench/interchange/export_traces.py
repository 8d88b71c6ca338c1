"""Export of anytime curves in IOHprofiler's format. The objective is the number of classes.

A size series of problems is a function, the size is the dimension, and the instance seed plus 1 is
the instance.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vacuabench.formats.spec import parse_integer
from vacuabench.formats.text_files import open_text_output
from vacuabench.storage.labels import Labels
from vacuabench.storage.result import Result
from vacuabench.utils.files import write_text
from vacuabench.utils.grouping import group_by

_IOH_FORMAT_VERSION = "0.3.18"
_MAX_UINT16 = 65_535
"""iohinspector stores a dimension or an instance in 16 bits."""


def export_traces(runs_by_searcher: Mapping[str, Sequence[Result]], output_directory: Path) -> int:
    """Write a subdirectory of traces for each searcher.

    Args:
        runs_by_searcher: The independent runs of each searcher. Those without evaluations have no
            trace, and are excluded.
        output_directory: The directory that IOHprofiler's tools open.

    Returns:
        The number of traces.
    """
    searchers = {
        run: searcher
        for searcher, runs in runs_by_searcher.items()
        for run in runs
        if run.evaluations
    }
    runs = list(searchers)
    labels = Labels(run.record for run in runs)
    function_names = _assign_function_names(runs, labels)
    distinct_names = dict.fromkeys(function_names.values())
    function_ids = {name: number for number, name in enumerate(distinct_names, start=1)}
    traced_runs_by_searcher = group_by(runs, searchers.__getitem__)
    for number, (searcher, searcher_runs) in enumerate(traced_runs_by_searcher.items(), start=1):
        # Users' names appear only in the contents of files, never in their paths.
        directory = output_directory / f"algorithm{number}"
        for name, function_runs in group_by(searcher_runs, function_names.__getitem__).items():
            _write_function(directory, searcher, name, function_ids[name], function_runs)
    return len(runs)


def _assign_function_names(runs: list[Result], labels: Labels) -> dict[Result, str]:
    """Return each run's function name: its size series, or its family if the size is ambiguous."""
    names: dict[Result, str] = {}
    runs_by_size = group_by(
        runs, lambda run: (labels.get_size_series_label(run.record), run.record.problem.size)
    )
    for (series_name, size), size_runs in runs_by_size.items():
        families = {run: labels.get_family_label(run.record) for run in size_runs}
        if size > _MAX_UINT16 or len(set(families.values())) > 1:
            names |= families
        else:
            names |= dict.fromkeys(size_runs, series_name)
    return names


def _write_function(
    directory: Path, searcher: str, function_name: str, function_id: int, runs: list[Result]
) -> None:
    runs_by_dimension = group_by(runs, lambda run: min(run.record.problem.size, _MAX_UINT16))
    metadata = {
        "version": _IOH_FORMAT_VERSION,
        "suite": "vacuabench",
        "function_id": function_id,
        "function_name": function_name,
        "maximization": True,
        "algorithm": {"name": searcher, "info": runs[0].record.moves},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [
            _write_scenario(directory, function_id, dimension, dimension_runs)
            for dimension, dimension_runs in runs_by_dimension.items()
        ],
    }
    write_text(directory / f"IOHprofiler_f{function_id}.json", json.dumps(metadata, indent=1))


def _write_scenario(
    directory: Path, function_id: int, dimension: int, runs: list[Result]
) -> dict[str, Any]:
    """Write the data file of one dimension, and return its metadata."""
    data_path = f"data_f{function_id}/IOHprofiler_f{function_id}_DIM{dimension}.dat"
    run_metadata = []
    with open_text_output(directory / data_path) as file:
        for run in runs:
            trace = _compute_trace(run)
            file.write("evaluations raw_y\n")
            file.writelines(f"{evaluations} {count}\n" for evaluations, count in trace.items())
            best_cost = min(cost for cost, count in trace.items() if count == run.classes)
            best = {"evals": best_cost, "y": float(run.classes), "x": []}
            run_metadata.append({"instance": _get_instance(run), "evals": max(trace), "best": best})
    return {"dimension": dimension, "path": data_path, "runs": run_metadata}


def _get_instance(result: Result) -> int:
    instance_seed = result.record.problem.parameters.get("instance", "0")
    return (parse_integer(instance_seed) or 0) % _MAX_UINT16 + 1


def _compute_trace(result: Result) -> dict[int, int]:
    """Return class counts by evaluations. Readers detect a new run by its row for evaluation 1."""
    pretraining_cost = result.record.get_pretraining_cost("evaluations")
    found = result.found
    costs = found.stamps["evaluations"][found.first_of_class] + pretraining_cost
    counts = {cost: count for count, cost in enumerate(costs.tolist(), 1)}
    return {1: 0} | counts | {result.evaluations + pretraining_cost: result.classes}
