"""The walk over line bundle sums. A move transfers one unit of a degree between two summands.

The index is cubic, so a walker stores its finite differences for each summand and each sum of two.
A move is then evaluated by a few loops of fixed length, which compile to vector instructions.
"""

import itertools
from typing import Self

import numpy as np

from vacuabench import Array, Ints, States, Walk, int64, kernel, stack_array
from vacuabench.problems.geometry.cicy import MAX_FACTORS
from vacuabench.problems.lines.matrices import allocate_matrix, compute_dot, unpack_state
from vacuabench.problems.lines.parameters import RANK
from vacuabench.problems.lines.slopes import LANE_BITS
from vacuabench.problems.lines.terms import (
    ANOMALY,
    EQUIVARIANCE,
    INDEX,
    MIRRORS,
    RANGE,
    SLOPE,
    STRUCTURE,
    TERM_COUNT,
    LineSumTerms,
)

_PAIRS = list(itertools.combinations(range(RANK), 2))
_PAIR_COUNT = len(_PAIRS)

# Each lane holds a linear combination of the summands. The first 16 hold the five summands, their
# ten pairwise sums, and padding. The other 16 hold their ten pairwise differences, and padding.
_SUM_LANES = 16
_LANES = 32


def _build_lane_coefficients() -> Ints:
    """Return the coefficient of each summand (column) in each lane (row)."""
    identity = np.eye(RANK, dtype=np.int64)
    coefficients = np.zeros((_LANES, RANK), np.int64)
    coefficients[:RANK] = identity
    for pair, (a, b) in enumerate(_PAIRS):
        coefficients[RANK + pair] = identity[a] + identity[b]
        coefficients[_SUM_LANES + pair] = identity[a] - identity[b]
    return coefficients


def _build_multiplicity_table() -> Array:
    """Return the multiplicity of each summand, for each bit mask of the pairs that are equal."""
    is_equal = (np.arange(1 << _PAIR_COUNT)[:, None] >> np.arange(_PAIR_COUNT)) & 1
    return (1 + is_equal @ _LANE_COEFFICIENTS[RANK : RANK + _PAIR_COUNT]).astype(np.int8)


_LANE_COEFFICIENTS = _build_lane_coefficients()
_MULTIPLICITIES = _build_multiplicity_table()

_MOVE_DTYPE = np.dtype(
    [
        ("factor", "i8"),
        ("target", "i8"),  # The summand whose degree increases.
        ("source", "i8"),  # The summand whose degree decreases.
        ("amount", "i8"),  # 1, or 0 for the null move.
        ("word_increment", "i8"),  # The change of a slope word, per unit of its direction.
        ("lane_steps", "i8", _LANES),  # The change of each lane's degree in `factor`.
    ]
)
_WALKER_DTYPE = np.dtype(
    [
        ("degrees", "i8", (MAX_FACTORS, _LANES)),
        ("squared_norms", "i8", _LANES),
        ("twice_indices", "i8", _SUM_LANES),
        # A step s = ±1 in factor i adds s * linear[i] + s² * quadratic[i] to `twice_indices`.
        ("linear", "i8", (MAX_FACTORS, _SUM_LANES)),
        ("quadratic", "i8", (MAX_FACTORS, _SUM_LANES)),
        ("forms", "i8", (RANK, MAX_FACTORS, _SUM_LANES)),  # d_ijl k_a^l
        ("anomalies", "i8", _SUM_LANES),  # c₂(V)_i - c₂(TX)_i
        ("box_distance", "i8"),  # The count of the term `range`.
    ]
)


def build_move_table(h: int) -> Array:
    """Return the moves, with each next to its inverse, followed by one null move."""
    transfers = [transfer for a, b in _PAIRS for transfer in ((a, b), (b, a))]
    word_units = [1 << (LANE_BITS * a) for a in range(RANK - 1)] + [0]
    table = np.zeros(h * len(transfers) + 1, _MOVE_DTYPE)
    for move, (factor, (target, source)) in enumerate(itertools.product(range(h), transfers)):
        word_increment = word_units[target] - word_units[source]
        lane_steps = _LANE_COEFFICIENTS[:, target] - _LANE_COEFFICIENTS[:, source]
        table[move] = (factor, target, source, 1, word_increment, lane_steps)
    return table


