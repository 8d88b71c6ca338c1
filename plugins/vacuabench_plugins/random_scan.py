"""Random search, the baseline for all other searchers."""

import vacuabench as vb

_ENTRIES_PER_BATCH = 1 << 16


class RandomScan(vb.Searcher):
    """Evaluate independent, uniform states."""

    name = "random"
    results_version = 1
    rehearsal = 20

    def search(self, run: vb.Run) -> None:
        batch_size = max(1, _ENTRIES_PER_BATCH // run.space.dimension)
        while True:
            run.evaluate(run.random_states(batch_size))
