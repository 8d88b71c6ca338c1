"""Selection of headlines for the summary of a report."""

import pytest

import vacuabench as vb
from scripted_runs import GridProblem, PeriodicSearcher, get_summary, run_seeds

PADDING = " More words follow here." * 4


@pytest.fixture(scope="module")
def results():
    return [vb.run(GridProblem(h=h), PeriodicSearcher, evals=10) for h in range(12)]


def create_measure(create_headline):
    class Synthetic(vb.Measure):
        def compute(self, study):
            return int(study.results[0].record.problem.parameters["h"])

        def section(self, study, found):
            return []

        def headline(self, study, found):
            return create_headline(found)

    return Synthetic


def test_alert_on_the_last_problem_outranks_empty_findings(results):
    measure = create_measure(
        lambda h: vb.Text("Biased.", "bad") if h == 11 else vb.Headline(PADDING, "empty")
    )
    assert "Biased." in get_summary(vb.report(results, only=measure))


def test_many_alerts_are_merged_and_counted(results):
    measure = create_measure(lambda h: vb.Headline(f"{h}{PADDING}", "alert", "bias"))
    assert get_summary(vb.report(results, only=measure)) == [
        f"0{PADDING}",
        "Bias was also detected on grid:h=1, grid:h=2, grid:h=3 and 8 more.",
    ]


def test_empty_finding_never_displaces_an_answer(results):
    measure = create_measure(
        lambda h: vb.Headline(PADDING) if h else vb.Headline("Nothing.", "empty")
    )
    summary = get_summary(vb.report(results, only=measure))
    assert "Nothing." not in summary
    assert summary[-1] == "The sections below have 8 more findings."


def test_failed_measure_is_named(results):
    summary = get_summary(vb.report(results, only=create_measure(lambda h: 1 / 0)))
    assert summary[0].startswith("Measures that failed: synthetic.")


def test_one_sentence_ranks_many_problems():
    results = [
        run
        for h in range(4)
        for period in (10, 50)
        for run in run_seeds(PeriodicSearcher(period=period), 3, GridProblem(h=h), evals=500)
    ]
    assert get_summary(vb.report(results, only=["results", "efficiency"])) == [
        "By classes per run on 4 problems, the best searcher is periodic on 4."
    ]
