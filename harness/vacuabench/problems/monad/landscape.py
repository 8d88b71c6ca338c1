"""The compiled form of the `monad` problem."""

from typing import Self

import numpy as np

from vacuabench import Array, Box, Ints, State, States, kernel, stack_array
from vacuabench.problems.geometry.canonical_forms import Canonicalizer
from vacuabench.problems.geometry.landscape import SummandLandscape
from vacuabench.problems.geometry.range_sampler import UnrolledSampler
from vacuabench.problems.monad.evaluator import MonadEvaluator
from vacuabench.problems.monad.matching import MATCH_LANES
from vacuabench.problems.monad.move_table import build_move_table
from vacuabench.problems.monad.parameters import MonadParameters
from vacuabench.problems.monad.walk import WALKER_DTYPE, MonadWalk


class MonadLandscape(SummandLandscape):
    """The kernels are compiled once for each combination of h and the ranks."""

    evaluator: MonadEvaluator
    min_degrees: Ints
    max_degrees: Ints
    move_table: Array
    paper_move_count: int

    @classmethod
    def from_parameters(cls, parameters: MonadParameters) -> Self:
        """Build the evaluator, and the tables of the moves and the symmetry."""
        move_table, paper_move_count = build_move_table(parameters)
        ranks = [parameters.rank_b, parameters.rank_c]
        return cls(
            box=Box.of(parameters.space),
            sampler=UnrolledSampler.from_box(parameters),
            canonicalizer=Canonicalizer.from_box(parameters, parameters.class_group),
            evaluator=MonadEvaluator.from_parameters(parameters),
            min_degrees=np.repeat([parameters.b_min, parameters.c_min], ranks),
            max_degrees=np.repeat([parameters.b_max, parameters.c_max], ranks),
            move_table=move_table,
            paper_move_count=paper_move_count,
        )

    @kernel
    def value(self, state: State) -> float:
        keys = stack_array(MATCH_LANES)
        self.evaluator.write_keys(state, keys)
        return self.evaluator.evaluate_keys(keys)

    def walk(self, states: States, actions_only: bool) -> MonadWalk:
        return MonadWalk(
            states=states,
            moves=self.paper_move_count if actions_only else len(self.move_table),
            actions=self.paper_move_count,
            evaluator=self.evaluator,
            move_table=self.move_table,
            records=np.zeros(len(states), WALKER_DTYPE),
            min_degrees=self.min_degrees,
            max_degrees=self.max_degrees,
        )
