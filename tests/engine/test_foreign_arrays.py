"""A run accepts arrays of other libraries without explicit conversion."""

import numpy as np
import pytest
lazy import torch

import vacuabench as vb
from support import SumOfSquares, search_with

STATES = [[1, 2, 3, 4, 0], [0, 0, 0, 0, 0]]


class DeviceArray:
    """Imitates a JAX array: its only interface is `__array__`, which copies to host memory."""

    def __array__(self, dtype=None, copy=None):
        array = np.array(STATES, np.int32)
        array.flags.writeable = False
        return array


@pytest.mark.parametrize(
    "create_states",
    [
        lambda: torch.tensor(STATES),
        lambda: torch.tensor(STATES, dtype=torch.int8).T.contiguous().T,
        lambda: torch.tensor(STATES, dtype=torch.float32, requires_grad=True),
        lambda: torch.tensor(STATES, dtype=torch.bfloat16),
        lambda: list(torch.tensor(STATES, dtype=torch.float32, requires_grad=True)),
        DeviceArray,
    ],
)
def test_evaluate_takes_a_batch(create_states):
    values = []
    result = search_with(lambda run: values.extend(run.evaluate(create_states())), SumOfSquares)
    assert values == [0, -30]
    assert result.solutions.tolist() == STATES[:1]


def test_single_tensor_state_gives_a_float():
    def search(run):
        state = torch.tensor(STATES[1], dtype=torch.float32, requires_grad=True)
        values.extend([run.evaluate(state), run.walkers().place(0, state)])

    values = []
    search_with(search, SumOfSquares)
    assert values == [-30, -30]
    assert type(values[0]) is float


def test_fractional_tensor_is_rejected():
    with pytest.raises(vb.ContractError, match=r"Entry 0 of a state is 0\.5"):
        search_with(lambda run: run.evaluate(torch.full((5,), 0.5)), SumOfSquares)


def test_log_takes_tensors_with_gradients():
    def search(run):
        loss = torch.tensor(1.5, requires_grad=True)
        run.log("loss", loss)
        run.log("terms", [loss, 2.0])

    curves = search_with(search, SumOfSquares).curves
    assert curves["loss"].values.tolist() == [1.5]
    assert curves["terms"].values.tolist() == [[1.5, 2.0]]
