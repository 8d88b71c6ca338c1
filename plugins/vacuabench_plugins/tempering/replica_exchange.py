"""The main loop of `tempering`: replica exchange, alternating with local search."""

from typing import Any, Self

import numpy as np

import vacuabench as vb
from vacuabench_plugins.acceptance import choose_temperature, should_accept
from vacuabench_plugins.archive import Archive
from vacuabench_plugins.tempering.local_search import LocalSearch
from vacuabench_plugins.tempering.move_cache import MoveCache
from vacuabench_plugins.tempering.row_hasher import RowHasher
from vacuabench_plugins.tempering.settings import TemperingSettings

_REPLICA_DTYPE = np.dtype(
    [
        ("walker", "i8"),
        ("value", "f8"),
        ("inverse_temperature", "f8"),
        # The last three fields count downhill moves only.
        ("target_acceptance_rate", "f8"),
        ("proposed_count", "i8"),
        ("accepted_count", "i8"),
    ]
)
_MAX_TOTAL_ENTRIES = 1 << 16
"""Limits the replicas for large states, because each needs a long burn-in from a random start."""
_MIN_RESTART_INTERVAL = 1000
_EXPECTED_ACCEPTANCES_PER_ADAPTATION = 30
_ADAPTATION_EXPONENT = 0.1
_LOCAL_SEARCH_COOLING_FACTOR = 10
"""Local search is this much colder than the coldest replica, so that it stays near its start."""


class ReplicaExchange(vb.Struct):
    """Parallel tempering in which each temperature adapts to a target acceptance rate.

    Attributes:
        replicas: Records of `_REPLICA_DTYPE`, coldest first.
        sweep_length: The steps of each replica between two rounds of exchanges.
        sweeps_per_restart: The sweeps after which one replica restarts from a random state.
        excursion_count: The excursions after each sweep. With 0, there is no local search or cache.
        reshuffle_count: The positions that change after a solution.
    """

    run: vb.Run
    walkers: vb.Walkers
    archive: Archive
    cache: MoveCache
    local_search: LocalSearch
    replicas: vb.Array
    sweep_length: int
    sweeps_per_restart: int
    excursion_count: int
    reshuffle_count: int

    @classmethod
    def create(cls, run: vb.Run, settings: TemperingSettings) -> Self:
        """Create the replicas at random states. Estimating a temperature may cost evaluations."""
        replica_count = max(1, min(settings.rungs, _MAX_TOTAL_ENTRIES // run.space.dimension))
        # A reshuffle hint means that solutions should be far apart, so local search is disabled.
        reshuffle_count = run.hints.reshuffle or 0
        excursion_count = 0 if reshuffle_count else settings.excursions
        has_local_search = excursion_count > 0
        walkers = run.walkers(replica_count + 1 if has_local_search else replica_count)
        replicas = np.zeros(replica_count, _REPLICA_DTYPE)
        replicas["walker"] = np.arange(replica_count)
        replicas["inverse_temperature"] = 1 / choose_temperature(run, walkers)
        replicas["target_acceptance_rate"] = np.geomspace(
            settings.coldest, settings.hottest, replica_count
        )
        restart_interval = max(_MIN_RESTART_INTERVAL, settings.lifetime * walkers.moves)
        archive = Archive.create(run)
        hasher = RowHasher.create(run, walkers, is_enabled=has_local_search)
        cache = MoveCache.create(run, hasher, settings.promising)
        local_search = LocalSearch(
            run=run,
            walkers=walkers,
            archive=archive,
            cache=cache,
            walker=replica_count,
            excursion_length=settings.length,
            tournament_size=settings.rivals,
            max_scan_hits=settings.scan_hits,
        )
        return cls(
            run=run,
            walkers=walkers,
            archive=archive,
            cache=cache,
            local_search=local_search,
            replicas=replicas,
            sweep_length=settings.sweep,
            sweeps_per_restart=max(1, restart_interval // (replica_count * settings.sweep)),
            excursion_count=excursion_count,
            reshuffle_count=reshuffle_count,
        )

    @vb.kernel
    def search(self) -> None:
        """Run sweeps until the run ends."""
        replicas = self.replicas
        for index in range(len(replicas)):
            replicas[index].value = self.walkers.value(index)
        sweep_count = 0
        while True:
            for index in range(len(replicas)):
                self._sweep_replica(replicas[index])
                _adapt_temperature(replicas[index])
            sweep_count += 1
            self._exchange_replicas(sweep_count & 1)
            if sweep_count % self.sweeps_per_restart == 0:
                replica = replicas[sweep_count // self.sweeps_per_restart % len(replicas)]
                replica.value = self.walkers.reset(replica.walker)
            if self.archive.added_count:
                self.local_search.inverse_temperature = (
                    _LOCAL_SEARCH_COOLING_FACTOR * replicas[0].inverse_temperature
                )
                self.local_search.scan_new_classes()
                for _ in range(self.excursion_count):
                    self.local_search.run_excursion()

    @vb.kernel
    def _sweep_replica(self, replica: Any) -> None:
        walkers = self.walkers
        walker = replica.walker
        inverse_temperature = replica.inverse_temperature
        value = self._handle_solution(walker, replica.value)
        proposed_count = 0
        accepted_count = 0
        self.cache.hasher.load_walker(walker)
        for _ in range(self.sweep_length):
            move = walkers.propose(walker)
            if self.excursion_count:
                self.cache.hasher.stage_move(walker, move)
                proposed_value = self.cache.peek_value(walker, move)
            else:
                proposed_value = walkers.peek(walker, move)
            is_downhill = proposed_value < value
            proposed_count += is_downhill
            if should_accept(self.run, (value - proposed_value) * inverse_temperature):
                accepted_count += is_downhill
                walkers.commit(walker, move)
                self.cache.hasher.commit_move()
                value = proposed_value
                if not value < 0:
                    value = self._handle_solution(walker, value)
        replica.value = value
        replica.proposed_count += proposed_count
        replica.accepted_count += accepted_count

    @vb.kernel
    def _handle_solution(self, walker: int, value: float) -> float:
        """If `value` is 0, archive or reshuffle the walker's state. Return its value afterwards."""
        if value == 0 and self.excursion_count:
            self.archive.add_if_new(self.walkers, walker)
        while value == 0 and self.reshuffle_count:
            value = self.walkers.shuffle(walker, self.reshuffle_count)
        return value

    @vb.kernel
    def _exchange_replicas(self, first_index: int) -> None:
        """Propose an exchange for each disjoint pair of neighbours, starting at `first_index`."""
        for index in range(first_index, len(self.replicas) - 1, 2):
            cold = self.replicas[index]
            hot = self.replicas[index + 1]
            loss = (cold.value - hot.value) * (cold.inverse_temperature - hot.inverse_temperature)
            if should_accept(self.run, loss):
                cold.walker, hot.walker = hot.walker, cold.walker
                cold.value, hot.value = hot.value, cold.value


@vb.kernel
def _adapt_temperature(replica: Any) -> None:
    """Cool a replica whose acceptance rate is above its target, and heat one that is below."""
    expected_count = replica.proposed_count * replica.target_acceptance_rate
    if expected_count >= _EXPECTED_ACCEPTANCES_PER_ADAPTATION:
        rate_ratio = (replica.accepted_count + 1) / (expected_count + 1)
        replica.inverse_temperature *= rate_ratio**_ADAPTATION_EXPONENT
        replica.proposed_count = 0
        replica.accepted_count = 0
