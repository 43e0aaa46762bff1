"""A learning run's history, as it is stored."""

from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel


def as_json(value: Any) -> Any:
    """An event, or a part of one, as JSON. A dataclass loses the fields that are None."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {name: as_json(part) for name, part in parts.items() if part is not None}
    if isinstance(value, dict):
        return {str(name): as_json(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part) for part in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars.
        return value.tolist()
    return value if isinstance(value, str | int | float) else str(value)
