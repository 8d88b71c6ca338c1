"""The manifest with which a repeated export removes the files that it no longer writes."""

import json
from collections.abc import Iterable
from pathlib import Path

from vacuabench.utils.digests import compute_file_digest
from vacuabench.utils.files import read_text, translate_write_errors, write_text


class ExportManifest:
    """The files of one category that the last export wrote to a directory, with their digests.

    Args:
        directory: The output directory.
        category: "tables" or "figures", which may share a directory.
    """

    def __init__(self, directory: Path, category: str) -> None:
        self._directory = directory
        self._path = directory / f".vacuabench-{category}.json"

    def list_files(self) -> list[Path]:
        """List the files of the last export that have not been edited since."""
        if not self._path.is_file():
            return []
        try:
            digests = dict(json.loads(read_text(self._path)))
        except ValueError, TypeError:  # No file is deleted if the manifest is damaged.
            return []
        # Listing the directory confines the result to it, whatever names are in the manifest.
        return [
            path
            for path in sorted(self._directory.iterdir())
            if path.name in digests and digests[path.name] == compute_file_digest(path)
        ]

    def replace_files(self, paths: Iterable[Path]) -> None:
        """Record `paths` as the current export, and delete the last export's other files."""
        digests = {path.name: compute_file_digest(path) for path in paths}
        for path in self.list_files():
            if path.name not in digests:
                with translate_write_errors(path):
                    path.unlink()
        if digests or self._path.exists():
            write_text(self._path, json.dumps(digests, indent=1) + "\n")
