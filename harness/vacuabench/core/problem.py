"""The `Problem` interface, and queries about which of its optional parts a problem implements."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from vacuabench.core.ground_truth import CensusPlan, Sampler
from vacuabench.core.inheritance import find_compiled_methods, reset_outdated_members
from vacuabench.core.int64_arguments import wrap_state_methods
from vacuabench.core.parameters import Configurable
from vacuabench.core.space import Space
from vacuabench.formats.html_repr import format_html_repr
from vacuabench.utils.arrays import Array, Bools, Floats, Ints, State, States
from vacuabench.utils.errors import ContractError, LayoutError
from vacuabench.utils.introspection import is_built_in
lazy from vacuabench.formats.nested_lists import parse_lists


@dataclass(frozen=True)
class Hints:
    """Walk settings that suit a problem. A searcher chooses those that are None itself."""

    temperature: float | None = None
    """A good temperature for Metropolis, in units of the value."""
    reshuffle: int | None = None
    """The number of positions to change after a solution."""
    max_steps: int | None = None
    """The number of steps without a solution after which a walk has stalled."""
    restart_every: int | None = None
    """The number of steps after which a walk restarts, whether or not it has found solutions."""
    window: float | None = None
    """If the value is -(distance / window)², the width of that window."""
    gray_code: bool = False
    """Whether a genome should encode entries so that consecutive levels differ in one bit."""
    draw_population: bool = False
    """Whether an initial population should come from `run.random_states`, not the whole space."""


class CompiledLandscape(Protocol):
    """The part of `vb.Landscape` that a problem uses. The engine defines the class itself."""

    _numba_type_: Any

    def values(self, states: States, out: Floats) -> None: ...

    def canonicals(self, states: States, out: Ints) -> None: ...

    def get_canonical_width(self) -> int: ...

    def log_start_count(self) -> float | None: ...


class Problem(Configurable):
    """A landscape to search. A subclass defines `space` and `value`; everything else is optional.

    Parameters are annotated class attributes. A subclass's methods receive `states` as an int64
    array, whoever calls them, so that arithmetic on it does not overflow.

    A subclass that overrides the value does not inherit the members that describe its parent's
    value: the compiled landscape, `verify`, `explain` and the ground truth revert to the defaults.

    Example:
        ```python
        class Tadpole(vb.Problem):
            charge: int = 70
            space = vb.Space(6, low=-7, high=7)

            def value(self, states):
                return -np.abs((states**2).sum(axis=1) - self.charge)
        ```
    """

    classes_only: ClassVar[bool] = False
    """Whether only the classes of solutions matter, as when each has very many states. A run then
    stores one state for each class, and a census has no orbit sizes."""

    _reserved = Configurable._reserved | {
        "space",
        "hints",
        "size",
        "size_parameters",
        "classes_only",
        "has_instances",
    }
    _state_methods: ClassVar[tuple[str, ...]] = (
        "value",
        "verify",
        "explain",
        "kinds",
        "canonical",
        "compute_orbit_sizes",
        "random_images",
        "nest",
        "annotate",
        "compute_redundant_columns",
        "format_records",
        "features",
    )
    """The methods whose first argument is converted to int64."""
    _compiled_methods: ClassVar[frozenset[str]] = frozenset()
    _cached_landscape: Any = None
    _canonical_width: Any = None
    """The number of columns that `canonical` returned when the harness first called it."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in cls.__mro__[: cls.__mro__.index(Problem)]:
            if base is cls or not issubclass(base, Problem):  # a mixin has not been wrapped yet
                overrides = [
                    name
                    for name in cls._state_methods
                    if vars(base).get(name) is not vars(Problem).get(name)
                ]
                wrap_state_methods(base, overrides)
        cls._compiled_methods = find_compiled_methods(cls, Problem)
        reset_outdated_members(cls, Problem)

    # Required.

    @property
    def space(self) -> Space:
        """The set of states. A subclass may define it as a class attribute or as a property."""
        raise ContractError(f"The problem '{self.name}' has no `space`.")

    def value(self, states: Array) -> Floats:
        """Compute the value of each state. A problem with a `landscape` need not define this.

        Args:
            states: One state in each row.

        Returns:
            A number for each row: at most 0, and exactly 0 on solutions.

        Raises:
            ContractError: If the problem defines neither `value` nor `landscape`.
        """
        if (landscape := self._get_landscape()) is None:
            raise ContractError(f"The problem '{self.name}' has no `value` method.")
        validated_states = self.space.as_states(states)
        values = np.empty(len(validated_states))
        landscape.values(validated_states, values)
        return values

    # Solutions.

    def verify(self, states: Array) -> Bools:
        """Decide exactly which states are solutions. This runs after the search, and is not timed.

        Args:
            states: One state in each row.

        Returns:
            Whether each row is a solution. By default, whether its value is 0.
        """
        return np.asarray(self.value(states)) == 0

    def explain(self, state: State) -> Mapping[str, Any]:
        """Describe how the value of a state arises, for `vacuabench explain`.

        Args:
            state: One state.

        Returns:
            Named numbers, strings and lists, with `value` among them. The key `penalties` maps the
            name of each term to its size.
        """
        value = float(self.value(self.space.as_states(state))[0])
        return {"value": value, "solution": value == 0}

    def explain_penalties(self, state: State) -> Mapping[str, Any]:
        """Return the `penalties` of `explain` alone. Override it if the rest of `explain` is slow.

        Args:
            state: One state. `import` passes each that it rejects.
        """
        return self.explain(state).get("penalties", {})

    def kinds(self, states: Array) -> Mapping[str, Bools]:
        """Sort solutions into named kinds, so that reports show which kinds a searcher misses.

        Args:
            states: One solution in each row.

        Returns:
            For each kind, a mask of the rows that belong to it.
        """
        return {}

    # Symmetry.

    def canonical(self, states: Array) -> Array:
        """Map all states of a class to one canonical form. By default each state is its own class.

        Args:
            states: One state in each row.

        Returns:
            A row of integers for each state, with the same number of columns in every call. A row
            need not be a state: it may be a list of invariants that identify the class.
        """
        validated_states = self.space.as_states(states)
        landscape = self._get_landscape()
        if landscape is None or not has_canonical_kernel(landscape):
            return validated_states.astype(np.int64)
        forms = np.zeros((len(validated_states), landscape.get_canonical_width()), np.int64)
        landscape.canonicals(validated_states, forms)
        return forms

    def compute_orbit_sizes(self, states: Array) -> Array | None:
        """Count the states in the class of each row, so that class counts can be estimated.

        Args:
            states: One solution in each row.

        Returns:
            For each row, the number of states of `space` in its class, as integers or, beyond
            int64, as floats. By default 1 without a symmetry, and None (unknown) with one.
        """
        if has_symmetry(self):
            return None
        return np.ones(len(self.space.as_states(states)), np.int64)

    def random_images(self, states: States, rng: np.random.Generator) -> States | None:
        """Draw a uniform state from each row's class, so that `uniform` can sample from a census.

        Args:
            states: One solution in each row.
            rng: The generator to draw from.

        Returns:
            A state for each row, or None if the problem does not support this.
        """
        return None if has_symmetry(self) else states

    # Notation.

    def encode(self, entries: Any, layout: str | None = None) -> State:
        """Convert numbers, in any arrangement that users write, to a state.

        Args:
            entries: Nested lists of numbers, or a mapping of them.
            layout: "rows" or "columns", if the user specified how to read a matrix.

        Returns:
            One state.

        Raises:
            LayoutError: If the numbers are not arranged as a state.
            InputError: If they are, but one of them is out of range.
        """
        states = self.space.as_states(entries)
        if len(states) != 1:
            raise LayoutError(f"Expected one state, got {len(states)}.")
        return states[0]

    def parse(self, text: str) -> State:
        """Convert text to a state.

        Args:
            text: By default, a list of numbers in the syntax of JSON, Python or Mathematica.

        Returns:
            One state.

        Raises:
            InputError: If `text` does not describe a state.
        """
        lists = parse_lists(text)
        return self.encode(lists[0] if len(lists) == 1 else lists)

    def nest(self, states: States) -> list[Any]:
        """Convert states to the problem's conventional notation, which `encode` reads back.

        Args:
            states: One state in each row.

        Returns:
            Nested lists for each row.
        """
        return states.tolist()

    def columns(self) -> list[str]:
        """Return a name for each entry of a state, for the header of a table."""
        return [f"x{position + 1}" for position in range(self.space.dimension)]

    def annotate(self, states: Array) -> Mapping[str, Sequence[object]]:
        """Compute additional columns for exports.

        Args:
            states: One solution in each row.

        Returns:
            For each column name, a value for each row.
        """
        return {}

    def compute_redundant_columns(self, states: Array) -> Mapping[str, Array | Sequence[str]]:
        """Compute table columns that a state determines, and that other programs may write.

        `import` rejects a row that contradicts them. The last line bundle of a sum is an example.

        Args:
            states: One state in each row.

        Returns:
            For each column, in the order in which they follow `columns()`, an integer for each
            row, or a string in the notation that `parse` reads.
        """
        return {}

    def split_records(self, text: str) -> list[tuple[int, Any]] | None:
        """Split a text file in a format specific to this problem, for `import`.

        Args:
            text: The contents of the file.

        Returns:
            The line number of each record and its entries for `encode`, or None if `text` is not
            in that format.

        Raises:
            InputError: If `text` is in that format, but is malformed.
        """
        return None

    def format_records(self, states: Array) -> str | None:
        """Format states in the format that `split_records` reads, for `export`.

        Args:
            states: One state in each row.

        Returns:
            The text, or None if the problem has no such format.
        """
        return None

    # Support for searchers.

    @property
    def hints(self) -> Hints:
        """The walk settings that suit this problem."""
        return Hints()

    def features(self, states: Array) -> Array:
        """Encode states as the input of a policy network.

        Args:
            states: One state in each row.

        Returns:
            A row of floats for each state. By default, `space.features(states)`.
        """
        return self.space.features(states)

    # Information for reports.

    @property
    def size(self) -> tuple[str, int]:
        """The name and the value of the variable of scaling fits, such as `("N", 100)`."""
        return "d", self.space.dimension

    @property
    def size_parameters(self) -> tuple[str, ...]:
        """The parameters that set `size`. Problems that differ only in these form a size series."""
        _, size = get_problem_size(self)
        return tuple(
            key for key, value in self.settings.items() if type(value) is int and value == size
        )

    @property
    def has_instances(self) -> bool:
        """Whether `--instances` varies it. By default, if it has a parameter `instance`."""
        return "instance" in self.parameters()

    def facts(self) -> Mapping[str, float | int | str]:
        """Return the properties of this instance that reports show beside its parameters."""
        return {}

    def extras(self) -> Mapping[str, Any]:
        """Return optional values that particular measures or commands look up by name.

        The built-in ones read `separation`, `position_weights`, `census_counts`, `caveats` and
        `value_is_invariant`, which docs/writing-a-problem.md describes.
        """
        return {}

    # Ground truth.

    def census_plan(self) -> CensusPlan | None:
        """Return a method of listing every class, or None to search small spaces by brute force.

        Raises:
            InputError: Immediately, if the census is infeasible.
        """
        return None

    def list_known_solutions(self) -> States | None:
        """Return the best known list of solutions, for recall where there is no census, or None."""
        return None

    def log_solution_count(self) -> float | None:
        """Return the natural logarithm of the number of solutions, or an estimate, or None."""
        return None

    def marginals(self) -> Floats | None:
        """Return the mean of each entry over all solutions, or an estimate, or None."""
        return None

    def uniform_sampler(self) -> Sampler | None:
        """Return a source of exactly uniform solutions that needs no census, or None."""
        return None

    # Compiled form.

    def landscape(self) -> CompiledLandscape | None:
        """Return a new `vb.Landscape`: the compiled value, with optional moves and a symmetry.

        With None, kernels call `value` in Python.
        """
        return None

    def _repr_html_(self) -> str:
        space = {"entries": self.space.dimension, "states": f"10^{self.space.log10_size:.1f}"}
        return format_html_repr(f"Problem {self.spec}", {**self.settings, **space, **self.facts()})

    def _get_landscape(self) -> CompiledLandscape | None:
        cached = self._cached_landscape
        if cached is None or (not is_built_in(type(self)) and cached._numba_type_.is_outdated()):
            self._cached_landscape = self.landscape()
        return self._cached_landscape


