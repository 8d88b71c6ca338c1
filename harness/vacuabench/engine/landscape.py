"""The compiled interfaces of a problem: `Landscape` for whole states, and `Walk` for moves."""

import numpy as np

from vacuabench.engine.box import Box
from vacuabench.engine.solutions import Solutions
from vacuabench.jit.kernel import copy, kernel
from vacuabench.jit.random import Random
from vacuabench.jit.struct import Struct
from vacuabench.utils.arrays import Bools, Floats, Ints, State, States
from vacuabench.utils.errors import ContractError


class Landscape(Struct):
    """The compiled form of a problem. Subclass it, and return an instance from `Problem.landscape`.

    A subclass defines the kernel `value`. It may also define a kernel `canonical(state, out)`,
    which writes a state's canonical form into a zeroed int64 array, and override `draw` and `walk`.
    A landscape neither counts nor records evaluations, and searchers use it only through the run.

    Example:
        ```python
        class Squares(vb.Landscape):
            charge: int

            @vb.kernel
            def value(self, state):
                total = 0
                for flux in state:
                    total += flux * flux
                return -float(abs(total - self.charge))
        ```
    """

    box: Box
    """The bounds, from `vb.Box.of(space)`."""

    def value(self, state: State) -> float:
        """Return the value of one state. A subclass implements this as a kernel.

        Args:
            state: The state, in `space.dtype`.
        """
        raise NotImplementedError

    @kernel
    def values(self, states: States, out: Floats) -> None:
        """Compute the values of a batch.

        Args:
            states: One state in each row.
            out: The array that receives a value for each row.
        """
        for row in range(len(states)):
            out[row] = self.value(states[row])

    def get_canonical_width(self) -> int:
        """Return the length of the form that `canonical` writes. By default, that of a state."""
        return len(self.box.low)

    @kernel
    def canonicals(self, states: States, out: Ints) -> None:
        """Compute the canonical forms of a batch.

        Args:
            states: One state in each row.
            out: The zeroed array that receives a form for each row.
        """
        for row in range(len(states)):
            self.canonical(states[row], out[row])  # type: ignore[attr-defined]

    @kernel
    def draw(self, random: Random, out: State) -> None:
        """Draw a starting state. By default it is uniform in the box.

        Args:
            random: The generator to draw from.
            out: The array that receives the state.
        """
        self.box.draw(random, out)

    def log_start_count(self) -> float | None:
        """Return the natural logarithm of the number of states that `draw` gives. None is all."""
        return None

    def is_reversible(self) -> bool:
        """Return whether `vb.estimate_counts` can sample with this landscape's `draw` and `walk`.

        That requires `draw` to be uniform over a set of states, counted by `log_start_count`, that
        contains every solution. Each allowed move must stay in that set, and be undone by another
        allowed move. Otherwise estimates use the whole box, and changes of one entry.
        """
        return type(self).draw is Landscape.draw and type(self).walk is Landscape.walk

    def verify_stored(self, solutions: Solutions) -> Bools | None:
        """Verify a run's solutions in their compact form, which is faster for long states.

        Args:
            solutions: The solutions of a run.

        Returns:
            Whether each is a solution, or None to use `Problem.verify`.
        """
        return None

    def walk(self, states: States, actions_only: bool) -> Walk:
        """Create the problem's walk. By default a move changes one entry by one step.

        Args:
            states: A row for each walker, which the harness fills and then loads.
            actions_only: Whether only the enumerated actions will be used.

        Returns:
            A walk whose field `states` is this array.
        """
        dimension = states.shape[1]
        move_count = dimension if self.box.is_binary else 2 * dimension
        return EntryWalk(
            states=states,
            moves=move_count,
            actions=move_count,
            landscape=self,
            neighbour=np.empty(dimension, states.dtype),
        )


