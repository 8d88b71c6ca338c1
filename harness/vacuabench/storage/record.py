"""The record of a run: everything apart from its arrays. It is the header of the run file."""

import datetime
import platform
import sys
from enum import StrEnum
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator

from vacuabench.core.budget import Budget, Status
from vacuabench.core.parameters import format_spec_without, get_recorded_settings
from vacuabench.core.problem import Problem, get_problem_size
from vacuabench.formats.spec import format_value, parse_value
from vacuabench.registry.versions import ComponentVersion, is_user_code
from vacuabench.storage.hardware import Hardware
from vacuabench.storage.parameter_values import ParameterValue, resolve_parameters
from vacuabench.utils import cpu_wait

_RECORDED_LIBRARIES = ("vacuabench", "numpy", "numba", "torch", "pygad")


class Failure(StrEnum):
    """The kind of error that ended a failed run."""

    EXCEPTION = "exception"
    CONTRACT = "contract"
    """The searcher or the problem violated a rule of its interface."""
    HANG = "hang"
    CRASH = "crash"
    MEMORY = "memory"


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Component(_FrozenModel):
    """A problem or a searcher at the time of a run."""

    name: str
    spec: str
    parameters: dict[str, str]
    """Every parameter as spec text, defaults included."""
    resolved: dict[str, bool | int | float | str] = {}
    """The values that `parameters` does not give: defaults of None as they were resolved, and text
    that looks like a number."""
    version: str
    """A digest of its code, its libraries, the engine, and the files that its parameters name."""
    input_files: str = ""
    """A digest of only the files that its parameters name."""
    code_version: str = ""
    """`version` without `input_files`. Empty in runs before release 0.3 that had input files."""
    observed: dict[str, str] = {}
    """Digests of the directories that its parameters name, and of a problem's probe values."""
    is_user_code: bool = False
    superseded_at: str = ""
    """The start of the campaign whose results showed that this is an earlier version, or ""."""

    @model_validator(mode="before")
    @classmethod
    def _derive_code_version(cls, data: Any) -> Any:
        """Add `code_version` to records before release 0.3. Without input files it is `version`."""
        if isinstance(data, dict) and not data.get("input_files"):
            return {"code_version": data.get("version")} | data
        return data

    def get_values(self) -> dict[str, ParameterValue]:
        """Return every parameter as a number, a flag, a text or None, with defaults resolved."""
        values = {key: parse_value(text) for key, text in self.parameters.items()}
        return values | self.resolved


class ProblemRecord(Component):
    """A problem at the time of a run."""

    size_name: str
    size: int
    facts: dict[str, int | float | str]
    family: str
    """The spec without the instance seed."""
    ladder: str
    """The spec without the instance seed and the size, which names the size series."""
    separation: int
    is_binary: bool
    classes_only: bool = False
    """Whether its runs store one state for each class, so that no statistic of states applies."""
    definition: str = ""
    """See `ComponentVersion.definition`. Empty in runs of release 0.2 or earlier."""

    @classmethod
    def from_version(cls, version: ComponentVersion, was_run: bool) -> Self:
        """Describe a problem. Unless it `was_run` in this process, it is not built or probed."""
        problem: Any = version.component
        size_name, size = get_problem_size(problem)
        return cls(
            **_describe_component(version, was_run),
            resolved=resolve_parameters(problem, problem if was_run else None),
            size_name=size_name,
            size=size,
            facts=dict(problem.facts()) if was_run else {},
            family=format_spec_without(problem, "instance"),
            ladder=format_spec_without(problem, "instance", *problem.size_parameters),
            separation=problem.extras().get("separation", 0),
            is_binary=problem.space.is_binary,
            classes_only=problem.classes_only,
            definition=version.definition,
        )


class SearcherRecord(Component):
    """A searcher at the time of a run."""

    white_box: bool = False
    looked_inside: str = ""
    """The access to the problem for which a black-box searcher was marked as white-box."""

    @classmethod
    def from_version(
        cls, version: ComponentVersion, problem: Problem | None, white_box_access: str
    ) -> Self:
        """Describe a searcher.

        Args:
            version: The searcher and its version.
            problem: The problem that it searched, or None unless it was run in this process.
            white_box_access: How it read the problem, if it did.
        """
        white_box = getattr(version.component, "white_box", False) or bool(white_box_access)
        return cls(
            **_describe_component(version, was_run=problem is not None),
            resolved=resolve_parameters(version.component, problem),
            white_box=white_box,
            looked_inside=white_box_access,
        )


class _ParsedComponent(NamedTuple):
    data: dict[str, Any]
    component: Component


_last_parsed_components: dict[type[Component], _ParsedComponent] = {}
"""The problem and the searcher that were parsed last, each with a copy of its data."""


class Cost(_FrozenModel):
    """An amount of search, in both units."""

    evaluations: int
    seconds: float


