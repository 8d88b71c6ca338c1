"""The outcome of a run."""

import functools
import pickle
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench.core.budget import Status
from vacuabench.core.problem import Problem
from vacuabench.engine.curves import Curve
from vacuabench.engine.output_directory import OutputDirectory
from vacuabench.engine.solutions import Solutions
from vacuabench.formats.html_repr import format_html_repr
from vacuabench.formats.numbers import format_duration
from vacuabench.registry.components import get_registry
from vacuabench.registry.plugin_files import is_plugin_file_name
from vacuabench.registry.versions import ComponentVersion, compute_input_files_digest
from vacuabench.storage.array_source import ArraySource
from vacuabench.storage.record import Record
from vacuabench.storage.run_file import Contents, write_run
from vacuabench.storage.run_paths import create_run_path, get_output_directory
from vacuabench.utils.arrays import State, States
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import translate_write_errors
lazy from vacuabench.engine.verification import reclassify_solutions, verify_solutions

_CACHED_PROBLEM_COUNT = 2


class Result:
    """What one run spent and found. `vb.run`, `vb.run_suite` and `vb.load` return these.

    No method changes a result, and its arrays are read-only. A stored result reads them from its
    file when they are asked for, and does not keep them. A result can be pickled.

    Args:
        record: The header of the run.
        contents: The run's arrays. Without them, they are read from `path`.
        problem: The run's problem. Without one, it is constructed from the record.
        path: The run file.
        temporary_output: The output directory of a run that has no file.

    Attributes:
        record: Everything about the run apart from its arrays, such as its specs and seed.
    """

    def __init__(
        self,
        record: Record,
        contents: Contents | None = None,
        problem: Problem | None = None,
        path: Path | None = None,
        temporary_output: OutputDirectory | None = None,
    ) -> None:
        self.record = record
        self._arrays = ArraySource(contents, path)
        self._problem = problem
        self._path = path
        self._absolute_path = path.absolute() if path else None
        self._temporary_output = temporary_output

    @property
    def path(self) -> Path | None:
        """The file that it was loaded from, or that `out` stored it in."""
        return self._path

    @property
    def output_directory(self) -> Path | None:
        """The directory with the files that the searcher wrote, or None if it asked for none."""
        if self._absolute_path:
            directory = get_output_directory(self._absolute_path)
            return directory if directory.is_dir() else None
        return self._temporary_output.existing_path if self._temporary_output else None

    @property
    def status(self) -> Status:
        """Why the run ended."""
        return self.record.status

    @property
    def evaluations(self) -> int:
        """The number of values that the run computed."""
        return self.record.evaluations

    @property
    def seconds(self) -> float:
        """The time of the search alone, without set-up, compilation or verification."""
        return self.record.seconds

    @property
    def classes(self) -> int:
        """The number of inequivalent solutions."""
        return self.record.classes

    @property
    def best_value(self) -> float | None:
        """The highest value evaluated, or None for a run that was stored without it."""
        curve = self.best_curve
        return float(curve.values[-1]) if curve and len(curve.values) else None

    @property
    def best_state(self) -> State | None:
        """The first state with `best_value`. None above 10,000 entries, and in older runs."""
        return self.contents.best_state

    @property
    def best_curve(self) -> Curve | None:
        """The highest value so far against evaluations, or None if it was not stored."""
        return self.contents.best

    @property
    def solutions(self) -> States:
        """The distinct solutions in order of discovery, one in each row. Refused above 2 GB."""
        return self._arrays.get_states()

    def iter_solutions(self) -> Iterator[State]:
        """Iterate over the solutions without building one array of them.

        Returns:
            An iterator over the distinct solutions, in order of discovery.
        """
        return iter(self.found)

    @property
    def found(self) -> Solutions:
        """The solutions in compact form, with their stamps, hits and classes."""
        return self.contents.found

    @property
    def curves(self) -> Mapping[str, Curve]:
        """What the searcher logged, by name."""
        return self.contents.curves

    @property
    def contents(self) -> Contents:
        """All of its arrays."""
        return self._arrays.get_contents()

    @property
    def problem(self) -> Problem:
        """The problem. A stored result constructs it from its spec, if it is installed."""
        if self._problem is not None:
            return self._problem
        problem_record = self.record.problem
        if is_plugin_file_name(problem_record.name):  # a run file must never execute code
            raise InputError(f"'{problem_record.name}' is not the name of an installed problem.")
        problem = _create_installed_problem(
            problem_record.name, frozendict(problem_record.parameters), problem_record.input_files
        )
        try:
            return self.attach(problem).problem
        except InputError:
            _create_installed_problem.cache_clear()  # the input files differ from the cache key
            raise

    def attach(self, problem: Problem) -> Result:
        """Supply the problem of a stored result, where that is not installed.

        Args:
            problem: The problem, with the parameters of the run.

        Returns:
            A copy of this result whose `problem` it is.

        Raises:
            InputError: If a file that the problem's parameters name has changed since the run.
        """
        problem_record = self.record.problem
        if compute_input_files_digest(problem) != problem_record.input_files:
            raise InputError(
                f"A file that '{problem_record.spec}' names has changed since this run."
            )
        return self.with_problem(problem)

    def with_problem(self, problem: Problem) -> Result:
        """Attach a problem like `attach`, but without checking its input files.

        Args:
            problem: The run's own problem.

        Returns:
            A copy of this result whose `problem` it is.
        """
        return self._replace(_problem=problem)

    def with_record(self, record: Record) -> Result:
        """Describe the same arrays by another record.

        Args:
            record: The record of the copy.

        Returns:
            A copy of this result.
        """
        return self._replace(record=record)

    def with_contents(self, record: Record, contents: Contents) -> Result:
        """Derive a run on the same problem, such as a part of this one.

        Args:
            record: The record of the derived run.
            contents: The run's arrays.

        Returns:
            The derived run, which has no file.
        """
        return Result(record, contents, self._problem)

    def with_searcher_label(self, label: str) -> Result:
        """Rename the searcher for a report.

        Args:
            label: The text that replaces the searcher's spec.

        Returns:
            A copy of this result.
        """
        searcher = self.record.searcher.model_copy(update={"spec": label})
        return self.with_record(self.record.model_copy(update={"searcher": searcher}))

    def reverify(self, current_version: ComponentVersion) -> Result:
        """Verify and classify the solutions again, if the problem has changed since the run.

        Args:
            current_version: The current version of the problem.

        Returns:
            A copy of this result, with that problem and its classes.

        Raises:
            InputError: If a solution does not solve that version.
        """
        problem: Any = current_version.component
        problem_record = self.record.problem
        result = self.attach(problem)
        is_current = (
            problem_record.version == current_version.version
            and not problem_record.superseded_at
            and current_version.matches_observations(problem_record.observed)
        )
        if is_current or not self.record.solutions:
            return result
        contents = self.contents
        has_same_space = repr(contents.found.space) == repr(problem.space)
        if not has_same_space or not verify_solutions(problem, contents.found).all():
            raise InputError(
                f"'{problem_record.spec}' has changed, and the states that "
                f"{self._path or 'a run'} holds no longer solve it."
            )
        solutions = reclassify_solutions(problem, contents.found)
        old_classes = contents.found.class_keys, contents.found.stamps["class_number"]
        new_classes = solutions.class_keys, solutions.stamps["class_number"]
        if all(map(np.array_equal, old_classes, new_classes, strict=True)):
            return result  # unlike a reclassified copy, it keeps no arrays in memory
        return result._replace(
            record=self.record.model_copy(update={"classes": len(solutions.class_keys)}),
            _arrays=ArraySource(contents._replace(found=solutions), None),
        )

    def save(self, folder: str | Path) -> Path:
        """Store the run, with its output directory, as a new file.

        Args:
            folder: The directory to store it in.

        Returns:
            The path of the file.

        Raises:
            InputError: If it cannot be written.
        """
        record = self.record
        names = record.problem.name, record.searcher.name
        path = create_run_path(Path(folder), *names, record.seed, record.identity)
        if output_directory := self.output_directory:
            with translate_write_errors(folder):
                shutil.copytree(output_directory, get_output_directory(path))
        write_run(record, self.contents, path)
        return path

    def _replace(self, **attributes: Any) -> Result:
        result = object.__new__(Result)
        vars(result).update(vars(self), **attributes)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickled_problem = pickle.dumps(self._problem)
        except pickle.PicklingError, AttributeError, TypeError:  # its class cannot be imported
            pickled_problem = pickle.dumps(None)
        return _restore_result, (self.record, self.contents, pickled_problem, self._path)

    def _repr_html_(self) -> str:
        record = self.record
        properties = {
            "seed": record.seed,
            "evaluations": record.evaluations,
            "solutions": record.solutions,
            "classes": record.classes,
            "time": format_duration(record.seconds),
            "best value": self.best_value,
            "ended by": ": ".join(filter(None, [record.status, record.reason])),
        }
        return format_html_repr(f"{record.searcher.spec} on {record.problem.spec}", properties)

    def __repr__(self) -> str:
        record = self.record
        return (
            f"<Result {record.searcher.spec} on {record.problem.spec}: {record.classes:,} classes, "
            f"{record.evaluations:,} evaluations, {record.seconds:.3g} s, {record.status}>"
        )


@functools.lru_cache(maxsize=_CACHED_PROBLEM_COUNT)
def _create_installed_problem(
    name: str, parameters: frozendict[str, str], _input_files_digest: str
) -> Problem:
    return get_registry().problems.load(name)(**parameters)


def _restore_result(
    record: Record, contents: Contents, pickled_problem: bytes, path: Path | None
) -> Result:
    try:
        return Result(record, contents, pickle.loads(pickled_problem), path)
    except ImportError, AttributeError:  # its class is from a file that this process lacks
        return Result(record, contents, None, path)
