import json
from pathlib import Path

import pytest

from support import run_cli, write_file

SUITE = """
    problems = ["adk:mu=0.2", "monad"]
    searchers = ["metropolis", "random"]
    seeds = 2
    evals = 1000

    [sweep]
    n = [100, 200]
"""


def list_planned_runs(*arguments):
    rows = json.loads(run_cli("run", *arguments, "--dry-run", "--json").stdout)
    assert not Path("runs").exists()
    return [(row["problem"], row["searcher"], row["seed"], row["budget"]["evals"]) for row in rows]


def test_suite_is_the_product_of_its_parts():
    assert list_planned_runs(write_file("s.toml", SUITE)) == [
        (problem, searcher, seed, 1000)
        for problem in ("adk:n=100,mu=0.2", "adk:n=200,mu=0.2", "monad")
        for searcher in ("metropolis", "random")
        for seed in (0, 1)
    ]


def test_options_are_equivalent_to_a_file():
    flags = "-p adk:mu=0.2 -p monad -s metropolis -s random --seeds 2 --evals 1e3 --sweep n=100,2e2"
    assert list_planned_runs(*flags.split()) == list_planned_runs(write_file("s.toml", SUITE))


def test_suite_accepts_bom_crlf_and_any_key_case():
    text = SUITE.replace("seeds", "Seeds").replace("1000", "1e3").replace("problems", "PROBLEM")
    reformatted = "\ufeff" + text
    Path("reformatted.toml").write_bytes(reformatted.replace("\n", "\r\n").encode())
    assert list_planned_runs("reformatted.toml") == list_planned_runs(write_file("s.toml", SUITE))


def test_all_searchers_get_the_same_instances():
    runs = list_planned_runs(
        "-p", "adk", "-s", "random", "-s", "metropolis", "--instances", 2, "--evals", 1
    )
    expected = [("adk", 0)] * 2 + [("adk:instance=1", 0)] * 2
    assert [(problem, seed) for problem, _, seed, _ in runs] == expected


def test_cases_inherit_and_flags_override():
    suite = write_file(
        "deep/s.toml",
        """
        searcher = "random"
        evals = 5
        seeds = [7]
        [[case]]
        problem = "adk:weights=w.txt"
        [[case]]
        problem = "monad"
        evals = 6
    """,
    )
    write_file("deep/w.txt", "1 2")
    assert list_planned_runs(suite) == [
        ("adk:n=2,weights=deep/w.txt", "random", 7, 5),
        ("monad", "random", 7, 6),
    ]
    assert {run[1:] for run in list_planned_runs(suite, "--evals", 9, "-s", "ga")} == {("ga", 7, 9)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("seeds", "sedes"), "s.toml: Unknown setting 'sedes'. Did you mean 'seeds'?"),
        (("= 2", "= 0"), "s.toml: seeds = 0"),
        (("1000", "1.5"), "evals = '1.5'"),
        (("n =", "m ="), "Unknown parameter to sweep 'm'"),
        (("200", "-1"), "n=-1 is not valid"),
        (('"random"', "random"), "s.toml is not valid TOML"),
        (('"random"', '"metropolis:reshuffle=150"'), "must be below the 100 positions"),
        (("= 2", "= 1e9"), "limited to 1,000,000 runs"),
    ],
)
def test_invalid_suite_is_refused_before_anything_runs(change, message):
    result = run_cli("run", write_file("s.toml", SUITE.replace(*change, 1)), exit_code=2)
    assert message in result.stderr
    assert not Path("runs").exists()


def test_two_searchers_cannot_share_a_name():
    source = "import vacuabench as vb\nclass Mine(vb.Searcher): pass  # "
    first_file, second_file = (write_file(f"v{index}.py", f"{source}{index}") for index in (1, 2))
    result = run_cli("run", "-p", "adk", "-s", first_file, "-s", second_file, exit_code=2)
    assert "both named 'mine'" in result.stderr


@pytest.mark.parametrize(
    ("suite_text", "options"),
    [
        ("sweep = { n = [100, 200] }", ["--sweep", "temperature=1,2"]),
        ("sweep = { n = [7], temperature = [1, 2] }", ["--sweep", "problem.n=100,200"]),
        ("sweep = { n = [100, 200] }\n[[case]]\nsweep = { temperature = [1, 2] }", []),
        ("[[case]]\nsweep = { n = [100, 200] }", ["--sweep", "temperature=1,2"]),
        ("sweep = { problem.n = [100, 200], searcher.temperature = [1, 2] }", []),
        ("[sweep.problem]\nn = [100, 200]\n[sweep.searcher]\ntemperature = [1, 2]", []),
    ],
)
def test_sweeps_of_different_parameters_combine(suite_text, options):
    suite = write_file(
        "s.toml", f'problem = "adk"\nsearcher = "metropolis"\nevals = 5\n{suite_text}'
    )
    assert {run[:2] for run in list_planned_runs(suite, *options)} == {
        (f"adk:n={size}", f"metropolis:temperature={temperature}")
        for size in (100, 200)
        for temperature in (1, 2)
    }


@pytest.mark.parametrize("shard_count", [1, 5, 13])
def test_shards_partition_the_plan(shard_count):
    suite = write_file("s.toml", SUITE)
    shards = [
        list_planned_runs(suite, "--shard", f"{index}/{shard_count}")
        for index in range(shard_count)
    ]
    assert sorted([*shard for shard in shards]) == sorted(list_planned_runs(suite))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize("shard", ["4/4", "1", "-1/2", "0/0"])
def test_invalid_shard_is_refused(shard):
    result = run_cli("run", write_file("s.toml", SUITE), f"--shard={shard}", exit_code=2)
    assert f"got '{shard}'" in result.stderr
