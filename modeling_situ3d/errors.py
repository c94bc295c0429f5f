"""The one exception for mistakes that a user can fix."""

from collections.abc import Collection


class InputError(ValueError):
    """A file, text or setting that cannot be used. The message is one line and names the cause."""


def list_some(items: Collection[object], limit: int = 5) -> str:
    """The first few items, for a message."""
    shown = ", ".join(str(item) for item in list(items)[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def refuse_mismatch(source: object, keys: Collection[str]) -> None:
    if keys:
        raise InputError(f"{source}: weights are missing, unexpected or of another shape: {list_some(sorted(keys), 3)}")
