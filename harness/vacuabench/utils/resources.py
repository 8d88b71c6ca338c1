"""The cores and the memory that the machine, the cgroup and the batch system grant."""

import os
from collections.abc import Iterator
from pathlib import Path

lazy import psutil

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_BATCH_CORE_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",  # PBS Pro
    "PBS_NUM_PPN",  # Torque
    "NSLOTS",  # Grid Engine
    "LSB_DJOB_NUMPROC",  # LSF
)
_BYTES_PER_MEBIBYTE = 2**20


def count_available_cores() -> int:
    """Return the number of cores that this process may keep busy, which is at least 1."""
    limits = [os.process_cpu_count() or 1, *_read_batch_core_limits()]
    for directory in _list_cgroup_directories("cpu"):
        quota_and_period = [
            *_read_positive_integers(directory / "cpu.max"),
            *_read_positive_integers(directory / "cpu.cfs_quota_us"),
            *_read_positive_integers(directory / "cpu.cfs_period_us"),
        ]
        if len(quota_and_period) == 2:  # without a quota, only the period is a positive integer
            quota, period = quota_and_period
            limits.append(quota // period)
    return max(1, min(limits))


def get_available_memory_bytes() -> int:
    """Return the memory that this process and its children may use together."""
    limits = [psutil.virtual_memory().total]
    for directory in _list_cgroup_directories("memory"):
        limits += _read_positive_integers(directory / "memory.max")
        limits += _read_positive_integers(directory / "memory.limit_in_bytes")
    for mebibytes in _parse_positive_integers(os.environ.get("SLURM_MEM_PER_NODE", "")):
        limits.append(mebibytes * _BYTES_PER_MEBIBYTE)
    for mebibytes in _parse_positive_integers(os.environ.get("SLURM_MEM_PER_CPU", "")):
        core_count = min(_read_batch_core_limits(), default=1)
        limits.append(mebibytes * core_count * _BYTES_PER_MEBIBYTE)
    return min(limits)


def _read_batch_core_limits() -> list[int]:
    texts = (os.environ.get(name, "") for name in _BATCH_CORE_VARIABLES)
    return _parse_positive_integers(" ".join(texts))


def _list_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors, for both cgroup v1 and cgroup v2."""
    for line in _read_optional_file(_CGROUP_MEMBERSHIP_FILE).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            relative_path = Path(group.lstrip("/"))
            for ancestor in (relative_path, *relative_path.parents):
                yield _CGROUP_ROOT / controllers / ancestor


def _read_positive_integers(path: Path) -> list[int]:
    return _parse_positive_integers(_read_optional_file(path))


def _parse_positive_integers(text: str) -> list[int]:
    return [int(word) for word in text.split() if word.isdecimal() and int(word) > 0]


def _read_optional_file(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
