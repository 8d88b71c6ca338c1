"""Formatting variants of a number file give the same numbers, or a clear error."""

import pandas as pd
import pytest

import vacuabench as vb
from support import write_file

WEIGHTS = [0.5, 1.25, 2.75, 4.125]


def read_weights(text):
    return vb.read_numbers(write_file("weights.csv", text), ("weight",)).tolist()


@pytest.mark.parametrize(
    "text",
    [
        pd.Series(WEIGHTS).to_csv(),
        pd.DataFrame({"Weight": WEIGHTS}).to_csv(sep=";"),
        "# weight\n5.0e-01\n1.25\n2.75\n4.125\n",
        'The weight of each field\n""\nweight\n0.5\n1.25\n2.75\n4.125\n',
        "{0.5, 1.25,\n 2.75,\n 4.125}",
        "[0.5 1.25\n 2.75 4.125]",
        "\ufeffMy weights\r\n\r\nweight\r\n0.5\r\n1.25\r\n\r\n2.75\r\n4.125\r\n",
        "name,weight\na,0.5\nb,1.25\nc,2.75\nd,4.125\nTotal,8.625\n",
    ],
)
def test_variant_equals_the_clean_file(text):
    assert read_weights(text) == WEIGHTS


@pytest.mark.parametrize("row", ["Sqrt[2]", "NaN", "#N/A", "(1.5)", '""', "Total,8.625"])
def test_non_numeric_row_is_refused(row):
    with pytest.raises(vb.InputError, match="line 5"):
        read_weights("\n".join([*map(str, WEIGHTS), row]))


def test_very_wide_table_is_read():
    assert len(read_weights(",".join(["1.5"] * 200_000))) == 200_000
