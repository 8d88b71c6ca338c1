"""The RL searchers of Abel, Constantin, Harvey and Lukas, "String Model Building, Reinforcement
Learning and Genetic Algorithms"."""

from functools import partial

import vacuabench as vb
from vacuabench_plugins.learned_searcher import Learner
from vacuabench_plugins.policy.settings import PolicySettings
from vacuabench_plugins.policy_file import Policy
lazy from vacuabench_plugins.policy.agent import Agent
lazy from vacuabench_plugins.policy.learning import update_actor_critic, update_reinforce

_PRELOADED_MODULES = (f"{__name__}.learning",)


class Reinforce(PolicySettings):
    """A policy gradient on complete episodes, in torch."""

    results_version = 1
    preload = _PRELOADED_MODULES

    entropy: float = 0.02
    environments: int = 32

    def create_learner(self, run: vb.Run, policy: Policy | None) -> Learner:
        return Agent(run, self, policy, update_reinforce)


class ActorCritic(PolicySettings):
    """A policy gradient with a learned value function and n-step returns, in torch.

    `revisit=0,shaping=0,entropy_decay=0` gives the algorithm of the paper.
    """

    results_version = 1
    preload = _PRELOADED_MODULES

    revisit: float = 0.4
    shaping: float = 1.0
    entropy_decay: float = 0.6
    steps: int = vb.parameter(8, "steps between updates", ge=1, le=10_000)
    critic_weight: float = vb.parameter(20.0, "weight of the value loss", ge=0)

    def create_learner(self, run: vb.Run, policy: Policy | None) -> Learner:
        update_policy = partial(
            update_actor_critic, step_count=self.steps, critic_weight=self.critic_weight
        )
        return Agent(run, self, policy, update_policy)
