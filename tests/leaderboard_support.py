"""Real and synthetic runs for the tests of leaderboards."""

import json

import vacuabench as vb
from support import run_cli, write_file
from vacuabench.storage.score_files import RunSummary

WALK_SOURCE = """
    import math
    import vacuabench as vb

    def walk(run, walkers):
        value = walkers.value(0)
        while True:
            move = walkers.propose(0)
            new_value = walkers.peek(0, move)
            if new_value >= value + 0.2 * math.log(1 - run.random.uniform()):
                walkers.commit(0, move)
                value = new_value

    loop = {loop}

    class Mine(vb.Searcher):
        name = "{name}"

        def search(self, run):
            loop(run, run.walkers())
"""


def write_walk(path, name, is_compiled=False):
    """Write a plugin file with a Metropolis searcher called `name`."""
    loop = "vb.kernel(walk)" if is_compiled else "walk"
    return write_file(path, WALK_SOURCE.format(name=name, loop=loop))


def run_track(leaderboard, *searchers, unit="evaluations", **options):
    """Run one track in this process, and return the summaries."""
    jobs = leaderboard.plan_jobs(map(vb.searcher, searchers), unit, **options)
    results = (vb.run(job.problem, job.searcher, seed=job.seed, **vars(job.budget)) for job in jobs)
    return list(map(leaderboard.summarize_run, results))


def read_json_rows(*options):
    """Return the rows of `leaderboard small --json`, by searcher."""
    process = run_cli("leaderboard", "small", "--json", *options)
    return {row["searcher"]: row for row in json.loads(process.stdout)["small"]}


def create_runs(searcher, problem, goal_fraction, **fields):
    """Return five runs at constant `goal_fraction`, plus 0.001 for odd seeds if it is positive."""
    runs = []
    for seed in range(5):
        count = round(1000 * goal_fraction)
        if goal_fraction:
            count += seed % 2
        default_fields = {
            "problem": problem,
            "searcher": searcher,
            "seed": seed,
            "budget": vb.Budget(evals=10_000, goal=1000),
            "status": vb.Status.EVALS,
            "evaluations": 10_000,
            "target": 1000,
            "progress": count,
            "counts": [count] * 31,
        }
        runs.append(RunSummary(**default_fields | fields))
    return runs
