"""Formatting variants of number files, read through ADK's `weights` parameter."""

from pathlib import Path

import numpy as np
import pytest

import vacuabench as vb


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n2\n3.25\n",
        "\ufeff0.5\r\n\r\n2\r\n3.25",
        "My weights, 2nd try\nWeight\n0.5\n2\n3.25\n",
        "# note\n0.5, 2, 3.25\n",
        "0.5 2 3.25",
        "i;V\n1;0,5\n2;2\n3;3,25\n;\n",
        'field,"weight"\na,"0.5"\nb,2\nc,3.25\n',
        "{0.5, 2, 325*^-2}",
        "weights = [0.5,\n2,\n3.25]",
        "w = {0.5, 2, 3.25};",
        "0.5,,\n2,,\n,,\n3.25,,\n",
    ],
)
def test_formatting_variants_give_the_same_weights(text):
    Path("w.csv").write_bytes(text.encode())
    assert vb.problem("adk:weights=w.csv").weights.tolist() == [0.5, 2, 3.25]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0,5\n2,5\n", "line 1: there are 2 columns, or a decimal comma"),
        (b"i;weight\n1;1,234\n", "line 2: the comma in '1,234' is ambiguous"),
        (b"0.5x\n2\n", "line 1: '0.5x' is not a number"),
        (b"1\nn/a\n2\n", "line 2: 'n/a' is not a number"),
        (b"", "no numbers"),
        (b"weight\nmissing\n2", "line 2: 'missing' is not a number"),
        (b"#DIV/0!\n2\n3", "line 1: '#DIV/0!' is not a number"),
        (b"w: 0.1, 0.2, 0.3\n0.4", "line 1: .* precedes the numbers"),
        ("1\n2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_ambiguous_file_is_refused_with_the_cause(content, message):
    Path("w.csv").write_bytes(content)
    with pytest.raises(vb.InputError, match=message):
        vb.problem("adk:weights=w.csv")


def test_pickled_array_is_never_loaded():
    np.save("w.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(vb.InputError, match=r"not a \.npy file of numbers"):
        vb.problem("adk:weights=w.npy")
