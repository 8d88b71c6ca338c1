"""The local search of `tempering`, which starts from known solutions to find nearby classes."""

import vacuabench as vb
from vacuabench_plugins.acceptance import should_accept
from vacuabench_plugins.archive import Archive
from vacuabench_plugins.tempering.move_cache import MoveCache

_STALL_FRACTION = 0.02


class LocalSearch(vb.Struct):
    """Scans of all single moves from known classes, and excursions to more distant classes.

    Attributes:
        walker: The index of the walker that is reserved for local search.
        excursion_length: The proposals per excursion.
        tournament_size: The number of classes drawn to select the start of an excursion.
        max_scan_hits: A class with more hits is not scanned.
        scanned_count: The number of archived classes that have been scanned or skipped.
        scan_evaluations: The evaluations spent in scans. A float, so that products cannot overflow.
        scan_class_count: The classes that scans found.
        last_class_count: The run's class count at the last call of `_is_stalled`.
        last_discovery_evaluations: The run's evaluation count when that class count was first seen.
    """

    run: vb.Run
    walkers: vb.Walkers
    archive: Archive
    cache: MoveCache
    walker: int
    excursion_length: int
    tournament_size: int
    max_scan_hits: int
    inverse_temperature: vb.Var[float] = 1.0
    scanned_count: vb.Var[int] = 0
    scan_evaluations: vb.Var[float] = 0.0
    scan_class_count: vb.Var[int] = 0
    last_class_count: vb.Var[int] = 0
    last_discovery_evaluations: vb.Var[int] = 0

    @vb.kernel
    def run_excursion(self) -> None:
        """Jump to a rarely hit class, force one move away from it, and run a Metropolis walk.

        Rare classes tend to be near other rare classes.
        """
        walkers = self.walkers
        walker = self.walker
        hasher = self.cache.hasher
        self.archive.jump_to_rare_class(walkers, walker, self.tournament_size)
        value = walkers.shuffle(walker, 1)
        if value == 0:
            self.archive.add_if_new(walkers, walker)
        hasher.load_walker(walker)
        # The rarest classes contain rows with a low acceptance rate, so a stall disables skipping.
        may_skip = not self._is_stalled()
        for _ in range(self.excursion_length):
            move = walkers.propose(walker)
            is_accepted, proposed_value = self._test_move(move, value, may_skip)
            if is_accepted:
                walkers.commit(walker, move)
                hasher.commit_move()
                value = proposed_value
                if value == 0:
                    self.archive.add_if_new(walkers, walker)

    @vb.kernel
    def scan_new_classes(self) -> None:
        """Test every move from each class that is new in the archive, within the scan budget."""
        run = self.run
        archive = self.archive
        while self.scanned_count < archive.added_count and self._is_within_scan_budget():
            row = self.scanned_count % len(archive.states)
            self.scanned_count += 1
            if run.hits(archive.class_indices[row]) <= self.max_scan_hits:
                evaluations_before = run.evaluations()
                classes_before = run.classes()
                self._scan_neighbours(archive.states[row])
                self.scan_evaluations += run.evaluations() - evaluations_before
                self.scan_class_count += run.classes() - classes_before

    @vb.kernel
    def _is_stalled(self) -> bool:
        """Return whether the last `_STALL_FRACTION` of the evaluations found no class."""
        evaluations = self.run.evaluations()
        if self.run.classes() > self.last_class_count:
            self.last_class_count = self.run.classes()
            self.last_discovery_evaluations = evaluations
        return evaluations - self.last_discovery_evaluations > _STALL_FRACTION * evaluations

    @vb.kernel
    def _is_within_scan_budget(self) -> bool:
        """Return whether scans may spend more evaluations.

        Their budget is the evaluations of all walks, plus the walks' mean cost per class for each
        class that a scan has found.
        """
        walk_evaluations = self.run.evaluations() - self.scan_evaluations
        walk_class_count = self.run.classes() - self.scan_class_count
        return self.scan_evaluations * walk_class_count <= walk_evaluations * self.run.classes()

    @vb.kernel
    def _scan_neighbours(self, state: vb.State) -> None:
        walkers = self.walkers
        walker = self.walker
        walkers.jump(walker, state)
        self.cache.hasher.load_walker(walker)
        for move in range(walkers.moves):
            if not walkers.allowed(walker, move):
                continue
            classes_before = self.run.classes()
            self._test_move(move, 0.0, True)  # Called for its evaluation, which records solutions.
            if self.run.classes() > classes_before:
                walkers.commit(walker, move)
                self.archive.add_if_new(walkers, walker)
                walkers.jump(walker, state)
                # `state` is a row of the archive, which the addition may have overwritten.
                self.cache.hasher.load_walker(walker)

    @vb.kernel(inline=True)
    def _test_move(self, move: int, value: float, may_skip: bool) -> tuple[bool, float]:
        """Return whether a move from a state of `value` is accepted, and if so the new value."""
        cache = self.cache
        cache.hasher.stage_move(self.walker, move)
        if may_skip and cache.should_skip_move():
            return False, value
        proposed_value = cache.peek_value(self.walker, move)
        is_accepted = should_accept(self.run, (value - proposed_value) * self.inverse_temperature)
        cache.record_outcome(is_accepted)
        return is_accepted, proposed_value
