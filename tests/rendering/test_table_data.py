"""Tables as DataFrames and CSV files."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vacuabench as vb
from support import write_file
from vacuabench.core.document import create_name_cell


def create_report(*tables):
    return vb.Report([vb.Section("Section", list(tables))])


def to_frame(*arguments, **options):
    (frame,) = create_report(vb.Table(*arguments, **options)).tables.values()
    return frame


def test_numbers_are_not_rounded():
    cell = vb.Text("0.33 [0.1, 0.7]", numbers=(1 / 3, 0.1, 2 / 3))
    frame = to_frame(["name", "mean", "count"], [["a", cell, np.int64(1_234_567)]])
    assert frame.to_dict("records") == [
        {"name": "a", "mean": 1 / 3, "mean low": 0.1, "mean high": 2 / 3, "count": 1_234_567}
    ]


def test_names_that_look_like_numbers_stay_text():
    frame = to_frame(["searcher", "code"], [["1", "007"], ["2", "1"]])
    assert frame.to_dict("list") == {"searcher": ["1", "2"], "code": ["007", "1"]}


def test_right_aligned_numerals_of_a_plugin_become_numbers():
    frame = to_frame(["name", "cost"], [["a", "12,345"], ["b", "0.25"], ["c", "–"]])
    np.testing.assert_array_equal(frame["cost"], [12_345, 0.25, math.nan])


def test_marks_and_qualifiers_are_not_part_of_a_name():
    rows = [[vb.Text("mine", mark="◀")], [create_name_cell("sieve", "white-box")]]
    frame = to_frame(["searcher"], rows)
    assert frame["searcher"].tolist() == ["mine", "sieve"]
    assert frame["kind"].iloc[1] == "white-box"


def test_column_names_are_unique():
    rows = [[1, 5, 2, vb.Text("3/4", numbers=(3,), extra={"runs": 4})]]
    frame = to_frame(["#", "runs", "#", "runs"], rows, "r")
    assert list(frame) == ["rank, runs", "runs", "rank, runs (2)", "runs (2)", "runs (2) runs"]


@pytest.mark.parametrize(
    "create_block",
    [
        lambda: vb.Table(["a", "b"], [["x"]]),
        lambda: vb.Section("Title", ["text"]),
        lambda: vb.Series("label", [1, 2], [1]),
        lambda: vb.Series("label", ["a"], [1]),
        lambda: vb.Figure("caption", [vb.Series("label", [1], [1])]),
    ],
)
def test_malformed_block_is_refused(create_block):
    with pytest.raises(vb.ContractError, match="must"):
        create_block()


def test_csv_contains_the_data_of_the_frame():
    report = create_report(vb.Table(["name", "value"], [["a", 1 / 3], ["b", None]]))
    csv_path, _ = report.save_tables("tables")
    saved_frame = pd.read_csv(csv_path)
    pd.testing.assert_frame_equal(saved_frame, report.tables["Section"], check_exact=True)


def test_named_table_keeps_its_file_when_its_title_changes():
    tables = [vb.Table(["n"], [[n]], title=f"To {n} classes", name="target") for n in (5, 20)]
    first_paths, second_paths = (create_report(table).save_tables("tables") for table in tables)
    assert first_paths == second_paths


def test_export_removes_only_its_own_unedited_files():
    tables = [vb.Table(["n"], [[1]], title=title) for title in ("old", "edited", "new")]
    create_report(*tables[:2]).save_tables("tables")
    write_file("tables/section-edited.tex", "edited by the user")
    write_file("tables/notes.csv", "the user's own file")
    create_report(tables[2]).save_tables("tables")
    assert {path.name for path in Path("tables").glob("[!.]*")} == {
        "notes.csv",
        "section-edited.tex",
        "section-new.csv",
        "section-new.tex",
    }


@pytest.mark.parametrize("manifest", ["", "[1]", "null", '{"../outside.txt": "0"}'])
def test_damaged_manifest_deletes_nothing(manifest):
    outside_path = write_file("outside.txt", "text")
    write_file("tables/.vacuabench-tables.json", manifest)
    assert len(create_report(vb.Table(["n"], [[1]])).save_tables("tables")) == 2
    assert outside_path.exists()
