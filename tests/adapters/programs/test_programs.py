"""End-to-end tests of programs as searchers, with well-behaved and faulty clients."""

import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb
from support import ROOT, SumOfSquares, has_exited, require_program, run_cli, wait_until
from vacuabench.adapters.programs import server

EXAMPLES = ROOT / "examples/programs"
SOLUTION = "1 2 3 4 0"
"""A solution of `SumOfSquares`."""
ADK = "adk:n=4,dist=constant,mu=0"
ADK_SOLUTION = "1 1 -1 -1"
CLIENT_PREAMBLE = f"""#!{sys.executable} -S
import os, subprocess, sys, time
header = list(iter(input, "start"))
def request(line):
    print(line, flush=True)
    return input()
"""


def write_client(body, name="client"):
    """Write an executable Python client that has read its header, and return its spec."""
    path = Path(name)
    path.write_text(CLIENT_PREAMBLE + textwrap.dedent(body))
    path.chmod(0o755)
    return f"./{name}"


def compile_example(name):
    subprocess.run(
        [require_program("cc"), "-O2", "-o", name, EXAMPLES / f"{name}.c", "-lm"], check=True
    )
    return f"./{name}"


def run_failing_client(body, problem=SumOfSquares, **budget):
    with pytest.raises(vb.ContractError) as raised:
        vb.run(problem, write_client(body), **{"evals": 1000} | budget)
    assert raised.value.result.status == "failed"
    return raised.value.result


def wait_until_exit(process_id):
    wait_until(lambda: has_exited(process_id))


@pytest.fixture
def short_exit_timeout(monkeypatch):
    monkeypatch.setattr(server, "_EXIT_TIMEOUT_SECONDS", 0.1)


def test_c_and_python_examples_give_identical_runs():
    python_searcher = vb.searcher(
        "program", file=EXAMPLES / "anneal.py", interpreter=sys.executable
    )
    c_result = vb.run("monad", compile_example("anneal"), evals=20_000, seed=3)
    python_result = vb.run("monad", python_searcher, evals=20_000, seed=3)
    assert c_result.classes > 0
    assert c_result.evaluations == 20_000
    assert np.array_equal(c_result.solutions, python_result.solutions)
    assert np.array_equal(c_result.found.hits, python_result.found.hits)
    assert np.array_equal(c_result.best_curve, python_result.best_curve)
    assert np.array_equal(c_result.curves["final_value"], python_result.curves["final_value"])


def test_batch_is_truncated_at_the_goal():
    result = vb.run(SumOfSquares, compile_example("random_batches"), evals=10_000, goal=2)
    assert result.status == "goal"
    assert result.evaluations == result.found.stamps["evaluations"][-1]
    assert result.record.moves == "states"


def test_header_describes_the_problem_and_the_budget():
    spec = write_client("open('header.txt', 'w').write('\\n'.join(header))")
    result = vb.run(ADK, spec, evals=1e5, seconds=10, seed=2**63 - 1)
    assert result.status == "finished"
    assert Path("header.txt").read_text().splitlines() == [
        "vacuabench 1",
        f"problem {vb.problem(ADK).spec}",
        f"seed {2**63 - 1}",
        "evaluations 100000",
        "seconds 10",
        "goal 0",
        "dimension 4",
        "low -1 -1 -1 -1",
        "high 1 1 1 1",
        "step 2",
        "moves 4",
    ]


def test_every_counted_evaluation_is_answered_before_the_input_closes():
    spec = write_client(f"""
        print("evaluate {SOLUTION}\\nevaluate 0 0 0 0 0\\n" * 5, flush=True)
        open("answers.txt", "w").write(sys.stdin.read())
        sys.exit(7)
    """)
    assert vb.run(SumOfSquares, spec, evals=3).status == "evals"
    assert Path("answers.txt").read_text() == "0 0\n-30 -1\n0 0\n"


def test_interpreter_and_args_are_split_into_words_without_a_shell():
    write_client("open('arguments.txt', 'w').write(repr(sys.argv[1:]))", "train.py")
    arguments = "--sizes 1,file=2 '$HOME *' a.py"
    spec = f"program:file=train.py,interpreter={sys.executable} -S,args={arguments}"
    result = vb.run(SumOfSquares, spec, evals=1)
    assert result.record.searcher.name == "train"
    assert Path("arguments.txt").read_text() == repr(["--sizes", "1,file=2", "$HOME *", "a.py"])


