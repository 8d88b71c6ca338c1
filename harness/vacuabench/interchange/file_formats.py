"""The export formats, and the file suffix of each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from vacuabench.utils.errors import InputError

type Format = Literal["csv", "json", "npy", "mathematica", "records"]
"""The format "records" is the one of `Problem.format_records`."""

RUN_FORMATS: tuple[Format, ...] = ("csv", "json")
SOLUTION_FORMATS: tuple[Format, ...] = (*RUN_FORMATS, "npy", "mathematica", "records")
_FORMAT_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".json": "json",
    ".npy": "npy",
    ".m": "mathematica",
    ".wl": "mathematica",
    ".txt": "records",
    ".palp": "records",
}


def get_file_format(path: Path, allowed_formats: Sequence[Format]) -> Format:
    """Return the format that the suffix of `path` selects.

    Raises:
        InputError: If that is not one of `allowed_formats`.
    """
    allowed_suffixes = [
        suffix for suffix, name in _FORMAT_BY_SUFFIX.items() if name in allowed_formats
    ]
    if path.suffix.lower() not in allowed_suffixes:
        raise InputError(f"The file name {path} must end in one of {', '.join(allowed_suffixes)}.")
    return _FORMAT_BY_SUFFIX[path.suffix.lower()]
