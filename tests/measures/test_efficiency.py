import json

import pytest

import vacuabench as vb
from scripted_runs import GridProblem, ScriptedSearcher, edit_record, run_script
from support import run_cli
from vacuabench.analysis.run_summaries import summarize_run
from vacuabench.leaderboard.tracks import Track
from vacuabench.measures.efficiency import efficiency

pytestmark = pytest.mark.usefixtures("ample_ground_truth_time")


class OtherSearcher(ScriptedSearcher):
    pass


def render_report(results, **options):
    return " ".join(repr(vb.report(results, only="efficiency", **options)).replace("│", "").split())


def test_anytime_score_equals_the_leaderboard_score():
    result = vb.run("monad", "metropolis", evals=3e4, goal=40)
    (entry,) = efficiency([result]).scores["evaluations"].ranking.places
    assert entry.cost.value > 0
    assert entry.cost.value == Track("evaluations").compute_score(summarize_run(result))


def test_short_runs_are_excluded_from_the_score_even_if_they_reached_the_goal():
    long_runs = [run_script(gap=400, seed=seed, evals=10_000, goal=2) for seed in range(3)]
    short_runs = [run_script(gap=5, seed=seed, evals=100, goal=2) for seed in range(3, 9)]
    scores = efficiency(long_runs + short_runs).scores["evaluations"]
    assert scores.ranking.places[0].runs == 3
    assert "6 runs of scripted" in scores.notes[0]


def test_runs_that_stop_below_the_target_do_not_add_to_its_cost():
    full_runs = [run_script(gap=10, seed=seed, goal=5) for seed in range(3)]
    stopped_runs = [run_script(gap=10, seed=seed, goal=1) for seed in range(3, 9)]
    comparison = efficiency(full_runs + stopped_runs, target=5).races[-1]
    assert comparison.evaluations.places[0].cost.value == 50
    assert "6 runs of scripted" in comparison.notes[0]


def test_target_is_capped_by_the_census():
    results = [run_script(GridProblem(classes=3), gap=10, seed=seed, goal=50) for seed in range(3)]
    result = efficiency(results)
    assert result.races[-1].target == 3
    assert result.races[-1].evaluations.places[0].cost.value == 30
    assert result.scores["evaluations"].goal == 3


def test_searchers_are_compared_on_the_instances_that_they_share():
    plan = [(ScriptedSearcher, 0, 10), (ScriptedSearcher, 1, 500), (OtherSearcher, 0, 10)]
    results = [
        run_script(GridProblem(instance=instance), searcher, gap=gap + seed, seed=seed, goal=1)
        for searcher, instance, gap in plan
        for seed in range(5)
    ]
    comparison = efficiency(results).races[-1]
    assert [(entry.rank, entry.cost.value) for entry in comparison.evaluations.places] == [
        (1, 12)
    ] * 2
    assert "grid:instance=1" in comparison.notes[0]
    assert "does not discriminate" in render_report(results)


def test_with_several_instances_the_advice_is_to_add_instances():
    gaps = {ScriptedSearcher: [10, 50, 20], OtherSearcher: [30, 40, 25]}
    results = [
        run_script(GridProblem(instance=instance), searcher, gap=gap, seed=seed, goal=1)
        for searcher in gaps
        for instance, gap in enumerate(gaps[searcher])
        for seed in range(10)
    ]
    ranking = efficiency(results).races[-1].evaluations
    assert [entry.rank for entry in ranking.places] == [1, 1]
    assert "instances are needed to separate them" in render_report(results)


def test_instance_with_an_empty_census_is_excluded_and_reported():
    class Parity(GridProblem):
        def value(self, states):
            return super().value(states) - self.instance

    results = [run_script(Parity(instance=instance), gap=10, goal=1) for instance in (0, 1)]
    result = efficiency(results)
    assert result.races[-1].evaluations.places[0].cost.value == 10
    assert "1 instance with an empty census (parity:instance=1)" in result.notes[0]