def test_program_can_log_mark_sampling_and_write_output(capfd):
    spec = write_client(f"""
        print("training", file=sys.stderr)
        open(os.environ["VACUABENCH_OUTPUT_DIRECTORY"] + "/weights.txt", "w").write("1 2")
        request("evaluate {SOLUTION}")
        print("log loss -2.5e-1\\r\\n\\nbegin_sampling\\nevaluate 0 0 0 0 0", end="")
    """)
    result = vb.run(SumOfSquares, spec, evals=10, out="runs")
    assert result.evaluations == 2
    assert result.curves["loss"].values.tolist() == [-0.25]
    assert result.record.sampling_start.evaluations == 1
    assert (vb.load("runs")[0].output_directory / "weights.txt").read_text() == "1 2"
    assert "training" in capfd.readouterr().err


def test_clock_starts_at_the_first_request_and_ends_a_silent_program(short_exit_timeout):
    spec = write_client(f"""
        time.sleep(0.6)
        request("evaluate {SOLUTION}")
        time.sleep(600)
    """)
    result = vb.run(SumOfSquares, spec, seconds=0.3)
    assert result.status == "seconds"
    assert result.classes == 1


def test_client_that_never_reads_answers_reaches_its_budget(short_exit_timeout):
    spec = write_client("while True: print('evaluate 0 0 0 0 0\\n' * 1000)")
    result = vb.run(SumOfSquares, spec, evals=200_001)
    assert result.status == "evals"
    assert result.evaluations == 200_001


def test_client_that_sends_megabytes_before_reading_receives_every_answer():
    spec = write_client("""
        print("draw\\n" * 200_000, flush=True)
        states = [input() for _ in range(200_000)]
        assert all(len(state.split()) == 5 for state in states)
    """)
    assert vb.run(SumOfSquares, spec, evals=1).status == "finished"


def test_unread_answers_beyond_the_limit_fail_the_run(monkeypatch):
    monkeypatch.setattr(server, "MAX_QUEUED_BYTES", 10**6)
    result = run_failing_client("while True: print('draw\\n' * 1000)")
    assert "more than 1 MB of answers unread" in result.record.reason


@pytest.mark.parametrize(
    ("line", "expected_reason"),
    [
        ("Epoch 1: loss 0.3", "Print anything else to standard error"),
        ("evaluate 1 2 3", "expected `evaluate` and 5 integers"),
        ("evaluate 0 0 5 0 0", "x3 must be from -4 to 4"),
        ("jump 0 256 0 0 0", "x2 must be from -4 to 4"),
        ("peek 0", "`peek` needs an earlier `jump`"),
        ("log loss high", "expected `log` with a name and a number"),
        ("begin_sampling now", "expected `begin_sampling` alone"),
    ],
)
def test_invalid_line_fails_the_run_and_keeps_its_solutions(line, expected_reason):
    result = run_failing_client(f"print('evaluate {SOLUTION}\\n\\n{line}')")
    assert result.classes == 1
    assert f"line 3 of the program's output is '{line}'" in result.record.reason
    assert expected_reason in result.record.reason


def test_unterminated_line_fails_the_run():
    result = run_failing_client("while True: print('x' * 1000, end='')")
    assert "the line is longer than" in result.record.reason
    assert len(result.record.reason) < 500


@pytest.mark.parametrize(
    ("statement", "expected_reason"),
    [("sys.exit(3)", "exited with code 3"), ("os.kill(os.getpid(), 9)", "signal 9")],
)
def test_crash_reports_the_exit_code_and_standard_error(statement, expected_reason):
    result = run_failing_client(f"""
        request("evaluate {SOLUTION}")
        print("out of memory", file=sys.stderr)
        print("evaluate 1 2", end="", flush=True)
        {statement}
    """)
    assert result.classes == 1
    assert result.record.failure == "crash"
    assert expected_reason in result.record.reason
    assert result.record.reason.endswith("out of memory")


