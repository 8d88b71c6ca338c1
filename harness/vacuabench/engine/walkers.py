"""`Walkers`, the searcher's view of a problem's walk, which counts and records every evaluation."""

from typing import Any, NamedTuple

import numpy as np

from vacuabench.core.space import Space
from vacuabench.engine.best_state import BestState
from vacuabench.engine.best_value import BestValue
from vacuabench.engine.controller import RunController
from vacuabench.engine.counter import EvaluationCounter
from vacuabench.engine.flip_log import FlipLog
from vacuabench.engine.landscape import Landscape, Walk
from vacuabench.jit.intrinsics import popcount, stack_array
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.random import Random, scale_bits
from vacuabench.jit.struct import Struct
from vacuabench.utils.arrays import Array, Bools, Floats, Ints, State, States, to_numpy
from vacuabench.utils.errors import ContractError, InputError

_PREFETCH_DISTANCE = 32
"""The number of proposals that hides the latency of a read from main memory."""
_CANDIDATES_PER_DRAW = 3
_CANDIDATE_SLOTS = _CANDIDATES_PER_DRAW + 1
_REHASH_MULTIPLIER = np.uint64(0xD1342543DE82EF95)
_DEAD_END_CHECK_PERIOD = 1000
"""The mean number of failed draws per check for a state without an allowed move."""
_MAX_PEEKS_PER_CALL = 4096
_MIN_SHUFFLE_RETRIES = 1000
_SHUFFLE_RETRIES_PER_MOVE = 64


class Steps(NamedTuple):
    """The outcome of one action for each walker."""

    values: Floats
    moved: Bools
    """False where the action was not allowed, so that the walker did not move."""
    classes: Ints
    """The class number of the solution reached, or -1."""


def validate_states(space: Space, states: Any) -> States:
    """Return a searcher's states as a 2-D array in `space.dtype`.

    Raises:
        ContractError: If a state is not in `space`.
    """
    try:
        return space.as_states(states)
    except InputError as error:
        raise ContractError(str(error)) from None


