"""Built-in measures pass their checks, and faulty ones fail."""

import pytest

import vacuabench as vb
from vacuabench.analysis.pipeline import load_installed_measures
from vacuabench.plugin_tools.check_measure import check_measure


class ClassCount(vb.Measure):
    metric_names: tuple[str, ...] = ("classes",)
    divides_by_classes: bool = False

    def compute(self, study):
        class_count = sum(result.classes for result in study.results)
        return 1 / class_count if self.divides_by_classes else class_count

    def section(self, study, found):
        return vb.Section("Classes", [vb.Text(str(found))])

    def metrics(self):
        return [vb.Metric(name) for name in self.metric_names]

    def observe(self, result):
        return {"classes": result.classes}


def list_failed_checks(measure):
    return [result.name for result in check_measure(measure) if result.error_message]


@pytest.mark.parametrize("measure", load_installed_measures(), ids=lambda measure: measure.name)
def test_built_in_measure_passes(measure):
    assert list_failed_checks(measure) == []


@pytest.mark.parametrize(
    ("settings", "expected_checks"),
    [
        ({}, []),
        ({"divides_by_classes": True}, ["report"]),
        ({"metric_names": ("class count",)}, ["metrics"]),
        ({"metric_names": ()}, ["metrics"]),
    ],
)
def test_faulty_measure_fails_the_corresponding_check(settings, expected_checks):
    assert list_failed_checks(ClassCount(**settings)) == expected_checks
