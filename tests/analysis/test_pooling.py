import pytest

import vacuabench as vb
from scripted_runs import ScriptedSearcher, run_script
from vacuabench.analysis.pooling import count_duplicate_runs, group_by_searcher, sum_costs

SPARSE_PROBLEM = "adk:n=40,delta=1e-12"
DENSE_PROBLEM = "adk:n=20,delta=0.003"

pytestmark = pytest.mark.usefixtures("no_ground_truth_time")


class BudgetAware(vb.Searcher):
    def search(self, run):
        run.random_states(run.budget.evals)
        while True:
            run.evaluate(run.random_states(100))


@pytest.mark.parametrize("problem", [DENSE_PROBLEM, SPARSE_PROBLEM])
@pytest.mark.parametrize("searcher", ["random", "metropolis", "tempering", "ga-compiled"])
def test_runs_with_the_same_trajectory_count_once(problem, searcher):
    budgets = [{"evals": 1234}, {"evals": 5000}, {"evals": 4000, "goal": 2}]
    results = [vb.run(problem, searcher, **budget) for budget in budgets]
    assert group_by_searcher(results) == {searcher: [results[1]]}


@pytest.mark.parametrize("problem", [DENSE_PROBLEM, SPARSE_PROBLEM])
def test_runs_of_budget_dependent_searcher_are_not_pooled(problem):
    plan = [(evals, seed) for evals in (2000, 3000) for seed in range(2)]
    results = [vb.run(problem, BudgetAware, evals=evals, seed=seed) for evals, seed in plan]
    assert group_by_searcher(results) == {
        "budget-aware (2,000 evaluations)": results[:2],
        "budget-aware (3,000 evaluations)": results[2:],
    }
    assert "different paths" in vb.report(results, only="efficiency").data["notes"][0]


def test_runs_with_a_hard_coded_seed_count_once():
    # The first solution depends on the seed modulo the 400 classes.
    results = [run_script(gap=10, seed=seed) for seed in (0, 400, 1)]
    assert group_by_searcher(results) == {"scripted": [results[0], results[2]]}
    assert count_duplicate_runs(results) == {"scripted": 1}


def test_shared_pretraining_counts_once_in_a_total():
    class Pretrained(ScriptedSearcher):
        def search(self, run):
            run.declare_pretraining(100_000, 10.0)
            super().search(run)

    results = [run_script(searcher=Pretrained, gap=10, seed=seed) for seed in range(5)]
    assert sum_costs(results, "evaluations") == 105_000
