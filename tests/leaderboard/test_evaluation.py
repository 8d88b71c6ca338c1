"""Running a searcher on a leaderboard, from the command line and from Python."""

from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from leaderboard_support import create_runs, read_json_rows, run_track, write_walk
from support import run_cli
from vacuabench.leaderboard import duration_estimate
from vacuabench.leaderboard.duration_estimate import estimate_duration
from vacuabench.leaderboard.tracks import Track
from vacuabench.storage.score_files import write_scores


@pytest.fixture
def tempering_runs(leaderboard):
    runs = run_track(leaderboard, "tempering")
    write_scores(runs, leaderboard.scores_file)
    return runs


@pytest.mark.usefixtures("tempering_runs")
def test_python_and_compiled_searchers_get_equal_scores():
    write_walk("plain.py", "plain")
    write_walk("compiled.py", "compiled", is_compiled=True)
    rows = read_json_rows("-s", "plain.py", "-s", "compiled.py", "--evals", "1e5", "--jobs", 1)
    assert rows["plain"]["score"] == rows["compiled"]["score"]
    assert rows["plain"]["score"] > 0
    assert rows["plain"]["rank"] == rows["compiled"]["rank"]
    assert "compiled" in rows["plain"]["not_separated_from"]
    assert rows["tempering"]["seconds"] is None
    assert {result.record.searcher.name for result in vb.load("runs")} == {"plain", "compiled"}


@pytest.mark.usefixtures("leaderboard")
def test_user_code_runs_again_unless_resumed():
    options = ("-s", write_walk("mine.py", "mine"), "--evals", 1000, "--seeds", 1)
    file_counts = []
    for resume_options in ((), (), ("--resume",)):
        read_json_rows(*options, *resume_options)
        file_counts.append(len(list(Path("runs").rglob("*.vbrun"))))
    assert file_counts == [1, 2, 2]


def test_seeds_option_recomputes_stored_scores(tempering_runs):
    expected = np.mean([Track("evaluations").compute_score(run) for run in tempering_runs[:2]])
    assert read_json_rows("--seeds", 2)["tempering"]["score"] == pytest.approx(expected)


def test_times_from_another_processor_are_ranked_only_after_a_rerun(leaderboard):
    runs = [
        *run_track(leaderboard, "tempering", "random"),
        *run_track(leaderboard, "tempering", "random", unit="seconds"),
    ]
    write_scores([run.model_copy(update={"cpu": "Other"}) for run in runs], leaderboard.scores_file)
    row = read_json_rows("-s", "metropolis", "--jobs", 1)["metropolis"]
    assert row["rank"] >= 1
    assert row["seconds"]["rank"] is None
    for row in read_json_rows("-s", "metropolis", "--rerun", "--jobs", 1).values():
        assert row["seconds"]["rank"] >= 1
        assert row["seconds"]["cpu"] != "Other"


@pytest.mark.usefixtures("tempering_runs")
def test_rank_searcher_matches_the_leaderboard_command():
    result = vb.rank_searcher("random", "small", evals=1e5, seeds=3, jobs=1)
    assert not Path("runs").exists()
    row = read_json_rows("-s", "random", "--evals", "1e5", "--seeds", 3, "--jobs", 1)["random"]
    assert result.score == row["score"]
    assert result.low == row["low"]
    assert result.high == row["high"]
    assert result.rank == 2
    assert row["rank"] == 2


@pytest.mark.usefixtures("leaderboard")
def test_rank_searcher_raises_if_a_run_fails():
    class Broken(vb.Searcher):
        def search(self, run):
            raise KeyError("typo")

    with pytest.raises(vb.ContractError, match="typo"):
        vb.rank_searcher(Broken, "small", evals=1000, seeds=1)


def test_duration_estimate_divides_recorded_times_among_workers(leaderboard):
    jobs = leaderboard.plan_jobs([vb.searcher("tempering")], "evaluations", seeds=10)
    runs = create_runs("tempering", "monad", 0.5, seconds=20.0, budget=jobs[0].budget)
    assert estimate_duration(jobs, runs, 2) == pytest.approx(100, rel=0.01)
    assert estimate_duration(jobs, runs, 64) == pytest.approx(20, rel=0.01)


def test_duration_estimate_does_not_extrapolate_setup_time(leaderboard, monkeypatch):
    record = vb.run("monad", "random", evals=1).record

    def simulate_trials(jobs, time_limits, worker_count):
        """Set-up takes 5 s, and then an evaluation takes 0.1 ms."""
        return {
            key: record.model_copy(
                update={
                    "status": vb.Status.SECONDS,
                    "seconds": max(seconds, 5),
                    "compile_seconds": 0,
                    "evaluations": max(round((seconds - 5) * 1e4), 0),
                }
            )
            for key, seconds in time_limits.items()
        }

    monkeypatch.setattr(duration_estimate, "_run_trials", simulate_trials)
    jobs = leaderboard.plan_jobs([vb.searcher("random")], "evaluations")
    assert estimate_duration(jobs, [], 1) == pytest.approx(3 * (5 + 10), rel=0.01)


@pytest.mark.usefixtures("leaderboard")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--evals", 999], "from 1,000 to 100,000"),
        (["--evals", "1e6"], "from 1,000 to 100,000"),
        (["--seeds", 4], "at most 3"),
        (["--update", "--evals", "1e4"], "cannot be combined"),
        (["--since", "HEAD"], "--verify"),
        (["--verify", "--since", "--output=x"], "knows no commit"),
        (["--verify", "-s", "ga"], "no entry for ga"),
        (["-s", "swap", "--evals", "1e4"], "white-box"),
    ],
)
def test_invalid_options_are_refused(options, cause):
    assert cause in run_cli("leaderboard", "small", *options, exit_code=2).stderr
