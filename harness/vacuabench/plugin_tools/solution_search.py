"""A short search for solutions to use in the checks, since random states are rarely solutions."""

import time

from vacuabench.core.budget import Budget
from vacuabench.core.problem import Problem
from vacuabench.engine.controller import RunController
from vacuabench.engine.run import Run
from vacuabench.utils.arrays import States
from vacuabench.utils.errors import RunOver

_STEPS_PER_RESTART = 2000
_MIN_EVALUATIONS = 20_000
_MAX_EVALUATIONS = 400_000
_MAX_CPU_SECONDS = 1.0
"""After `_MIN_EVALUATIONS`, the search ends at the first restart past this time."""
_ACCEPTED_LOSS_FACTOR = 1.2


def find_solutions(problem: Problem, max_count: int) -> States:
    """Return up to `max_count` solutions, found by threshold accepting with restarts."""
    controller = RunController(problem, Budget(evals=_MAX_EVALUATIONS, goal=max_count))
    run = Run(controller, seed=1)
    walkers = run.walkers()
    deadline = None
    try:
        while deadline is None or time.process_time() < deadline:
            value = walkers.reset(0)
            for _ in range(_STEPS_PER_RESTART):
                move = walkers.propose(0)
                proposed_value = walkers.peek(0, move)
                if proposed_value >= _ACCEPTED_LOSS_FACTOR * value:
                    walkers.commit(0, move)
                    value = proposed_value
            if deadline is None and run.evaluations() >= _MIN_EVALUATIONS:
                deadline = time.process_time() + _MAX_CPU_SECONDS
    except RunOver:
        pass
    return controller.recorder.get_solutions(problem.space).first(max_count).array()
