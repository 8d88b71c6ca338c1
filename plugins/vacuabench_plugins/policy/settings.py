"""The parameters that both RL searchers share."""

import vacuabench as vb
from vacuabench_plugins.learned_searcher import LearnedSearcher


class PolicySettings(LearnedSearcher, vb.EpisodeRules):
    """The parameters of the network and its training, in addition to those of the reward."""

    width: int = vb.parameter(64, "units per hidden layer", ge=1, le=4096)
    depth: int = vb.parameter(4, "hidden layers", ge=1, le=64)
    learning_rate: float = vb.parameter(2e-3, "Adam's learning rate", gt=0)
    discount: float = vb.parameter(0.9, "discount factor γ", ge=0, le=1)
    entropy: float = vb.parameter(0.05, "weight of the entropy bonus", ge=0)
    entropy_decay: float = vb.parameter(
        0.0, "fraction of that weight removed at a success rate of 1", ge=0, le=1
    )
    environments: int = vb.parameter(128, "episodes run in parallel", ge=2, le=65_536)
    revisit: float = vb.parameter(
        0.0, "fraction of environments that start near a rarely hit class", ge=0, le=0.9
    )
    distance: int = vb.parameter(4, "maximum random actions from that class to the start", ge=1)
