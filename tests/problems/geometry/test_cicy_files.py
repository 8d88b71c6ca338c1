"""Reading a configuration matrix, alone or from a CICY list."""

import json

import pytest

import vacuabench as vb
from support import write_file

CICY_7447 = ((1, 1),) * 5
TETRAQUADRIC = ((2,),) * 4

TEXT_LIST = """\
Num    : 7447
NumPs  : 5
NumPol : 2
Eta    : -80
H11    : 5
H21    : 45
C2     : {24, 24, 24, 24, 24}
Redun  : {0, 0, 0, 0, 0}
{1, 1}
{1, 1}
{1, 1}
{1, 1}
{1, 1}

Num    : 7862
NumPs  : 4
NumPol : 1
Eta    : -128
H11    : 4
H21    : 68
C2     : {24, 24, 24, 24}
Redun  : {0, 0, 0, 0, 0}
{2}
{2}
{2}
{2}
"""
MATHEMATICA_LIST = """\
(* Num -> 1 *)
cicylist = {{Num -> 7447, NumPs -> 5, NumPol -> 2, Eta -> -80, H11 -> 5, H21 -> 45,
  C2 -> {24, 24, 24, 24, 24}, Redun -> {0, 0, 0, 0, 0},
  Conf -> {{1, 1}, {1, 1}, {1, 1},
    {1, 1}, {1, 1}}, Symmetries -> {{True, {{{-1, 0}, {0, rt[2]}}}, {x1*x7^2, x2*x3 + x4^2}}}},
 {Symmetries -> "unknown", Conf -> {{2}, {2}, {2}, {2}}, H11 -> 4, Num -> 78\\
62}};
"""
JSON_ENTRIES = [
    {"num": 7447, "conf": [[1, 1, 1]] * 5, "h11": 5, "euler": -80, "c2": [24] * 5},
    {"Num": 7862, "Conf": TETRAQUADRIC, "H11": 4},
]
LISTS = {
    "text": TEXT_LIST,
    "text with BOM, CRLF and title": "\ufeffThe list\r\n\r\n" + TEXT_LIST.replace("\n", "\r\n"),
    "lower-case text": TEXT_LIST.lower(),
    "Mathematica": MATHEMATICA_LIST,
    "associations": '{<|"Num" -> 7447, "Conf" -> {{1,1},{1,1},{1,1},{1,1},{1,1}}|>,\n'
    '<|"Num" -> 7862, "Conf" -> {{2},{2},{2},{2}}|>}',
    "JSON list": json.dumps(JSON_ENTRIES),
    "JSON object": json.dumps({"count": 2, "entries": JSON_ENTRIES}, indent=1),
    "JSON lines": "\n".join(map(json.dumps, JSON_ENTRIES)),
}


def read_configuration(text, **parameters):
    path = write_file("cicy.txt", text)
    return vb.problem("lines", configuration=path, **parameters).cicy.configuration


@pytest.mark.parametrize(
    "text",
    [
        "1;1\n" * 5,
        "[[1,1,1],[1,1,1],[1,1,1],[1,1,1],[1,1,1]]",
        "q = {{1,1},{1,1},\n{1,1},{1,1},{1,1}};",
        "\ufeffCICY 7447\r\n" + "1\t1\t1\r\n" * 5,
        "0,1\n" + "1,1\n" * 5,
        "0,1,2\n" + "1,1,1\n" * 5,
        TEXT_LIST.partition("\n\n")[0],
        json.dumps(JSON_ENTRIES[0]),
        "{Num -> 7447, Conf -> {{1,1},{1,1},{1,1},{1,1},{1,1}}}",
    ],
)
def test_single_matrix_needs_no_number(text):
    assert read_configuration(text) == CICY_7447


@pytest.mark.parametrize("list_format", LISTS)
def test_entry_is_selected_by_number(list_format):
    assert read_configuration(LISTS[list_format], number=7447) == CICY_7447
    assert read_configuration(LISTS[list_format], number=7862) == TETRAQUADRIC


@pytest.mark.parametrize("list_format", LISTS)
def test_missing_number_is_reported(list_format):
    with pytest.raises(vb.InputError, match="holds 2 manifolds"):
        read_configuration(LISTS[list_format])
    with pytest.raises(vb.InputError, match=r"no entry with number=5\. .* from 7447 to 7862"):
        read_configuration(LISTS[list_format], number=5)


@pytest.mark.parametrize("list_format", LISTS)
def test_truncated_list_is_reported(list_format):
    text = LISTS[list_format].rstrip(";\r\n")
    for removed_count in range(1, 30):
        with pytest.raises(vb.InputError, match="cut short"):
            read_configuration(text[:-removed_count], number=7447)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT_LIST.replace("7862", "7447"), "ambiguous: 2 different entries"),
        (TEXT_LIST.replace("-80", "-82"), "states Eta = -82, but its matrix has -80"),
        (TEXT_LIST.replace("{24, 24, 24, 24, 24}", "{24, 24, 24, 24, 36}"), "states C2"),
        (TEXT_LIST.replace("{1, 1}", "{1, x}", 1), "rectangular list of numbers"),
        (TEXT_LIST.replace("7862", "last"), "'num' must be an integer, got 'last'"),
        ("{Num -> 7447, Num -> 1, Conf -> {{5}}}", "two rules for Num"),
        ("{Num -> 7447, H11 -> 5}", "no matrix under the key Conf"),
        ('{"num": 7447, "conf": 5}', "not a list of rows"),
        ("1 1\n" * 5, "numbers no matrix"),
    ],
)
def test_inconsistent_list_is_reported(text, message):
    with pytest.raises(vb.InputError, match=message):
        read_configuration(text, number=7447)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[2], [2], [2], [-2]], "negative entry -2"),
        ([[2, 0], [2, 0], [2, 0], [3, 0]], "empty column"),
        ([[1], [5]], "P⁰"),
        ([[2], [2], [2]], "dimension 2"),
        ([[4, 0], [0, 3]], "product"),
        ([[1, 1], [1, 1], [0, 2], [0, 2], [0, 2]], "redundant"),
        ([[2.5], [2], [2], [2]], "got 2.5"),
        ([[2]] * 13, "13 rows"),
    ],
)
def test_invalid_matrix_is_refused_with_reason(rows, message):
    with pytest.raises(vb.InputError, match=message):
        read_configuration(json.dumps(rows))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("number=7447", "number=7447 needs configuration=FILE"),
        ("instance=3", "instance=3 selects a random CICY, so it needs h"),
        ("manifold=cicy7862,h=4", "got manifold=cicy7862 and h=4"),
        ("h=11", "from 2 to 10, got h=11"),
        ("h=7,instance=100", "from 0 to 99, got instance=100"),
        ("configuration=absent.txt", "absent.txt"),
    ],
)
def test_invalid_selection_is_refused(parameters, message):
    with pytest.raises(vb.InputError, match=message):
        vb.problem(f"lines:{parameters}")
