"""The Metropolis sampler of Appendix A in Krippendorf and Vall Camell, "Towards structures in the
flux landscape at large number of moduli"."""

import math
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

import vacuabench as vb
from vacuabench_plugins.acceptance import MAX_ACCEPTED_LOSS, choose_temperature, should_accept

_RESHUFFLE_BY_RESTART = -1
_INFINITE_STEPS = 1 << 62
_DEFAULT_MAX_STEPS = 10**6
_MAX_DEFAULT_RESHUFFLE = 100
_MIN_DEFAULT_RESTART_INTERVAL = 10_000
_DEFAULT_RESTART_STEPS_PER_MOVE = 200
_MIN_TEMPERATURE = 1e-300


class Metropolis(vb.Searcher):
    """A Metropolis walk that reshuffles some positions after each solution."""

    results_version = 1
    rehearsal = 600

    temperature: float | None = vb.parameter(
        None, "auto uses the problem's hint, or estimates one", gt=0
    )
    sigma: float | None = vb.parameter(None, "σ of eq. (23), in place of a temperature", gt=0)
    reshuffle: int | Literal["restart"] | None = vb.parameter(
        None, "positions to change after a solution", ge=0
    )
    max_steps: int | None = vb.parameter(
        None, "steps without a solution that count as a stall", ge=1, le=_INFINITE_STEPS
    )
    on_stall: Literal["restart", "stop"] = vb.parameter("restart", "action after a stall")
    restart_every: int | None = vb.parameter(
        None, "steps between restarts; 0 disables them", ge=0, le=_INFINITE_STEPS
    )
    moves: Literal["all", "actions"] = vb.parameter("all", "move set; all includes monad transfers")
    start: Path | np.ndarray | None = vb.parameter(None, "file with the initial state, η₀")

    def check(self) -> None:
        if self.temperature is not None and self.sigma is not None:
            raise vb.InputError(
                "metropolis: give temperature or sigma, not both; got "
                f"temperature={self.temperature:g} and sigma={self.sigma:g}."
            )

    def check_problem(self, problem: vb.Problem) -> None:
        if self.sigma is not None and problem.hints.window is None:
            raise vb.InputError(
                f"metropolis: sigma={self.sigma:g} is relative to a window, but '{problem.name}' "
                "has no window. Give a temperature."
            )
        dimension = problem.space.dimension
        if isinstance(self.reshuffle, int) and self.reshuffle >= dimension:
            raise vb.InputError(
                f"metropolis: reshuffle={self.reshuffle} must be below the {dimension} positions "
                f"of '{problem.spec}'. For a random state, use reshuffle=restart."
            )
        self._read_initial_state(problem)

    def resolve_defaults(self, problem: vb.Problem) -> dict[str, float | str | None]:
        hints = problem.hints
        return {
            "temperature": hints.temperature if self.sigma is None else None,
            "reshuffle": hints.reshuffle,
            "max_steps": hints.max_steps or _DEFAULT_MAX_STEPS,
            "restart_every": hints.restart_every,
        }

    def search(self, run: vb.Run) -> None:
        walkers = run.walkers(actions_only=self.moves == "actions")
        schedule = self._create_schedule(run, walkers)
        initial_state = self._read_initial_state(run.problem)
        if initial_state is not None:
            walkers.jump(0, initial_state)
        _walk_until_stall(run, walkers, schedule)
        run.stop(f"stalled: no solution in {schedule.max_steps:,} steps")

    def _read_initial_state(self, problem: vb.Problem) -> vb.State | None:
        if self.start is None:
            return None
        if isinstance(self.start, Path):
            entries = vb.read_numbers(self.start, ("state", "eta"))
        else:
            entries = self.start
        try:
            return problem.space.as_states(entries)[0]
        except vb.InputError as error:
            raise vb.InputError(
                f"metropolis: start is not a state of '{problem.spec}'. {error}"
            ) from None

    def _create_schedule(self, run: vb.Run, walkers: vb.Walkers) -> _Schedule:
        temperature = self._resolve_temperature(run, walkers)
        return _Schedule(
            inverse_temperature=1 / max(temperature, _MIN_TEMPERATURE),
            # Near a narrow window almost every move exceeds this loss. On other problems the
            # extra comparison would only cost time.
            max_loss=MAX_ACCEPTED_LOSS * temperature if run.hints.window else math.inf,
            reshuffle_count=self._resolve_reshuffle_count(run),
            max_steps=self.max_steps or run.hints.max_steps or _DEFAULT_MAX_STEPS,
            stops_on_stall=self.on_stall == "stop",
            restart_interval=self._resolve_restart_interval(run, walkers) or _INFINITE_STEPS,
        )

    def _resolve_temperature(self, run: vb.Run, walkers: vb.Walkers) -> float:
        if self.sigma is not None and run.hints.window is not None:
            relative_sigma = self.sigma / run.hints.window
            return 2 * relative_sigma * relative_sigma
        if self.temperature is not None:
            return self.temperature
        return choose_temperature(run, walkers)

    def _resolve_reshuffle_count(self, run: vb.Run) -> int:
        if self.reshuffle == "restart":
            return _RESHUFFLE_BY_RESTART
        if self.reshuffle is not None:
            return self.reshuffle
        if run.hints.reshuffle is not None:
            return run.hints.reshuffle
        return min(_MAX_DEFAULT_RESHUFFLE, max(1, run.space.dimension // 4))

    def _resolve_restart_interval(self, run: vb.Run, walkers: vb.Walkers) -> int | None:
        if self.restart_every is not None:
            return self.restart_every
        if run.hints.restart_every is not None or run.hints.max_steps is not None:
            return run.hints.restart_every
        # Without restarts, an unknown landscape may trap the walk among a few solutions.
        return max(_MIN_DEFAULT_RESTART_INTERVAL, _DEFAULT_RESTART_STEPS_PER_MOVE * walkers.moves)


class _Schedule(NamedTuple):
    """The parameters of `Metropolis`, with every default resolved for one problem."""

    inverse_temperature: float
    max_loss: float
    """Moves that decrease the value by more than this are rejected without a random draw."""
    reshuffle_count: int
    max_steps: int
    stops_on_stall: bool
    restart_interval: int


@vb.kernel
def _walk_until_stall(run: vb.Run, walkers: vb.Walkers, schedule: _Schedule) -> None:
    """Run the walk. This returns only after a stall, and only if `schedule.stops_on_stall`."""
    value = walkers.value(0)
    restart_at = run.evaluations() + schedule.restart_interval
    stall_at = run.evaluations() + schedule.max_steps
    while True:
        if value == 0:
            if schedule.reshuffle_count == _RESHUFFLE_BY_RESTART:
                value = walkers.reset(0)
            elif schedule.reshuffle_count:
                value = walkers.shuffle(0, schedule.reshuffle_count)
            stall_at = run.evaluations() + schedule.max_steps
        # A reshuffle can end on a solution. With discrete weights no move from there is accepted,
        # so it is reshuffled again.
        if value < 0 or not schedule.reshuffle_count:
            value = _walk_to_solution(run, walkers, schedule, value, min(stall_at, restart_at))
        is_stalled = value < 0 and run.evaluations() >= stall_at
        if is_stalled and schedule.stops_on_stall:
            return
        if is_stalled or run.evaluations() >= restart_at:
            value = walkers.reset(0)
            restart_at = run.evaluations() + schedule.restart_interval
            if is_stalled:
                stall_at = run.evaluations() + schedule.max_steps


@vb.kernel(inline=True)
def _walk_to_solution(
    run: vb.Run, walkers: vb.Walkers, schedule: _Schedule, value: float, evaluation_limit: int
) -> float:
    """Walk until a solution or until the run reaches `evaluation_limit`; return the last value."""
    while run.evaluations() < evaluation_limit:
        move, proposed_value = walkers.peek_until(
            0, value - schedule.max_loss, evaluation_limit - run.evaluations()
        )
        if should_accept(run, (value - proposed_value) * schedule.inverse_temperature):
            walkers.commit(0, move)
            value = proposed_value
            if value == 0:
                break
    return value
