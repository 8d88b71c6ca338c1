"""`Run`, the interface through which a searcher evaluates a problem."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, cast

import numpy as np
from numpy.typing import ArrayLike

from vacuabench.core.budget import Budget, Status
from vacuabench.core.problem import Problem
from vacuabench.engine.black_box import ProblemView
from vacuabench.engine.controller import RunController
from vacuabench.engine.counter import EvaluationCounter
from vacuabench.engine.curves import CurveLog
from vacuabench.engine.landscape import Landscape
from vacuabench.engine.recorder import Recorder
from vacuabench.engine.walkers import Walkers, validate_states
from vacuabench.jit.kernel import compile_entry_point, kernel
from vacuabench.jit.random import Random, compute_state_key
from vacuabench.jit.struct import Struct
from vacuabench.utils.arrays import Floats, State, States, to_numpy
from vacuabench.utils.errors import ContractError

_MAX_ENTRIES_PER_BLOCK = 1 << 18
_FLOAT64_BYTES = 8
_INVALID_STATE_MESSAGE = "A state of the wrong length or range was evaluated: see `run.space`."


class Run(Struct):
    """The argument of `Searcher.search`. It evaluates states, counts them, and records solutions.

    It can be passed to a kernel. Threads may share it, and their calls are serialised. Any
    evaluation may raise `RunOver`, which ends the search and must not be caught.

    Args:
        controller: The harness's state of the run.
        seed: The seed of `rng` and `random`.
        white_box: Whether the searcher has declared that it reads the problem's internals.

    Attributes:
        space: The problem's `Space`.
        hints: The walk settings that the problem suggests.
        problem: The problem. Reading more than its bounds, parameters, features, symmetry and
            notation marks the run as white-box.
        seed: The run's seed.
        rng: The seeded numpy generator, for Python.
        random: The seeded generator for kernels.
    """

    random: Random
    _landscape: Landscape
    _counter: EvaluationCounter
    _recorder: Recorder

    def __init__(self, controller: RunController, seed: int, white_box: bool = False) -> None:
        problem = controller.problem
        view = cast(Problem, ProblemView(problem, controller.record_white_box_access))
        self.problem = problem if white_box else view
        self.space = problem.space
        self.hints = problem.hints
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        super().__init__(
            random=Random.seeded_by(self.rng),
            _landscape=controller.landscape,
            _counter=controller.counter,
            _recorder=controller.recorder,
        )
        self._controller = controller
        self._state_dtype = self.space.dtype
        self._evaluate_entry_point: Callable[..., float] | None = None

    @property
    def budget(self) -> Budget:
        """The run's limits."""
        return self._controller.reveal_budget()

    @property
    def output_directory(self) -> Path:
        """The run's directory for weights and other files. It is stored with the run."""
        return self._controller.output_directory.create()

    # Evaluation.

    def evaluate(self, states: Any) -> Any:
        """Evaluate one state or a batch, for one evaluation each, and record any solution.

        Args:
            states: One state, or one in each row, as lists or as a numpy, torch or JAX array on
                any device. A kernel passes one state, as an integer array.

        Returns:
            The value as a float, or for a batch a numpy array of values.

        Raises:
            ContractError: If a state is not in the space.
            RunOver: If the run has reached a limit.
        """
        if type(states) is not np.ndarray or states.dtype is not self._state_dtype:
            states = self._convert_states(states)
        elif not states.flags.c_contiguous:
            states = np.ascontiguousarray(states)
        try:
            if states.ndim == 1:
                if self._evaluate_entry_point is None:
                    self._evaluate_entry_point = compile_entry_point(
                        Run._evaluate_in_kernel, self, states.copy()
                    )
                with self._lock:
                    return self._evaluate_entry_point(self, states)
            batch = states if states.ndim == 2 else validate_states(self.space, states)
            values = np.empty(len(batch))
            self.evaluate_into(batch, values)
        except ContractError:
            validate_states(self.space, states)  # names the invalid entry, which a kernel cannot
            raise
        return values

    @kernel
    def evaluate_into(self, states: States, values: Floats) -> None:
        """Evaluate a batch, in a kernel. If the run ends within it, the earlier rows count.

        Args:
            states: One state in each row.
            values: The float64 array that receives a value for each row.

        Raises:
            ContractError: If a state is not in the space, or `values` is too short.
            RunOver: If the run has reached a limit.
        """
        if len(values) < len(states) or values.itemsize != _FLOAT64_BYTES:
            raise ContractError("evaluate_into: values must be float64, and as long as states.")
        counter = self._counter
        block_size = max(1, _MAX_ENTRIES_PER_BLOCK // max(1, states.shape[1]))
        start = 0
        while start < len(states):
            counter.pause_if_due()
            end = start + min(len(states) - start, counter.limit - counter.evaluations, block_size)
            if not self._landscape.box.holds_all(states[start:end]):
                raise ContractError(_INVALID_STATE_MESSAGE)
            self._landscape.values(states[start:end], values[start:end])
            count_before_batch = counter.evaluations - start
            for row in range(start, end):
                if self._recorder.best.exceeds_threshold(values[row]):
                    counter.evaluations = count_before_batch + row + 1
                    self._recorder.record_evaluation(values[row], states[row])
                    if row + 1 < len(states):
                        counter.pause_if_due()  # this row may have reached the goal
            counter.evaluations = count_before_batch + end
            start = end

    def random_states(self, count: int) -> States:
        """Draw starting states, without evaluating them.

        Args:
            count: The number of states.

        Returns:
            One state in each row, in `space.dtype`.
        """
        states = np.empty((count, self.space.dimension), self._state_dtype)
        self.draw_into(states)
        return states

    @kernel
    def draw_into(self, states: States) -> None:
        """Draw starting states as `random_states` does, in a kernel.

        Args:
            states: The array that receives a state in each row.

        Raises:
            ContractError: If its rows have the wrong length, or its type is too narrow.
        """
        low = self._landscape.box.low
        if states.shape[1] != len(low):
            raise ContractError("draw_into: expected states.shape[1] == run.space.dimension.")
        if states.itemsize < low.itemsize:
            raise ContractError(
                "draw_into: the dtype of states is too narrow; use run.space.dtype."
            )
        for row in range(len(states)):
            self._landscape.draw(self.random, states[row])

    def walkers(self, count: int = 1, *, actions_only: bool = False) -> Walkers:
        """Create walkers at random states. Their moves are evaluated far faster than whole states.

        Args:
            count: The number of walkers.
            actions_only: Whether they move only by the problem's enumerated actions, as RL does.

        Returns:
            The walkers, none of which has been evaluated.

        Raises:
            ContractError: If `count` is below 1.
        """
        if count < 1:
            raise ContractError(f"run.walkers: count must be at least 1, got {count}.")
        states = np.empty((count, self.space.dimension), self._state_dtype)
        walk = self._landscape.walk(states, actions_only)
        if walk.move_set() not in self._controller.move_sets:
            self._controller.move_sets.append(walk.move_set())
        move_count = walk.actions if actions_only else walk.moves
        return Walkers(walk, move_count, self._controller, Random.seeded_by(self.rng))

    @kernel(inline=True)
    def charge(self) -> None:
        """Count one evaluation without evaluating, so that the budget also limits other work.

        Raises:
            RunOver: If the run has reached a limit.
        """
        self._counter.count_evaluation()

    # Progress.

    @kernel(inline=True)
    def evaluations(self) -> int:
        """Return the number of evaluations so far."""
        return self._counter.evaluations

    def seconds(self) -> float:
        """Return the search time so far. A searcher that depends on it is not reproducible."""
        return self._controller.reveal_seconds()

    @kernel(inline=True)
    def classes(self) -> int:
        """Return the number of classes found. They are numbered from 0, in order of discovery."""
        return self._recorder.classes.count

    @kernel(inline=True)
    def last_class(self) -> int:
        """Return the class number of the most recently evaluated solution, or -1."""
        return self._recorder.last_class

    def class_of(self, state: Any) -> int:
        """Look up the class of a solution that this run has evaluated.

        With `Problem.classes_only`, the run stores only the first state of each class and the
        recently evaluated states, which always include the last.

        Args:
            state: One state.

        Returns:
            The class number, or -1 for any other state.

        Raises:
            ContractError: If `state` is not in the space.
        """
        return self._class_of_in_kernel(validate_states(self.space, state)[0])

    @kernel(inline=True)
    def hits(self, class_number: int) -> int:
        """Return the number of evaluations of a class's states, or 0 if there is no such class.

        Args:
            class_number: The class, as `class_of` and `last_class` return it.
        """
        exists = 0 <= class_number < self._recorder.classes.count
        return self._recorder.classes.hits[class_number] if exists else 0

    # Reporting to the harness.

    def log(self, name: str, value: ArrayLike) -> None:
        """Add a point to one of the searcher's own curves, which reports plot.

        Args:
            name: The name of the curve.
            value: A number or a vector, which may be a torch or JAX array.

        Raises:
            ContractError: If `value` differs in shape from the curve's earlier points.
        """
        self.log_many(name, [self._counter.evaluations], to_numpy(value)[None])

    def log_many(self, name: str, evaluations: ArrayLike, values: ArrayLike) -> None:
        """Add several points to a curve, such as those that a kernel has collected.

        Args:
            name: The name of the curve.
            evaluations: The evaluation count at each point.
            values: A number or a vector for each point.

        Raises:
            ContractError: If the shapes differ from each other, or from earlier points.
        """
        with self._lock:
            self._controller.curves.setdefault(name, CurveLog(name)).extend(evaluations, values)

    def declare_pretraining(self, evaluations: int, seconds: float) -> None:
        """Declare the cost of earlier work that this run uses. Rankings add it to the run's own.

        Args:
            evaluations: The number of evaluations of that work.
            seconds: The duration of that work.
        """
        self._controller.pretraining = (evaluations, seconds)

    def begin_sampling(self) -> None:
        """Mark the end of training, so that reports show the following evaluations separately.

        Only the first call has an effect.
        """
        with self._lock:
            self._controller.mark_sampling_start()

    def check_limits(self) -> None:
        """End the run if it has reached a limit, without counting an evaluation.

        Raises:
            RunOver: If the run has reached a limit.
        """
        with self._lock:
            self._controller.pause()

    def stop(self, reason: str) -> NoReturn:
        """End the run early.

        Args:
            reason: The explanation that reports show.

        Raises:
            RunOver: Always.
        """
        self._controller.end_search(self._controller.get_reached_limit() or Status.FINISHED, reason)

    @kernel
    def _evaluate_in_kernel(self, state: State) -> float:
        if not self._landscape.box.holds(state):
            raise ContractError(_INVALID_STATE_MESSAGE)
        self._counter.count_evaluation()
        value = self._landscape.value(state)
        self._recorder.record_evaluation(value, state)
        return value

    @kernel
    def _class_of_in_kernel(self, state: State) -> int:
        if len(state) != len(self._landscape.box.low):
            raise ContractError("class_of: expected len(state) == run.space.dimension.")
        index = self._recorder.find_solution(compute_state_key(state))
        return self._recorder.stamps[index].class_number if index >= 0 else -1

    def _convert_states(self, states: Any) -> States:
        """Convert to `space.dtype`, keeping a single state one-dimensional."""
        # The kernel checks the bounds, so for integers it is enough that the cast is lossless.
        if type(states) is np.ndarray and states.dtype.kind == "i":
            converted = states.astype(self._state_dtype, order="C")
            if converted.astype(states.dtype).tobytes() == states.tobytes():
                return converted
        rows = validate_states(self.space, states)
        is_single_state = len(rows) == 1 and to_numpy(states).ndim == 1
        return rows[0] if is_single_state else rows
