"""Which stored runs a campaign reuses, and how changed code or data becomes a new version."""

import contextlib
import json
import random
import shlex
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vacuabench as vb
from support import ROOT, run_cli, run_python, write_file
from vacuabench.runner.campaign import Campaign
from vacuabench.runner.plan import plan_jobs
from vacuabench.runner.suite import Suite
from vacuabench.storage.labels import Labels
from vacuabench.utils.grouping import group_by

PROBLEM_TEMPLATE = """
from pathlib import Path
import numpy as np
import vacuabench as vb
{prelude}

class Sum(vb.Problem):
    data: Path | None = None
    space = vb.Space(3, 0, 3)

    def value(self, states):
        return -np.abs(states.sum(axis=1) - {total})
"""
SOLUTION_COUNTS = {1: 3, 2: 6}
"""The number of solutions of the problem above, by its total."""
DATA_DRIVEN_SEARCHER = """
from pathlib import Path
import vacuabench as vb
from settings import CODE_EDITION

class Edited(vb.Searcher):
    unused: int = 0

    def search(self, run):
        if Path(f"interrupt-{run.seed}").exists():
            raise KeyboardInterrupt
        data_edition = int(Path("edition.txt").read_text())
        run.log("editions", [CODE_EDITION, data_edition])
        run.evaluate(run.random_states(1 + data_edition))
"""


def list_pending_seeds(resume=True, **settings):
    jobs = plan_jobs(Suite.from_settings(settings))
    return [job.seed for job in Campaign(jobs, Path("runs"), resume).pending_jobs]


def group_by_version_suffix(results):
    labels = Labels(result.record for result in results)
    return group_by(results, lambda result: labels.get_version_suffix(result.record.searcher))


def test_user_code_runs_again_unless_resumed():
    write_file(
        "flaky.py",
        """
        import os
        import vacuabench as vb

        class Flaky(vb.Searcher):
            def search(self, run):
                with open("calls", "a") as file:
                    file.write(str(run.seed))
                assert run.seed != 1 or os.path.exists("fixed")
        """,
    )
    command = shlex.split("run -p adk:n=5 -s flaky.py -s random --evals 1 --jobs 1 --seeds")
    run_cli(*command, 3, exit_code=1)
    write_file("fixed", "")
    (damaged_path,) = Path("runs").glob("*flaky_seed2*")
    damaged_path.write_bytes(damaged_path.read_bytes()[:100])
    assert damaged_path.name in run_cli(*command, 4, "--resume").stderr
    assert Path("calls").read_text() == "012" + "123"
    notices = run_cli(*command, 4).stderr
    assert "Not reusing 4 stored runs" in notices
    assert "already holds 4 of 8 runs" in notices
    assert Path("calls").read_text() == "012" + "123" + "0123"


@pytest.mark.parametrize(
    "statement",
    [
        "import helper",
        "lazy import helper",
        "if True: import helper",
        "import importlib; helper = importlib.import_module('helper')",
        "from package import indirect as helper",
    ],
)
def test_edited_helper_prevents_reuse(statement):
    write_file("package/__init__.py", "")
    write_file("package/indirect.py", "from .inner import TOTAL")
    write_file("package/inner.py", "from helper import TOTAL")
    write_file("sum.py", PROBLEM_TEMPLATE.format(prelude=statement, total="helper.TOTAL"))
    settings = {"problem": "sum.py", "searcher": "random", "evals": 2000}
    write_file("helper.py", "TOTAL = 1")
    assert vb.run("sum.py", "random", evals=2000, out="runs").classes == 3
    assert list_pending_seeds(**settings) == []
    write_file("helper.py", "TOTAL = 1  # a comment leaves the probes as they were")
    assert list_pending_seeds(**settings) == [0]
    write_file("helper.py", "TOTAL = 2")
    assert vb.run("sum.py", "random", evals=2000).classes == 6


@pytest.mark.parametrize(
    ("prelude", "total", "spec", "data_path"),
    [
        ("TOTAL = int(Path('total.txt').read_text())", "TOTAL", "sum.py", "total.txt"),
        ("", "int((self.data / 'total.txt').read_text())", "sum.py:data=data", "data/total.txt"),
    ],
)
def test_edited_problem_data_gives_a_new_version(prelude, total, spec, data_path):
    write_file("sum.py", PROBLEM_TEMPLATE.format(prelude=prelude, total=total))
    for value, solution_count in SOLUTION_COUNTS.items():
        write_file(data_path, str(value))
        (result,) = vb.run_suite(problem=spec, searcher="random", evals=2000, resume=True)
        assert result.classes == solution_count
        assert vb.census(spec).classes == solution_count
    assert vb.frame("runs").problem.nunique() == 2


