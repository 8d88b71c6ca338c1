"""The input of a measure: related runs, with their problem and its ground truth."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from vacuabench.analysis.known_solutions import KnownSolutions, read_known_solutions
from vacuabench.analysis.pooling import RunsBySearcher, group_by_searcher, is_white_box
from vacuabench.core.budget import Status
from vacuabench.core.problem import Problem
from vacuabench.ground_truth.census import Census
from vacuabench.ground_truth.count_estimate import CountEstimate
from vacuabench.ground_truth.lookup import Effort, GroundTruth, GroundTruthLookup, GroundTruthSource
from vacuabench.registry.versions import ComponentVersion
from vacuabench.storage.labels import Labels
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Ints
from vacuabench.utils.errors import InputError
from vacuabench.utils.grouping import group_by


class Study:
    """The runs that a measure analyses together, as selected by its `scope`.

    Args:
        label: The name of their problem.
        results: The runs.
        target: The number of classes to rank by, or None for the default.
        shared: A study of a superset of the runs, whose labels, notes and ground truth are reused.

    Attributes:
        label: The name of their problem, for a title.
        results: All the runs, failed and imported ones included.
        target: The number of classes that the user asked to rank by, or None.
        labels: The labels of the whole report's problems and searchers, which separate versions.
        notes: Sentences for the report's overview. Append one to explain an omission.
    """

    def __init__(
        self,
        label: str,
        results: Iterable[Result],
        target: int | None = None,
        shared: Study | None = None,
    ) -> None:
        self.label = label
        self.results = list(results)
        self.target = target
        self.labels: Labels = (
            shared.labels if shared else Labels(result.record for result in self.results)
        )
        self.notes: list[str] = shared.notes if shared else []
        self._lookup: GroundTruthLookup = (
            shared._lookup if shared else GroundTruthLookup(self.notes)
        )
        self._user_solutions: KnownSolutions | None = shared._user_solutions if shared else None

    def part(self, label: str, results: Iterable[Result]) -> Study:
        """Create a study of some of these runs.

        Args:
            label: The name of their problem.
            results: The runs.

        Returns:
            A study that shares this one's labels, notes and ground truth.
        """
        return Study(label, results, self.target, self)

    @functools.cached_property
    def searchers(self) -> RunsBySearcher:
        """The independent runs of each searcher, by its label. Imported runs are excluded."""
        return group_by_searcher(self.results, self.labels)

    def get_searcher_kind(self, searcher: str) -> str:
        """Classify a searcher by the information that it used.

        Args:
            searcher: The label of the searcher.

        Returns:
            "white-box", "imported" or "pre-trained", or "" for a plain black-box searcher.
        """
        runs = self._runs_with_imports.get(searcher, [])
        if is_white_box(runs):
            return "white-box"
        if any(run.status is Status.IMPORTED for run in runs):
            return "imported"
        return "pre-trained" if any(run.record.pretraining for run in runs) else ""

    def marked(self, searcher: str) -> str:
        """Format a searcher's name for display.

        Args:
            searcher: The label of the searcher.

        Returns:
            The label, followed by its kind in parentheses unless it is a plain black box.
        """
        kind = self.get_searcher_kind(searcher)
        return f"{searcher} ({kind})" if kind else searcher

    @functools.cached_property
    def problem(self) -> Problem | None:
        """The installed version of the first run's problem, or None if the runs do not fit it."""
        return self._reverified[0] if self._reverified else None

    @property
    def verified(self) -> list[Result]:
        """The runs, verified and classified by the installed problem, to compare with `truth`."""
        return self._reverified[1] if self._reverified else self.results

    @property
    def truth(self) -> GroundTruth | None:
        """The exact numbers of `classes` and `states`, and perhaps the `census`, or None."""
        return self.find_truth("full")

    @property
    def census(self) -> Census | None:
        """The census of `problem`, if it is stored or takes a few seconds."""
        source = self.ground_truth_source
        return source.find_census(self._iterate_class_keys(), "full") if source else None

    @property
    def estimate(self) -> CountEstimate | None:
        """An estimate of the counts of `problem`, if one is stored or takes a few seconds."""
        source = self.ground_truth_source
        return source.find_estimate("full") if source else None

    @functools.cached_property
    def ground_truth_source(self) -> GroundTruthSource | None:
        """The source of `truth`, `census` and `estimate`, or None without a `problem`."""
        if self.problem is None:
            return None
        label = self.labels.get_problem_label(self.results[0].record)
        return self._lookup.get_source(self.problem, label)

    @functools.cached_property
    def known_solutions(self) -> KnownSolutions | None:
        """The user's list of solutions or, where there is no `truth`, the problem's list."""
        if self._user_solutions or self.problem is None:
            return self._user_solutions
        states = self.problem.list_known_solutions()
        if states is None or not len(states) or self.truth:
            return None
        return read_known_solutions(states, self.problem, "best known solutions")

    def find_truth(self, effort: Effort) -> GroundTruth | None:
        """Look up `truth` within a time limit that the whole report shares.

        Args:
            effort: "full", or "brief" for one of many instances. Each has a separate time limit.

        Returns:
            The exact counts, or None.
        """
        source = self.ground_truth_source
        return source.find_counts(self._iterate_class_keys(), effort) if source else None

    def set_known_solutions(self, source: Any) -> None:
        """Read the user's list of solutions, for this study and for later calls of `part`.

        Args:
            source: States, one per row, or the path of any file that `import` reads.

        Raises:
            InputError: If the runs are not on one installed problem, or the list contains none of
                its solutions.
        """
        labels = {self.labels.get_problem_label(run.record) for run in self.results}
        if len(labels) > 1:
            raise InputError(
                f"known_solutions needs runs on one problem, got {len(labels)}. Select one with -p "
                "(problem=)."
            )
        if self.problem is None:
            raise InputError(f"known_solutions cannot be verified. {self.notes[-1]}")
        self._user_solutions = read_known_solutions(source, self.problem)
        self.notes += self._user_solutions.notes

    def _iterate_class_keys(self) -> Iterator[Ints]:
        """Yield the classes of each run on `problem`."""
        label = self.labels.get_problem_label(self.results[0].record)
        for run, verified_run in zip(self.results, self.verified, strict=True):
            if self.labels.get_problem_label(run.record) == label:
                yield verified_run.found.class_keys

    @functools.cached_property
    def _runs_with_imports(self) -> RunsBySearcher:
        by_label = group_by(self.results, lambda run: self.labels.get_searcher_label(run.record))
        return self.searchers | by_label

    @functools.cached_property
    def _reverified(self) -> tuple[Problem, list[Result]] | None:
        """The first run's problem, and each run verified against its own problem."""
        versions: dict[str, ComponentVersion] = {}
        verified_runs = []
        for run in self.results:
            label = self.labels.get_problem_label(run.record)
            try:
                if label not in versions:
                    versions[label] = ComponentVersion(run.problem)
                verified_runs.append(run.reverify(versions[label]))
            except InputError as error:
                self.notes.append(
                    f"Ground truth for {run.record.problem.spec} is left out, unless -p supplies "
                    f"the problem. {error}"
                )
                return None
        problem = next(iter(versions.values())).component
        assert isinstance(problem, Problem)
        return problem, verified_runs
