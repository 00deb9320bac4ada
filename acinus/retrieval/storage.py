"""A model as an npz file of plain arrays, named by their place in it, such as `space.axes`."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_type_hints
from zipfile import BadZipFile

import numpy as np

from acinus.errors import AcinusError
from acinus.retrieval.model import Model


def save(model: Model, path: str | Path) -> None:
    with Path(path).open("wb") as file:
        np.savez(file, allow_pickle=False, **dict(_flatten(model, "")))


def load(path: str | Path) -> Model:
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return _build(Model, arrays, "")
    except (OSError, EOFError, ValueError, TypeError, BadZipFile) as error:
        raise AcinusError("The retrieval model's file is missing or damaged, or holds no model.") from error


def _flatten(part: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in fields(part):
        value = getattr(part, field.name)
        if is_dataclass(value):
            yield from _flatten(value, f"{prefix}{field.name}.")
        elif value is not None:
            yield prefix + field.name, value


def _build(kind: Any, arrays: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for name, hint in get_type_hints(kind).items():
        inner = get_args(hint)[0] if isinstance(hint, UnionType) else hint
        if (array := arrays.get(prefix + name)) is not None:
            values[name] = array if array.ndim else inner(array.item())
        elif any(key.startswith(f"{prefix}{name}.") for key in arrays):
            values[name] = _build(inner, arrays, f"{prefix}{name}.")
    return kind(**values)
