"""A package outside the checkout adds a problem and a measure, with no edit to the harness."""

import json
import math
from pathlib import Path

from support import run_python, write_file

PACKAGE = """
import itertools, math
import numpy as np
import vacuabench as vb

class Necklaces(vb.Problem):
    '''Rings of 40 beads, of which three are black. Brute force would take 2^40 values.'''
    space = vb.Space(40, 0, 1)

    def value(self, states):
        return -np.abs(states.sum(axis=1) - 3)

    def canonical(self, states):
        rotations = np.stack([np.roll(states, shift, axis=1) for shift in range(40)], axis=1)
        smallest = (rotations @ 2 ** np.arange(40)).argmin(axis=1)
        return rotations[np.arange(len(states)), smallest]

    def census_plan(self):
        return ByFirstBead()

class ByFirstBead:
    units = 38

    def solve(self, unit, cancelled):
        beads = [(unit, *rest) for rest in itertools.combinations(range(unit + 1, 40), 2)]
        rings = np.eye(40, dtype=int)[np.array(beads)].sum(axis=1)
        return vb.Classes(rings, np.ones(len(beads), int))

class Waste(vb.Measure):
    def compute(self, study):
        return {name: study.truth.classes for name in study.searchers}

    def section(self, study, found):
        return vb.Section("Waste", [vb.Text(f"There are {max(found.values())} necklaces.")])

    def metrics(self):
        return [vb.Metric("waste", "evaluations for each class")]

    def observe(self, result):
        return {"waste": result.evaluations / max(result.classes, 1)}

@vb.hookimpl
def vacuabench_problems():
    return [Necklaces]

@vb.hookimpl
def vacuabench_measures():
    return [Waste]
"""


def test_external_problem_and_measure_work_in_every_command():
    write_file("site/beads.py", PACKAGE)
    write_file(
        "site/beads-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: beads\nVersion: 1\n"
    )
    write_file("site/beads-1.dist-info/entry_points.txt", "[vacuabench]\nbeads = beads\n")

    def run_command(line, exit_code=0):
        arguments = ("-m", "vacuabench", *line.split())
        return run_python(*arguments, exit_code=exit_code, PYTHONPATH="site").stdout

    census = json.loads(run_command("census -p necklaces --json"))
    assert census["classes"] == math.comb(40, 3) // 40
    run_command("run -p necklaces -s metropolis --evals 3000 --seeds 5 --jobs 1")
    report = run_command("report")
    assert "There are 247 necklaces." in report
    assert "Bias on necklaces" in report
    assert "The reference is" in report
    run_command("export --baseline baseline.json")
    baseline = json.loads(Path("baseline.json").read_text())
    for run_summary in baseline["scores"]:
        run_summary["measured"]["waste"] /= 3
    write_file("better.json", json.dumps(baseline))
    output = run_command("compare better.json runs --metric waste --json", exit_code=1)
    assert [comparison["outcome"] for comparison in json.loads(output)] == ["worse"]
