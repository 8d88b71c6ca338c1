"""File helpers: atomic writes, the cache directory, and translation of OS errors."""

import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from vacuabench.utils.errors import InputError

RUN_SUFFIX = ".vbrun"
CHECKPOINT_SUFFIX = ".checkpoint"
OUTPUT_DIRECTORY_SUFFIX = ".vbfiles"
_TEMPORARY_SUFFIX = ".part"
_DESCRIPTOR_PREFIXES = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


def get_cache_directory(subdirectory: str = "") -> Path:
    """Return a directory under $VACUABENCH_CACHE, or by default in the user's cache directory."""
    root = os.environ.get("VACUABENCH_CACHE") or platformdirs.user_cache_dir("vacuabench")
    return Path(root) / subdirectory


@contextmanager
def translate_write_errors(path: Path | str) -> Iterator[None]:
    """Convert an `OSError` in this block to an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` or a decoding error in this block to an `InputError` naming `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a device or an open descriptor, such as /dev/stdout."""
    return str(path).startswith(_DESCRIPTOR_PREFIXES) or path.is_fifo() or path.is_char_device()


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file for writing, so that a crash never leaves it partly written.

    A symbolic link is followed. A pipe or a device is written to directly.

    Args:
        path: The file to write. Missing parent directories are created.

    Yields:
        A binary file.

    Raises:
        InputError: If `path` cannot be written.
    """
    with translate_write_errors(path):
        if is_stream(path):
            with path.open("ab") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = target.parent / f".{secrets.token_hex(8)}{_TEMPORARY_SUFFIX}"
        try:
            with temporary_path.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.is_file() and target.stat().st_nlink > 1:  # renaming would break a hard link
                shutil.copyfile(temporary_path, target)
                return
            if target.is_file():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def require_writable(directory: Path) -> None:
    """Create `directory` if it is missing, and raise `InputError` unless it is writable."""
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_file(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def read_text(path: Path) -> str:
    """Read UTF-8 text, with or without a byte-order mark.

    Args:
        path: The file to read.

    Returns:
        The text, with line endings converted to LF.

    Raises:
        InputError: If the file cannot be read, or is not UTF-8.
    """
    with translate_read_errors(path):
        return path.read_text(encoding="utf-8-sig")


def list_files_recursively(
    directory: Path, on_error: Callable[[str], None] | None = None, skipped_suffix: str = ""
) -> list[Path]:
    """List the files under `directory`. Links are followed, and each directory is visited once.

    Args:
        directory: The root.
        on_error: Receives a message for each unreadable directory and each broken link. Without
            it, broken links are ignored.
        skipped_suffix: Subdirectories whose names end with this are not entered.

    Raises:
        InputError: If a directory cannot be read, and there is no `on_error`.
    """

    def report_unreadable(error: OSError) -> None:
        message = f"Cannot read {error.filename}: {error.strerror}."
        if on_error is None:
            raise InputError(message)
        on_error(message)

    files: list[Path] = []
    visited_directories = set()
    pending_directories = [directory]
    while pending_directories:
        parent = pending_directories.pop()
        if (resolved_parent := os.path.realpath(parent)) in visited_directories:
            continue
        visited_directories.add(resolved_parent)
        try:
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError as error:
            report_unreadable(error)
            continue
        for entry in entries:
            path = parent / entry.name
            if entry.is_symlink() and not path.exists():
                if on_error:
                    on_error(f"Cannot read {path}: its target {path.readlink()} is missing.")
            elif not entry.is_dir():
                files.append(path)
            elif not (skipped_suffix and entry.name.endswith(skipped_suffix)):
                pending_directories.append(path)
    return files


def is_stored_run_path(path: Path) -> bool:
    """Return whether `path` is a run file, a checkpoint, a partial write or a run's output."""
    if path.name.startswith(".") and path.name.endswith(_TEMPORARY_SUFFIX):
        return True
    suffixes = RUN_SUFFIX, RUN_SUFFIX + CHECKPOINT_SUFFIX, OUTPUT_DIRECTORY_SUFFIX
    return any(part.endswith(suffixes) for part in path.parts)


def expand_user_path(text: str | Path) -> Path:
    """Return a path with ~ expanded, which a shell does not do inside a spec."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's version raises on an unknown user)


def get_rereadable_path(text: str | Path) -> Path:
    """Return a path that can be read more than once. A pipe is copied into the cache for that."""
    path = expand_user_path(text)
    with translate_read_errors(path):
        if not is_stream(path):
            return path
        contents = path.read_bytes()
    file_name = hashlib.sha256(contents).hexdigest()[:16] + path.suffix
    cached_path = get_cache_directory("pipes") / file_name
    with atomic_file(cached_path) as file:
        file.write(contents)
    return cached_path