def test_child_that_holds_the_pipes_is_killed_when_the_program_exits():
    spec = write_client("open('child.pid', 'w').write(str(subprocess.Popen(['sleep', '600']).pid))")
    assert vb.run(SumOfSquares, spec, evals=10).status == "finished"
    wait_until_exit(int(Path("child.pid").read_text()))


def test_program_is_killed_when_the_harness_is_killed():
    spec = write_client("""
        open("program.pid", "w").write(str(os.getpid()))
        os.kill(os.getppid(), 9)
        time.sleep(600)
    """)
    run_cli("run", "-p", ADK, "-s", spec, "--evals", 10, "--seeds", 1, exit_code=1)
    wait_until_exit(int(Path("program.pid").read_text()))


def test_campaign_fails_only_the_faulty_programs():
    specs = [
        write_client("os.dup2(os.open('buffer', os.O_CREAT | os.O_WRONLY), 1); input()", "silent"),
        write_client(f"request('evaluate {ADK_SOLUTION}')\nwhile True: request('draw')", "stuck"),
        write_client(f"while True: request('evaluate {ADK_SOLUTION}')", "valid"),
    ]
    options = [word for spec in specs for word in ("-s", spec)]
    options += ["--evals", 10, "--seeds", 1, "--patience", 3, "--json"]
    output = run_cli("run", "-p", ADK, *options, exit_code=1)
    runs = {run["searcher"]: run for run in json.loads(output.stdout)}
    assert "flush standard output" in runs["silent"]["reason"]
    assert "no evaluation for 3 s" in runs["stuck"]["reason"]
    assert runs["stuck"]["classes"] == 1
    assert runs["valid"]["status"] == "evals"


def test_resume_reuses_a_run_until_the_file_changes():
    def count_stored_runs():
        run_cli("run", "-p", ADK, "-s", "./client", "--evals", 2, "--seeds", 1, "--resume")
        return len(list(Path("runs").glob("*.vbrun")))

    write_client(f"request('evaluate {ADK_SOLUTION}')")
    assert count_stored_runs() == 1
    assert count_stored_runs() == 1
    write_client("request('evaluate 1 1 1 1')")
    assert count_stored_runs() == 2


def test_program_path_is_relative_to_the_suite_file():
    Path("study").mkdir()
    shutil.move(write_client(f"request('evaluate {ADK_SOLUTION}')"), "study")
    Path("study/suite.toml").write_text(
        f'searchers = ["./client"]\nseeds = 1\nevals = 5\n[[case]]\nproblem = "{ADK}"\n'
    )
    (result,) = vb.run_suite("study/suite.toml")
    assert result.classes == 1


def test_report_selects_a_program_by_its_path_or_its_name():
    spec = write_client(f"request('evaluate {ADK_SOLUTION}')")
    vb.run(ADK, spec, evals=5, out="runs")
    vb.run(ADK, "random", evals=5, out="runs")
    for selector in (spec, "client", "program:file=client"):
        output = run_cli("report", "runs", "-s", selector, "--only", "results")
        assert "client" in output.stdout
        assert "random" not in output.stdout


@pytest.mark.slow
def test_leaderboard_ranks_a_program():
    spec = compile_example("random_batches")
    output = run_cli("leaderboard", "adk-bias", "-s", spec, "--evals", 1000, "--seeds", 2)
    assert "random_batches" in output.stdout


@pytest.mark.slow
def test_example_passes_check():
    run_cli("check", compile_example("anneal"))


@pytest.mark.parametrize(
    ("spec", "expected_message"),
    [
        ("./missing", "missing"),
        ("./notes.txt", "not executable"),
        ("program:file=notes.txt", "not executable"),
        ("program:file=notes.txt,interpreter=./no-such-python", "interpreter=./no-such-python"),
        ("program:file=notes.txt,args='open", "No closing quotation"),
    ],
)
def test_unusable_program_is_rejected_before_the_run(spec, expected_message):
    Path("notes.txt").write_text("text")
    with pytest.raises(vb.InputError, match=expected_message):
        vb.run(SumOfSquares, spec, evals=1)
