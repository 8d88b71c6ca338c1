"""Score files, with one summary per run: baselines of the gate, and leaderboard entries."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import pydantic

from vacuabench.core.budget import Budget, Status
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import read_text, write_text

FORMAT_VERSION = 1

type _Count = Annotated[int, pydantic.Field(ge=0, le=2**63)]
type _Cost = Annotated[float, pydantic.Field(ge=0, le=1e30)]


class RunSummary(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    """One run in a score file: small enough to commit, and sufficient to compare and replay it."""

    problem: str
    searcher: str
    seed: int
    budget: Budget
    status: Status
    reason: str = ""
    white_box: bool = False
    moves: str = ""
    evaluations: _Count = 0
    seconds: _Cost = 0.0
    contended: bool = False
    """Whether the run waited for a CPU, which makes its times unreliable."""
    classes: _Count = 0
    target: _Count = 0
    """The number of classes or separated solutions that the run aimed at, or 0."""
    progress: _Count = 0
    """How many of the `target` it found."""
    target_evaluations: _Cost = 0.0
    target_seconds: _Cost = 0.0
    """The cost of the target, or of the whole run if it missed it. Pre-training is included."""
    counts: list[_Count] | None = None
    """The class count at each checkpoint that the run reached. None in files of release 0.1."""
    measured: dict[str, float] = {}
    """The metrics that measures observed, by name."""
    metric_errors: dict[str, str] = {}
    """The error message for each metric whose measure failed on this run."""
    values: str = ""
    """A digest of the problem's values on the probe states. Empty in files of release 0.1."""
    definition: str = ""
    """A digest of the problem's code, parameters and input files. Empty before release 0.3."""
    searcher_version: str = ""
    """The version of a built-in searcher that ran on a user's problem. Otherwise empty."""
    digest: str = ""
    """A digest of the solutions, and of the evaluations at which they were found."""
    cpu: str = ""
    calibration_seconds: _Cost | None = None

    # The remaining fields are set on leaderboards only.
    separated_counts: list[_Count] | None = None
    """The number of separated solutions at each checkpoint, if the leaderboard counts them."""
    timed_counts: list[_Count] | None = None
    """On the seconds track, the count at each checkpoint of the anytime score."""
    best_values: list[float] = []
    """The highest value at each checkpoint before the first solution."""
    size: _Count | None = None
    first_evaluations: _Cost | None = None
    """The problem's size and the cost of the first solution, on a leaderboard with scaling."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        """Release 0.1 stored the bias metrics under the key `bias`."""
        if isinstance(data, dict) and isinstance(data.get("bias"), dict):
            measured = {f"bias: {name}": value for name, value in data["bias"].items()}
            return {"measured": measured} | data
        return data

    @property
    def reached_target(self) -> bool:
        """Whether the run has a target and reached it."""
        return self.progress >= self.target > 0


def format_scores(summaries: Iterable[RunSummary]) -> str:
    """Return the text of a score file. Each run is one line, which keeps diffs readable."""
    lines = ",\n".join(summary.model_dump_json(exclude_defaults=True) for summary in summaries)
    return f'{{"format": {FORMAT_VERSION}, "scores": [\n{lines}\n]}}\n'


def write_scores(summaries: Iterable[RunSummary], path: Path) -> None:
    """Write a score file atomically."""
    write_text(path, format_scores(summaries))


def read_scores(path: Path) -> list[RunSummary]:
    """Read a score file. Raises `InputError` if it is not one."""
    return validate_scores(parse_json_object(read_text(path), path), path)


def parse_json_object(text: str, source_path: Path) -> dict[str, object]:
    """Return the JSON object in `text`, or an empty one if `text` is another JSON value.

    Raises:
        InputError: If `text` is not JSON. The message names `source_path`.
    """
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source_path} is not valid JSON: {error}.") from None
    return data if isinstance(data, dict) else {}


def validate_scores(data: dict[str, object], source_path: Path) -> list[RunSummary]:
    """Return the summaries in the parsed JSON of a score file.

    Raises:
        InputError: If `data` is not a valid score file. The message names `source_path`.
    """
    if data.get("format") != FORMAT_VERSION:
        raise InputError(
            f"{source_path} is not a score file in format {FORMAT_VERSION}, as `export --baseline` "
            "writes it."
        )
    try:
        return pydantic.TypeAdapter(list[RunSummary]).validate_python(data.get("scores"))
    except pydantic.ValidationError as error:
        raise InputError(f"{source_path}: score {format_validation_error(error)}.") from None


def format_validation_error(error: pydantic.ValidationError) -> str:
    """Return the location and the message of the first error that pydantic found."""
    first_error = error.errors()[0]
    return f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}"
