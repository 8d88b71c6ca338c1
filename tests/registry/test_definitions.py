"""Which edits change the definition digest of a class."""

import pytest

from support import write_file
from vacuabench.registry.definitions import compute_definition_digest

MAIN_SOURCE = '''
import helper
from helper import first as bound, unused

TABLE = [1]
TABLE.append(2)
WEIGHTS = {}
WEIGHTS["a"] = 3
BATCH_SIZE = 100

class Target:
    """A docstring."""

    def accepts(self, states):  # a comment
        return bound(states) < helper.second() + TABLE[0] + WEIGHTS["a"]

Target.rejection = 4

class Other:
    size = BATCH_SIZE + unused()

if __name__ == "__main__":
    states = Other(200)
'''
HELPER_SOURCE = """
SCALE = 5

def first(states):
    return SCALE

def second():
    return 6

def unused():
    return 300
"""


class Target:
    pass


def compute_digest_after_edit(old="", new=""):
    files = [
        write_file("main.py", MAIN_SOURCE.replace(old, new)),
        write_file("helper.py", HELPER_SOURCE.replace(old, new)),
    ]
    return compute_definition_digest(Target, files)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" < ", " > "),
        ("[1]", "[0]"),
        ("(2)", "(0)"),
        ("= 3", "= 0"),
        ("= 4", "= 0"),
        ("= 5", "= 0"),
        ("return 6", "return 0"),
        ("first as", "second as"),
    ],
)
def test_edit_to_reachable_code_changes_the_digest(old, new):
    assert compute_digest_after_edit(old, new) != compute_digest_after_edit()


@pytest.mark.parametrize("old", ["A docstring.", "a comment", "100", "200", "300"])
def test_other_edit_keeps_the_digest(old):
    assert compute_digest_after_edit(old, "0") == compute_digest_after_edit()
