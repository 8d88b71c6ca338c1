"""Import of files as other programs write them."""

import functools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vacuabench as vb
from support import SumOfSquares, run_cli, write_file
from vacuabench.formats import tables

B = [[1, 0]] * 3 + [[0, 1]] * 3
C = [[1, 1], [2, 2]]
WRONG_C = [[1, 1], [2, 3]]
STATE = np.ravel([*B, C[0]]).tolist()
NOTATION = "O(1,0)^3 + O(0,1)^3 -> O(1,1) + O(2,2)"
OTHER_NOTATION = "O(1,0)^3 + O(0,1)^3 -> O(1,2) + O(2,1)"
STATE_HEADER = [
    f"{side}_{i}" for side in ("b1", "b2", "b3", "b4", "b5", "b6", "c1") for i in (1, 2)
]


def transpose(matrix):
    return np.transpose(matrix).tolist()


def format_mathematica(value):
    return json.dumps(value).replace("[", "{").replace("]", "}")


def format_csv(*rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def import_text(file_name, text, problem="monad", **options):
    Path(file_name).write_bytes(text.encode())
    return vb.import_solutions(file_name, problem, "theirs", **options)


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.json", json.dumps([[B, C]])),
        ("a.json", json.dumps([B, C])),
        ("a.JSON", "\ufeff" + json.dumps({"Solutions": [{"b": B, "c": C}]})),
        ("a.json", json.dumps([[transpose(B), transpose(C)]])),
        ("a.json", json.dumps([transpose(B + C)])),
        ("a.json", json.dumps({"schema": 1, "sizes": [1, 2], "models": [[B, C]]})),
        ("a.json", json.dumps({"scan": {"bicubic": [{"B": B, "C": C}], "other": []}})),
        ("a.json", json.dumps({"first": [B, C], "second": NOTATION, "title": "Scan (2, 3)"})),
        ("a.json", json.dumps([{"id": 1, "monads": [STATE]}])),
        ("a.json", json.dumps([{"state": STATE, "B": B, "C": C[::-1], "charges": [1, 2]}])),
        ("a.jsonl", json.dumps({"B": B, "C": C}) + "\n\n" + json.dumps([B, C]) + "\n"),
        ("a.m", f"(* {{found}} *)\r\nmodels = {format_mathematica([[B, C]])};"),
        ("a.m", f'{{<|"B" -> {format_mathematica(B)}, "C" -> {format_mathematica(C)}|>}}'),
        (
            "a.m",
            f"models = {{{{B -> {format_mathematica(B)}, \\\n"
            " C -> {{1, 1}, {2.`16., 2}}}}; (* (* x *) *)",
        ),
        ("a.txt", f"{[B, C]}\n\n{[B, C]}\n"),
        ("a.txt", NOTATION + "\n"),
        ("a.csv", f'B,C\n"{B}","{C}"\n'),
        ("a.csv", "My models\n\n" + format_csv("abcdefghijklmn", STATE, separator=";") + ";;\r\n"),
        ("a.csv", format_csv([*STATE_HEADER, "c2_1", "c2_2"], [*STATE, 2, 2], [*STATE, "", 2])),
        ("a.csv", format_csv([*STATE_HEADER, "monad"], [*STATE, f'"{NOTATION}"'], [*STATE, "m1"])),
        ("a.dat", "  ".join(f"{entry:.1f}" for entry in STATE)),
    ],
)
def test_each_form_gives_the_same_state(file_name, text):
    result, rejected = import_text(file_name, text)
    assert result.solutions.tolist() == [STATE]
    assert rejected == []


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.json", json.dumps([[B, WRONG_C]])),
        ("a.json", json.dumps([{"state": STATE, "B": B, "C": WRONG_C}])),
        ("a.json", json.dumps([{"state": STATE, "B": B, "C": [[1, 2], [2, 1]]}])),
        ("a.json", json.dumps([{"state": STATE, "c2_1": 2, "C2_2": 3}])),
        ("a.json", json.dumps([{"state": STATE, "monad": OTHER_NOTATION}])),
        ("a.m", format_mathematica([[B, WRONG_C]])),
        ("a.txt", NOTATION + "\n" + NOTATION.replace("2,2", "2,3")),
        ("a.csv", f'state,B,C\n"{STATE}","{B}","{WRONG_C}"\n'),
        ("a.csv", format_csv([*STATE, 2, 3])),
        ("a.csv", format_csv([*STATE_HEADER, "c2_1", "C2_2"], [*STATE, 2, 3])),
        ("a.csv", format_csv(["c2_2", *STATE_HEADER], [3, *STATE])),
        ("a.csv", format_csv([*STATE_HEADER, "monad"], [*STATE, f'"{OTHER_NOTATION}"'])),
    ],
)
def test_contradicting_redundant_entry_rejects_the_row(file_name, text):
    result, rejected = import_text(file_name, text, layout="rows")
    assert len(rejected) == 1
    assert len(result.solutions) == (1 if file_name == "a.txt" else 0)


def test_ambiguous_layout_requires_the_option():
    write_file("flat.csv", format_csv(np.ravel(transpose(B + C))))
    arguments = ["import", "flat.csv", "-p", "monad", "--name", "c"]
    assert "--layout" in run_cli(*arguments, exit_code=2).stderr
    assert not Path("runs").exists()
    run_cli(*arguments, "--layout", "columns")
    assert vb.load("runs")[0].solutions.tolist() == [STATE]


def test_square_matrix_is_ambiguous():
    text = json.dumps([[np.triu(np.ones((5, 5), int)).tolist(), [1, 2, 3, 4, 5]]])
    with pytest.raises(vb.InputError, match="rows or the columns"):
        import_text("square.json", text, "monad:manifold=cicy7447,rank_b=5,rank_c=1")


