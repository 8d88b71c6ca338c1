"""The spaces, seeding and rendering that the single and the vector environment share."""

from typing import Any

import gymnasium
import numpy as np

from vacuabench.adapters.episodes import Episodes
from vacuabench.utils.errors import InputError

RENDER_MODES = ("ansi", "rgb_array")
RENDER_FPS = 4

_SEED_LIMIT = 1 << 63
_MAX_BRIGHTNESS = 255
_CELL_SHAPE = (16, 16, 3)
"""The height, width and channels of the square that shows one entry."""


def create_observation_space(episodes: Episodes) -> gymnasium.spaces.Box:
    """Return the space of one episode's features."""
    limit = np.finfo(np.float32).max
    return gymnasium.spaces.Box(-limit, limit, episodes.features().shape[1:], np.float32)


def get_action_seed(episodes: Episodes) -> int:
    """Return a seed for `action_space.sample` that the run's seed determines."""
    return episodes.walkers._proposals.counter % _SEED_LIMIT


def seed_start_states(episodes: Episodes, rng: np.random.Generator) -> None:
    """Make the following start states depend only on `rng`."""
    episodes.walkers._proposals.counter = int(rng.integers(_SEED_LIMIT))


def validate_render_mode(render_mode: str | None) -> str | None:
    """Return `render_mode`, or raise `InputError` if it is not supported."""
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise InputError(f"render_mode must be None, 'ansi' or 'rgb_array', got {render_mode!r}.")
    return render_mode


def render_episode(episodes: Episodes, index: int, render_mode: str) -> Any:
    """Return the state of one episode as text with its value, or as a strip of grey squares."""
    state = episodes.walkers.states[index]
    if render_mode == "ansi":
        return f"{np.array2string(state, separator=',')}: {episodes.values[index]:g}"
    space = episodes.run.space
    brightness = _MAX_BRIGHTNESS * (state - space.low) // np.maximum(space.high - space.low, 1)
    return np.kron(brightness[None, :, None], np.ones(_CELL_SHAPE, int)).astype(np.uint8)
