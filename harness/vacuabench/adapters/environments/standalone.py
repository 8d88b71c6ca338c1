"""Environments that own their run, for RL libraries that own the training loop."""

import platform
import secrets
import time
from collections.abc import Callable
from typing import Any, Self

from gymnasium.vector import AutoresetMode

from vacuabench.adapters.environments.single import Environment, Info
from vacuabench.adapters.environments.vector import VectorEnvironment
from vacuabench.adapters.environments.vector_workers import (
    RunOverReward,
    get_agent_process_id,
    is_in_vector_worker,
)
from vacuabench.adapters.episode_rules import EpisodeRules
from vacuabench.core.budget import Budget
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.registry import components
from vacuabench.runner.job import Job, JobOrigin
from vacuabench.runner.session import Session
from vacuabench.storage.record import AgentActivity
from vacuabench.storage.result import Result
from vacuabench.utils.arrays import Array, Bools, Floats
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.errors import RunOver

type ProblemLike = str | Problem | type[Problem]

_MAX_CALLS_AFTER_LIMIT = 1000
"""A wrapper that replaces rewards also drops `RunOverReward`, so a worker finally raises itself."""


class ExternalAgent(Searcher):
    """The searcher that represents, in records, an agent that steps an environment itself."""

    name = "gymnasium"
    agent: str = ""


class _StandaloneRun:
    """The run of one standalone environment. It takes the arguments of `environment`."""

    def __init__(
        self,
        problem: ProblemLike,
        *,
        agent: str = "",
        seed: int | None = None,
        evals: int | None = None,
        seconds: float | None = None,
        goal: int | None = None,
        **rules: Any,
    ) -> None:
        job = Job(
            components.problem(problem),
            ExternalAgent(agent=agent),
            secrets.randbits(32) if seed is None else seed,
            Budget(evals, seconds, goal),
            origin=JobOrigin.ENVIRONMENT,
            # No spec describes an external agent, so each run gets a unique identity.
            external_key=secrets.token_hex(8),
        )
        self.rules = rules
        self.session = Session(job)
        self._process_key = compute_digest(platform.node(), get_agent_process_id())
        self._first_call_time: float | None = None
        self._last_call_time = 0.0
        self._result: Result | None = None

    def record_call(self) -> None:
        """Note the time of a reset or step. The first one starts the clock."""
        self._last_call_time = time.time()
        if self._first_call_time is None:
            self._first_call_time = self._last_call_time
            self.session.start_clock()

    def finish(self) -> Result:
        """End the run unless it has ended, and return its result."""
        if self._result is None:
            result = self.session.finish()
            if self._first_call_time is not None:
                activity = AgentActivity(
                    process=self._process_key, start=self._first_call_time, end=self._last_call_time
                )
                record = result.record.model_copy(update={"agent_activity": activity})
                result = result.with_record(record)
            self._result = result
        return self._result


class StandaloneEnvironment(Environment):
    """An `Environment` with its own run. It takes the arguments of `environment`.

    The clock starts at the first reset. A `with` block around it suppresses `RunOver`.
    """

    def __init__(
        self, problem: ProblemLike, render_mode: str | None = None, **options: Any
    ) -> None:
        self._run = _StandaloneRun(problem, **options)
        self._is_in_vector_worker = is_in_vector_worker()
        self._calls_after_limit = 0
        super().__init__(self._run.session.run, render_mode, **self._run.rules)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Info]:
        result = self._call_within_limits(super().reset, seed=seed, options=options)
        return result or (self._get_observation(), self._get_info())

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        result = self._call_within_limits(super().step, action)
        return result or (self._get_observation(), RunOverReward(), False, False, self._get_info())

    def result(self) -> Result:
        """End the run, and return its result."""
        return self._run.finish()

    def close(self) -> None:
        """End the run."""
        self._run.finish()

    def __exit__(self, *exception_info: Any) -> bool:
        self.close()
        return isinstance(exception_info[1], RunOver)

    def _call_within_limits[T](
        self, method: Callable[..., T], *args: Any, **kwargs: Any
    ) -> T | None:
        """Call `method`. In a vector's worker, return None in place of raising `RunOver`."""
        if not self._calls_after_limit:
            self._run.record_call()
            try:
                return method(*args, **kwargs)
            except RunOver:
                if not self._is_in_vector_worker:
                    raise
        self._calls_after_limit += 1
        if self._calls_after_limit > _MAX_CALLS_AFTER_LIMIT:
            raise RunOver(self.result().status)
        return None


class StandaloneVectorEnvironment(VectorEnvironment):
    """A `VectorEnvironment` with its own run, which `gymnasium.make_vec` creates.

    It takes the arguments of `environment`, whose limits apply to all environments together. The
    clock starts at the first reset. A `with` block around it suppresses `RunOver`.
    """

    def __init__(
        self,
        problem: ProblemLike,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._run = _StandaloneRun(problem, **options)
        rules = EpisodeRules(**self._run.rules)
        if max_episode_steps is not None:
            rules = rules.but(episode_length=min(rules.episode_length, max_episode_steps))
        super().__init__(
            self._run.session.run, num_envs, render_mode, autoreset_mode, **rules.settings
        )

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Info]:
        self._run.record_call()
        return super().reset(seed=seed, options=options)

    def step(self, actions: Array) -> tuple[Array, Floats, Bools, Bools, Info]:
        self._run.record_call()
        return super().step(actions)

    def result(self) -> Result:
        """End the run, and return its result."""
        return self._run.finish()

    def close_extras(self, **_: Any) -> None:
        self._run.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> bool:
        self.close()
        return isinstance(exception_info[1], RunOver)


def environment(
    problem: ProblemLike,
    *,
    agent: str = "",
    seed: int | None = None,
    evals: int | None = None,
    seconds: float | None = None,
    goal: int | None = None,
    render_mode: str | None = None,
    **rules: Any,
) -> StandaloneEnvironment:
    """Create a Gymnasium environment for a library that owns the training loop.

    `gymnasium.make` and `gymnasium.make_vec` take the same keywords, with the ID
    "vacuabench.gym:vacuabench/Problem-v0".

    Args:
        problem: A spec, a class or a problem.
        agent: The agent's name in reports.
        seed: The seed of the start states. By default it is random.
        evals: A limit on steps and resets. At any limit, the next call raises `RunOver`.
        seconds: A limit on the time from the first reset.
        goal: A number of classes at which to stop.
        render_mode: None, "ansi" or "rgb_array".
        **rules: The constants of the reward, as in `EpisodeRules`.

    Returns:
        The environment. Its method `result()` ends the run and returns the `Result`.

    Raises:
        InputError: If the problem, a limit or a rule is not valid.
    """
    return StandaloneEnvironment(
        problem,
        render_mode,
        agent=agent,
        seed=seed,
        evals=evals,
        seconds=seconds,
        goal=goal,
        **rules,
    )
