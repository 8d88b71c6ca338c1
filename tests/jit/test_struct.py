"""Fields and kernel methods of a struct, from Python and in compiled code."""

import pickle

import numpy as np
import pytest

import vacuabench as vb


class Counter(vb.Struct):
    step: vb.Const[float]
    total: vb.Var[float]
    history: vb.Var[vb.Floats]

    @vb.kernel
    def advance(self):
        for index in range(len(self.history)):
            self.total += self.step
            self.history[index] = self.total


class Accumulator(vb.Struct):
    total: vb.Var[float] = 0.0

    @vb.kernel
    def add_product(self, first: int, second: int = 1):
        self.total += first * second

    @vb.kernel
    def add_rate(self, *, rate: float):
        self.total += rate


@pytest.fixture
def counter():
    return Counter(step=1.0, total=0.0, history=np.zeros(3))


@pytest.mark.parametrize("step", [0.25, 0.75])
def test_python_and_kernels_see_the_same_fields(step):
    counter = Counter(step=step, total=1.0, history=np.zeros(3))
    counter.advance()
    assert counter.history.tolist() == [1 + step, 1 + 2 * step, 1 + 3 * step]
    counter.total += 10
    counter.advance()
    assert counter.total == 11 + 6 * step


def test_fast_path_of_a_method_accepts_every_form_of_call():
    accumulator = Accumulator()
    for _ in range(300):
        accumulator.add_product(2, 3)
        accumulator.add_product(np.int8(2), second=3)
        accumulator.add_product(4)
        accumulator.add_product(0.5, 1)
        accumulator.add_rate(rate=0.25)
    assert accumulator.total == 300 * 16.75


def test_unknown_and_missing_fields_are_named():
    with pytest.raises(TypeError, match=r"unknown fields \['stride'\], missing fields \['step'\]"):
        Counter(stride=1.0, total=0.0, history=np.zeros(3))


def test_array_field_must_be_contiguous():
    with pytest.raises(TypeError, match=r"'history' must be .* a C-contiguous array"):
        Counter(step=1.0, total=0.0, history=np.zeros(4)[::2])


def test_field_without_var_is_immutable(counter):
    with pytest.raises(AttributeError, match="'step' is immutable"):
        counter.step = 2.0


def test_mutable_array_keeps_its_dtype(counter):
    with pytest.raises(TypeError, match=r"'history' must keep its type .*float64.* got .*int64"):
        counter.history = np.zeros(3, np.int64)


def test_struct_cannot_be_pickled(counter):
    with pytest.raises(vb.ContractError, match="cannot be copied"):
        pickle.dumps(counter)
