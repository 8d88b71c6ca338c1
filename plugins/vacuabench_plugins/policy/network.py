"""A fully connected SELU network. Its outputs are one logit per action, then the state's value."""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

import vacuabench as vb

_OUTPUT_WEIGHT_SCALE = 0.01
"""A small scale of the last layer makes the initial policy nearly uniform."""


class Network:
    """A network stored as plain tensors, since `nn.Module` would double the time at this size.

    Args:
        arrays: The weight matrix and then the bias of each layer.
    """

    def __init__(self, arrays: Sequence[vb.Array]) -> None:
        self.parameters = [
            torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in arrays
        ]
        self._layers = list(zip(self.parameters[::2], self.parameters[1::2], strict=True))

    @staticmethod
    def get_parameter_shapes(layer_sizes: Sequence[int]) -> list[tuple[int, ...]]:
        """Return the shapes of `arrays` for layers of these sizes, from input to output."""
        shapes: list[tuple[int, ...]] = []
        for input_count, output_count in itertools.pairwise(layer_sizes):
            shapes += [(input_count, output_count), (output_count,)]
        return shapes

    @classmethod
    def create_random(cls, layer_sizes: Sequence[int], rng: np.random.Generator) -> Self:
        """Return a network with LeCun initialisation, which keeps SELU activations normalised."""
        arrays = []
        for input_count, output_count in itertools.pairwise(layer_sizes):
            arrays.append(rng.normal(0, input_count**-0.5, (input_count, output_count)))
            arrays.append(np.zeros(output_count))
        arrays[-2] *= _OUTPUT_WEIGHT_SCALE
        return cls(arrays)

    def __call__(self, features: torch.Tensor) -> torch.Tensor:
        for weight, bias in self._layers[:-1]:
            features = torch.selu(torch.addmm(bias, features, weight))
        weight, bias = self._layers[-1]
        return torch.addmm(bias, features, weight)

    def get_arrays(self) -> list[vb.Array]:
        """Return views of the parameters, in the order that the constructor takes."""
        return [parameter.detach().numpy() for parameter in self.parameters]
