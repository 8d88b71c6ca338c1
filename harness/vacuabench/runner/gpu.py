"""Detects which GPU a run has used, without starting a GPU runtime."""

import sys


class GpuUsage:
    """Compares the allocation counts of torch and JAX with those at the time of construction."""

    def __init__(self) -> None:
        self._initial_counts = _count_allocations()

    def get_device_names(self) -> str:
        """Return the names of the GPUs on which memory has been allocated since, or ""."""
        names = {
            name
            for (device, name), count in _count_allocations().items()
            if count > self._initial_counts.get((device, name), 0)
        }
        return ", ".join(sorted(names))


def _count_allocations() -> dict[tuple[str, str], int]:
    """Return the number of allocations so far, by the device's identifier and its model name."""
    counts = {}
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        for index in range(torch.cuda.device_count()):
            statistics = torch.cuda.memory_stats(index)
            device = f"torch {index}", torch.cuda.get_device_name(index)
            counts[device] = statistics.get("allocation.all.allocated", 0)
    # JAX has no public way to ask for devices without initialising them.
    jax_bridge = sys.modules.get("jax._src.xla_bridge")
    if jax_bridge and jax_bridge.backends_are_initialized():
        for jax_device in jax_bridge.local_devices():
            statistics = jax_device.memory_stats() or {}  # None on the CPU
            counts[f"jax {jax_device.id}", jax_device.device_kind] = statistics.get("num_allocs", 0)
    return counts
