"""Parallel tempering with local search around known solutions."""

import vacuabench as vb
from vacuabench_plugins.tempering.settings import TemperingSettings
lazy from vacuabench_plugins.tempering.replica_exchange import ReplicaExchange


class Tempering(TemperingSettings):
    """Parallel tempering with adaptive temperatures, and local search near rarely hit classes."""

    results_version = 3
    rehearsal = 600
    preload = (f"{__name__}.replica_exchange",)

    def search(self, run: vb.Run) -> None:
        ReplicaExchange.create(run, self).search()
