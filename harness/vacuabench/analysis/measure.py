"""The Measure interface, and the registry of measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from vacuabench.core.document import Headline, Section, Text
from vacuabench.core.parameters import Configurable
from vacuabench.utils.errors import ContractError
lazy from vacuabench.analysis.study import Study
lazy from vacuabench.registry.components import ComponentRegistry, get_registry
lazy from vacuabench.storage.result import Result

type Scope = Literal["instance", "family", "ladder", "name", "all"]
type Headlines = str | Text | Headline | Sequence[str | Text | Headline] | None


@dataclass(frozen=True)
class Metric:
    """A number for each run, which the gate tests and the leaderboards show.

    Attributes:
        name: Its key in the result of `Measure.observe`. `--metric` selects by the part before a
            colon.
        unit: The unit to display.
        higher_is_better: Whether an increase is an improvement.
        least_change: The smallest change that matters: a fraction of the value if `relative`, and
            otherwise a difference.
        relative: Whether changes are ratios. Values must then be positive, or counts.
        tolerance: The worsening that must be ruled out for the verdict "same". The default is five
            times `least_change`.
        ideal: If set, the distance from this value is compared in place of the value.
        read: For a metric that is derived from the fields of score files. It takes the run
            summaries of one side and of the other, and returns a `MetricSample` or None.
    """

    name: str
    unit: str = ""
    higher_is_better: bool = False
    least_change: float = 0.1
    relative: bool = True
    tolerance: float | None = None
    ideal: float | None = None
    read: Callable[[Any, Any], Any] | None = None


class Measure(Configurable):
    """An analysis of a set of runs. A subclass defines `compute` and `section`.

    Once it is registered through the hook `vacuabench_measures`, every report has its section.

    Example:
        ```python
        class Repeats(vb.Measure):
            def compute(self, study):
                return {name: sum(int(run.found.hits.sum()) - len(run.found) for run in runs)
                        for name, runs in study.searchers.items()}

            def section(self, study, found):
                rows = [[name, count] for name, count in found.items()]
                table = vb.Table(["searcher", "repeats"], rows)
                return vb.Section(f"Repeats on {study.label}", [table])
        ```
    """

    scope: ClassVar[Scope] = "family"
    """The runs of one study: those on the problem instance with the most runs (`instance`), on all
    its instances (`family`), on all its sizes too (`ladder`), on all problems of one `name`, or
    `all` runs of the report."""

    def compute(self, study: Study) -> Any:
        """Compute the measure.

        Args:
            study: The runs, with their problem and its ground truth.

        Returns:
            Dataclasses, mappings, lists, arrays or numbers, which `report --json` prints. None if
            there is nothing to report.

        Raises:
            ContractError: If the subclass does not define this method.
        """
        raise ContractError(f"The measure '{self.name}' has no `compute` method.")

    def section(self, study: Study, found: Any) -> Section | Sequence[Section]:
        """Present the result of `compute`.

        Args:
            study: The study that `compute` received.
            found: The value that `compute` returned.

        Returns:
            One section of the report, or several.

        Raises:
            ContractError: If the subclass does not define this method.
        """
        raise ContractError(f"The measure '{self.name}' has no `section` method.")

    def applies(self, study: Study) -> bool:
        """Decide whether to call `compute`.

        Args:
            study: The runs, with their problem and its ground truth.

        Returns:
            Whether the measure applies to `study`. The default is True.
        """
        return True

    def headline(self, study: Study, found: Any) -> Headlines:
        """State the result for the summary at the top of a report.

        Args:
            study: The study that `compute` received.
            found: The value that `compute` returned.

        Returns:
            One short sentence, a list of them, or by default None.
        """
        return None

    def metrics(self) -> Sequence[Metric]:
        """Declare the numbers that `observe` computes.

        Returns:
            The metrics that this measure offers to the gate and the leaderboards.
        """
        return ()

    def observe(self, result: Result) -> Mapping[str, float]:
        """Compute the metrics of one run, which score files store.

        Args:
            result: The run.

        Returns:
            The value of each metric, by name.
        """
        return {}


def get_measure_registry() -> ComponentRegistry[Measure]:
    """Return the registry of the installed measures."""
    return get_registry().get_components(Measure)
