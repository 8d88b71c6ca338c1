"""Classification of perfect monads by their reduced monads, for censuses, reports and exports."""

from typing import Any, NamedTuple

import numpy as np

from vacuabench import Array, Bools, Ints
from vacuabench.problems.geometry.canonical_forms import Canonicalizer
from vacuabench.problems.monad.notation import format_monads
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.reduction import reduce_monads
from vacuabench.problems.monad.terms import MonadTerms

_PROPERTIES_DTYPE = np.dtype(
    [("cancelled_count", "i8"), ("splits", "?"), ("has_sections", "?")], align=True
)


class _ReducedMonads(NamedTuple):
    summands: Ints
    """The array of `Monad.summands`, with O_X at the end of B and of C for each cancelled pair."""
    properties: Array


def classify_monads(parameters: MonadParameters, states: Array) -> dict[str, Bools]:
    """Return a mask of the rows of `states` for each kind of monad."""
    properties = _reduce_states(parameters, states).properties
    splits = properties["splits"]
    has_sections = properties["has_sections"]
    return {
        "no line bundle cancels": properties["cancelled_count"] == 0,
        "a line bundle cancels": properties["cancelled_count"] > 0,
        "splits once reduced": splits,
        "does not split, but has sections": has_sections & ~splits,
        "neither, so it may be stable": ~has_sections & ~splits,
    }


def count_reduced_classes(parameters: MonadParameters, states: Array) -> int:
    """Return the number of distinct classes among the reduced monads of `states`."""
    summands = _reduce_states(parameters, states).summands
    dimension = parameters.space.dimension
    canonicalizer = Canonicalizer.from_box(parameters, parameters.class_group)
    forms, _ = canonicalizer.canonicalize(summands[:, :-1].reshape(len(summands), dimension))
    return len(np.unique(forms.view(f"V{dimension}")))


def annotate_monads(parameters: MonadParameters, states: Array) -> dict[str, list[Any]]:
    """Return the additional columns of an export of `states`."""
    rank_b = parameters.rank_b
    monads = parameters.compute_summands(states)
    reduced, properties = _reduce_states(parameters, states)
    reduced_texts = np.empty(len(states), object)
    for cancelled_count in np.unique(properties["cancelled_count"]).tolist():
        rows = properties["cancelled_count"] == cancelled_count
        b = reduced[rows, : rank_b - cancelled_count]
        c = reduced[rows, rank_b : rank_b + parameters.rank_c - cancelled_count]
        reduced_texts[rows] = format_monads(b, c)
    return {
        "monad": format_monads(monads[:, :rank_b], monads[:, rank_b:]),
        "reduced": reduced_texts.tolist(),
        "reduced_splits": properties["splits"].tolist(),
        "has_sections": properties["has_sections"].tolist(),
    }


def _reduce_states(parameters: MonadParameters, states: Array) -> _ReducedMonads:
    monads = parameters.compute_summands(states)
    reduced = _ReducedMonads(np.zeros_like(monads), np.zeros(len(monads), _PROPERTIES_DTYPE))
    reduce_monads(MonadTerms.from_parameters(parameters), monads, parameters.rank_b, *reduced)
    return reduced
