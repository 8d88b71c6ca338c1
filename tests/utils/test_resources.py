import os

import psutil
import pytest

from support import write_file
from vacuabench.utils import resources

MACHINE_CORES = 64
GIGABYTE = 10**9


@pytest.fixture(autouse=True)
def _simulate_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(os, "process_cpu_count", lambda: MACHINE_CORES)
    monkeypatch.setattr(os, "environ", {})


def test_without_limits_all_cores_and_memory_are_available():
    write_file("membership", "0::/job\n")
    write_file("cgroup/job/cpu.max", "max 100000\n")
    write_file("cgroup/job/memory.max", "max\n")
    assert resources.count_available_cores() == MACHINE_CORES
    assert resources.get_available_memory_bytes() == psutil.virtual_memory().total


def test_limits_of_an_ancestor_in_cgroup_version_2_apply():
    write_file("membership", "0::/job/step\n")
    write_file("cgroup/job/cpu.max", "350000 100000\n")
    write_file("cgroup/job/step/cpu.max", "max 100000\n")
    write_file("cgroup/job/memory.max", f"{GIGABYTE}\n")
    assert resources.count_available_cores() == 3
    assert resources.get_available_memory_bytes() == GIGABYTE


def test_limits_of_cgroup_version_1_apply():
    write_file("membership", "4:memory:/job\n2:cpu,cpuacct:/job\n")
    write_file("cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n")
    write_file("cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n")
    write_file("cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n")
    write_file("cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n")
    write_file("cgroup/memory/job/memory.limit_in_bytes", f"{GIGABYTE}\n")
    assert resources.count_available_cores() == 1
    assert resources.get_available_memory_bytes() == GIGABYTE


@pytest.mark.parametrize(
    "memory_variables", [{"SLURM_MEM_PER_NODE": "400"}, {"SLURM_MEM_PER_CPU": "100"}]
)
def test_allocation_of_the_batch_system_applies(memory_variables):
    os.environ.update(memory_variables, SLURM_CPUS_PER_TASK="4", SLURM_CPUS_ON_NODE="8")
    assert resources.count_available_cores() == 4
    assert resources.get_available_memory_bytes() == 400 * 2**20