def test_new_library_version_prevents_reuse():
    write_file("site-packages/units.py", "")
    write_file("site-packages/units-1.dist-info/top_level.txt", "units\n")
    write_file("sum.py", PROBLEM_TEMPLATE.format(prelude="import units", total=1))
    command = shlex.split("-m vacuabench run -p sum.py -s random --evals 9 --resume --json")

    def install_version(version):
        write_file("site-packages/units-1.dist-info/METADATA", f"Name: units\nVersion: {version}\n")

    install_version(1)
    run_python(*command, PYTHONPATH="site-packages")
    for version in (1, 2):
        install_version(version)
        (row,) = json.loads(run_python(*command, "--dry-run", PYTHONPATH="site-packages").stdout)
        assert row["stored"] == (version == 1)


def test_comment_in_the_harness_leaves_stored_runs_current():
    vb.run("adk:n=20", "random", evals=10, out="runs")
    shutil.copytree(ROOT / "harness", "elsewhere")
    with Path("elsewhere/vacuabench/core/problem.py").open("a") as file:
        file.write("# A comment.\n")
    command = shlex.split("-m vacuabench run -p adk:n=20 -s random --evals 10 --dry-run --json")
    (row,) = json.loads(run_python(*command, PYTHONPATH="elsewhere").stdout)
    assert row["stored"]


def test_old_runs_are_classified_again_for_a_new_census():
    source = PROBLEM_TEMPLATE.format(prelude="", total=2)
    write_file("sum.py", source)
    vb.run("sum.py", "random", evals=2000, out="runs")
    symmetry = "\n    def canonical(self, states):\n        return np.sort(states)\n"
    write_file("sum.py", source + symmetry)
    data = json.loads(run_cli("report", "-p", "sum.py", "--json").stdout)
    (completeness,) = data["completeness"].values()
    assert completeness["true_classes"] == 2
    assert completeness["searchers"][0]["recall"] == 1.0


def test_differing_attempt_supersedes_all_earlier_runs_of_the_searcher():
    write_file("edited.py", DATA_DRIVEN_SEARCHER)
    write_file("settings.py", "CODE_EDITION = 0")
    write_file("edition.txt", "0")
    settings = {"problem": "adk:n=20", "searcher": "edited.py", "evals": 99, "jobs": 1}
    vb.run_suite(seeds=3, sweep={"unused": [0, 1]}, **settings)
    write_file("edition.txt", "5")
    for shard in ("0/2", "1/2"):
        vb.run_suite(seeds=2, shard=shard, **settings)
    groups = group_by_version_suffix(vb.load("runs")).values()
    assert sorted([run.evaluations for run in group] for group in groups) == [[1] * 6, [6] * 2]
    resumed_results = vb.run_suite(seeds=3, resume=True, **settings)
    assert [result.evaluations for result in resumed_results] == [6] * 3


