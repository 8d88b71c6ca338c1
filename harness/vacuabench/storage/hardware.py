"""The description of the machine on which a run took place."""

import functools
import os
import platform
import subprocess
from pathlib import Path

from pydantic import BaseModel
lazy import psutil


class Hardware(BaseModel, frozen=True, defer_build=True):
    """A machine. Times are comparable only between runs with the same `cpu`."""

    cpu: str
    cores: int
    memory_gb: int
    system: str

    def __str__(self) -> str:
        return f"{self.cpu}, {self.cores} cores, {self.system}"


@functools.cache
def detect_hardware() -> Hardware:
    """Return the description of this machine."""
    return Hardware(
        cpu=get_processor_name() or platform.processor() or platform.machine(),
        cores=os.cpu_count() or 1,
        memory_gb=round(psutil.virtual_memory().total / 2**30),
        system=f"{platform.system()} {platform.machine()}",
    )


def get_processor_name() -> str:
    """Return a name that distinguishes generations of processors, or "" if there is none."""
    if platform.system() == "Darwin":  # where `platform.processor()` is "arm" for all of them
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    cpuinfo_path = Path("/proc/cpuinfo")
    fields = {}
    for line in cpuinfo_path.read_text().splitlines() if cpuinfo_path.exists() else ():
        key, _, value = line.partition(":")
        fields[key.strip()] = value.strip()
    if "model name" in fields:
        # Virtual machines give only a brand as the name, so add the generation.
        return f"{fields['model name']} ({fields.get('cpu family')}/{fields.get('model')})"
    if "CPU part" in fields:
        return f"Arm ({fields.get('CPU implementer')}/{fields['CPU part']})"
    return ""
