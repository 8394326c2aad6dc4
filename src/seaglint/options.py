"""Options travel in named groups. A group is a dataclass; callers give its fields as keywords."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from typing import Any, TypeVar

T = TypeVar("T")
_ENTRY = re.compile(r"^    (\w+): .*(?:\n {8}.*)*", re.MULTILINE)


def flatten_groups(*left_out: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Offer each parameter that is a group as the group's fields, to callers, `help` and the command line."""

    def flat(function: Any) -> Iterator[inspect.Parameter]:
        for parameter in inspect.signature(function).parameters.values():
            if is_dataclass(parameter.annotation):
                yield from (field.replace(kind=field.KEYWORD_ONLY) for field in flat(parameter.annotation))
            elif parameter.name not in left_out:
                yield parameter

    def groups(function: Any, keywords: dict[str, Any]) -> dict[str, Any]:
        """The groups that `function` takes, built from the `keywords` that they use up."""
        built = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if is_dataclass(group := parameter.annotation) and isinstance(group, type):
                inner = groups(group, keywords)
                own = {
                    field.name: keywords.pop(field.name) for field in flat(group) if field.name in keywords
                }
                built[name] = group(**inner, **own)
        return built

    def described(function: Any) -> Iterator[str]:
        """The docstring's entry for each field of the groups that `function` takes."""
        for parameter in inspect.signature(function).parameters.values():
            if is_dataclass(group := parameter.annotation):
                entries = _ENTRY.finditer(inspect.getdoc(group) or "")
                yield from (entry[0] for entry in entries if entry[1] not in left_out)
                yield from described(group)

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> T:
            built = groups(function, keywords)
            return function(*arguments, **built, **keywords)

        before, heading, after = (inspect.getdoc(function) or "").partition("\n\nReturns:")
        if heading:
            call.__doc__ = "\n".join([before, *described(function)]) + heading + after
        call.__signature__ = inspect.signature(function).replace(parameters=list(flat(function)))  # type: ignore[attr-defined]
        return call

    return decorate
