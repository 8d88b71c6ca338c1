"""A Gymnasium `VectorEnv` over one run."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from vacuabench.adapters.environments import presentation
from vacuabench.adapters.environments.single import Environment, Info
from vacuabench.adapters.episode_rules import EpisodeRules
from vacuabench.adapters.episodes import Episodes
from vacuabench.engine.run import Run
from vacuabench.utils.arrays import Array, Bools, Floats, to_numpy
from vacuabench.utils.errors import InputError, unknown_choice


class VectorEnvironment(gymnasium.vector.VectorEnv[Array, Array, Array]):
    """A batch of Gymnasium environments whose steps and resets are evaluations of one run.

    Observations, actions and rewards are those of `Environment`, with a leading batch axis.

    Args:
        run: The searcher's run.
        count: The number of environments.
        render_mode: None, "ansi" or "rgb_array".
        autoreset_mode: One of Gymnasium's modes. By default, the step after the end of an episode
            ignores the action and resets the environment.
        **rules: The constants of the reward, as in `EpisodeRules`.

    Attributes:
        metadata: The render modes, their frame rate and the autoreset mode.
        num_envs: The number of environments.
        single_action_space: A `Discrete` space of the problem's actions.
        single_observation_space: A float32 `Box` with the length of the problem's features.
        action_space: The batch of `single_action_space`.
        observation_space: The batch of `single_observation_space`.

    Raises:
        InputError: If `count`, a mode or a rule is not valid.

    Example:
        ```python
        class RandomActions(vb.Searcher):
            def search(self, run):
                environments = vb.VectorEnvironment(run, 1024)
                environments.reset()
                while True:
                    environments.step(environments.action_space.sample())
        ```
    """

    metadata: dict[str, Any] = Environment.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        run: Run,
        count: int,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **rules: Any,
    ) -> None:
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"count must be an integer of at least 1, got {count!r}.")
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise unknown_choice("autoreset_mode", str(autoreset_mode), modes) from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = presentation.validate_render_mode(render_mode)
        self.num_envs = int(count)
        self._episodes = Episodes.of(run, self.num_envs, EpisodeRules(**rules))
        self.single_observation_space = presentation.create_observation_space(self._episodes)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.single_action_space = gymnasium.spaces.Discrete(self._episodes.walkers.actions)
        self.single_action_space.seed(presentation.get_action_seed(self._episodes))
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._has_started = False
        self._needs_reset = np.zeros(self.num_envs, bool)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Info]:
        """Start episodes at random states.

        Args:
            seed: An integer, or a list of them, that determines all following start states.
            options: A boolean array under "reset_mask" limits the reset to those environments.

        Returns:
            The observations, and an info with the arrays `value` and `is_success`.

        Raises:
            InputError: If "reset_mask" is not a boolean array with one element per environment.
            ResetNeeded: If the first reset excludes an environment.
        """
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(
                f"reset_mask must be a boolean array of shape ({self.num_envs},), got "
                f"{mask.dtype} of shape {mask.shape}."
            )
        if not self._has_started and not mask.all():
            raise gymnasium.error.ResetNeeded("The first reset must include every environment.")
        self._seed_start_states(seed)
        self._episodes.restart(np.ascontiguousarray(mask))
        self._has_started = True
        self._needs_reset[mask] = False
        return self._episodes.features(), self._get_info(mask)

    def step(self, actions: Array) -> tuple[Array, Floats, Bools, Bools, Info]:
        """Take one action in each environment.

        Args:
            actions: One integer per environment, as a numpy, torch or JAX array.

        Returns:
            The observations, rewards, terminations, truncations and info. With the mode `SameStep`,
            the info of a step that ends episodes also has `final_obs` and `final_info`.

        Raises:
            ResetNeeded: Before the first reset, or with the mode `Disabled` after an episode ended.
            ContractError: If an action does not exist, or their number is wrong.
        """
        needs_reset = self._needs_reset
        if not self._has_started:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if self.autoreset_mode is AutoresetMode.DISABLED and needs_reset.any():
            raise gymnasium.error.ResetNeeded(
                f"The episode of environment {needs_reset.argmax()} has ended. Call reset with "
                "options={'reset_mask': ...} before step."
            )
        rewards, solved, ended = self._episodes.step(to_numpy(actions), ~needs_reset)
        final_info: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            if ended.any():
                final_info = self._get_final_info(ended)
                self._episodes.restart(ended)
        else:
            self._episodes.restart(needs_reset)
            self._needs_reset = ended
        info = self._get_info(np.ones(self.num_envs, bool)) | final_info
        return self._episodes.features(), rewards, solved, ended & ~solved, info

    def action_masks(self) -> Bools:
        """Return whether each action stays in the space, with one row per environment."""
        return self._episodes.compute_action_masks()

    def render(self) -> tuple[Any, ...] | None:
        """Return one frame per environment in the format of `render_mode`, or None without one."""
        if self.render_mode is None:
            return None
        return tuple(
            presentation.render_episode(self._episodes, index, self.render_mode)
            for index in range(self.num_envs)
        )

    def _seed_start_states(self, seed: Any) -> None:
        # All environments draw from one generator, so a list of seeds is combined into one.
        seeds = [int(element) for element in np.ravel(seed) if element is not None]
        if seeds:
            super().reset(seed=seeds[0])
            presentation.seed_start_states(self._episodes, np.random.default_rng(seeds))

    def _get_info(self, mask: Bools) -> Info:
        """Return an info in Gymnasium's format, where `_key` marks the valid elements of `key`."""
        values = self._episodes.values
        return {
            "value": values.copy(),
            "_value": mask.copy(),
            "is_success": values == 0,
            "_is_success": mask.copy(),
        }

    def _get_final_info(self, ended: Bools) -> Info:
        observations = self._episodes.features()
        final_observations = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended):
            final_observations[index] = observations[index]
        return {
            "final_obs": final_observations,
            "_final_obs": ended.copy(),
            "final_info": self._get_info(ended),
            "_final_info": ended.copy(),
        }