def test_rejections_are_listed_and_the_solutions_are_stored():
    trivial = [[[0, 0], [2, 0], *B[2:]], C]
    out_of_range = [[[5, 0], [-3, 0], *B[2:]], C]
    write_file("a.json", json.dumps([[B, C], trivial, [B, WRONG_C], out_of_range]))
    process = run_cli("import", "a.json", "-p", "monad", "--name", "theirs", "--json")
    causes = {entry["where"]: entry["cause"] for entry in json.loads(process.stdout)["rejected"]}
    assert list(causes) == ["solution 2", "solution 3", "solution 4"]
    assert "trivial (1)" in causes["solution 2"]
    assert "c₁(V)" in causes["solution 3"]
    assert "outside the box" in causes["solution 4"]
    (result,) = vb.load("runs")
    assert result.status == "imported"
    assert result.classes == 1
    assert result.evaluations == 0
    assert result.record.searcher.spec == "theirs"


def test_rejection_under_a_key_names_the_key():
    text = json.dumps({"models": {"x": [[B, C]], "y": [[B, C], [B, WRONG_C]]}})
    (rejection,) = import_text("a.json", text).rejected
    assert rejection.where == "models/y, solution 2"


@pytest.mark.parametrize(
    ("file_name", "text", "message"),
    [
        ("a.m", '{Run["touch created"]}', "line 1: 'Run"),
        ("a.m", "{{1, 2},\n{3", "line 2"),
        ("a.m", "\n" * 600_000, "no row"),
        ("a.m", "(*" * 300_000, "never closed"),
        ("a.m", "{" * 600_000, "nested more than"),
        ("a.json", "[1, 2", "not valid JSON"),
        ("a.json", "3", "no list of solutions"),
        ("a.json", '{"title": "empty"}', "Expected B and C"),
        ("a.json", json.dumps({"models": [[B[1:], C], [B, C]]}), "models, solution 1: Expected"),
        ("a.csv", "1,2,3", "line 1: Expected B and C"),
        ("a.csv", "", "no row"),
        ("a.npy", "text", "not a .npy"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable_file_is_refused_with_the_cause(file_name, text, message):
    Path(file_name).write_text(text)
    assert message in run_cli("import", file_name, "-p", "monad", "--name=x", exit_code=2).stderr


@functools.cache
def get_monad_table():
    """Return 3,000 solutions, including the last line bundle of C. Row 2,500 violates c₁ = 0."""
    result = vb.run("monad", "uniform", evals=3000)
    matrices = np.resize(result.problem.summands(result.solutions), (3000, 8, 2))
    matrices[2500, -1, 0] += 1
    return pd.DataFrame(matrices.reshape(3000, 16), columns=[*STATE_HEADER, "c2_1", "c2_2"])


def transpose_columns(table):
    return table[[*table.columns[::2], *table.columns[1::2]]]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_LENGTH", 5000)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("format_table", "layout", "line_number"),
    [
        (lambda table: table.to_csv(index=False, header=False), "rows", 2501),
        (lambda table: transpose_columns(table).to_csv(index=False, header=False), "columns", 2501),
        (
            lambda table: table.astype(float).to_csv(index=False, header=False, sep=" "),
            "rows",
            2501,
        ),
        (lambda table: table.set_axis(range(16), axis=1).to_csv(), "rows", 2502),
        (lambda table: transpose_columns(table).to_csv(sep=";"), None, 2502),
        (lambda table: table.assign(note="a, b\nc").to_csv(), None, 5002),
        (lambda table: table.to_csv(index=False).replace("\n", ",\r\n\r\n"), None, 5003),
        (lambda table: table[:1500].to_csv() + table[1500:].to_csv(), None, 2503),
    ],
)
def test_large_table_imports_valid_rows_and_reports_the_invalid_line(
    format_table, layout, line_number
):
    table = get_monad_table()
    result, rejected = import_text("large.csv", format_table(table), layout=layout)
    expected = table.drop(2500)[STATE_HEADER].drop_duplicates().to_numpy()
    assert np.array_equal(result.solutions, expected)
    assert result.found.hits.sum() == len(table) - 1
    assert [rejection.where for rejection in rejected] == [f"line {line_number}"]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("row", [[*STATE[1:], "x"], [*STATE[1:], "nan"], STATE[1:]])
def test_malformed_row_of_a_large_table_is_refused_with_its_line(row):
    with pytest.raises(vb.InputError, match="line 2001"):
        import_text("large.csv", format_csv(*[STATE] * 2000, row, STATE))


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("entry", [0.5, 1e30, 257, 2])
def test_invalid_entry_of_a_large_table_is_rejected(entry):
    text = format_csv(*[STATE] * 2000, [entry, *STATE[1:]], STATE)
    (rejection,) = import_text("large.csv", text).rejected
    assert rejection.where == "line 2001"


@pytest.mark.usefixtures("small_chunks")
def test_large_table_is_read_through_an_overridden_encode():
    class Reversed(SumOfSquares):
        def encode(self, entries, layout=None):
            return super().encode(entries[::-1])

    result, _ = import_text("large.csv", format_csv(*[[1, 2, 3, 4, 0]] * 2000), Reversed())
    assert result.solutions.tolist() == [[0, 4, 3, 2, 1]]


@pytest.mark.usefixtures("small_chunks")
def test_clean_chunks_are_not_encoded_by_row(monkeypatch):
    problem = vb.problem("monad")
    encode_calls = []
    encode = type(problem).encode

    def record_and_encode(*arguments):
        encode_calls.append(arguments)
        return encode(*arguments)

    monkeypatch.setattr(type(problem), "encode", record_and_encode)
    import_text("large.csv", format_csv(*[STATE] * 20_000), problem)
    assert len(encode_calls) < 1000
