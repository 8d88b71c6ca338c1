"""stable-baselines3's A2C as a searcher: vacuabench run -p monad -s examples/sb3_searcher.py"""

import torch
from stable_baselines3 import A2C

import vacuabench as vb

WIDTH = 64
DEPTH = 4


class Sb3A2c(vb.Searcher):
    """stable-baselines3's A2C, with the same network shape as actor-critic."""

    environments: int = 128
    steps: int = 8

    def search(self, run):
        A2C(
            "MlpPolicy",
            vb.Sb3VecEnv(vb.VectorEnvironment(run, self.environments)),
            n_steps=self.steps,
            gamma=0.9,
            ent_coef=0.05,
            normalize_advantage=True,
            # Without hidden layers of their own, actor and critic are two heads of one network.
            policy_kwargs={"net_arch": [], "features_extractor_class": SharedLayers},
            seed=int(run.rng.integers(2**31)),
            device="cpu",
        ).learn(10**15)


class SharedLayers(torch.nn.Sequential):
    features_dim = WIDTH

    def __init__(self, observation_space):
        super().__init__()
        for input_count in [observation_space.shape[0], *[WIDTH] * (DEPTH - 1)]:
            self.append(torch.nn.Linear(input_count, WIDTH))
            self.append(torch.nn.SELU())
