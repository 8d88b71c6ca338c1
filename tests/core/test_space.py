"""Bounds, validation and features of a space."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb

ENTRIES = st.integers(-(2**15), 2**15 - 1)


@given(ENTRIES, ENTRIES)
def test_arithmetic_on_bounds_is_exact(first, second):
    low, high = sorted((first, second))
    space = vb.Space(3, low, high)
    assert (space.high - space.low).tolist() == [high - low] * 3
    assert space.levels.tolist() == [high - low + 1] * 3
    assert space.low.dtype == np.int64


@pytest.mark.parametrize(
    ("low", "high", "expected_dtype"),
    [(-128, 127, np.int8), (-129, 0, np.int16), (0, 128, np.int16), (-32768, 32767, np.int16)],
)
def test_states_use_the_smallest_dtype_that_fits(low, high, expected_dtype):
    states = vb.Space(2, low, high).as_states([low, high])
    assert states.dtype == expected_dtype
    assert states.tolist() == [[low, high]]


@given(st.sampled_from([5, 127, 128, 32767]), st.sampled_from([1, 2]), st.data())
def test_contains_agrees_with_python_ranges(bound, step, data):
    near_bounds = st.sampled_from([0, bound, -bound, 256, 65536]).flatmap(
        lambda centre: st.integers(centre - 2, centre + 2)
    )
    entries = data.draw(st.lists(near_bounds, min_size=1, max_size=8))
    is_state = vb.Space(1, -bound, bound, step).contains(np.array(entries)[:, None])
    assert is_state.tolist() == [entry in range(-bound, bound + 1, step) for entry in entries]


@pytest.mark.parametrize("entry", [301, -301, 65536, 0.5, np.nan])
def test_as_states_rejects_an_entry_outside_wide_bounds(entry):
    with pytest.raises(vb.InputError, match=r"Entry 1 .* from -300 to 300"):
        vb.Space(2, -300, 300).as_states([0, entry])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ((0, 0, 1), "dimension must be .* got 0"),
        ((2, 0, 32768), "high must be integers from -32,768 to 32,767, got 32768"),
        ((2, -(10**30), 1), "low must be integers"),
        ((2, 0.5, 1), "low must be integers .* got 0.5"),
        ((2, np.nan, 1), "low must be integers"),
        ((2, "a", 1), "low must be integers"),
        ((2, 3, 1), "low=3 and high=1"),
        ((2, [0, 0, 0], 1), r"low must be one number or 2 numbers, got shape \(3,\)"),
        ((2, 0, 3, 2), "multiple of step=2, got 3"),
        ((2, 0, 3, 3), "step must be .* got 3"),
    ],
)
def test_invalid_arguments_are_named_with_their_value(arguments, expected_message):
    with pytest.raises(vb.InputError, match=expected_message):
        vb.Space(*arguments)


def test_nearest_rounds_and_clips_in_a_wide_space():
    assert vb.Space(3, -1000, 1000).nearest([999.6, -5e9, 200.2]).tolist() == [[1000, -1000, 200]]


def test_only_entries_of_up_to_256_levels_have_one_hot_features():
    space = vb.Space(3, [0, -1000, 1], [2, 1000, 2])
    assert space.features(np.array([[2, 500, 1]])).tolist() == [[1, 0.5, -1, 0, 0, 1, 1, 0]]