class SamplingStart(Cost):
    """The counts of a run when its searcher called `run.begin_sampling()`."""

    solutions: int
    classes: int


class AgentActivity(_FrozenModel):
    """Which process stepped a standalone environment, and when."""

    process: str
    """A digest of the host and the ID of the process that chose the actions."""
    start: float
    """The Unix time of the first reset."""
    end: float
    """The Unix time of the last reset or step."""


class Record(_FrozenModel):
    """Everything that is known about a run apart from its arrays."""

    identity: str
    """Equal for two runs of the same code, specs, seed and budget."""
    problem: ProblemRecord
    searcher: SearcherRecord
    seed: int
    budget: Budget
    status: Status
    reason: str = ""
    failure: Failure | None = None
    location: str = ""
    """The file, line and source of the plugin at which the run failed."""
    traceback: str = ""
    overran: bool = False
    """Whether the searcher caught `RunOver` and continued."""
    outside: bool = False
    """Whether an external program drove the search, so that the seed does not determine it."""
    is_repeatable: bool = False
    """Whether the searcher claims to repeat exactly, and did not read the clock."""
    reads_budget: bool | None = None
    """Whether the searcher read its budget, so that the run may depend on it. None if unknown."""
    moves: str = ""
    evaluations: int = 0
    seconds: float = 0.0
    cpu_wait_seconds: float | None = None
    """The part of `seconds` in which the search waited for a CPU. None if that is unknown."""
    solutions: int = 0
    classes: int = 0
    setup_seconds: float = 0.0
    compile_seconds: float = 0.0
    verify_seconds: float = 0.0
    calibration_seconds: float | None = None
    """The time of a fixed kernel, measured right after the search."""
    pretraining: Cost | None = None
    sampling_start: SamplingStart | None = None
    agent_activity: AgentActivity | None = None
    started: str
    campaign_started: str = ""
    """The start of the command that executed the run. Empty if it was not part of a campaign."""
    versions: dict[str, str]
    hardware: Hardware
    gpu: str = ""
    """The GPUs on which torch or JAX allocated memory during the run."""

    @field_validator("problem", "searcher", mode="before")
    @classmethod
    def _share_component(cls, data: Any, info: ValidationInfo) -> Any:
        """Let consecutive runs share equal components, which saves time and memory."""
        if not isinstance(data, dict):
            return data
        component_type = ProblemRecord if info.field_name == "problem" else SearcherRecord
        last_parsed = _last_parsed_components.get(component_type)
        if last_parsed is None or last_parsed.data != data:
            component = component_type.model_validate(data)
            last_parsed = _ParsedComponent(component.model_dump(include=set(data)), component)
            _last_parsed_components[component_type] = last_parsed
        return last_parsed.component

    @model_validator(mode="before")
    @classmethod
    def _derive_outside(cls, data: Any) -> Any:
        """Release 0.1 did not store `outside`, but had only two kinds of external run."""
        if isinstance(data, dict) and isinstance(data.get("searcher"), dict):
            is_import = data.get("status") == "imported"
            return {"outside": is_import or data["searcher"].get("name") == "gymnasium"} | data
        return data

    @property
    def is_contended(self) -> bool:
        """Whether the search waited for a CPU for so long that its time is not comparable."""
        return cpu_wait.is_contended(self.cpu_wait_seconds, self.seconds)

    @property
    def campaign_time(self) -> str:
        """The start of the run's campaign, or of the run itself, as text that sorts."""
        return self.campaign_started or self.started

    def get_pretraining_cost(self, unit: str) -> Any:
        """Return the "evaluations" or the "seconds" of any pretraining, which costs include."""
        return getattr(self.pretraining, unit) if self.pretraining else 0

    def to_summary(self) -> dict[str, Any]:
        """Return the flat form that `run --json` prints."""
        fields = ("seed", "status", "reason", "evaluations", "seconds", "solutions", "classes")
        specs = {"problem": self.problem.spec, "searcher": self.searcher.spec}
        return specs | {name: getattr(self, name) for name in fields}


def format_current_time() -> str:
    """Return the time in UTC, as text that sorts."""
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


def get_loaded_versions() -> dict[str, str]:
    """Return the versions of Python and of those loaded libraries that can change a result."""
    versions = {"python": platform.python_version()}
    for name in _RECORDED_LIBRARIES:
        if name in sys.modules:
            versions[name] = str(sys.modules[name].__version__)
    return versions


def _describe_component(version: ComponentVersion, was_run: bool) -> dict[str, Any]:
    component = version.component
    settings = get_recorded_settings(component)
    return {
        "name": component.name,
        "spec": component.spec,
        "parameters": {key: format_value(value) for key, value in settings.items()},
        "version": version.version,
        "input_files": version.input_files,
        "code_version": version.code_version,
        "observed": version.compute_observations() if was_run else {},
        "is_user_code": is_user_code(component),
    }
