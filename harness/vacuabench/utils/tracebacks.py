"""Extraction of the line of user code at which an exception was raised."""

import os
import traceback
from pathlib import Path

_HARNESS_DIRECTORY = str(Path(__file__).parents[1]) + os.sep
_STANDARD_LIBRARY_DIRECTORY = str(Path(os.__file__).parent)


def format_error_location(error: BaseException) -> str:
    """Format the innermost frame of user code in the traceback of `error`.

    Returns:
        Indented lines with the file, line number and source, to append to a message. It is empty
        if the traceback has no user code.
    """
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not _is_internal_file(frame.filename)
    ]
    if not frames:
        return ""
    local_frames = [frame for frame in frames if not _is_installed_file(frame.filename)]
    # An installed plugin is the first code that the harness calls; libraries come after it.
    frame = local_frames[-1] if local_frames else frames[0]
    return f"\n  {frame.filename}, line {frame.lineno}, in {frame.name}\n    {frame.line}"


def _is_internal_file(filename: str) -> bool:
    """Return whether a file belongs to the harness or to the standard library."""
    if filename.startswith((_HARNESS_DIRECTORY, "<frozen")):
        return True
    return filename.startswith(_STANDARD_LIBRARY_DIRECTORY) and not _is_installed_file(filename)


def _is_installed_file(filename: str) -> bool:
    return "site-packages" in filename
