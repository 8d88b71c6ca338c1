"""A generative flow network, trained with the objective of Malkin, Jain, Bengio, Sun and Bengio,
"Trajectory balance: Improved credit assignment in GFlowNets"."""

import vacuabench as vb
from vacuabench_plugins.gflownet.settings import GflownetSettings
from vacuabench_plugins.learned_searcher import Learner
from vacuabench_plugins.policy_file import Policy
lazy from vacuabench_plugins.gflownet.training import GflownetLearner


class Gflownet(GflownetSettings):
    """An autoregressive sampler trained by trajectory balance, in torch."""

    results_version = 1
    preload = (f"{__name__}.training",)

    def create_learner(self, run: vb.Run, policy: Policy | None) -> Learner:
        return GflownetLearner(run, self, policy)
