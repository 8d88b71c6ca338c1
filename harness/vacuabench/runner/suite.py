"""A campaign as its user describes it, in a TOML file, in options or in Python."""

import re
import reprlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import pydantic
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from vacuabench.core.budget import DEFAULT_STORAGE_MB, Budget
from vacuabench.formats.spec import normalize_key, parse_integer
from vacuabench.registry.standard import list_standard_suites
from vacuabench.utils.errors import InputError, unknown_choice
from vacuabench.utils.files import is_stream, read_text

_MAX_FILE_LENGTH = 10**7
_DEEPLY_DOTTED_KEY = re.compile(r"(?:\.[^.=,\n#]*+){100}")
"""tomllib's memory grows with the square of the number of parts in a dotted key."""
_PLURAL_KEYS = {"problem": "problems", "searcher": "searchers", "case": "cases"}


def _convert_to_integer(value: Any) -> Any:
    integer = parse_integer(str(value))
    return str(value) if integer is None else integer


def _convert_from_numpy(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _convert_to_list(value: Any) -> Any:
    value = _convert_from_numpy(value)
    return value if isinstance(value, list | tuple | range) else [value]


def _flatten_sweep(sweep: Any) -> Any:
    """Restore dotted keys: TOML reads `problem.n` as a table `problem` with the key `n`."""
    if not isinstance(sweep, Mapping):
        return sweep
    flat_sweep: dict[str, Any] = {}
    for key, values in sweep.items():
        if normalize_key(str(key)) in ("problem", "searcher") and isinstance(values, Mapping):
            flat_sweep |= {f"{key}.{name}": inner_values for name, inner_values in values.items()}
        else:
            flat_sweep[key] = values
    return flat_sweep


_Integer = Annotated[int, BeforeValidator(_convert_to_integer)]
_Count = Annotated[_Integer, Field(ge=1)]
_NonEmptyList = Annotated[list[Any], BeforeValidator(_convert_to_list), Field(min_length=1)]
_SeedList = Annotated[list[_Integer], BeforeValidator(_convert_from_numpy), Field(min_length=1)]
_Sweep = Annotated[dict[str, _NonEmptyList], BeforeValidator(_flatten_sweep)]


class CallerComponent(NamedTuple):
    """A problem or searcher whose paths are relative to the working directory, not to the suite."""

    value: Any


class SuiteCase(BaseModel):
    """Problems × searchers × sweeps × instances × seeds. A setting that is None is inherited."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    problems: _NonEmptyList | None = None
    searchers: _NonEmptyList | None = None
    sweep: _Sweep | None = None
    seeds: _Count | _SeedList | None = None
    """A number of seeds, counted from 0, or the seeds themselves."""
    instances: _Count | None = None
    evals: _Count | None = None
    seconds: float | None = None
    goal: _Count | None = None
    storage_mb: float | None = None

    @property
    def budget(self) -> Budget:
        storage_mb = DEFAULT_STORAGE_MB if self.storage_mb is None else self.storage_mb
        return Budget(self.evals, self.seconds, self.goal, storage_mb)

    @property
    def explicit_settings(self) -> dict[str, Any]:
        """The settings that are not None."""
        settings = {key: getattr(self, key) for key in SuiteCase.model_fields}
        return {key: value for key, value in settings.items() if value is not None}

    def merge_settings(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Return the explicit settings with `overrides` applied. Sweeps are merged by key."""
        settings = self.explicit_settings | dict(overrides)
        if self.sweep and overrides.get("sweep"):
            settings["sweep"] = self.sweep | overrides["sweep"]
        return settings


class Suite(SuiteCase):
    """Several cases, and the settings that they inherit."""

    name: str = ""
    description: str = ""
    version: _Count = 1
    cases: list[SuiteCase] = []
    board: dict[str, Any] = {}
    """How a leaderboard scores it."""
    base_directory: Path = Path()
    """The directory to which the paths in its specs are relative."""

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], message_prefix: str = "") -> Self:
        """Validate `settings`. Raises `InputError`, starting with `message_prefix`, if invalid."""
        try:
            return cls.model_validate(_normalize_keys(settings, cls))
        except pydantic.ValidationError as error:
            detail = error.errors()[0]
            # Cases are numbered from 1, and pydantic's names for the members of unions are dropped.
            key = ".".join(
                str(part + 1 if isinstance(part, int) else part)
                for part in detail["loc"]
                if "[" not in str(part)
            )
            value = reprlib.repr(detail["input"])
            raise InputError(f"{message_prefix}{key} = {value}: {detail['msg']}.") from None
        except InputError as error:
            raise InputError(f"{message_prefix}{error}") from None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a TOML file. Raises `InputError` if it is not a valid suite."""
        text = read_text(path)
        if len(text) > _MAX_FILE_LENGTH or _DEEPLY_DOTTED_KEY.search(text):
            raise InputError(f"{path} is too long, or too deeply nested, to be a suite.")
        try:
            settings = tomllib.loads(text)
        except RecursionError:
            raise InputError(f"{path} is too deeply nested to be a suite.") from None
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
        settings["base_directory"] = Path() if is_stream(path) else path.parent
        return cls.from_settings(settings, f"{path}: ")

    @classmethod
    def find(cls, name_or_path: str | Path | None) -> Self:
        """Read a suite from a file, or a standard suite by its name. None gives an empty suite."""
        if name_or_path is None:
            return cls()
        standard_suites = list_standard_suites()
        if str(name_or_path) in standard_suites:
            return cls.read(standard_suites[str(name_or_path)])
        path = Path(name_or_path)
        if not (path.suffix or path.exists()):
            raise unknown_choice("suite", str(name_or_path), standard_suites)
        return cls.read(path)

    @property
    def closing_notice(self) -> str:
        """The notice that a case without limits gets the default time limit, or ""."""
        open_budgets = (case.budget for case in self.resolve_cases() if case.budget.is_open)
        return next((budget.closing_notice for budget in open_budgets), "")

    def with_overrides(self, settings: Mapping[str, Any]) -> Self:
        """Return a copy in which those of `settings` that are not None apply to every case."""
        given_settings = {key: value for key, value in settings.items() if value is not None}
        overrides = Suite.from_settings(given_settings).explicit_settings
        for key in overrides.keys() & {"problems", "searchers"}:
            overrides[key] = list(map(CallerComponent, overrides[key]))
        cases = [case.model_copy(update=case.merge_settings(overrides)) for case in self.cases]
        return self.model_copy(update=self.merge_settings(overrides) | {"cases": cases})

    def resolve_cases(self) -> list[SuiteCase]:
        """Return each case with the settings that it inherits."""
        return [
            SuiteCase.model_construct(**self.merge_settings(case.explicit_settings))
            for case in self.cases or [SuiteCase()]
        ]


def _normalize_keys(settings: Any, model: type[SuiteCase]) -> Any:
    """Accept keys in any letter case and in the singular, and suggest one for a mistyped key."""
    if not isinstance(settings, Mapping):
        return settings
    normalized: dict[str, Any] = {}
    for original_key, value in settings.items():
        key = normalize_key(original_key)
        key = _PLURAL_KEYS.get(key, key)
        if key not in model.model_fields:
            valid_keys = [name for name in model.model_fields if name != "base_directory"]
            raise unknown_choice("setting", original_key, valid_keys)
        if key in normalized:
            raise InputError(f"'{key}' is given twice.")
        if key == "cases":
            value = [_normalize_keys(case, SuiteCase) for case in _convert_to_list(value)]
        normalized[key] = value
    return normalized
