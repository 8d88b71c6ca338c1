"""An ADK searcher that exploits nearly equal weights, as Krippendorf and Vall Camell propose in
their closing question."""

import vacuabench as vb
lazy from vacuabench_plugins.swap.walk import search_by_swaps


class Swap(vb.Searcher):
    """ADK: flip one field, and search the sorted weights for one that cancels the residual."""

    results_version = 1
    rehearsal = 20
    preload = (f"{__name__}.walk",)
    white_box = True

    def search(self, run: vb.Run) -> None:
        search_by_swaps(run)
