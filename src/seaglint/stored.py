"""Tags for the types that a model file holds, so that renaming a class or field never touches the format."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T", bound=type)


class Stored(NamedTuple):
    kind: type
    tag: str
    keys: Mapping[str, str]
    """Each field's name in the file."""


BY_TAG: dict[str, Stored] = {}
BY_TYPE: dict[type, Stored] = {}


def stored(tag: str, /, **keys: str) -> Callable[[T], T]:
    """Let a dataclass be saved with a model. A field added later needs a default, which older files get."""

    def register(kind: Any) -> Any:
        if set(keys) != {field.name for field in fields(kind)}:
            raise TypeError(f"{kind.__name__}: @stored needs a key for each field, and no other.")
        BY_TAG[tag] = BY_TYPE[kind] = Stored(kind, tag, keys)
        return kind

    return register
