"""A stable-baselines3 `VecEnv` over a `VectorEnvironment`. It needs the `sb3` extra."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from vacuabench.adapters.environments.single import Info
from vacuabench.adapters.environments.vector import VectorEnvironment
from vacuabench.utils.arrays import Array, Bools
from vacuabench.utils.errors import InputError

_BATCHED_METHODS = ("action_masks", "render")


class Sb3VecEnv(VecEnv):
    """Lets stable-baselines3 train on a `VectorEnvironment`.

    It resets an environment in the step that ends its episode, as stable-baselines3 expects. Wrap
    it in `VecMonitor` for episode statistics. `MaskablePPO` finds its action masks.

    Args:
        environment: The environment, without Gymnasium wrappers.

    Raises:
        InputError: If `environment` is of another class, or has the autoreset mode `SameStep`.

    Example:
        ```python
        class Ppo(vb.Searcher):
            def search(self, run):
                environments = vb.Sb3VecEnv(vb.VectorEnvironment(run, 64))
                PPO("MlpPolicy", environments, n_steps=32, seed=run.seed).learn(10**15)
        ```
    """

    def __init__(self, environment: VectorEnvironment) -> None:
        if not isinstance(environment, VectorEnvironment):
            raise InputError(f"environment must be a vb.VectorEnvironment, got {environment!r}.")
        if environment.autoreset_mode is AutoresetMode.SAME_STEP:
            raise InputError(
                "Sb3VecEnv resets episodes itself, so autoreset_mode must be NextStep or Disabled, "
                "got SameStep."
            )
        self.environment = environment
        super().__init__(
            environment.num_envs,
            environment.single_observation_space,
            environment.single_action_space,
        )

    def reset(self) -> Array:
        """Return the observations after starting all episodes."""
        observations, _ = self.environment.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions: Array) -> None:
        """Store the actions for `step_wait`.

        Args:
            actions: One action per environment.
        """
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Bools, list[Info]]:
        """Return the observations, rewards, dones and infos after taking the stored actions."""
        observations, rewards, terminations, truncations, info = self.environment.step(
            self._actions
        )
        infos: list[Info] = [
            {"value": value, "is_success": value == 0, "TimeLimit.truncated": is_truncated}
            for value, is_truncated in zip(
                info["value"].tolist(), truncations.tolist(), strict=True
            )
        ]
        dones = terminations | truncations
        if dones.any():
            for index in np.flatnonzero(dones):
                infos[index]["terminal_observation"] = observations[index]
            observations, _ = self.environment.reset(options={"reset_mask": dones})
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        """Close the environment."""
        self.environment.close()

    def get_images(self) -> Sequence[Array | None]:
        """Return one image per environment, which is None unless `render_mode` is "rgb_array"."""
        if self.render_mode != "rgb_array":
            return [None] * self.num_envs
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of the environment, once per index.

        Args:
            attr_name: The name of the attribute.
            indices: The environments, or None for all.
        """
        return [getattr(self.environment, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of the environment, which all indices share.

        Args:
            attr_name: The name of the attribute.
            value: Its new value.
            indices: Unused.
        """
        setattr(self.environment, attr_name, value)

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        """Call a method of the environment once.

        Args:
            method_name: The name of the method.
            *method_args: Its positional arguments.
            indices: The environments, or None for all.
            **method_kwargs: Its keyword arguments.

        Returns:
            For each index, its row of `action_masks` or `render`, or else the whole result.
        """
        result = getattr(self.environment, method_name)(*method_args, **method_kwargs)
        is_batched = method_name in _BATCHED_METHODS and result is not None
        return [result[index] if is_batched else result for index in self._get_indices(indices)]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """Return False for each index, because the environments have no individual wrappers.

        Args:
            wrapper_class: Unused.
            indices: The environments, or None for all.
        """
        return [False for _ in self._get_indices(indices)]
