"""The parameters of `gflownet`."""

import vacuabench as vb
from vacuabench_plugins.learned_searcher import LearnedSearcher


class GflownetSettings(LearnedSearcher):
    """The defaults are the same for all problems."""

    width: int = vb.parameter(64, "units per hidden layer", ge=1, le=4096)
    learning_rate: float = vb.parameter(1e-2, "Adam's learning rate", gt=0, le=1)
    batch: int = vb.parameter(64, "new samples in each update", ge=2, le=65_536)
    replay: int = vb.parameter(64, "replayed samples in each update", ge=0, le=65_536)
    exploration: float = vb.parameter(0.01, "probability of a uniform digit", ge=0, le=1)
    sharpness: float = vb.parameter(
        1.8, "a typical state's reward is the number of states to minus this power", gt=0, le=100
    )
    resolution: float = vb.parameter(
        100.0, "a typical |value| divided by the reward's scale", ge=1, le=1e5
    )
    novelty: float = vb.parameter(
        2.0, "a class's reward is divided by its visits to this power", ge=0, le=100
    )
