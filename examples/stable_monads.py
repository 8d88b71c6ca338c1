"""Monads that may be stable: vacuabench census -p examples/stable_monads.py"""

import vacuabench as vb
from vacuabench.problems.monad import Monad


class StableMonad(vb.Refined, Monad):
    """Perfect monads that neither split once reduced nor have sections."""

    def accepts(self, states):
        return self.kinds(states)["neither, so it may be stable"]
