"""Plugins that use deferred annotations, aliases, generic classes and lazy imports."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, Literal, NewType

import numpy as np
import pydantic
import pytest

import vacuabench as vb
from support import run_cli, run_python, write_file

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

type Steps = int
type Positive[T] = Annotated[T, pydantic.Field(gt=0)]
type Optional[T] = T | None
type Mode = Literal["fast", "slow"]
type File = Path
Count = NewType("Count", int)


class GenericBase[T](vb.Searcher):
    inherited: T = 1


class Declared(GenericBase[Positive[int]]):
    alias: Steps = vb.parameter(1, ge=1)
    annotated: Annotated[int, pydantic.Field(ge=1)] = 1
    nested: Optional[Positive[Steps]] = None
    around_union: Annotated[int | Literal["all"] | None, pydantic.Field(ge=1)] = None
    own_bounds: Annotated[int, vb.parameter(ge=1)] = 1
    new_type: Count = vb.parameter(1, ge=1)
    final: Final[int] = vb.parameter(1, ge=1)
    quoted: "Positive[int]" = 1  # noqa: UP037
    mode: Optional[Mode] = None
    file: File | None = None
    table: NDArray[np.float64] | None = None
    sizes: Sequence[int] = ()
    _private: NDArray | None = None


BOUNDED_KEYS = [
    "inherited",
    "alias",
    "annotated",
    "nested",
    "around_union",
    "own_bounds",
    "new_type",
    "final",
    "quoted",
]


@pytest.mark.parametrize("key", BOUNDED_KEYS)
def test_wrapped_integer_types_are_parsed_and_bounded(key):
    assert Declared(**{key: "1e3"}).settings[key] == 1000
    with pytest.raises(vb.InputError, match=f"{key}=-3"):
        Declared(**{key: "-3"})


def test_aliases_of_choices_and_paths_act_as_the_plain_types():
    searcher = Declared(mode="FAST", file="~/x", around_union="all")
    assert searcher.mode == "fast"
    assert searcher.file == Path.home() / "x"
    assert searcher.around_union == "all"


def test_parameter_types_may_be_imported_under_type_checking():
    searcher = Declared(table=np.ones(2), sizes="[1, 2]")
    assert searcher.table.tolist() == [1, 1]
    assert list(searcher.sizes) == [1, 2]


def test_generic_struct_takes_field_types_from_its_values():
    class Accumulator[T](vb.Struct):
        weights: vb.Var[NDArray[np.float64]]
        step_count: vb.Const[Steps]
        total: vb.Var[T]

        @vb.kernel
        def add_weights(self, factors: NDArray) -> None:
            for index in range(self.step_count):
                self.total += self.weights[index] * factors[index]

    accumulator = Accumulator[float](weights=np.zeros(2), step_count=2, total=0.5)
    accumulator.weights = np.array([1.0, 2.0])
    accumulator.add_weights(np.array([10.0, 100.0]))
    assert accumulator.total == 210.5


PLUGIN_SOURCE = """
from typing import TYPE_CHECKING, Annotated
import pydantic
import vacuabench as vb
lazy import math
lazy import step_settings
lazy from step_settings import STEP_COUNT
if TYPE_CHECKING:
    from nowhere import Unknown

type Positive[T] = Annotated[T, pydantic.Field(gt=0)]
type Factor = Positive[int]

class Limit[T](vb.Struct):
    factor: T
    offset: Factor = 1

    @vb.kernel
    def compute_limit(self) -> Unknown:
        return self.factor * STEP_COUNT + step_settings.STEP_COUNT + self.offset

@vb.kernel
def evaluate_repeatedly(walkers: Unknown, limit: Limit[int]):
    for _ in range(limit.compute_limit()):
        walkers.value(0)

class Modern[T: int](vb.Searcher):
    factor: Factor = 1
    extra: T = 0
    _cache: Unknown | None = None

    def search(self, run: Unknown):
        evaluate_repeatedly(run.walkers(), Limit(factor=math.isqrt(self.factor) + self.extra))
"""
# The campaign comes first, so that the lazy names are still unresolved when they are pickled.
CAMPAIGN_SOURCE = """
searcher = Modern(factor="9", extra="1")
(result,) = vb.run_suite(problems="adk:n=20", searchers=searcher, evals=1000)
print(result.evaluations, result.record.traceback)
print(vb.run("adk:n=20", searcher, evals=1000).evaluations)
"""


def test_plugin_file_runs_in_a_worker():
    write_file("step_settings.py", "STEP_COUNT = 10")
    write_file("modern.py", PLUGIN_SOURCE)
    output = run_cli("run", "-p", "adk:n=20", "-s", "modern.py:factor=9", "--evals", 1000, "--json")
    (row,) = json.loads(output.stdout)
    assert row["evaluations"] == 41


@pytest.mark.parametrize("origin", ["script", "notebook"])
def test_class_from_main_runs_in_process_and_in_a_worker(origin):
    write_file("step_settings.py", "STEP_COUNT = 10")
    source = PLUGIN_SOURCE + CAMPAIGN_SOURCE
    arguments = [write_file("script.py", source)] if origin == "script" else ["-c", source]
    process = run_python(*arguments)
    assert process.stdout.split() == ["51", "51"], process.stderr
