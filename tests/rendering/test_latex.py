"""LaTeX tables, checked by compiling them."""

import re
import subprocess
from pathlib import Path

import pytest

import vacuabench as vb
from support import require_latex, write_file
from vacuabench.rendering.latex_text import get_character_commands

LONG_SPEC = "monad:manifold=triple-trilinear,gamma=6,rank_b=7,rank_c=3,b_min=-2,b_max=3,c_min=-1"
ESTIMATE = vb.Text("-1,234.5 [1,000.1, 2,000.9]", numbers=(-1234.5, 1000.1, 2000.9))


def create_report(*tables, title="Section"):
    return vb.Report([vb.Section(title, list(tables))])


def compile_latex(name):
    """Compile `name`.tex, and return the warnings about content that does not fit the page."""
    process = subprocess.run(
        [require_latex(), "-halt-on-error", "-no-shell-escape", "-draftmode", name],
        capture_output=True,
        stdin=subprocess.DEVNULL,
        text=True,
        errors="replace",
    )
    assert process.returncode == 0, process.stdout[-1500:]
    return re.findall(r"Float too large.*|Overfull.*|.*multiply defined", process.stdout)


def write_paper(class_options, body):
    write_file(
        "paper.tex",
        rf"\documentclass[{class_options}]{{article}}\usepackage{{booktabs}}"
        rf"\begin{{document}}{body} The end.\end{{document}}",
    )


@pytest.fixture
def edge_case_tables():
    wide_rows = [
        [f"metropolis:temperature={k},restart_every=1000", *[ESTIMATE] * 6] for k in (1, 2)
    ]
    return [
        vb.Table(["n", "score"], [[k, ESTIMATE] for k in range(150)], notes=["A note. " * 30]),
        vb.Table(["searcher", *"abcdef"], wide_rows, groups=["", *[LONG_SPEC] * 2, *"wxyz"]),
        vb.Table(["claim", "reason"], [["Many words. " * 20, "W" * 120]] * 9, "ll"),
        vb.Table(["[x]", "*"], [[r"\input{x} $&% <b>_#{ =δ₀", "--"], ["[b]", "(c)"]]),
        vb.Table(["empty"], []),
    ]


def test_file_compiles_standalone(edge_case_tables):
    create_report(*edge_case_tables, title=LONG_SPEC * 2).save("tables.tex")
    assert compile_latex("tables") == []


@pytest.mark.parametrize("class_options", ["12pt", "11pt", "twocolumn"])
def test_tables_fit_the_pages_of_a_paper(edge_case_tables, class_options):
    create_report(*edge_case_tables).save("tables.tex")
    write_paper(class_options, r"\input{tables}")
    assert compile_latex("paper") == []


def test_bare_tabulars_fit_the_pages_of_a_paper(edge_case_tables):
    paths = create_report(*edge_case_tables).save_tables("tables")
    inputs = (rf"\par\noindent\input{{{path}}}" for path in paths if path.suffix == ".tex")
    write_paper("10pt", "".join(inputs))
    assert compile_latex("paper") == []


def test_split_table_keeps_every_row_at_full_size(edge_case_tables):
    source = create_report(edge_case_tables[0]).save("tables.tex").read_text()
    assert re.findall(r"^(\d+) & ", source, re.MULTILINE) == list(map(str, range(150)))
    assert not re.search(r"resizebox|scalebox|scriptsize|tiny", source)


def test_labels_are_unique_for_long_and_equal_titles(edge_case_tables):
    source = create_report(*edge_case_tables, title=LONG_SPEC * 2).save("tables.tex").read_text()
    labels = re.findall(r"\\label\{(.*)\}", source)
    assert len(set(labels)) == source.count(r"\begin{table}")


def test_every_supported_character_compiles():
    rows = [[f"a{character}b"] for character in get_character_commands()]
    create_report(vb.Table(["text"], rows)).save("tables.tex")
    assert compile_latex("tables") == []
    assert "Missing character" not in Path("tables.log").read_text(errors="replace")


@pytest.mark.parametrize("label", ["обход", "搜索", "🙂"])
def test_unsupported_script_is_refused_before_writing(label):
    report = create_report(vb.Table(["a"], [["b"]]), vb.Table(["searcher"], [[label]]))
    with pytest.raises(vb.InputError, match=label):
        report.save("tables.tex")
    with pytest.raises(vb.InputError, match=label):
        report.save_tables("tables")
    assert list(Path().iterdir()) == []


def test_screen_mark_is_omitted():
    report = create_report(vb.Table(["searcher"], [[vb.Text("mine", mark="◀")]]))
    assert "\nmine \\\\" in report.save("tables.tex").read_text()
    assert "mine ◀" in repr(report)
