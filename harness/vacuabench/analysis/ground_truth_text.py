"""Paragraphs on the ground truth of a study, which several measures show."""

from vacuabench.analysis.study import Study
from vacuabench.core.document import Text
from vacuabench.ground_truth.census import Census
from vacuabench.registry.versions import is_user_code


def describe_census_date(census: Census | None) -> list[Text]:
    """Return a note on the age of a census of user code, whose inputs may have changed since."""
    if census is None or not is_user_code(census.problem):
        return []
    return [Text(f"The census was computed on {census.date}.", "note")]


def describe_next_step(study: Study) -> list[Text]:
    """Return how to get the ground truth that a study lacks, with the command on its own line."""
    if study.ground_truth_source is None:
        return []
    sentence, command = study.ground_truth_source.suggest_next_step()
    return [Text(sentence), Text(command, "code")] if command else [Text(sentence)]
