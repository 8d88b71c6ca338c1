"""A kernel that was compiled for one value of a `Const` field is a template for other values."""

import numba

import vacuabench as vb
from support import run_python, write_file

POWERS_MODULE = """
import sys
import vacuabench as vb
from numba.core import event


class Power(vb.Struct):
    exponent: vb.Const[int]
    factor: vb.Const[float]
    is_negated: vb.Const[bool]

    @vb.kernel
    def evaluate(self, base):
        result = -self.factor if self.is_negated else self.factor
        for _ in range(self.exponent):
            result *= base
        return result


class Pair(vb.Struct):
    first: Power
    second: Power

    @vb.kernel
    def evaluate(self, base):
        return self.first.evaluate(base), self.second.evaluate(base)


def main():
    with event.install_recorder("numba:compile") as compilations:
        powers = [
            Power(exponent=int(text), factor=0.5, is_negated=text == "3") for text in sys.argv[1:]
        ]
        for first, second in zip(powers[::2], powers[1::2]):
            print(*Pair(first=first, second=second).evaluate(2.0), end=" ")
    print("compiled" if compilations.buffer else "cached")
"""


class Scale(vb.Struct):
    factor: vb.Const[int]


@numba.njit
def read_factor_with_njit(scale):
    return scale.factor


@vb.kernel
def read_factors(scale, scale_tuple):
    return scale.factor, scale_tuple[0].factor, read_factor_with_njit(scale)


def test_other_constants_give_their_own_results_without_recompiling(tmp_path):
    write_file(tmp_path / "powers.py", POWERS_MODULE)

    def run_powers(*exponents):
        environment = {"VACUABENCH_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
        process = run_python("-c", "import powers; powers.main()", *exponents, **environment)
        return process.stdout.split()

    assert run_powers(2, 2) == ["2.0", "2.0", "compiled"]
    # Two values in one kernel, a second instantiation in one process, and the original code.
    expected_output = ["-4.0", "16.0", "8.0", "8.0", "2.0", "2.0", "cached"]
    assert run_powers(3, 5, 4, 4, 2, 2) == expected_output
    assert run_powers(3, 5, 4, 4, 2, 2) == expected_output


def test_constant_is_correct_in_a_tuple_and_in_an_njit_function():
    for factor, tuple_factor in [(2, 2), (3, 2), (5, 7)]:
        factors = read_factors(Scale(factor=factor), (Scale(factor=tuple_factor),))
        assert factors == (factor, tuple_factor, factor)