class Walkers(Struct):
    """Points in the space that move by the problem's own moves. `run.walkers` creates them.

    Walkers and moves are indexed from 0. `value`, `peek`, `reset`, `place` and `shuffle` count one
    evaluation each, and raise `RunOver` at a limit. Methods that return no value count none. All
    methods work from Python and inside kernels.

    Args:
        walk: The problem's walk.
        moves: The number of moves that the walkers use.
        controller: The harness's state of the run.
        proposals: The generator of starting states and proposals.
    """

    count: int
    """The number of walkers."""
    moves: int
    """The number of moves, not all of which are allowed from every state."""
    actions: int
    """The number of enumerated actions, which are the moves with the lowest indices."""
    most_changes: int
    """The maximum number of entries that one move changes."""
    _walk: Walk
    _landscape: Landscape
    _counter: EvaluationCounter
    _best: BestValue
    _best_state: BestState
    _flip_log: FlipLog
    _proposals: Random
    _edits: Ints
    _shuffled_bits: Array
    """A bit for each position that the current shuffle has changed."""
    _shuffled_positions: Array

    def __init__(
        self, walk: Walk, moves: int, controller: RunController, proposals: Random
    ) -> None:
        self._space = controller.problem.space
        walker_count = len(walk.states)
        super().__init__(
            count=walker_count,
            moves=moves,
            actions=walk.actions,
            most_changes=walk.most_edits,
            _walk=walk,
            _landscape=controller.landscape,
            _counter=controller.counter,
            _best=controller.recorder.best,
            _best_state=controller.recorder.best_state,
            _flip_log=FlipLog.create(controller.recorder, self._space, walker_count),
            _proposals=proposals,
            _edits=np.zeros((walk.most_edits, 2), np.int64),
            _shuffled_bits=np.zeros(self._space.dimension // 8 + 1, np.uint8),
            _shuffled_positions=np.empty(self._space.dimension, np.uint32),
        )
        for walker in range(walker_count):
            self._randomise_state(walker)

    # Current states.

    @property
    def states(self) -> States:
        """A live, read-only view of the walkers' states, one in each row. For Python only."""
        view = self._walk.states.view()
        view.flags.writeable = False
        return view

    @kernel(inline=True)
    def read(self, walker: int, out: State) -> None:
        """Copy a walker's state.

        Args:
            walker: The index of the walker.
            out: The array that receives the state.

        Raises:
            ContractError: If `walker` is out of range, or `out` is too short or too narrow.
        """
        self._require_walker(walker)
        if out.itemsize < self._walk.states.itemsize:
            raise ContractError("read: the dtype of out is too narrow; use run.space.dtype.")
        copy(self._walk.states[walker], out)

    @kernel(inline=True)
    def entry(self, walker: int, position: int) -> int:
        """Return one entry of a walker's state.

        Args:
            walker: The index of the walker.
            position: The index of the entry.

        Raises:
            ContractError: If `walker` or `position` is out of range.
        """
        self._require_walker(walker)
        if not _is_valid_index(position, self._walk.states.shape[1]):
            raise ContractError(
                "Position out of range: expected 0 <= position < run.space.dimension."
            )
        return self._walk.states[walker, position]

    @kernel
    def value(self, walker: int) -> float:
        """Evaluate a walker's current state.

        Args:
            walker: The index of the walker.

        Returns:
            The value.

        Raises:
            ContractError: If `walker` is out of range.
        """
        self._require_walker(walker)
        self._counter.count_evaluation()
        value = self._walk.value(walker)
        if self._best.exceeds_threshold(value):
            self._record_state(walker, 0, value)
        return value

    # Moves.

    @kernel(inline=True)
    def allowed(self, walker: int, move: int) -> bool:
        """Return whether a move exists and keeps a walker in the box.

        Args:
            walker: The index of the walker.
            move: The index of the move.

        Raises:
            ContractError: If `walker` is out of range.
        """
        self._require_walker(walker)
        return _is_valid_index(move, self.moves) and self._walk.allowed(walker, move)

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        """Return the move that undoes another.

        Args:
            move: The index of the move to undo.

        Raises:
            ContractError: If `move` is out of range, or the problem defines no inverses.
        """
        if not _is_valid_index(move, self.moves):
            raise ContractError("Move index out of range: expected 0 <= move < walkers.moves.")
        return self._walk.inverse(move)

    def changes(self, walker: int, move: int) -> Ints:
        """List the entries that an allowed move would change.

        A kernel calls `changes(walker, move, out)` with an int64 array of shape
        `(most_changes, 2)`, which returns the number of rows written.

        Args:
            walker: The index of the walker.
            move: The index of the move.

        Returns:
            A row (position, new entry) for each entry that changes.

        Raises:
            ContractError: If the move is not allowed.
        """
        out = np.empty((self.most_changes, 2), np.int64)
        return out[: self._changes_in_kernel(walker, move, out)]

    @kernel(inline=True)
    def propose(self, walker: int) -> int:
        """Return a move that is drawn uniformly from those allowed to a walker.

        Args:
            walker: The index of the walker.

        Raises:
            ContractError: If `walker` is out of range, or no move is allowed.
        """
        self._require_walker(walker)
        future_move = self._proposals.foresee_below(_PREFETCH_DISTANCE, self.moves)
        self._walk.anticipate(walker, future_move)
        # Many moves may leave the box. Selecting the first allowed one of several candidates by a
        # bit mask avoids most mispredicted branches. The last slot stands for none of them.
        candidates = stack_array(_CANDIDATE_SLOTS)
        candidates[_CANDIDATES_PER_DRAW] = -1
        while True:
            bits = self._proposals.bits()
            allowed_mask = 1 << _CANDIDATES_PER_DRAW
            for index in range(_CANDIDATES_PER_DRAW):
                candidates[index] = scale_bits(bits, self.moves)
                allowed_mask |= self._walk.allowed(walker, candidates[index]) << index
                bits *= _REHASH_MULTIPLIER
            lowest_bit = allowed_mask & -allowed_mask
            move = candidates[popcount(lowest_bit - 1)]
            if move >= 0:
                return move
            if scale_bits(bits, _DEAD_END_CHECK_PERIOD) == 0:
                self._require_any_allowed_move(walker)

    @kernel(inline=True)
    def peek(self, walker: int, move: int) -> float:
        """Evaluate the state after an allowed move, without moving. A solution is recorded.

        Args:
            walker: The index of the walker.
            move: The index of the move.

        Returns:
            The value after the move.

        Raises:
            ContractError: If the move is not allowed.
        """
        self._require_allowed_move(walker, move)
        self._counter.count_evaluation()
        value = self._walk.peek(walker, move)
        if self._best.exceeds_threshold(value):
            self._record_neighbour(walker, move, value)
        return value

    @kernel(inline=True)
    def peek_until(self, walker: int, floor: float, most: int) -> tuple[int, float]:
        """Propose and peek repeatedly. If most moves are rejected, this is twice as fast as a loop.

        Args:
            walker: The index of the walker, which does not move.
            floor: It stops at the first value of at least `floor`, or at a solution.
            most: The maximum number of evaluations, which is clipped to between 1 and 4,096.

        Returns:
            The last move and its value.

        Raises:
            ContractError: If `walker` is out of range, or no move is allowed.
        """
        counter = self._counter
        floor = min(floor, 0.0)
        counter.pause_if_due()
        remaining = min(max(most, 1), counter.limit - counter.evaluations, _MAX_PEEKS_PER_CALL)
        while True:
            # The inner loop must also stop at an improvement, so that it is recorded.
            stop_value = min(floor, self._best.threshold)
            can_skip = self._walk.can_pass_over(walker, stop_value)
            peek_count = 0
            while True:
                if can_skip:
                    max_skip_count = remaining - peek_count - 1
                    peek_count += self._walk.pass_over(walker, self._proposals, max_skip_count)
                move = self.propose(walker)
                value = self._walk.peek(walker, move)
                peek_count += 1
                if not value < stop_value or peek_count >= remaining:
                    break
            counter.evaluations += peek_count
            remaining -= peek_count
            if self._best.exceeds_threshold(value):
                self._record_neighbour(walker, move, value)
            if value >= floor or remaining <= 0:
                return move, value

    @kernel
    def commit(self, walker: int, move: int) -> None:
        """Make an allowed move, whether or not it has been peeked.

        Args:
            walker: The index of the walker.
            move: The index of the move.

        Raises:
            ContractError: If the move is not allowed.
        """
        self._require_allowed_move(walker, move)
        edit_count = self._walk.edits(walker, move, self._edits)
        self._walk.commit(walker, move)
        self._swap_edits(walker, edit_count)

    def step(self, actions: Any, active: Any = None) -> Steps:
        """Take one of the problem's enumerated actions with each walker, for one evaluation each.

        A kernel calls `step(actions, active, values, moved, classes)`, with arrays for the result.

        Args:
            actions: An action for each walker.
            active: A mask of the walkers that act. By default all do.

        Returns:
            The arrays `values`, `moved` (false where the action was not allowed) and `classes`
            (the class number of a solution, or -1).

        Raises:
            ContractError: If an array has the wrong length, or an action is out of range.
        """
        action_array = to_numpy(actions)
        if action_array.dtype.kind not in "iu":
            raise ContractError(f"step: actions must be integers, got {action_array.dtype}.")
        if active is None:
            active_mask = np.ones(self.count, bool)
        else:
            active_mask = np.ascontiguousarray(to_numpy(active), bool)
        steps = Steps(np.zeros(self.count), np.zeros(self.count, bool), np.full(self.count, -1))
        flat_actions = np.ascontiguousarray(action_array, np.int64).ravel()
        self._step_in_kernel(flat_actions, active_mask, *steps)
        return steps

    # Jumps.

    @kernel
    def reset(self, walker: int) -> float:
        """Move a walker to a random starting state, and evaluate it.

        Args:
            walker: The index of the walker.

        Returns:
            The value of the new state.

        Raises:
            ContractError: If `walker` is out of range.
        """
        self._require_walker(walker)
        self._randomise_state(walker)
        return self.value(walker)

    def jump(self, walker: int, state: Any) -> None:
        """Move a walker to a state, without evaluating it.

        Args:
            walker: The index of the walker.
            state: The new state.

        Raises:
            ContractError: If `walker` is out of range, or `state` is not in the space.
        """
        rows = validate_states(self._space, state)
        if len(rows) != 1:
            raise ContractError(f"state must be one state, got {len(rows)}.")
        self._jump_in_kernel(walker, rows[0])

    def place(self, walker: int, state: Any) -> float:
        """Move a walker to a state, and evaluate it.

        Args:
            walker: The index of the walker.
            state: The new state.

        Returns:
            The value of `state`.

        Raises:
            ContractError: If `walker` is out of range, or `state` is not in the space.
        """
        self.jump(walker, state)
        return self.value(walker)

    _place_in_kernel = kernel(place)

    @kernel
    def shuffle(self, walker: int, positions: int) -> float:
        """Make random moves at distinct positions, and evaluate the final state.

        The position of a move is the first entry that it changes.

        Args:
            walker: The index of the walker.
            positions: The number of moves. Fewer are made if no unused position has a move.

        Returns:
            The value of the final state.

        Raises:
            ContractError: If `walker` is out of range, or no move is allowed.
        """
        max_retry_count = _MIN_SHUFFLE_RETRIES + _SHUFFLE_RETRIES_PER_MOVE * self.moves
        move_count = 0
        retry_count = 0
        while move_count < positions and retry_count < max_retry_count:
            move = self.propose(walker)
            self._walk.edits(walker, move, self._edits)
            position = self._edits[0, 0]
            bit = 1 << (position & 7)
            if self._shuffled_bits[position >> 3] & bit:
                retry_count += 1
                continue
            self._shuffled_bits[position >> 3] |= bit
            self._shuffled_positions[move_count] = position
            self.commit(walker, move)
            move_count += 1
            retry_count = 0
        for position in self._shuffled_positions[:move_count]:
            self._shuffled_bits[position >> 3] = 0
        return self.value(walker)

    @kernel(inline=True)
    def _changes_in_kernel(self, walker: int, move: int, out: Ints) -> int:
        self._require_allowed_move(walker, move)
        if out.shape[0] < self.most_changes or out.shape[1] != 2:
            raise ContractError("changes: expected out.shape == (walkers.most_changes, 2).")
        return self._walk.edits(walker, move, out)

    @kernel
    def _jump_in_kernel(self, walker: int, state: State) -> None:
        self._require_walker(walker)
        if not self._landscape.box.holds(state):
            raise ContractError("jump: state has the wrong length or range; see `run.space`.")
        copy(state, self._walk.states[walker])
        self._reload_walker(walker)

    @kernel
    def _step_in_kernel(
        self, actions: Ints, active: Bools, values: Floats, moved: Bools, classes: Ints
    ) -> None:
        capacity = min(len(values), len(moved), len(classes))
        if len(actions) != self.count or len(active) != self.count or capacity < self.count:
            raise ContractError("step: expected each array to have walkers.count entries.")
        for walker in range(self.count):
            if not active[walker]:
                continue
            if not 0 <= actions[walker] < self.actions:
                raise ContractError("Action out of range: expected 0 <= action < walkers.actions.")
            moved[walker] = self.allowed(walker, actions[walker])
            if moved[walker]:
                self.commit(walker, actions[walker])
            values[walker] = self.value(walker)
            classes[walker] = self._flip_log.recorder.last_class if values[walker] == 0 else -1

    @kernel(inline=True)
    def _require_walker(self, walker: int) -> None:
        if not _is_valid_index(walker, self.count):
            raise ContractError("Walker index out of range: expected 0 <= walker < walkers.count.")

    @kernel(inline=True)
    def _require_allowed_move(self, walker: int, move: int) -> None:
        if not self.allowed(walker, move):
            raise ContractError(
                "The move is not allowed. Use `propose`, or test `allowed(walker, move)` first."
            )

    @kernel
    def _require_any_allowed_move(self, walker: int) -> None:
        for move in range(self.moves):
            if self._walk.allowed(walker, move):
                return
        raise ContractError("No move is allowed from the walker's state.")

    @kernel
    def _randomise_state(self, walker: int) -> None:
        self._landscape.draw(self._proposals, self._walk.states[walker])
        self._reload_walker(walker)

    @kernel
    def _reload_walker(self, walker: int) -> None:
        self._flip_log.invalidate_walker(walker)
        self._best_state.detach_source(self._walk.states[walker])
        self._walk.load(walker)

    @kernel
    def _swap_edits(self, walker: int, edit_count: int) -> None:
        """Swap the entries in `_edits` with the state's, so that a second call undoes the first."""
        state = self._walk.states[walker]
        for index in range(edit_count):
            position = self._edits[index, 0]
            entry = self._edits[index, 1]
            self._edits[index, 1] = state[position]
            self._best_state.mark_stale(state, position)
            self._flip_log.set_entry(walker, state, position, entry)

    @kernel
    def _record_neighbour(self, walker: int, move: int, value: float) -> None:
        self._record_state(walker, self._walk.edits(walker, move, self._edits), value)

    @kernel
    def _record_state(self, walker: int, edit_count: int, value: float) -> None:
        """Record an improvement or a solution: the walker's state, with `edit_count` edits."""
        state = self._walk.states[walker]
        if self._best.update(value):
            self._best_state.copy_walker_state(state, self._edits[:edit_count])
        if value == 0:
            self._swap_edits(walker, edit_count)
            self._flip_log.record_solution(walker, state)
            self._swap_edits(walker, edit_count)


@kernel(inline=True)
def _is_valid_index(index: int, length: int) -> bool:
    """Test `0 <= index < length` with one comparison, since a negative index wraps around."""
    return np.uint64(index) < np.uint64(length)  # type: ignore[return-value]
