"""The file format of a trained policy: an .npz of weights and training cost, without pickles."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import vacuabench as vb


class Policy(NamedTuple):
    """The weights of a network, and the evaluations and seconds spent to train it."""

    arrays: list[vb.Array]
    evaluations: int
    seconds: float

    def require_shapes(self, expected_shapes: list[tuple[int, ...]]) -> None:
        """Raise `Skip` unless the arrays have `expected_shapes`."""
        if [array.shape for array in self.arrays] != expected_shapes:
            raise vb.Skip(
                "the saved policy was trained by another searcher, or on a problem of another "
                f"shape: its first array has shape {self.arrays[0].shape} and its last "
                f"{self.arrays[-1].shape}; expected {expected_shapes[0]} and {expected_shapes[-1]}"
            )


def write_policy(path: Path, policy: Policy) -> None:
    """Write `policy` to `path`. If a concurrent run has created it, append "+" to the stem."""
    while path.exists():
        path = path.with_stem(path.stem + "+")
    with vb.atomic_file(path) as file:
        np.savez(file, *policy.arrays, evaluations=policy.evaluations, seconds=policy.seconds)


def read_policy(path: Path) -> Policy:
    """Read a file that `write_policy` wrote.

    Raises:
        InputError: If `path` cannot be read, or is not such a file.
    """
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            array_count = sum(name.startswith("arr_") for name in archive.files)
            arrays = [archive[f"arr_{index}"].astype(np.float32) for index in range(array_count)]
            policy = Policy(arrays, int(archive["evaluations"]), float(archive["seconds"]))
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise vb.InputError(f"{path} is not a policy file: {error}") from None
    if not arrays or not all(array.ndim and np.isfinite(array).all() for array in arrays):
        raise vb.InputError(f"{path} is not a policy file: expected arrays of finite weights.")
    return policy
