"""Submitting an entry, and verifying it by replay."""

import re
import subprocess
from pathlib import Path

import pytest

import vacuabench as vb
from leaderboard_support import create_runs, run_track, write_walk
from support import run_cli, write_file
from vacuabench.leaderboard.replay import EntryReplay
from vacuabench.runner.session import Session
from vacuabench.storage.score_files import read_scores, write_scores

VERIFY_CHANGES = ("leaderboard", "--verify", "--since", "HEAD", "--jobs", 1)


def commit_leaderboards():
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for arguments in (["init", "-q"], ["add", "boards"], ["commit", "-qm", "Update"]):
        subprocess.run([*git, *arguments], check=True)


def test_submitted_entry_is_verified_and_a_removed_one_is_not(leaderboard):
    write_scores(run_track(leaderboard, "tempering"), leaderboard.scores_file)
    commit_leaderboards()
    assert run_cli(*VERIFY_CHANGES).stdout == "No entry has changed.\n"

    write_walk("boards/entries/mine.py", "mine")
    process = run_cli("leaderboard", "small", "--update", "-s", "mine", "--jobs", 1)
    assert "6 runs will take about" in process.stderr
    readme = Path("boards/README.md").read_text()
    assert "| mine |" in readme
    assert "## Submitting an entry" in readme
    # A timed run that made no evaluation is not replayed.
    expected = "small: mine is verified: [3-6] runs replayed exactly. Times cannot be checked.\n"
    assert re.fullmatch(expected, run_cli(*VERIFY_CHANGES).stdout)

    write_scores(read_scores(leaderboard.scores_file)[3:], leaderboard.scores_file)
    process = run_cli(*VERIFY_CHANGES, "--seeds", 1, exit_code=1)
    assert "tempering is NOT verified" in process.stdout


@pytest.mark.parametrize(
    ("file_name", "text", "exit_code", "expected_outcomes"),
    [
        ("factor.py", "FACTOR = 2", 1, ["quick is NOT verified"]),
        ("factor.py", "FACTOR = 1  # a comment", 0, ["quick is verified"]),
        ("size", "7", 1, ["uninstalled is not replayed", "quick is NOT verified"]),
        ("size", "100 ", 3, ["uninstalled is not replayed", "quick is verified"]),
    ],
)
def test_change_to_a_helper_or_a_data_file_replays_the_entry(
    leaderboard, file_name, text, exit_code, expected_outcomes
):
    source = """
        from pathlib import Path
        import vacuabench as vb
        from factor import FACTOR

        class Quick(vb.Searcher):
            def search(self, run):
                size = int(Path(__file__).with_name("size").read_text())
                run.evaluate(run.random_states(FACTOR * size))
    """
    entry_path = str(write_file("boards/entries/quick.py", source))
    write_file("boards/entries/factor.py", "FACTOR = 1")
    write_file("boards/entries/size", "100")
    write_file("boards/entries/uninstalled.py", "import a_library_that_is_not_installed")
    runs = [
        *run_track(leaderboard, entry_path, "random"),
        *run_track(leaderboard, entry_path, unit="seconds"),
        *create_runs("uninstalled", "monad", 0.5),
    ]
    write_scores(runs, leaderboard.scores_file)
    commit_leaderboards()
    write_file(f"boards/entries/{file_name}", text)
    output = run_cli(*VERIFY_CHANGES, "--seeds", 1, exit_code=exit_code).stdout
    assert re.findall("^small: ([^:]*):", output, re.M) == expected_outcomes


@pytest.mark.parametrize(
    ("run_index", "forged_fields"),
    [
        (0, {}),
        (0, {"counts": [20] * 41}),
        (0, {"best_values": [-1e-9]}),
        (0, {"status": vb.Status.SKIPPED}),
        (0, {"seed": 7}),
        (3, {"white_box": True}),
        (3, {"timed_counts": [20] * 21}),
        (3, {"timed_counts": [20] * 21, "progress": 20}),
    ],
)
def test_forged_field_is_not_verified(leaderboard, run_index, forged_fields):
    runs = run_track(leaderboard, "random") + run_track(leaderboard, "random", unit="seconds")
    runs[run_index] = runs[run_index].model_copy(update=forged_fields)
    write_scores(runs, leaderboard.scores_file)
    replay = EntryReplay.plan(leaderboard, vb.searcher("random"))
    replayed_runs = [leaderboard.summarize_run(Session(job).search()) for job in replay.jobs]
    assert replay.verify(replayed_runs).is_verified == (not forged_fields)


def test_replay_passes_the_original_budget_to_the_searcher(leaderboard):
    budgets = []

    class Planner(vb.Searcher):
        def search(self, run):
            budgets.append(run.budget)
            while True:
                run.evaluate(run.random_states(100))

    write_scores(run_track(leaderboard, Planner, unit="seconds"), leaderboard.scores_file)
    replay = EntryReplay.plan(leaderboard, Planner())
    for recorded_run, job in zip(replay.recorded_runs, replay.jobs, strict=True):
        assert Session(job).search().evaluations == recorded_run.evaluations
    assert budgets == 6 * [vb.Budget(seconds=0.02, goal=20)]


@pytest.mark.usefixtures("leaderboard")
def test_entry_that_cannot_be_replayed_is_not_published():
    path = write_walk("elsewhere.py", "mine")
    process = run_cli("leaderboard", "small", "--update", "-s", path, exit_code=2)
    assert "entries/mine.py" in process.stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("goal_fractions", "is_verified"),
    [([0.302] * 5, True), ([0.4] * 5, False), ([1, 1, 1, 0, 0], False)],
)
def test_torch_entry_may_differ_within_seed_variance(leaderboard, goal_fractions, is_verified):
    recorded_runs = [
        create_runs("reinforce", "monad", fraction, digest="a")[seed]
        for seed, fraction in enumerate(goal_fractions)
    ]
    replayed_runs = create_runs("reinforce", "monad", 0.3, digest="b")
    torch_replay = EntryReplay(leaderboard, vb.searcher("reinforce"), recorded_runs, [], True)
    exact_replay = EntryReplay(leaderboard, vb.searcher("random"), recorded_runs, [], True)
    assert torch_replay.verify(replayed_runs).is_verified == is_verified
    assert not exact_replay.verify(replayed_runs).is_verified
