"""The update rules of `reinforce` and `actor-critic`."""

import numpy as np
import torch

import vacuabench as vb
from vacuabench_plugins.policy.agent import Agent, Transitions
from vacuabench_plugins.policy.network import Network
from vacuabench_plugins.policy.settings import PolicySettings

_NORMALISATION_EPSILON = 1e-8


def update_reinforce(agent: Agent, settings: PolicySettings) -> None:
    """Run every episode to its end, and update the policy.

    The baseline at each step is the mean return of the episodes that are still active.
    """
    steps = []
    active = agent.all_environments
    while active.any():
        steps.append(agent.step_environments(active))
        active = active & ~steps[-1].ended
    batch = _stack_transitions(steps)
    returns = compute_returns(batch, np.zeros(len(active)), settings.discount)
    baseline = returns.mean(axis=1, where=batch.active, keepdims=True)
    logits = agent.network(torch.from_numpy(batch.features[batch.active]))[:, :-1]
    advantages = torch.from_numpy((returns - baseline)[batch.active]).float()
    entropy_weight = _compute_entropy_weight(agent, settings)
    agent.apply_gradient(
        _compute_policy_loss(logits, batch.actions[batch.active], advantages, entropy_weight)
    )
    agent.restart_episodes(agent.all_environments)


def update_actor_critic(
    agent: Agent, settings: PolicySettings, step_count: int, critic_weight: float
) -> None:
    """Take `step_count` steps, and update actor and critic on the bootstrapped returns."""
    batch = _stack_transitions([agent.step_with_autoreset() for _ in range(step_count)])
    # The critic's unit is the terminal reward, so that its gradient does not dominate the layers
    # that it shares with the actor.
    value_scale = max(1.0, abs(settings.r_terminal))
    with torch.no_grad():
        final_outputs = agent.network(torch.from_numpy(agent.episodes.features()))
    returns = compute_returns(batch, final_outputs[:, -1].numpy() * value_scale, settings.discount)
    scaled_returns = torch.from_numpy(returns.ravel() / value_scale).float()
    outputs = agent.network(torch.from_numpy(batch.features).flatten(0, 1))
    advantages = scaled_returns - outputs[:, -1]
    policy_loss = _compute_policy_loss(
        outputs[:, :-1],
        batch.actions.ravel(),
        advantages.detach(),
        _compute_entropy_weight(agent, settings),
    )
    agent.apply_gradient(policy_loss + critic_weight * advantages.square().mean())


def compute_returns(batch: Transitions, final_values: vb.Floats, discount: float) -> vb.Floats:
    """Compute the discounted return from each step to the end of its episode.

    Args:
        batch: Transitions with the axes (step, environment).
        final_values: For each environment, the estimated return after the last step.
        discount: The discount factor γ.
    """
    returns = np.empty_like(batch.rewards)
    next_returns = final_values
    for step in reversed(range(len(returns))):
        returns[step] = batch.rewards[step] + discount * next_returns * ~batch.ended[step]
        next_returns = returns[step]
    return returns


def _compute_entropy_weight(agent: Agent, settings: PolicySettings) -> float:
    return settings.entropy * (1 - settings.entropy_decay * agent.success_rate)


def _stack_transitions(steps: list[Transitions]) -> Transitions:
    return Transitions(*map(np.stack, zip(*steps, strict=True)))


def _compute_policy_loss(
    logits: torch.Tensor, actions: vb.Ints, advantages: torch.Tensor, entropy_weight: float
) -> torch.Tensor:
    log_probabilities = torch.log_softmax(logits, dim=1)
    action_log_probabilities = log_probabilities.gather(1, torch.from_numpy(actions)[:, None])[:, 0]
    normalised_advantages = (advantages - advantages.mean()) / (
        advantages.std() + _NORMALISATION_EPSILON
    )
    entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=1).mean()
    return -(action_log_probabilities * normalised_advantages).mean() - entropy_weight * entropy


def _warm_up_torch() -> None:
    """Run one update at import, so that torch's first-call cost of about 1 s is not search time."""
    network = Network.create_random([2, 2, 3], np.random.default_rng(0))
    optimiser = torch.optim.Adam(network.parameters, fused=True)
    outputs = network(torch.ones(2, 2))
    torch.softmax(outputs, dim=1)
    loss = _compute_policy_loss(outputs, np.zeros(2, np.int64), torch.arange(2.0), 1.0)
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()


_warm_up_torch()