class LinesWalk(Walk):
    """Keeps all five summands in the box."""

    terms: LineSumTerms
    move_table: Array
    intersections: Ints
    """d_ijl, with its last axis padded with zeros to 16 lanes."""
    direction_columns: Ints
    """The directions R_u, with a row for each factor."""
    records: Array
    slope_words: Ints
    """The words for `SlopeCounter`, with a row for each walker."""

    @classmethod
    def create(
        cls, terms: LineSumTerms, move_table: Array, intersections: Ints, states: States
    ) -> Self:
        """Allocate the records of one walker per row of `states`."""
        move_count = len(move_table) - 1
        padding = _SUM_LANES - len(intersections)
        return cls(
            states=states,
            moves=move_count,
            actions=move_count,
            most_edits=2,
            terms=terms,
            move_table=move_table,
            intersections=np.pad(intersections, [(0, 0), (0, 0), (0, padding)]),
            direction_columns=np.ascontiguousarray(terms.directions.T),
            records=np.zeros(len(states), _WALKER_DTYPE),
            slope_words=np.zeros((len(states), len(terms.directions)), np.int64),
        )

    def move_set(self) -> str:
        return "transfer"

    @kernel(inline=True)
    def allowed(self, walker: int, move: int) -> bool:
        transfer = self.move_table[np.uint64(move)]
        degrees = self.records[np.uint64(walker)].degrees[np.uint64(transfer.factor)]
        can_increase = degrees[np.uint64(transfer.target)] < self.terms.k_max
        can_decrease = degrees[np.uint64(transfer.source)] > self.terms.k_min
        return can_increase & can_decrease

    @kernel(inline=True)
    def inverse(self, move: int) -> int:
        return move ^ 1

    @kernel(inline=True)
    def edits(self, walker: int, move: int, out: Ints) -> int:
        transfer = self.move_table[move]
        count = 0
        for summand, step in ((transfer.target, 1), (transfer.source, -1)):
            if summand < RANK - 1:
                position = summand * len(self.intersections) + transfer.factor
                out[count, 0] = position
                out[count, 1] = self.states[walker, position] + step
                count += 1
        return count

    @kernel(inline=True)
    def value(self, walker: int) -> float:
        null_move = len(self.move_table) - 1
        return self.peek(walker, null_move)

    @kernel
    def peek(self, walker: int, move: int) -> float:
        transfer = self.move_table[np.uint64(move)]
        record = self.records[np.uint64(walker)]
        terms = self.terms
        i = np.uint64(transfer.factor)
        steps = transfer.lane_steps
        degrees = record.degrees[i]
        linear = record.linear[i]
        quadratic = record.quadratic[i]
        d_ii = self.intersections[i, i]
        target_form = record.forms[np.uint64(transfer.target), i]
        source_form = record.forms[np.uint64(transfer.source), i]
        indices = stack_array(_SUM_LANES)
        mirrors = 0
        anomaly = 0
        trivial_count = 0
        equal_pair_mask = 0
        for lane in range(_SUM_LANES):
            step = steps[lane]
            index_change = step * (linear[lane] + step * quadratic[lane])
            indices[lane] = (record.twice_indices[lane] + index_change) >> 1
            mirrors += max(0, indices[lane])
            trivial_count += record.squared_norms[lane] + step * (2 * degrees[lane] + step) == 0
            difference_lane = _SUM_LANES + lane
            step = steps[difference_lane]
            norm_change = step * (2 * degrees[difference_lane] + step)
            equal_pair_mask |= (record.squared_norms[difference_lane] + norm_change == 0) << lane
            c2_change = source_form[lane] - target_form[lane] - transfer.amount * d_ii[lane]
            anomaly += max(0, record.anomalies[lane] + c2_change)
        total_index = 0
        remainders = 0
        for a in range(RANK):
            multiplicity = _MULTIPLICITIES[np.uint64(equal_pair_mask), a]
            total_index += indices[a]
            remainders += terms.compute_remainder(multiplicity, indices[a])
        old_distance = terms.compute_box_distance(degrees[RANK - 1])
        new_distance = terms.compute_box_distance(degrees[RANK - 1] + steps[RANK - 1])
        counts = stack_array(TERM_COUNT)
        counts[ANOMALY] = anomaly
        counts[INDEX] = abs(total_index + 3 * terms.gamma)
        counts[MIRRORS] = mirrors
        counts[STRUCTURE] = trivial_count
        counts[EQUIVARIANCE] = remainders
        counts[RANGE] = record.box_distance + new_distance - old_distance
        counts[SLOPE] = terms.slopes.count_combinations(
            self.slope_words[np.uint64(walker)], self.direction_columns[i], transfer.word_increment
        )
        penalty = terms.sum_weighted_counts(counts)
        if penalty == 0:
            penalty = self._compute_full_penalty(walker, move)
        return -penalty / terms.denominator

    @kernel
    def commit(self, walker: int, move: int) -> None:
        transfer = self.move_table[np.uint64(move)]
        record = self.records[np.uint64(walker)]
        h = len(self.intersections)
        i = np.uint64(transfer.factor)
        target = np.uint64(transfer.target)
        source = np.uint64(transfer.source)
        steps = transfer.lane_steps
        degrees = record.degrees[i]
        d_ii = self.intersections[i, i]
        record.box_distance -= self.terms.compute_box_distance(degrees[RANK - 1])
        for lane in range(_LANES):
            record.squared_norms[lane] += steps[lane] * (2 * degrees[lane] + steps[lane])
            degrees[lane] += steps[lane]
        record.box_distance += self.terms.compute_box_distance(degrees[RANK - 1])
        for lane in range(_SUM_LANES):
            step = steps[lane]
            index_change = step * (record.linear[i, lane] + step * record.quadratic[i, lane])
            c2_change = record.forms[source, i, lane] - record.forms[target, i, lane] - d_ii[lane]
            record.twice_indices[lane] += index_change
            record.anomalies[lane] += c2_change
        for j in range(h):
            lane_forms = _expand_to_lanes(record.forms[:, i, j])
            linear = record.linear[j]
            quadratic = record.quadratic[j]
            for lane in range(_SUM_LANES):
                linear[lane] += steps[lane] * (2 * lane_forms[lane] + steps[lane] * d_ii[j])
                quadratic[lane] += steps[lane] * self.intersections[i, j, j]
        for j in range(h):
            target_form = record.forms[target, j]
            source_form = record.forms[source, j]
            d_ij = self.intersections[i, j]
            for lane in range(_SUM_LANES):
                target_form[lane] += d_ij[lane]
            for lane in range(_SUM_LANES):
                source_form[lane] -= d_ij[lane]
        words = self.slope_words[np.uint64(walker)]
        direction_column = self.direction_columns[i]
        for u in range(len(words)):
            words[u] += transfer.word_increment * direction_column[u]

    @kernel
    def load(self, walker: int) -> None:
        record = self.records[walker]
        h = len(self.intersections)
        k = allocate_matrix(h)
        unpack_state(self.states[walker], k)
        self.terms.write_slope_words(k, self.slope_words[walker])
        record.box_distance = 0
        for lane in range(_LANES):
            # The norm 1 keeps a padding lane from counting as a trivial bundle or an equal pair.
            is_padding = lane == _SUM_LANES - 1 or lane >= _SUM_LANES + _PAIR_COUNT
            record.squared_norms[lane] = 1 if is_padding else 0
        for i in range(h):
            record.box_distance += self.terms.compute_box_distance(k[RANK - 1, i])
            for lane in range(_LANES):
                degree = 0
                for a in range(RANK):
                    degree += _LANE_COEFFICIENTS[lane, a] * k[a, i]
                record.degrees[i, lane] = degree
                record.squared_norms[lane] += degree * degree
            for a in range(RANK):
                for j in range(h):
                    record.forms[a, i, j] = compute_dot(self.intersections[i, j], k[a])
        for lane in range(_SUM_LANES):
            record.twice_indices[lane] = 0
        for i in range(h):
            self._load_factor(walker, i)
        for lane in range(_SUM_LANES):
            record.twice_indices[lane] //= 6

    @kernel(inline=True)
    def _load_factor(self, walker: int, i: int) -> None:
        """Set the differences and the anomaly of factor `i`, and add its part of 12 · ind."""
        record = self.records[walker]
        c2 = self.terms.chern.c2[i]
        squares = stack_array(_SUM_LANES)
        for j in range(len(self.intersections)):
            lane_forms = _expand_to_lanes(record.forms[:, i, j])
            for lane in range(_SUM_LANES):
                squares[lane] += lane_forms[lane] * record.degrees[j, lane]
                if j == i:
                    record.quadratic[i, lane] = lane_forms[lane]
        for lane in range(_SUM_LANES):
            record.linear[i, lane] = squares[lane] + (2 * self.intersections[i, i, i] + c2) // 6
            record.twice_indices[lane] += (2 * squares[lane] + c2) * record.degrees[i, lane]
        minus_twice_c2 = squares[0] + squares[1] + squares[2] + squares[3] + squares[4]
        record.anomalies[i] = -(minus_twice_c2 >> 1) - c2

    @kernel
    def _compute_full_penalty(self, walker: int, move: int) -> int:
        """Return the penalty after `move` from the definition, which includes `obstructed`."""
        transfer = self.move_table[move]
        k = allocate_matrix(len(self.intersections))
        unpack_state(self.states[walker], k)
        k[transfer.target, transfer.factor] += transfer.amount
        k[transfer.source, transfer.factor] -= transfer.amount
        return self.terms.compute_penalty(k)


@kernel(inline=True)
def _expand_to_lanes(x: Ints) -> tuple[int, ...]:
    """Return a linear function's value in the 16 sum lanes, from its values `x` on the summands."""
    return (
        x[0],
        x[1],
        x[2],
        x[3],
        x[4],
        x[0] + x[1],
        x[0] + x[2],
        x[0] + x[3],
        x[0] + x[4],
        x[1] + x[2],
        x[1] + x[3],
        x[1] + x[4],
        x[2] + x[3],
        x[2] + x[4],
        x[3] + x[4],
        int64(0),
    )
