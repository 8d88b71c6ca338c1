"""An agent that runs a policy network in a batch of episodes, and logs its learning curves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

import numpy as np
import torch

import vacuabench as vb
from vacuabench_plugins.archive import Archive
from vacuabench_plugins.policy.network import Network
from vacuabench_plugins.policy.settings import PolicySettings
from vacuabench_plugins.policy_file import Policy

_MAX_DIMENSION = 4096
_EPISODES_PER_LOG_POINT = 500
_EPISODE_CURVE_NAMES = ("success rate", "episode length", "return")
_REVISIT_TOURNAMENT_SIZE = 8
_REVISIT_PAUSE_SUCCESS_RATE = 0.6
_REVISIT_RESUME_SUCCESS_RATE = 0.99


class Transitions(NamedTuple):
    """One step of every environment, or several steps stacked along a leading axis."""

    features: vb.Array
    actions: vb.Ints
    rewards: vb.Floats
    ended: vb.Bools
    active: vb.Bools


class Agent:
    """The `Learner` of the RL searchers: a network, its optimiser and its episodes.

    Args:
        run: The searcher's run.
        settings: The searcher's parameters.
        policy: The initial weights, or None for random ones.
        update_policy: Collects one batch of transitions, and takes one optimiser step.

    Attributes:
        all_environments: A mask that selects every environment.
        success_rate: The fraction of episodes that reached a solution, at the last log point.
    """

    def __init__(
        self,
        run: vb.Run,
        settings: PolicySettings,
        policy: Policy | None,
        update_policy: Callable[[Agent, PolicySettings], None],
    ) -> None:
        if run.space.dimension > _MAX_DIMENSION:
            raise vb.Skip(
                f"a state has {run.space.dimension:,} entries, but the dense network supports at "
                f"most {_MAX_DIMENSION:,}"
            )
        environment_count = settings.environments
        self.run = run
        self.episodes = vb.Episodes.of(run, environment_count, settings)
        self.all_environments = np.ones(environment_count, bool)
        self.network = self._create_network(settings, policy)
        self.success_rate = 0.0
        self._optimiser = torch.optim.Adam(
            self.network.parameters, settings.learning_rate, fused=True
        )
        self._may_revisit = np.arange(environment_count) < int(settings.revisit * environment_count)
        self._is_revisiting = np.zeros(environment_count, bool)
        self._archive = Archive.create(run) if self._may_revisit.any() else None
        self._settings = settings
        self._update_policy = update_policy
        self._has_converged = False
        self._has_logged = False
        self._episode_summaries: list[vb.Array] = []
        self._episode_count = 0
        self._losses: list[float] = []

    def get_arrays(self) -> list[vb.Array]:
        return self.network.get_arrays()

    def train_policy(self, evaluation_limit: int) -> None:
        with self._run_phase():
            while self.run.evaluations() < evaluation_limit:
                self._update_policy(self, self._settings)

    def sample_policy(self) -> NoReturn:
        with self._run_phase():
            while True:
                self.step_with_autoreset()

    def step_environments(self, active: vb.Bools) -> Transitions:
        """Sample and take an action in each environment that the mask `active` selects."""
        features = self.episodes.features()
        with torch.no_grad():
            logits = self.network(torch.from_numpy(features))[:, :-1]
            probabilities = torch.softmax(logits, dim=1).numpy()
        actions = np.empty(len(active), np.int64)
        _sample_actions(self.run.random, probabilities, actions)
        rewards, solved, ended = self.episodes.step(actions, active)
        if self._archive:
            _archive_solutions(self._archive, self.episodes.walkers, solved)
        # As in the paper, the curves include only episodes that start from a random state.
        is_logged = ended & ~self._is_revisiting
        if is_logged.any():
            summaries = np.stack((solved, self.episodes.lengths, self.episodes.returns))
            self._episode_summaries.append(summaries[:, is_logged])
            self._episode_count += int(is_logged.sum())
        return Transitions(features, actions, rewards, ended, active)

    def step_with_autoreset(self) -> Transitions:
        """Take one step in every environment, and restart the episodes that end."""
        transitions = self.step_environments(self.all_environments)
        self.restart_episodes(transitions.ended)
        return transitions

    def restart_episodes(self, mask: vb.Bools) -> None:
        """Restart the episodes that `mask` selects, from random states or near known solutions."""
        if self._episode_count >= _EPISODES_PER_LOG_POINT:
            self._log_curves()
        if self.success_rate >= _REVISIT_RESUME_SUCCESS_RATE:
            self._has_converged = True
        # Starts near solutions give early training a reward signal, and keep a converged policy
        # from mode collapse. In between they slow learning on the episodes that still fail.
        should_revisit = self._has_converged or self.success_rate < _REVISIT_PAUSE_SUCCESS_RATE
        self._is_revisiting[mask] = False
        if should_revisit and self._archive and self._archive.added_count:
            revisit_mask = mask & self._may_revisit
            self._is_revisiting |= revisit_mask
            _start_near_solutions(
                self._archive, self.episodes, revisit_mask, self._settings.distance
            )
            # An episode cannot start on a solution, so those fall back to a random state.
            mask = mask & (~revisit_mask | (self.episodes.values == 0))
        self.episodes.restart(mask)

    def apply_gradient(self, loss: torch.Tensor) -> None:
        """Take one optimiser step on `loss`."""
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimiser.step()
        self._losses.append(loss.item())

    @contextmanager
    def _run_phase(self) -> Iterator[None]:
        """Start all episodes at random states, and log at least one point by the end."""
        self._has_logged = False
        self._is_revisiting[:] = False
        try:
            self.episodes.restart(self.all_environments)
            yield
        finally:
            if not self._has_logged:
                self._log_curves()

    def _log_curves(self) -> None:
        self._has_logged = True
        if self._episode_summaries:
            means = np.concatenate(self._episode_summaries, axis=1).mean(axis=1)
            for name, mean in zip(_EPISODE_CURVE_NAMES, means, strict=True):
                self.run.log(name, mean)
            self.success_rate = float(means[0])
        if self._losses:
            self.run.log("loss", np.mean(self._losses))
        self._episode_summaries = []
        self._episode_count = 0
        self._losses = []

    def _create_network(self, settings: PolicySettings, policy: Policy | None) -> Network:
        input_count = self.episodes.features().shape[1]
        output_count = self.episodes.walkers.actions + 1
        if policy is None:
            hidden_sizes = [settings.width] * settings.depth
            return Network.create_random([input_count, *hidden_sizes, output_count], self.run.rng)
        hidden_sizes = [len(bias) for bias in policy.arrays[1:-1:2]]
        policy.require_shapes(
            Network.get_parameter_shapes([input_count, *hidden_sizes, output_count])
        )
        return Network(policy.arrays)


@vb.kernel
def _sample_actions(random: vb.Random, probabilities: vb.Array, actions: vb.Ints) -> None:
    """Draw one action per row of `probabilities`, by inverse transform sampling."""
    for row in range(len(actions)):
        draw = random.uniform()
        cumulative_probability = 0.0
        actions[row] = 0
        for action in range(probabilities.shape[1] - 1):
            cumulative_probability += probabilities[row, action]
            actions[row] += cumulative_probability <= draw


@vb.kernel
def _archive_solutions(archive: Archive, walkers: vb.Walkers, solved: vb.Bools) -> None:
    for walker in range(len(solved)):
        if solved[walker]:
            archive.add_if_new(walkers, walker)


@vb.kernel
def _start_near_solutions(
    archive: Archive, episodes: vb.Episodes, mask: vb.Bools, max_distance: int
) -> None:
    for index in range(len(mask)):
        if mask[index]:
            archive.jump_to_rare_class(episodes.walkers, index, _REVISIT_TOURNAMENT_SIZE)
            distance = 1 + archive.run.random.below(max_distance)
            episodes.begin(index, episodes.walkers.shuffle(index, distance))
