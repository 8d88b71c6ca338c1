"""Export of solutions from runs or from a census. They are written in batches of bounded size."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic_core

from vacuabench.core.problem import Problem
from vacuabench.formats.text_files import escape_formula, open_csv_writer, open_text_output
from vacuabench.ground_truth.census import Census
from vacuabench.interchange.file_formats import SOLUTION_FORMATS, get_file_format
from vacuabench.registry.versions import ComponentVersion
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Ints, States
from vacuabench.utils.errors import ContractError, InputError
from vacuabench.utils.files import atomic_file

_BATCH_ENTRY_COUNT = 1 << 20
_ANNOTATED_ROW_COUNT = 1 << 15
"""As Python objects, the annotations of a whole batch would take hundreds of megabytes."""


class SolutionBatch(NamedTuple):
    """States, and further columns with a value for each."""

    states: States
    columns: dict[str, list[Any]]


class SolutionStream(NamedTuple):
    """The solutions to export. `batches` can be iterated once."""

    problem: Problem
    solution_count: int
    batches: Iterable[SolutionBatch]


def stream_run_solutions(results: Sequence[Result], one_per_class: bool) -> SolutionStream:
    """Select each distinct solution, or one of each class, from runs on one problem.

    Raises:
        InputError: If the runs are on several problems, or their problem is not available, or their
            solutions do not solve its current version.
    """
    problem = _get_common_problem(results)
    version = ComponentVersion(problem)
    keys = np.concatenate([_get_keys(run.reverify(version), one_per_class) for run in results])
    is_first = np.zeros(len(keys), bool)
    is_first[np.unique(keys, return_index=True)[1]] = True

    def iter_batches() -> Iterator[SolutionBatch]:
        start = 0
        for result in results:
            for states in result.found.batches():
                yield SolutionBatch(states[is_first[start : start + len(states)]], {})
                start += len(states)

    return SolutionStream(problem, int(is_first.sum()), iter_batches())


def stream_census_classes(census: Census) -> SolutionStream:
    """Select one solution of each class of a census, with its orbit size if that is known."""
    batch_size = max(1, _BATCH_ENTRY_COUNT // census.problem.space.dimension)

    def iter_batches() -> Iterator[SolutionBatch]:
        for start in range(0, census.classes, batch_size):
            rows = slice(start, start + batch_size)
            columns = {}
            if census.orbit_sizes is not None:
                columns["orbit_size"] = census.orbit_sizes[rows].tolist()
            yield SolutionBatch(census.representatives[rows], columns)

    return SolutionStream(census.problem, census.classes, iter_batches())


def export_solutions(stream: SolutionStream, path: Path) -> None:
    """Write solutions in the format that the suffix of `path` selects."""
    writers = {
        "csv": _write_csv,
        "json": _write_json,
        "npy": _write_npy,
        "mathematica": _write_mathematica,
        "records": _write_records,
    }
    writers[get_file_format(path, SOLUTION_FORMATS)](stream, path)


def _get_common_problem(results: Sequence[Result]) -> Problem:
    specs = list(dict.fromkeys(result.record.problem.spec for result in results))
    if len(specs) > 1:
        raise InputError(
            f"The runs are on several problems. Choose one with -p: {'; '.join(specs)}"
        )
    if len({result.record.problem.input_files for result in results}) > 1:
        raise InputError(
            f"An input file of '{specs[0]}' changed between runs. Pass -p to select the runs on "
            "its current contents."
        )
    try:
        return results[0].problem
    except InputError as error:
        raise InputError(
            f"Cannot load the problem '{specs[0]}'. If it is defined in a file, pass that file "
            f"with -p, as for `run`. {error}"
        ) from None


def _get_keys(result: Result, one_per_class: bool) -> Ints:
    found = result.found
    return found.class_keys[found.stamps["class_number"]] if one_per_class else found.keys


def _iter_annotated_batches(stream: SolutionStream) -> Iterator[SolutionBatch]:
    for batch in stream.batches:
        for start in range(0, len(batch.states), _ANNOTATED_ROW_COUNT):
            rows = slice(start, start + _ANNOTATED_ROW_COUNT)
            columns = _annotate_states(stream.problem, batch.states[rows])
            columns |= {name: column[rows] for name, column in batch.columns.items()}
            yield SolutionBatch(batch.states[rows], columns)


def _annotate_states(problem: Problem, states: States) -> dict[str, list[Any]]:
    columns = {}
    for name, column in problem.annotate(states.astype(np.int64)).items():
        columns[name] = column.tolist() if isinstance(column, np.ndarray) else list(column)
        if len(columns[name]) != len(states):
            raise ContractError(
                f"{problem.name}.annotate returned {len(columns[name])} values in the column "
                f"'{name}' for {len(states)} states."
            )
    return columns


def _write_csv(stream: SolutionStream, path: Path) -> None:
    batches = _iter_annotated_batches(stream)
    first_batches = list(itertools.islice(batches, 1))
    header = [*stream.problem.columns(), *(first_batches[0].columns if first_batches else ())]
    # A lookup table of the entries as text is twice as fast as formatting each entry.
    lows, highs = stream.problem.space.bounds
    min_entry = int(lows.min())
    entry_texts = np.array([str(entry) for entry in range(min_entry, int(highs.max()) + 1)], object)
    with open_csv_writer(path, header) as writer:
        for states, columns in itertools.chain(first_batches, batches):
            state_columns = entry_texts[states.T.astype(np.intp) - min_entry].tolist()
            other_columns = [map(escape_formula, column) for column in columns.values()]
            writer.writerows(zip(*state_columns, *other_columns, strict=True))


def _write_json(stream: SolutionStream, path: Path) -> None:
    with atomic_file(path) as file:
        file.write(f'{{"problem": {json.dumps(stream.problem.spec)}, "solutions": ['.encode())
        separator = b"\n"
        for states, columns in _iter_annotated_batches(stream):
            keys = ["state", *columns]
            for values in zip(stream.problem.nest(states), *columns.values(), strict=True):
                file.write(separator + _encode_json(dict(zip(keys, values, strict=True))))
                separator = b",\n"
        file.write(b"\n]}\n")


def _encode_json(value: Any) -> bytes:
    """Encode JSON, with numpy values as built-ins, NaN and infinity as null, and others as text."""
    return pydantic_core.to_json(value, inf_nan_mode="null", fallback=_convert_to_builtin)


def _convert_to_builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _write_mathematica(stream: SolutionStream, path: Path) -> None:
    with open_text_output(path) as file:
        file.write("{")
        separator = "\n"
        for batch in stream.batches:
            for entries in stream.problem.nest(batch.states):
                text = json.dumps(entries, default=_convert_to_builtin)
                file.write(separator + text.replace("[", "{").replace("]", "}"))
                separator = ",\n"
        file.write("\n}\n")


def _write_records(stream: SolutionStream, path: Path) -> None:
    with open_text_output(path) as file:
        for batch in stream.batches:
            text = stream.problem.format_records(batch.states)
            if text is None:
                raise InputError(
                    f"The problem '{stream.problem.name}' has no text format of its own, so {path} "
                    "cannot be written. Use .csv, .json, .npy or .m."
                )
            file.write(text)


def _write_npy(stream: SolutionStream, path: Path) -> None:
    space = stream.problem.space
    header = {
        "descr": space.dtype.str,
        "fortran_order": False,
        "shape": (stream.solution_count, space.dimension),
    }
    with atomic_file(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for batch in stream.batches:
            file.write(batch.states.astype(space.dtype, copy=False).tobytes())
