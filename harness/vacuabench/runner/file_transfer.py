"""Copies of files that are sent between a campaign and its dask workers."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from vacuabench.utils.errors import InputError
from vacuabench.utils.files import atomic_file, translate_read_errors, translate_write_errors

MAX_BUNDLE_BYTES = 2 * 10**9


class FileBundle:
    """The contents and modes of files, by their paths relative to a root.

    It is a separate class because dask would search a dict for tasks.

    Args:
        root: The directory to which the stored paths are relative.
        files: The files to read.
        directories: Directories that must exist in the copy, even if they are empty.

    Raises:
        InputError: If a file cannot be read, or if together they exceed `MAX_BUNDLE_BYTES`.
    """

    def __init__(self, root: Path, files: Iterable[Path], directories: Iterable[Path] = ()) -> None:
        self._directories = [directory.relative_to(root) for directory in directories]
        self._files: dict[Path, tuple[bytes, int]] = {}
        total_bytes = 0
        for path in files:
            with translate_read_errors(path):
                file_status = path.stat()
                total_bytes += file_status.st_size
                if total_bytes > MAX_BUNDLE_BYTES:
                    raise InputError(
                        f"With {path}, the files to send through dask exceed "
                        f"{MAX_BUNDLE_BYTES / 1e9:g} GB. Keep larger data on a shared file system, "
                        "and name it with a `str` parameter."
                    )
                self._files[path.relative_to(root)] = path.read_bytes(), file_status.st_mode

    def write_missing_files(self, root: Path) -> None:
        """Write the files below `root`. Those that exist there are kept."""
        with translate_write_errors(root):
            for directory in self._directories:
                (root / directory).mkdir(parents=True, exist_ok=True)
            for relative_path, (contents, mode) in self._files.items():
                path = root / relative_path
                if not path.exists():
                    with atomic_file(path) as file:
                        file.write(contents)
                        os.fchmod(file.fileno(), stat.S_IMODE(mode))
