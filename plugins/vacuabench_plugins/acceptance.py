"""The Metropolis acceptance rule, and a temperature estimate for problems without a hint."""

import math

import numpy as np

import vacuabench as vb

MAX_ACCEPTED_LOSS = 37.0
"""A limit on loss / temperature: exp(-37) is below the smallest non-zero uniform draw."""

_CLIMB_STEPS_PER_MOVE = 20
_MIN_CLIMB_STEPS = 100
_MAX_EXTRA_CLIMB_STEPS = 100_000
_CANDIDATE_TEMPERATURE_COUNT = 200
_MIN_LOSS_TO_TEMPERATURE_RATIO = 30
_MAX_ACCEPTANCE_RATE = 0.1


@vb.kernel(inline=True)
def should_accept(run: vb.Run, loss: float) -> bool:
    """Return True with probability min(1, exp(-loss)).

    Args:
        run: Supplies one uniform draw.
        loss: The decrease in value, divided by the temperature. NaN, which results from a move
            between two values of -inf, is accepted.
    """
    draw = run.random.uniform()
    # The cubic Taylor polynomial is a lower bound of exp(loss). It decides nearly every rejection
    # with one predictable branch.
    if draw * ((1 + loss) + loss * loss * (1 / 2 + loss * (1 / 6))) >= 1:
        return False
    return not loss > 0 or draw < math.exp(-loss)


def choose_temperature(run: vb.Run, walkers: vb.Walkers) -> float:
    """Return the problem's temperature hint, or else estimate a temperature by hill climbing.

    The estimate accepts about 2 / dimension of the downhill moves at the end of the climb. That is
    enough to escape a local maximum, and few enough to stay in the region of high values.

    Args:
        run: The run that is charged for the evaluations of the climb.
        walkers: Walker 0 performs the climb, and stays where it ends.
    """
    if run.hints.temperature is not None:
        return run.hints.temperature
    extra_steps = min(_CLIMB_STEPS_PER_MOVE * walkers.moves, _MAX_EXTRA_CLIMB_STEPS)
    losses = np.zeros(_MIN_CLIMB_STEPS + extra_steps)
    _climb_and_record_losses(walkers, losses)
    losses = losses[len(losses) // 2 :]
    losses = losses[(losses > 0) & np.isfinite(losses)]
    if not len(losses):
        return 1.0
    temperatures = np.geomspace(
        losses.min() / _MIN_LOSS_TO_TEMPERATURE_RATIO, losses.max(), _CANDIDATE_TEMPERATURE_COUNT
    )
    acceptance_rates = [np.exp(-losses / temperature).mean() for temperature in temperatures]
    target_rate = min(_MAX_ACCEPTANCE_RATE, 2 / run.space.dimension)
    return float(np.interp(target_rate, acceptance_rates, temperatures))


@vb.kernel
def _climb_and_record_losses(walkers: vb.Walkers, losses: vb.Floats) -> None:
    value = walkers.value(0)
    for step in range(len(losses)):
        move = walkers.propose(0)
        proposed_value = walkers.peek(0, move)
        losses[step] = value - proposed_value
        if proposed_value >= value:
            walkers.commit(0, move)
            value = proposed_value
