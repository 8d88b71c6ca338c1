"""Karmarkar-Karp differencing, which Bao, Bousso, Jordan and Lackey applied to the ADK model."""

import vacuabench as vb
lazy from vacuabench_plugins.differencing.blocks import search_by_differencing


class Differencing(vb.Searcher):
    """ADK: repeatedly reassign a random block of fields by Karmarkar-Karp differencing."""

    results_version = 1
    preload = (f"{__name__}.blocks",)
    white_box = True

    block: int = vb.parameter(
        512, "fields per block; larger blocks reach narrower windows", ge=2, le=10**6
    )

    def search(self, run: vb.Run) -> None:
        search_by_differencing(run, self.block)
