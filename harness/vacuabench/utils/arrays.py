"""The array types of the public interfaces, and general operations on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type State = NDArray[np.signedinteger[Any]]
"""One state, of shape (d,). It is stored in `space.dtype`, which is int8 or int16."""
type States = NDArray[np.signedinteger[Any]]
"""One state in each row, of shape (k, d)."""
type Floats = NDArray[np.float64]
"""An array of float64."""
type Ints = NDArray[np.int64]
"""An array of int64."""
type Bools = NDArray[np.bool_]
"""An array of booleans."""
type Array = NDArray[Any]
"""An array of any type."""

int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""Casts a number to a 64-bit integer. Inside a kernel, the result is a plain integer."""

_MAX_PRINTED_ENTRIES = 20
_FLOAT32_BYTES = 4


def to_numpy(values: Any) -> Array:
    """Convert numbers to a numpy array in host memory, without a copy where possible.

    Args:
        values: A number, an array, or nested lists of them. Torch tensors and JAX arrays may be on
            any device, and tensors may require gradients.

    Raises:
        ValueError: If the lists are ragged.
    """
    if type(values) is np.ndarray:
        return values
    if _is_tensor(values):
        # numpy has no bfloat16 or float8.
        is_reduced_float = values.is_floating_point() and values.element_size() < _FLOAT32_BYTES
        return (values.float() if is_reduced_float else values).numpy(force=True)
    if isinstance(values, list | tuple) and any(map(_is_tensor, values)):
        return np.array([to_numpy(value) for value in values])
    array = np.asarray(values)
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32):  # JAX's bfloat16
        return array.astype(np.float32)
    return array


def number_by_first_occurrence(keys: Ints) -> tuple[Ints, Ints]:
    """Number the distinct keys from 0, in the order in which they first occur.

    Returns:
        The index of the first occurrence of each number, and the number of each element of `keys`.
    """
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first_indices)
    return first_indices[order], np.argsort(order)[inverse]


def format_state(state: Array) -> str:
    """Format a state for an error message, with an ellipsis if it is long."""
    return np.array2string(state, threshold=_MAX_PRINTED_ENTRIES, separator=",")


def _is_tensor(value: Any) -> bool:
    """Recognise a torch tensor without importing torch, which takes over a second."""
    return hasattr(value, "detach")
