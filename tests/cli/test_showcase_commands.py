"""The commands that run a fixed campaign and report on it: `demo` and `reproduce`."""

import json
from pathlib import Path

import pytest

from support import run_cli


@pytest.mark.slow
def test_demo_shows_three_measures_and_five_searchers():
    result = run_cli("demo")
    assert len(result.output.splitlines()) <= 100
    assert "vacuabench-demo.html" in result.stderr
    for word in ("Scaling", "Bias", "Completeness", "reinforce", "actor-critic", "ga ", "random"):
        assert word in result.stdout


@pytest.mark.slow
def test_reproduce_draws_every_figure_and_evaluates_every_claim():
    claims = json.loads(run_cli("reproduce", "--quick", "--json", "--figures", "out").stdout)
    adk_verdicts, monad_verdicts, *further_verdicts = (
        [claim["reproduced"] for claim in paper_claims] for paper_claims in claims.values()
    )
    assert adk_verdicts == [True] * 9 + [False] * 2
    assert monad_verdicts[:6] == [True, False, True, False, True, False]
    assert further_verdicts == [[True], [True], [True] * 3]
    assert len(list(Path("out").glob("adk-*"))) == 8
    assert len(list(Path("out").glob("monad-*"))) == 4
