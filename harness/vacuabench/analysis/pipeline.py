"""Application of measures to runs. A measure that fails is reported, and the others still run."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from vacuabench.analysis.json_data import to_json_data
from vacuabench.analysis.measure import Measure, Scope, get_measure_registry
from vacuabench.analysis.pooling import list_budget_dependent_searchers
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.document import Headline, Section, Text
from vacuabench.storage.record import Record
from vacuabench.storage.result import Result
from vacuabench.utils.errors import ContractError, format_error
from vacuabench.utils.grouping import group_by
from vacuabench.utils.introspection import is_built_in
from vacuabench.utils.tracebacks import format_error_location


class MeasureOutput(NamedTuple):
    """The output of one measure for one study.

    Attributes:
        measure: The measure.
        study: The study.
        value: The result of `Measure.compute`.
        sections: The result of `Measure.section`.
        headlines: The result of `Measure.headline`, as a list.
    """

    measure: Measure
    study: Study
    value: Any
    sections: list[Section]
    headlines: list[str | Text | Headline]


@dataclass
class Analysis:
    """The `study` of all runs, the `outputs` of the measures, and the names of failed ones."""

    study: Study
    outputs: list[MeasureOutput]
    failed_measures: Collection[str] = ()

    def to_json_data(self) -> dict[str, Any]:
        """Return each measure's values by the label of the study, with the runs and the notes."""
        data: dict[str, Any] = {}
        for output in self.outputs:
            try:
                value = to_json_data(output.value)
            except Exception as error:
                _report_failure(output.measure, output.study, error)
                continue
            if output.measure.scope == "all":
                data[output.measure.name] = value
            else:
                data.setdefault(output.measure.name, {})[output.study.label] = value
        labels = self.study.labels
        runs = [
            result.record.to_summary()
            | {"problem": labels.get_problem_label(result.record)}
            | {"searcher": labels.get_searcher_label(result.record)}
            for result in self.study.results
        ]
        return data | {"runs": runs, "notes": list(dict.fromkeys(self.study.notes))}


def load_installed_measures(error_messages: list[str] | None = None) -> list[Measure]:
    """Create every registered measure.

    Args:
        error_messages: Receives a message for each measure that cannot be loaded or created.
    """
    classes, messages = get_measure_registry().load_all()
    measures = []
    for measure_class in classes:
        try:
            measures.append(measure_class())
        except Exception as error:
            cause = format_error(error)
            messages.append(f"The measure '{measure_class.name}' cannot be created: {cause}")
    if error_messages is not None:
        error_messages += messages
    return measures


def analyse_results(
    results: Sequence[Result],
    measures: Collection[Any] = (),
    target: int | None = None,
    known_solutions: Any = None,
) -> Analysis:
    """Apply measures to runs.

    Args:
        results: The runs.
        measures: Specs, classes or instances of measures. By default, all that are installed.
        target: The number of classes to rank by, or None for the default.
        known_solutions: States or a path, as for `read_known_solutions`, or None.

    Raises:
        InputError: If one of `measures` is unknown or has an invalid parameter, or if
            `known_solutions` cannot be used.
    """
    study = Study("", results, target)
    selected_measures = [get_measure_registry().create(measure) for measure in measures]
    if known_solutions is not None:
        study.set_known_solutions(known_solutions)
    if searchers := list_budget_dependent_searchers(results, study.labels):
        study.notes.append(
            f"With one seed, {format_names(searchers)} followed different paths under different "
            "budgets. All these runs count, and each budget is listed as a searcher of its own."
        )
    studies_by_scope: dict[Scope, list[Study]] = {}
    outputs = []
    failed_measures = []
    for measure in selected_measures or load_installed_measures(study.notes):
        try:
            if measure.scope not in studies_by_scope:
                studies_by_scope[measure.scope] = list(_split_study(study, measure.scope))
        except (ContractError, TypeError) as error:
            _report_failure(measure, study, error)
            failed_measures.append(measure.name)
            continue
        for scoped_study in studies_by_scope[measure.scope]:
            try:
                if output := _apply_measure(measure, scoped_study):
                    outputs.append(output)
            except (Exception, SystemExit) as error:
                _report_failure(measure, scoped_study, error)
                failed_measures.append(measure.name)
    return Analysis(study, outputs, list(dict.fromkeys(failed_measures)))


def _split_study(study: Study, scope: Scope) -> Iterator[Study]:
    labels = study.labels
    label_functions: dict[Scope, Callable[[Record], str]] = {
        "instance": labels.get_family_label,
        "family": labels.get_family_label,
        "ladder": labels.get_size_series_label,
        "name": lambda record: record.problem.name,
        "all": lambda record: "",
    }
    if scope not in label_functions:
        raise ContractError(f"scope must be one of {list(label_functions)}, got {scope!r}.")
    groups = group_by(study.results, lambda result: label_functions[scope](result.record))
    for label, runs in groups.items():
        if scope == "instance":
            instances = group_by(runs, lambda result: labels.get_problem_label(result.record))
            label, runs = max(instances.items(), key=lambda item: len(item[1]))
        yield study.part(label, runs)


def _apply_measure(measure: Measure, study: Study) -> MeasureOutput | None:
    if not measure.applies(study) or (value := measure.compute(study)) is None:
        return None
    sections = _validate_sections(measure.section(study, value))
    headlines = _validate_headlines(measure.headline(study, value))
    return MeasureOutput(measure, study, value, sections, headlines)


def _validate_sections(value: Any) -> list[Section]:
    sections = list(value) if isinstance(value, list | tuple | Iterator) else [value]
    for section in sections:
        if not isinstance(section, Section):
            raise ContractError(f"`section` must return a Section or a list, got {section!r}.")
    # Copying a section validates the blocks that were appended after its construction.
    return [replace(section) for section in sections]


def _validate_headlines(value: Any) -> list[str | Text | Headline]:
    if value is None:
        return []
    headlines = list(value) if isinstance(value, list | tuple) else [value]
    for headline in headlines:
        if not isinstance(headline, str | Text | Headline):
            raise ContractError(f"`headline` must return text or None, got {headline!r}.")
    return [headline for headline in headlines if headline]


def _report_failure(measure: Measure, study: Study, error: BaseException) -> None:
    cause = format_error(error) + format_error_location(error)
    message = f"The measure '{measure.name}' failed on {study.label or 'these runs'}: {cause}"
    study.notes.append(message)
    if is_built_in(type(measure)):
        warnings.warn(message, RuntimeWarning, stacklevel=2)
