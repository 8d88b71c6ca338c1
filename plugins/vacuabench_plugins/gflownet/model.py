"""An autoregressive distribution over the states of a `Space`."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch

import vacuabench as vb

_MAX_BASE = 16


class DigitLayout(NamedTuple):
    """Writes the level of each entry, from 0, as digits in `base`, most significant first.

    An entry with up to 16 levels is one digit. Each array has one element per digit.
    """

    base: int
    positions: vb.Ints
    """The index of the entry that the digit belongs to."""
    place_values: vb.Ints
    max_levels: vb.Ints
    """The highest level of the entry that the digit belongs to."""

    @classmethod
    def from_space(cls, space: vb.Space) -> Self:
        """Return the layout for the entries of `space`."""
        base = min(max(int(space.levels.max()), 2), _MAX_BASE)
        positions = []
        place_values = []
        for position, level_count in enumerate(space.levels.tolist()):
            digit_count = len(np.base_repr(level_count - 1, base))
            positions += [position] * digit_count
            place_values += [base**exponent for exponent in reversed(range(digit_count))]
        max_levels = space.levels[positions].astype(np.int64) - 1
        return cls(base, np.array(positions), np.array(place_values), max_levels)


class AutoregressiveModel:
    """Predicts each digit from the sum of the embeddings of all earlier digits.

    The prefix sums make training one parallel pass, and sampling one small step per digit.

    Args:
        layout: The digits of a state.
        arrays: The parameters, with the shapes that `get_parameter_shapes` gives.
    """

    def __init__(self, layout: DigitLayout, arrays: Sequence[vb.Array]) -> None:
        self.layout = layout
        self.parameters = [
            torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in arrays
        ]
        (
            self._categorical_embeddings,
            self._ordinal_embeddings,
            self._input_biases,
            self._hidden_weights,
            self._hidden_biases,
            self._output_weights,
            self._output_biases,
        ) = self.parameters
        self._scaled_digits = torch.linspace(-1, 1, layout.base)[:, None]
        digit_count = len(layout.positions)
        self._causal_mask = torch.ones(digit_count, digit_count).tril(-1)

    @staticmethod
    def get_parameter_shapes(layout: DigitLayout, width: int) -> list[tuple[int, ...]]:
        """Return the shape of each parameter, for hidden layers of `width` units."""
        digit_count = len(layout.positions)
        return [
            (digit_count, layout.base, width),
            (digit_count, 1, width),
            (digit_count, 1, width),
            (width, width),
            (digit_count, 1, width),
            (digit_count, layout.base, width),
            (digit_count, layout.base, 1),
        ]

    @classmethod
    def create_random(cls, layout: DigitLayout, width: int, rng: np.random.Generator) -> Self:
        """Return a model whose distribution over each digit is uniform."""
        # The sum of all embeddings has a variance that does not depend on the number of digits.
        embedding_scale = len(layout.positions) ** -0.5
        scales = (0.4 * embedding_scale, 2 * embedding_scale, 0.5, (2 / width) ** 0.5, 0, 0, 0)
        shapes = cls.get_parameter_shapes(layout, width)
        arrays = [rng.normal(0, scale, shape) for scale, shape in zip(scales, shapes, strict=True)]
        return cls(layout, arrays)

    def get_arrays(self) -> list[vb.Array]:
        """Return views of the parameters, in the order that the constructor takes."""
        return [parameter.detach().numpy() for parameter in self.parameters]

    def compute_log_probabilities(self, levels: vb.Ints) -> torch.Tensor:
        """Return the log-probability of each row of `levels`, with gradients."""
        base, positions, place_values, max_levels = self.layout
        digit_levels = levels[:, positions]
        prefixes = digit_levels - digit_levels % (place_values * base)
        # From here on the first axis is the digit, and the batch axis follows it.
        max_digits = torch.from_numpy(((max_levels - prefixes) // place_values).T)
        digits = torch.from_numpy((digit_levels // place_values % base).T)
        table_rows = digits + base * torch.arange(len(positions))[:, None]
        embeddings = torch.nn.functional.embedding(
            table_rows, self._compute_embedding_table().flatten(0, 1)
        )
        # For typical sizes, a triangular product is several times faster than `cumsum`.
        prefix_sums = (self._causal_mask @ embeddings.flatten(1)).view_as(embeddings)
        hidden = torch.relu(prefix_sums + self._input_biases)
        hidden = torch.relu(hidden @ self._hidden_weights + self._hidden_biases)
        logits = torch.baddbmm(self._output_biases, self._output_weights, hidden.transpose(1, 2))
        is_out_of_range = torch.arange(base)[:, None] > max_digits[:, None]
        log_probabilities = logits.masked_fill(is_out_of_range, -math.inf).log_softmax(1)
        return log_probabilities.gather(1, digits[:, None]).sum((0, 1))

    @torch.inference_mode()
    def sample_levels(
        self, count: int, random: vb.Random, exploration: float
    ) -> tuple[vb.Ints, vb.Floats]:
        """Draw states one digit at a time.

        Args:
            count: The number of states.
            random: The generator.
            exploration: The probability that a digit is drawn uniformly instead.

        Returns:
            The levels of each state, one state per row, and the log-probability of drawing it.
        """
        _, positions, place_values, max_levels = self.layout
        levels = np.zeros((positions[-1] + 1, count), np.int64)
        log_probabilities = np.zeros(count)
        digits = np.empty(count, np.int64)
        digit_tensor = torch.from_numpy(digits)  # Shares its memory with `digits`.
        embedding_tables = self._compute_embedding_table().unbind()
        input_biases = self._input_biases.unbind()
        hidden_biases = self._hidden_biases.unbind()
        output_weights = self._output_weights.mT.unbind()
        output_biases = self._output_biases.mT.unbind()
        prefix_sums = torch.zeros(count, len(self._hidden_weights))
        for index, position in enumerate(positions):
            hidden = (prefix_sums + input_biases[index]).relu_()
            hidden = torch.addmm(hidden_biases[index], hidden, self._hidden_weights).relu_()
            logits = torch.addmm(output_biases[index], hidden, output_weights[index])
            max_digits = (max_levels[index] - levels[position]) // place_values[index]
            _sample_digits(
                random, logits.numpy(), max_digits, exploration, digits, log_probabilities
            )
            levels[position] += digits * place_values[index]
            prefix_sums += embedding_tables[index].index_select(0, digit_tensor)
        return np.ascontiguousarray(levels.T), log_probabilities

    def _compute_embedding_table(self) -> torch.Tensor:
        # The ordinal term lets the model generalise between neighbouring levels.
        return self._categorical_embeddings + self._scaled_digits * self._ordinal_embeddings


@vb.kernel
def _sample_digits(
    random: vb.Random,
    logits: vb.Array,
    max_digits: vb.Ints,
    exploration: float,
    digits: vb.Ints,
    log_probabilities: vb.Floats,
) -> None:
    """Draw one digit per row of `logits`, which is overwritten, and add its log-probability."""
    for row in range(len(logits)):
        weights = logits[row, : max_digits[row] + 1]
        max_logit = weights[0]
        for logit in weights:
            max_logit = max(max_logit, logit)
        total_weight = 0.0
        for digit in range(len(weights)):
            weights[digit] = math.exp(weights[digit] - max_logit)
            total_weight += weights[digit]
        weight_scale = (1 - exploration) / total_weight
        uniform_probability = exploration / len(weights)
        draw = random.uniform()
        cumulative_probability = 0.0
        selected_digit = 0
        for digit in range(len(weights) - 1):
            cumulative_probability += weights[digit] * weight_scale + uniform_probability
            selected_digit += cumulative_probability <= draw
        digits[row] = selected_digit
        probability = weights[selected_digit] * weight_scale + uniform_probability
        log_probabilities[row] += math.log(probability)
