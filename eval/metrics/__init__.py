"""`evaluate` modules, each beside its card. They import only each other, so they load without the rest of situ3d."""

from pathlib import Path

_FOLDER = Path(__file__).parent
METRICS = tuple(sorted(card.stem for card in _FOLDER.glob("*.md")))


def metric_path(name: str) -> str:
    """The path to give `evaluate.load` for one of `METRICS`."""
    if name not in METRICS:
        raise ValueError(f"no metric named {name!r}; there are {', '.join(METRICS)}")
    return str(_FOLDER / f"{name}.py")
