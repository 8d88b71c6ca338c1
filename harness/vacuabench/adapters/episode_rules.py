"""The parameters of an RL episode. Unlike `episodes.py`, this module does not import numba."""

from vacuabench.core.parameters import Configurable, parameter


class EpisodeRules(Configurable):
    """The constants of the reward in eq. (2.2) of Abel, Constantin, Harvey and Lukas.

    The paper gives no values for them. `novelty=0`, `shaping=0` and `max_gain=none` give its
    formula as printed.
    """

    episode_length: int = parameter(64, "maximum steps per episode", ge=1, le=10_000)
    power: float = parameter(1.0, "exponent p of a gain in value", ge=0)
    max_gain: float | None = parameter(0.2, "maximum reward for a gain", gt=0)
    r_offset: float = parameter(-0.2, "reward for a step without a gain")
    r_step: float = parameter(-0.1, "reward for every step")
    r_boundary: float = parameter(-1.0, "reward for an action that would leave the space")
    r_terminal: float = parameter(20.0, "reward for reaching a solution")
    novelty: float = parameter(
        0.0, "scales r_terminal by (mean hits / class hits) to this power", ge=0, le=4
    )
    shaping: float = parameter(0.0, "reward per unit decrease of log(1 + |value|)", ge=0)