def get_compiled_landscape(problem: Problem) -> CompiledLandscape | None:
    """Return the problem's cached landscape, or None if a subclass has overridden its value."""
    return problem._get_landscape() if is_compiled(problem, "value") else None


def is_compiled(problem: Problem, method_name: str) -> bool:
    """Return whether the problem's landscape is valid for a method.

    Args:
        problem: The problem.
        method_name: "value", "canonical" or "verify".
    """
    return method_name in problem._compiled_methods


def has_canonical_kernel(landscape: CompiledLandscape | None) -> bool:
    """Return whether a landscape defines the optional kernel `canonical`."""
    return hasattr(type(landscape), "canonical")


def has_symmetry(problem: Problem) -> bool:
    """Return whether a class of the problem can contain more than one state."""
    overrides_canonical = type(problem).canonical is not Problem.canonical
    return overrides_canonical or has_canonical_kernel(problem._get_landscape())


def get_problem_size(problem: Problem) -> tuple[str, int]:
    """Return the name and the value of `problem.size`. A bare number gets the name "size".

    Raises:
        ContractError: If the size is neither an integer nor a name with an integer.
    """
    size: Any = problem.size
    named_size = ("size", size) if isinstance(size, numbers.Real) else size
    match named_size:
        case (str() as name, numbers.Real() as value) if not value % 1:
            return name, int(value)  # type: ignore[call-overload]
    raise ContractError(
        f"{problem.name}.size must be a name and an integer, such as ('N', 100), got {size!r}."
    )
