"""A Gymnasium `Env` over a run."""

from typing import Any

import gymnasium
import numpy as np

from vacuabench.adapters.environments import presentation
from vacuabench.adapters.episode_rules import EpisodeRules
from vacuabench.adapters.episodes import Episodes
from vacuabench.engine.run import Run
from vacuabench.utils.arrays import Array, Bools

type Info = dict[str, Any]


class Environment(gymnasium.Env[Array, Any]):
    """A Gymnasium environment whose steps and resets are evaluations of a run.

    Use it inside a searcher. Observations are the problem's features, and actions are its
    enumerated actions. For many environments, `VectorEnvironment` is far faster.

    Args:
        run: The searcher's run. Several environments in one process can share it.
        render_mode: "ansi" shows the state and its value as text, and "rgb_array" as a strip.
        **rules: The constants of the reward, as in `EpisodeRules`.

    Attributes:
        metadata: The render modes and their frame rate.
        action_space: A `Discrete` space of the problem's actions.
        observation_space: A float32 `Box` with the length of the problem's features.

    Raises:
        InputError: If `render_mode` or a rule is not valid.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": list(presentation.RENDER_MODES),
        "render_fps": presentation.RENDER_FPS,
    }

    def __init__(self, run: Run, render_mode: str | None = None, **rules: Any) -> None:
        self.render_mode = presentation.validate_render_mode(render_mode)
        self._episodes = Episodes.of(run, 1, EpisodeRules(**rules))
        self.action_space = gymnasium.spaces.Discrete(self._episodes.walkers.actions)
        self.action_space.seed(presentation.get_action_seed(self._episodes))
        self.observation_space = presentation.create_observation_space(self._episodes)
        self._has_started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Info]:
        """Start an episode at a random state.

        Args:
            seed: Determines this start state and the following ones.
            options: Unused.

        Returns:
            The observation, and an info with `value` and `is_success`.
        """
        super().reset(seed=seed)
        if seed is not None:
            presentation.seed_start_states(self._episodes, self.np_random)
        self._episodes.restart(np.ones(1, bool))
        self._has_started = True
        return self._get_observation(), self._get_info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Take an action.

        Args:
            action: Its index. An action that would leave the space leaves the state unchanged.

        Returns:
            The observation, the reward, whether the state is a solution, whether the episode has
            reached `episode_length` without one, and the info.

        Raises:
            ResetNeeded: If `reset` has not been called.
            ContractError: If the action does not exist.
        """
        if not self._has_started:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        outcome = self._episodes.step(np.reshape(action, 1))
        is_terminated = bool(outcome.solved[0])
        is_truncated = bool(outcome.ended[0]) and not is_terminated
        reward = float(outcome.rewards[0])
        return self._get_observation(), reward, is_terminated, is_truncated, self._get_info()

    def action_masks(self) -> Bools:
        """Return whether each action stays in the space."""
        return self._episodes.compute_action_masks()[0]

    def render(self) -> Any:
        """Return the current state in the format of `render_mode`, or None without one."""
        if self.render_mode is None:
            return None
        return presentation.render_episode(self._episodes, 0, self.render_mode)

    def _get_observation(self) -> Array:
        return self._episodes.features()[0]

    def _get_info(self) -> Info:
        value = float(self._episodes.values[0])
        return {"value": value, "is_success": value == 0}