def test_user_target_is_the_main_comparison_on_adk():
    problem = vb.problem("adk:n=200,delta=1e-4")
    results = [vb.run(problem, "metropolis", seed=seed, goal=60, evals=1e7) for seed in range(3)]
    main_comparison = efficiency(results, target=3).races[-1]
    assert main_comparison.counting == "classes"
    assert main_comparison.target == 3
    assert efficiency(results).races[-1].counting == "separated solutions"


def test_target_beyond_the_dense_counts_has_its_exact_cost():
    result = run_script(GridProblem(classes=400), gap=3, evals=1000)
    assert efficiency([result], target=237).races[-1].evaluations.places[0].cost.value == 3 * 237


def test_searchers_that_miss_the_target_are_ordered_and_never_called_tied():
    results = [
        vb.run("monad", name, seed=seed, evals=1e5, goal=600)
        for name in ("tempering", "metropolis", "random")
        for seed in range(5)
    ]
    entries = efficiency(results).scores["evaluations"].ranking.places
    assert [entry.searcher for entry in entries] == ["tempering", "metropolis", "random"]
    assert entries[-1].rank > 1
    assert "tied" not in render_report(results)


def test_searchers_without_solutions_are_ranked_by_best_value():
    class Bowl(vb.Problem):
        space = vb.Space(12, -20, 20)

        def value(self, states):
            return -1.0 - (states**2).sum(axis=1)

    searchers = ("random", "ga-compiled")
    results = [vb.run(Bowl, name, seed=seed, evals=6000) for name in searchers for seed in range(5)]
    (comparison,) = efficiency(results).best_values.ranking.duels
    assert comparison.winner == "ga-compiled"


def test_shared_pretraining_cost_counts_once():
    class Pretrained(ScriptedSearcher):
        def search(self, run):
            run.declare_pretraining(10**6, 1.0)
            super().search(run)

    gaps = [10, 2000, 2000]
    results = [
        run_script(searcher=Pretrained, gap=gap, seed=seed, goal=1) for seed, gap in enumerate(gaps)
    ]
    assert efficiency(results).races[-1].evaluations.places[0].cost.value == 10**6 + 10 + 2 * 1000


def test_report_on_only_failed_runs_exits_with_3():
    class Broken(vb.Searcher):
        def search(self, run):
            raise KeyError

    with pytest.raises(KeyError):
        vb.run("monad", Broken, evals=10, out="runs")
    assert "Every run failed" in run_cli("report", exit_code=3).stdout
    data = json.loads(run_cli("report", "--json", exit_code=3).stdout)
    assert data["runs"][0]["status"] == "failed"


@pytest.mark.parametrize(("contended_count", "ranked_counts"), [(1, [4, 5]), (2, [5])])
def test_times_of_contended_runs_are_not_ranked(contended_count, ranked_counts):
    results = [
        run_script(searcher=searcher, gap=10, seed=seed, goal=5)
        for searcher in (ScriptedSearcher, OtherSearcher)
        for seed in range(5)
    ]
    for index in range(contended_count):
        results[index] = edit_record(results[index], cpu_wait_seconds=100.0)
    result = efficiency(results)
    for ranking in (result.races[-1].seconds, result.scores["seconds"].ranking):
        assert sorted(entry.runs for entry in ranking.places) == ranked_counts
    assert [entry.runs for entry in result.races[-1].evaluations.places] == [5, 5]
    assert "contention for a CPU" in render_report(results)


def test_contended_white_box_searcher_has_a_time_but_no_rank():
    class WhiteBoxSearcher(ScriptedSearcher):
        white_box = True

    result = edit_record(run_script(searcher=WhiteBoxSearcher, gap=10), cpu_wait_seconds=100.0)
    assert list(efficiency([result]).races[-1].unranked_seconds) == ["white-box-searcher"]
    assert "no searcher is ranked" in render_report([result])


def test_two_versions_of_a_problem_are_refused():
    result = run_script(gap=10)
    edited_problem = result.record.problem.model_copy(update={"code_version": "edited"})
    with pytest.raises(vb.InputError, match="one version of the problem"):
        efficiency([result, edit_record(result, problem=edited_problem)])