def test_searcher_that_reads_its_budget_or_the_clock_is_not_versioned_by_its_results():
    class Planner(vb.Searcher):
        def search(self, run):
            run.evaluate(run.random_states(run.budget.evals // 2))

    class Timed(vb.Searcher):
        def search(self, run):
            run.seconds()
            run.evaluate(run.random_states(random.SystemRandom().randrange(1, 10**4)))

    for evals in (10**4, 2 * 10**4):
        for searcher in (Planner, Timed):
            vb.run("adk:n=20", searcher, evals=evals, out="runs")
    assert list(group_by_version_suffix(vb.load("runs"))) == [""]


@pytest.mark.parametrize("seed", range(6))
def test_no_version_mixes_editions_under_edits_interruptions_and_reruns(seed):
    """A data edit is detected only by repeating a stored run, so a rerun follows each edit."""
    rng = random.Random(seed)
    editions = {"code": 0, "data": 0}
    write_file("edited.py", DATA_DRIVEN_SEARCHER)
    write_file("edition.txt", "0")

    def run_campaign(resume):
        seed_count = rng.randint(1, 4)
        interrupt_path = Path(f"interrupt-{rng.randint(1, 6)}")
        interrupt_path.touch()
        write_file("settings.py", f"CODE_EDITION = {editions['code']}")
        spec = f"edited.py:unused={rng.randint(0, 1)}"
        for searcher, seeds in (("edited.py", 1), (spec, seed_count)):
            settings = {"problem": "adk:n=20", "searcher": searcher, "evals": 99, "seeds": seeds}
            # `Campaign` selects the seeds. Running them in this process avoids starting workers.
            for pending_seed in list_pending_seeds(resume, **settings):
                with contextlib.suppress(KeyboardInterrupt):
                    vb.run("adk:n=20", searcher, evals=99, seed=pending_seed, out="runs")
        interrupt_path.unlink()

    run_campaign(resume=False)
    for _ in range(8):
        action = rng.choice(["code", "data", "rerun", "resume"])
        if action in editions:
            editions[action] += 1
        write_file("edition.txt", str(editions["data"]))
        run_campaign(resume=action == "resume" or (action == "code" and rng.random() < 0.5))
        completed_results = [result for result in vb.load("runs") if result.curves]
        for results in group_by_version_suffix(completed_results).values():
            assert len({tuple(result.curves["editions"].values[0]) for result in results}) == 1
        assert set(vb.frame(completed_results).groupby("searcher").evaluations.nunique()) == {1}


NOTEBOOK_CELLS = """
import numpy as np
import vacuabench as vb

CONFIG = {"factor": 1}
CALLS = []

def select_size(sizes):
    return np.max(sizes[:3])

class Mine(vb.Searcher):
    def search(self, run):
        CALLS.append(run.seed)
        run.evaluate(run.random_states(CONFIG["factor"] * int(select_size([1, 2, 3]))))

def print_version():
    print(vb.run("adk:n=20", Mine, evals=99).record.searcher.version)

print_version()
print_version()
CONFIG["factor"] = 10
print_version()
def select_size(sizes):
    return np.max(sizes[:2])
print_version()
def select_size(sizes):
    return np.min(sizes[:2])
print_version()
"""


def test_notebook_edits_change_the_version_but_side_effects_of_a_run_do_not():
    versions = run_python("-c", NOTEBOOK_CELLS).stdout.split()
    assert versions[0] == versions[1]
    assert len(set(versions)) == 4


def test_class_whose_file_was_edited_after_the_import_is_another_version(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write_file("imported_sum.py", PROBLEM_TEMPLATE.format(prelude="", total=1))
    from imported_sum import Sum

    write_file("imported_sum.py", PROBLEM_TEMPLATE.format(prelude="", total=2))
    outdated = vb.run(Sum, "random", evals=9).record.problem
    current = vb.run("imported_sum.py", "random", evals=9).record.problem
    del sys.modules["imported_sum"]
    assert outdated.version != current.version


class Configured(vb.Searcher):
    value: object = None


def test_different_parameter_values_have_different_specs():
    long_series = pd.Series(np.ones(100))
    changed_series = long_series.copy()
    changed_series[50] = 2
    large_array = np.zeros(5000)
    values = [
        long_series,
        changed_series,
        np.zeros(4),
        np.zeros((2, 2)),
        np.zeros(4, np.int64),
        [large_array],
        [np.where(np.arange(5000) == 2500, 1.0, large_array)],
        lambda step: step,
        lambda step: step + 1,
        {"swap", "flip"},
        {"swap": 1},
    ]
    assert len({Configured(value=value).spec for value in values}) == len(values)


def test_spec_does_not_depend_on_the_hash_seed():
    script = write_file(
        "spec.py",
        """
        import dataclasses
        import vacuabench as vb

        @dataclasses.dataclass
        class Options:
            names: set

        class Mine(vb.Searcher):
            value: object = None

        names = {"swap", "flip", "shift", "cross"}
        print(Mine(value=[frozenset(names), {"key": names}]).spec, Mine(value=Options(names)).spec)
        """,
    )
    outputs = {run_python(script, PYTHONHASHSEED=str(seed)).stdout for seed in (1, 2, 3)}
    assert len(outputs) == 1


def test_parameter_without_a_recordable_value_is_refused():
    with pytest.raises(vb.InputError, match="value is not valid: it holds a lock"):
        Configured(value=[threading.Lock()])
