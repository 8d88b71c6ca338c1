"""A benchmark harness for algorithms that search string landscapes.

Each public name is imported on first use, so that importing the package is fast.
"""

from types import LazyImportType as _LazyImport

lazy from vacuabench.adapters.ask_tell import AskTell as AskTell
lazy from vacuabench.adapters.environments.single import Environment as Environment
lazy from vacuabench.adapters.environments.stable_baselines import Sb3VecEnv as Sb3VecEnv
lazy from vacuabench.adapters.environments.standalone import environment as environment
lazy from vacuabench.adapters.environments.vector import VectorEnvironment as VectorEnvironment
lazy from vacuabench.adapters.episode_rules import EpisodeRules as EpisodeRules
lazy from vacuabench.adapters.episodes import Episodes as Episodes
lazy from vacuabench.adapters.refined import Refined as Refined
lazy from vacuabench.analysis.measure import Measure as Measure
lazy from vacuabench.analysis.measure import Metric as Metric
lazy from vacuabench.analysis.study import Study as Study
lazy from vacuabench.api import census as census
lazy from vacuabench.api import estimate_counts as estimate_counts
lazy from vacuabench.api import frame as frame
lazy from vacuabench.api import report as report
lazy from vacuabench.api import run_suite as run_suite
lazy from vacuabench.core.budget import Budget as Budget
lazy from vacuabench.core.budget import Status as Status
lazy from vacuabench.core.document import Figure as Figure
lazy from vacuabench.core.document import Headline as Headline
lazy from vacuabench.core.document import Plot as Plot
lazy from vacuabench.core.document import Section as Section
lazy from vacuabench.core.document import Series as Series
lazy from vacuabench.core.document import Table as Table
lazy from vacuabench.core.document import Text as Text
lazy from vacuabench.core.ground_truth import CensusPlan as CensusPlan
lazy from vacuabench.core.ground_truth import Classes as Classes
lazy from vacuabench.core.ground_truth import Sampler as Sampler
lazy from vacuabench.core.parameters import parameter as parameter
lazy from vacuabench.core.problem import Hints as Hints
lazy from vacuabench.core.problem import Problem as Problem
lazy from vacuabench.core.space import Space as Space
lazy from vacuabench.engine.box import Box as Box
lazy from vacuabench.engine.landscape import EntryWalk as EntryWalk
lazy from vacuabench.engine.landscape import Landscape as Landscape
lazy from vacuabench.engine.landscape import Walk as Walk
lazy from vacuabench.engine.replay import Replay as Replay
lazy from vacuabench.engine.run import Run as Run
lazy from vacuabench.engine.searcher import Searcher as Searcher
lazy from vacuabench.engine.solutions import Solutions as Solutions
lazy from vacuabench.engine.walkers import Walkers as Walkers
lazy from vacuabench.formats.matrices import read_matrix as read_matrix
lazy from vacuabench.formats.number_files import read_numbers as read_numbers
lazy from vacuabench.ground_truth.census import Census as Census
lazy from vacuabench.ground_truth.count_estimate import CountEstimate as CountEstimate
lazy from vacuabench.interchange.import_solutions import import_solutions as import_solutions
lazy from vacuabench.jit.intrinsics import popcount as popcount
lazy from vacuabench.jit.intrinsics import prefetch as prefetch
lazy from vacuabench.jit.intrinsics import stack_array as stack_array
lazy from vacuabench.jit.kernel import copy as copy
lazy from vacuabench.jit.kernel import kernel as kernel
lazy from vacuabench.jit.random import Random as Random
lazy from vacuabench.jit.random import mix as mix
lazy from vacuabench.jit.struct import Const as Const
lazy from vacuabench.jit.struct import Struct as Struct
lazy from vacuabench.jit.struct import Var as Var
lazy from vacuabench.leaderboard.rank_searcher import rank_searcher as rank_searcher
lazy from vacuabench.measures.bias.spin_scores import bias as bias
lazy from vacuabench.registry.components import problem as problem
lazy from vacuabench.registry.components import searcher as searcher
lazy from vacuabench.registry.hooks import Entry as Entry
lazy from vacuabench.registry.hooks import hookimpl as hookimpl
lazy from vacuabench.rendering.report import Report as Report
lazy from vacuabench.runner.in_process import run as run
lazy from vacuabench.statistics.counts import Count as Count
lazy from vacuabench.storage.result import Result as Result
lazy from vacuabench.storage.store import load as load
lazy from vacuabench.utils.arrays import Array as Array
lazy from vacuabench.utils.arrays import Bools as Bools
lazy from vacuabench.utils.arrays import Floats as Floats
lazy from vacuabench.utils.arrays import Ints as Ints
lazy from vacuabench.utils.arrays import State as State
lazy from vacuabench.utils.arrays import States as States
lazy from vacuabench.utils.arrays import int64 as int64
lazy from vacuabench.utils.errors import ContractError as ContractError
lazy from vacuabench.utils.errors import InputError as InputError
lazy from vacuabench.utils.errors import LayoutError as LayoutError
lazy from vacuabench.utils.errors import RunOver as RunOver
lazy from vacuabench.utils.errors import Skip as Skip
lazy from vacuabench.utils.errors import unknown_choice as unknown_choice
lazy from vacuabench.utils.files import atomic_file as atomic_file
lazy from vacuabench.utils.files import read_text as read_text

__version__ = "0.3.0"
__all__ = sorted(name for name, value in globals().items() if isinstance(value, _LazyImport))
