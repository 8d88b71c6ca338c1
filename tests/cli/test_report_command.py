"""`vacuabench report`, in each output format."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import matplotlib.image
import pytest
from markdown_it import MarkdownIt

import vacuabench as vb
from scripted_runs import PeriodicSearcher, run_seeds
from support import SumOfSquares, require_program, run_cli, search_with, write_file

MARKUP_NAME = "<b>[red]=x|"
UNFORMATTED_VALUE = re.compile(r"\b(nan|inf|None)\b(?! was)")
BROWSER_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    "--dump-dom",
)
# The report's content security policy forbids scripts, so an enclosing page inspects it.
INSPECTING_PAGE = """
<iframe src="report.html" onload="const page = this.contentDocument;
  document.title = JSON.stringify({
    images: page.images.length,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    bold: page.querySelectorAll('b').length,
    named: [...page.querySelectorAll('td')].some(cell => cell.innerText == '<b>[red]=x|')})">
</iframe>
"""


class MarkupNamed(vb.Searcher):
    name = MARKUP_NAME

    def search(self, run):
        vb.searcher("metropolis").search(run)


def run_report(*options, columns=80):
    return run_cli("report", "runs", *options, columns=columns).stdout


def join_lines(text):
    return " ".join(text.replace("│", " ").split())


@pytest.fixture(scope="module")
def campaign_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("campaign")
    for seed in range(6):
        for searcher in (MarkupNamed, "ga-compiled"):
            vb.run("monad", searcher, evals=2e5, seed=seed, out=directory)
        for size in (300, 900, 2700):
            problem = f"adk:n={size},dist=stepwise"
            vb.run(problem, MarkupNamed, goal=20, evals=1e7, seed=seed, out=directory)
    return directory


@pytest.fixture
def stored_runs(campaign_directory):
    shutil.copytree(campaign_directory, "runs")


@pytest.mark.parametrize("columns", [80, 120])
def test_terminal_report_has_every_section_and_fits(stored_runs, columns):
    output = run_report(columns=columns)
    for title in (
        "Results",
        "Efficiency on monad",
        "Scaling with N",
        "Bias on adk",
        "Bias on monad",
        "Completeness on monad",
    ):
        assert title in output
    assert max(map(len, output.splitlines())) <= columns
    assert MARKUP_NAME in output
    assert "\x1b" not in output
    assert not UNFORMATTED_VALUE.search(output)


@pytest.mark.parametrize("columns", [80, 120])
def test_summary_comes_first_and_no_name_is_wrapped(columns):
    long_spec = "metropolis:temperature=0.25,restart_every=10000"
    for searcher in ("tempering", "metropolis", long_spec):
        run_seeds(searcher, 5, "monad", goal=50, evals=2e6, out="runs")
    lines = run_report(columns=columns).splitlines()
    summary_height = 1 + next(index for index, line in enumerate(lines) if line.startswith("╰"))
    assert summary_height <= 12
    assert "tempering" in lines[1]
    assert max(map(len, lines)) <= columns
    assert all(long_spec in line for line in lines if "metropolis:t" in line)
    assert "…" not in "".join(lines)


def test_name_stays_text_in_markdown_json_and_figures(stored_runs):
    markdown = run_report("--markdown", "--only", "efficiency")
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    options = ("--only", "efficiency", "--only", "results", "--figure-format", "svg")
    data = json.loads(run_report("--json", "--figures", "out", *options))
    assert '<td style="text-align:left">&lt;b&gt;[red]=x|</td>' in html
    assert MARKUP_NAME in [row["searcher"] for row in data["results"]]
    assert "&lt;b&gt;[red]=x|" in Path("out/efficiency-on-monad.svg").read_text()


def test_html_opens_in_a_browser(stored_runs, tmp_path):
    browser = require_program("chromium", "google-chrome")
    run_report("--html", "report.html")
    source = Path("report.html").read_text()
    page_path = write_file("frame.html", INSPECTING_PAGE).absolute()
    flags = [*BROWSER_FLAGS, f"--user-data-dir={tmp_path}/profile"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    process = subprocess.run(
        [browser, *flags, page_path.as_uri()], capture_output=True, text=True, timeout=120
    )
    page_properties = json.loads(re.search("<title>(.*)</title>", process.stdout)[1])
    assert not re.search(r'(src|href)="(?!data:|#)', source)
    assert page_properties == {
        "images": source.count("<img"),
        "broken": 0,
        "bold": 0,
        "named": True,
    }


def test_figure_size_and_title_are_applied():
    run_seeds(PeriodicSearcher, out="runs")
    options = ("--only", "efficiency", "--figures", "out", "--figure-size", "7x3.5")
    run_report(*options, "--figure-title", "eff=Our title", "--figure-format", "svg")
    assert "Our title" in Path("out/efficiency-on-grid.svg").read_text()
    run_report(*options, "--figure-format", "png")
    height, width, _ = matplotlib.image.imread("out/efficiency-on-grid.png").shape
    assert width == 2 * height


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--figures", "out", "--figure-size", "wide"], "must be WIDTHxHEIGHT"),
        (["--figures", "out", "--figure-title", "absent=Title"], "Unknown figure 'absent'"),
        (["--figure-size", "3x2"], "require --figures"),
        (["--figures", "out", "--latex", "t.tex", "--label", "periodic=обход"], "another font"),
        (["--label", "periodic"], "must be SPEC=LABEL"),
    ],
)
def test_invalid_option_writes_nothing(options, message):
    run_seeds(PeriodicSearcher, 1, out="runs")
    result = run_cli("report", "--only", "efficiency", *options, exit_code=2)
    assert message in join_lines(result.stderr)
    assert list(Path().iterdir()) == [Path("runs")]


def store_single_run():
    vb.run("adk", "metropolis", goal=12, evals=1e6, out="runs")


def store_runs_without_solutions():
    for size in (2000, 3000):
        vb.run(f"adk:n={size}", "random", evals=9, out="runs")


def store_run_with_one_class():
    vb.run("monad", "metropolis", goal=1, evals=1e6, out="runs")


def store_run_of_uninstalled_problem():
    vb.run(SumOfSquares, "random", evals=99, out="runs")


def store_failed_run():
    def fail_after_evaluating(run):
        run.evaluate(run.random_states(50))
        raise ValueError("injected")

    with pytest.raises(ValueError, match="injected"):
        search_with(fail_after_evaluating, "monad", out="runs")
    vb.run("monad", "random", evals=9, out="runs")


def store_imported_run():
    write_file("solutions.txt", "1 0 1 0 1 0 0 1 0 1 0 1 1 1")
    vb.import_solutions("solutions.txt", "monad", "theirs").result.save("runs")


@pytest.mark.parametrize(
    ("store_runs", "expected_text"),
    [
        (store_single_run, "One seed gives no confidence interval"),
        (store_runs_without_solutions, "No run found a solution"),
        (store_run_with_one_class, "693"),
        (store_run_of_uninstalled_problem, "unless -p supplies the problem"),
        (store_failed_run, "Partial data: 1 run failed"),
        (store_imported_run, "theirs (imported)"),
    ],
)
def test_sparse_data_gives_a_truthful_report(store_runs, expected_text):
    store_runs()
    output = run_report("--html", "report.html", "--latex", "tables.tex")
    assert expected_text in join_lines(output)
    assert "Measures that failed" not in output
    assert not UNFORMATTED_VALUE.search(output)
    assert json.loads(run_report("--json"))["runs"]


def test_small_budget_gives_an_inconclusive_comparison():
    for seed in range(8):
        vb.run("monad", "metropolis", evals=5000, goal=40, seed=seed, out="runs")
        vb.run("monad", MarkupNamed, evals=1e6, goal=40, seed=100 + seed, out="runs")
    assert "longer runs are needed" in join_lines(run_report("--only", "efficiency"))


def test_empty_and_missing_directories_have_different_exit_codes():
    Path("runs").mkdir()
    run_cli("report", exit_code=3)
    run_cli("report", "absent", exit_code=2)


def test_runs_of_an_edited_problem_are_not_compared_with_its_new_census():
    template = """
        import vacuabench as vb
        class Line(vb.Problem):
            space = vb.Space(2, 0, 9)
            def value(self, states): return -abs(states.sum(axis=1) - {total})
    """
    vb.run(str(write_file("old.py", template.format(total=9))), "random", evals=999, out="runs")
    new_path = write_file("new.py", template.format(total=1))
    data = json.loads(run_report("--json", "-p", new_path))
    assert data["completeness"]["line"]["true_classes"] is None
    assert data["results"][0]["recall"] is None
    run_cli("export", "-p", new_path, "--solutions", "solutions.csv", exit_code=2)
