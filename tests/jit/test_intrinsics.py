"""Machine operations inside kernels, and the error for an allocation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb


@vb.kernel
def count_bits(word):
    return vb.popcount(word)


@vb.kernel
def sum_on_stack(count):
    scratch = vb.stack_array(8)
    for index in range(count):
        scratch[index] += index + 1
    return scratch.sum()


@given(st.integers(-(2**63), 2**63 - 1))
def test_popcount_matches_python(word):
    assert count_bits(word) == (word % 2**64).bit_count()


def test_stack_array_is_zeroed_in_each_call():
    assert [sum_on_stack(count) for count in (8, 2, 0)] == [36, 3, 0]


def test_allocation_fails_to_compile_with_a_hint():
    with pytest.raises(vb.ContractError, match="Make arrays in Python"):
        vb.kernel(lambda: np.zeros(3).sum())()
