"""The directory in which a searcher keeps the files of one run."""

import shutil
import tempfile
import weakref
from pathlib import Path

from vacuabench.utils.files import translate_write_errors


class OutputDirectory:
    """A directory that is created on first use.

    Args:
        path: Its location. With None it is temporary, and is deleted with this object.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path

    @property
    def existing_path(self) -> Path | None:
        """Its path, or None if it has not been created."""
        return self._path if self._path and self._path.is_dir() else None

    def create(self) -> Path:
        """Create the directory if missing, and return its path. Raises `InputError` on failure."""
        if self._path is None:
            self._path = Path(tempfile.mkdtemp(prefix="vacuabench-"))
            weakref.finalize(self, shutil.rmtree, self._path, ignore_errors=True)
        with translate_write_errors(self._path):
            self._path.mkdir(parents=True, exist_ok=True)
        return self._path
