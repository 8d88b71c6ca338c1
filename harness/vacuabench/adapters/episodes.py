"""A batch of RL episodes on any problem, with the reward computed in a kernel."""

import math
from typing import NamedTuple, Self

import numpy as np

from vacuabench.adapters.episode_rules import EpisodeRules
from vacuabench.engine.run import Run
from vacuabench.engine.walkers import Walkers
from vacuabench.jit.kernel import kernel
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array, Bools, Floats, Ints
from vacuabench.utils.errors import ContractError

_MAX_NOVELTY_FACTOR = 10.0
_MAX_START_ATTEMPTS = 100


class StepOutcome(NamedTuple):
    """The outcome of one step, with one element per episode."""

    rewards: Floats
    solved: Bools
    ended: Bools
    """Whether the episode is solved, or has reached its maximum length."""


class Episodes(Struct):
    """A batch of RL episodes on a run's problem. Each step and each restart is an evaluation.

    Create it with `Episodes.of`, and call `restart` before the first step.

    Attributes:
        run: The run that counts the evaluations.
        walkers: One walker per episode.
        values: The value of each episode's current state.
        lengths: The number of steps that each episode has taken.
        returns: The sum of each episode's rewards.
    """

    run: Run
    walkers: Walkers
    values: Floats
    lengths: Ints
    returns: Floats
    _episode_length: int
    _power: float
    _max_gain: float
    _r_offset: float
    _r_step: float
    _r_boundary: float
    _r_terminal: float
    _novelty: float
    _shaping: float
    _solved_count: Var[int] = 0

    @classmethod
    def of(cls, run: Run, count: int, rules: EpisodeRules) -> Self:
        """Create episodes, without evaluating anything.

        Args:
            run: Counts their evaluations and records their solutions.
            count: The number of episodes.
            rules: The constants of the reward.

        Returns:
            The episodes, which have not started.

        Raises:
            ContractError: If `count` is below 1.
        """
        constants = {f"_{key}": getattr(rules, key) for key in EpisodeRules.parameters()}
        constants["_max_gain"] = rules.max_gain or math.inf
        return cls(
            run=run,
            walkers=run.walkers(count, actions_only=True),
            values=np.zeros(count),
            lengths=np.zeros(count, np.int64),
            returns=np.zeros(count),
            **constants,
        )

    def features(self) -> Array:
        """Return the problem's features of the current states, as float32, one row per episode."""
        states = self.walkers.states.astype(np.int64)
        return np.asarray(self.run.problem.features(states), np.float32)

    def compute_action_masks(self) -> Bools:
        """Return whether each action stays in the space, with one row per episode."""
        masks = np.empty((self.walkers.count, self.walkers.actions), bool)
        self._fill_action_masks(masks)
        return masks

    def step(self, actions: Array, active: Bools | None = None) -> StepOutcome:
        """Take one action per episode. An episode that ends keeps its state until it restarts.

        Args:
            actions: One action per episode.
            active: A mask of the episodes that act. By default all do.

        Returns:
            The arrays `rewards`, `solved` and `ended`, which are zero for inactive episodes.

        Raises:
            ContractError: If an array has the wrong length, or an action does not exist.
        """
        count = len(self.values)
        active = np.ones(count, bool) if active is None else np.ascontiguousarray(active, bool)
        outcome = StepOutcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool))
        self._compute_rewards(active, *self.walkers.step(actions, active), *outcome)
        return outcome

    @kernel
    def restart(self, which: Bools) -> None:
        """Restart episodes at random states that are not solutions.

        Args:
            which: A mask of the episodes to restart.

        Raises:
            ContractError: If `which` has the wrong length.
        """
        if len(which) != len(self.values):
            raise ContractError("`restart` expects len(which) == the number of episodes.")
        for index in range(len(which)):
            if which[index]:
                for _ in range(_MAX_START_ATTEMPTS):
                    self.begin(index, self.walkers.reset(index))
                    if self.values[index] < 0:
                        break

    @kernel
    def begin(self, index: int, value: float) -> None:
        """Start an episode at the current state of its walker.

        Args:
            index: The index of the episode.
            value: The value of that state.

        Raises:
            ContractError: If `index` is out of range.
        """
        if not 0 <= index < len(self.values):
            raise ContractError("Episode index out of range: expected 0 <= index < walkers.count.")
        self.values[index] = value
        self.lengths[index] = 0
        self.returns[index] = 0.0

    @kernel
    def _fill_action_masks(self, masks: Bools) -> None:
        for index in range(len(masks)):
            for action in range(masks.shape[1]):
                masks[index, action] = self.walkers.allowed(index, action)

    @kernel
    def _compute_rewards(
        self,
        active: Bools,
        new_values: Floats,
        moved: Bools,
        class_indices: Ints,
        rewards: Floats,
        solved: Bools,
        ended: Bools,
    ) -> None:
        for index in range(len(new_values)):
            if not active[index]:
                continue
            old_value = self.values[index]
            new_value = new_values[index]
            gain = new_value - old_value
            reward = min(gain**self._power, self._max_gain) if gain > 0 else self._r_offset
            reward += self._r_step + (0.0 if moved[index] else self._r_boundary)
            if self._shaping and math.isfinite(gain):
                reward += self._shaping * math.log((1 - old_value) / (1 - new_value))
            solved[index] = new_value == 0
            if solved[index]:
                self._solved_count += 1
                reward += self._r_terminal * self._compute_novelty_factor(class_indices[index])
            rewards[index] = reward
            self.values[index] = new_value
            self.returns[index] += reward
            self.lengths[index] += 1
            ended[index] = solved[index] or self.lengths[index] >= self._episode_length

    @kernel
    def _compute_novelty_factor(self, class_index: int) -> float:
        """Return a factor that exceeds 1 for a class with fewer hits than the mean."""
        mean_hits = self._solved_count / self.run.classes()
        return min((mean_hits / self.run.hits(class_index)) ** self._novelty, _MAX_NOVELTY_FACTOR)
