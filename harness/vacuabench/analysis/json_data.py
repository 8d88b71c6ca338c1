"""Conversion of the values that measures compute to plain data for JSON."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from vacuabench.storage.record import Record


def to_json_data(value: Any) -> Any:
    """Convert dataclasses, models, mappings and tuples to dicts and lists, recursively.

    A dataclass field with the metadata `{"json": False}` is omitted. Arrays are left as they are.
    An object with a `to_json_data` method is replaced by its result.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return list(map(to_json_data, value))
    if hasattr(value, "to_json_data"):
        return to_json_data(value.to_json_data())
    if dataclasses.is_dataclass(value):
        names = (
            field.name for field in dataclasses.fields(value) if field.metadata.get("json", True)
        )
        return {name: to_json_data(getattr(value, name)) for name in names}
    if isinstance(value, Record):
        return value.to_summary()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return {str(key): to_json_data(item) for key, item in value.items()}
    return value