class Walk(Struct):
    """A problem's moves, indexed from 0, and the data with which each walker evaluates them.

    A subclass defines `edits`, `value` and `peek`. The harness owns `states`. It calls `load` after
    replacing a row, and `commit` just before it applies a move's `edits` to a row. All methods
    except `move_set` are kernels.
    """

    states: States
    """One row for each walker."""
    moves: int
    """The number of moves."""
    actions: int
    """The number of enumerated actions, which are the moves with the lowest indices."""
    most_edits: int = 1
    """The maximum number of entries that one move changes."""

    def move_set(self) -> str:
        """Return the name of these moves, for tables."""
        return "custom"

    def edits(self, walker: int, move: int, out: Ints) -> int:
        """List the changes that an allowed move makes.

        Args:
            walker: The index of the walker.
            move: The index of the move.
            out: The array that receives a row (position, new entry) for each change.

        Returns:
            The number of rows written.
        """
        raise NotImplementedError

    def value(self, walker: int) -> float:
        """Return the value of a walker's current state.

        Args:
            walker: The index of the walker.
        """
        raise NotImplementedError

    def peek(self, walker: int, move: int) -> float:
        """Return the value after an allowed move, without moving the walker.

        Args:
            walker: The index of the walker.
            move: The index of the move.
        """
        raise NotImplementedError

    @kernel(inline=True)
    def allowed(self, walker: int, move: int) -> bool:
        """Return whether a move keeps a walker in the box. By default every move does.

        Args:
            walker: The index of the walker.
            move: The index of the move.
        """
        return True

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        """Return the move that undoes another. Only some searchers need this method.

        Args:
            move: The index of the move to undo.

        Raises:
            ContractError: If a subclass does not define this method.
        """
        if move >= 0:  # always true, but numba needs a return statement to infer the type
            raise ContractError("This problem's walk does not define `inverse`.")
        return move

    @kernel(inline=True)
    def load(self, walker: int) -> None:
        """Recompute the data of a walker whose row has just been replaced.

        Args:
            walker: The index of the walker.
        """

    @kernel(inline=True)
    def commit(self, walker: int, move: int) -> None:
        """Update the data of a walker that is about to make a move.

        Args:
            walker: The index of the walker.
            move: The index of the move.
        """

    @kernel(inline=True)
    def anticipate(self, walker: int, move: int) -> None:
        """Prefetch the memory for a move that will be proposed soon.

        Args:
            walker: The index of the walker.
            move: The index of the move.
        """

    @kernel(inline=True)
    def can_pass_over(self, walker: int, floor: float) -> bool:
        """Return whether every move that `pass_over` would skip has a value below `floor`.

        Args:
            walker: The index of the walker.
            floor: The lowest value that must be evaluated exactly.
        """
        return False

    @kernel(inline=True)
    def pass_over(self, walker: int, proposals: Random, most: int) -> int:
        """Skip consecutive proposals whose values are known to be below the floor.

        This requires a walk that allows all its moves, so that each proposal is one draw of
        `proposals.below(moves)`. Each skipped proposal counts as an evaluation, so the result of
        the run does not change.

        Args:
            walker: The index of the walker.
            proposals: The generator of proposals, which must be advanced past those skipped.
            most: The maximum number to skip.

        Returns:
            The number of proposals skipped.
        """
        return 0


class EntryWalk(Walk):
    """The default walk, which flips one entry or changes it by one step.

    It evaluates each state in full. A subclass with incremental values overrides `value`, `peek`,
    `load` and `commit`. There are `dimension` moves in a binary space, and otherwise twice as many.
    """

    landscape: Landscape
    """The landscape that evaluates the states."""
    neighbour: State
    """Scratch space for the state after a move."""

    def move_set(self) -> str:
        return "flip" if self.landscape.box.is_binary else "step"

    @kernel(inline=True)
    def decode_move(self, walker: int, move: int) -> tuple[int, int]:
        """Return the position that a move changes, and the new entry there.

        Args:
            walker: The index of the walker.
            move: The index of the move.
        """
        box = self.landscape.box
        if box.is_binary:
            return move, box.low[move] + box.high[move] - self.states[walker, move]
        position = move >> 1
        return position, self.states[walker, position] + (box.step if move & 1 else -box.step)

    @kernel(inline=True)
    def allowed(self, walker: int, move: int) -> bool:
        position, entry = self.decode_move(walker, move)
        return self.landscape.box.low[position] <= entry <= self.landscape.box.high[position]

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        return move if self.landscape.box.is_binary else move ^ 1

    @kernel(inline=True)
    def edits(self, walker: int, move: int, out: Ints) -> int:
        out[0, 0], out[0, 1] = self.decode_move(walker, move)
        return 1

    @kernel
    def value(self, walker: int) -> float:
        return self.landscape.value(self.states[walker])

    @kernel
    def peek(self, walker: int, move: int) -> float:
        return self.evaluate_neighbour(walker, move)

    @kernel(inline=True)
    def evaluate_neighbour(self, walker: int, move: int) -> float:
        """Return the value after a move, computed in full. Kernels cannot call `super().peek`.

        Args:
            walker: The index of the walker.
            move: The index of the move.
        """
        position, entry = self.decode_move(walker, move)
        copy(self.states[walker], self.neighbour)
        self.neighbour[position] = entry
        return self.landscape.value(self.neighbour)
