"""A benchmark's figures with what they were measured on, as JSON and as a table."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from situ3d.modeling.files import write_whole

from .intervals import Figure


@dataclass(frozen=True)
class Report:
    """
    Attributes:
        inputs: What was scored and what it was given, in words.
        scores: For "model", "baseline" and, if it ran, "wrong_room" and "gain_over_wrong_room": figures by metric.
            A part of the benchmark is `metric/part`.
        unavailable: Metrics that could not run here, each with its remedy.
        folder: Where the predictions and this report are saved.
    """

    benchmark: str
    split: str
    protocol: str | None
    examples: int
    scans: int
    inputs: dict[str, str]
    scores: dict[str, dict[str, Figure]]
    notes: list[str] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)
    folder: str | None = None

    @property
    def published(self) -> dict[str, dict[str, float]]:
        return dict(yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes()).get(self.benchmark, {}))

    def saved(self) -> "Report":
        if self.folder is not None:
            text = json.dumps(self.to_dict(), indent=1) + "\n"
            write_whole(Path(self.folder, "report.json"), lambda partial: partial.write_text(text))
        return self

    def to_dict(self) -> dict[str, Any]:
        scores = {
            system: {name: one._asdict() for name, one in figures.items()} for system, figures in self.scores.items()
        }
        return {**vars(self), "scores": scores, "published": self.published}

    def __str__(self) -> str:
        table = [["", *(system.replace("_", " ") for system in self.scores)]]
        table += [
            [name, *(_cell(figures.get(name)) for figures in self.scores.values())] for name in self.scores["model"]
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        protocol = f", {self.protocol} protocol" if self.protocol else ""
        lines = [
            f"{self.benchmark} {self.split}{protocol}: {self.examples} examples in {self.scans} scans",
            *(f"{name}: {text}" for name, text in self.inputs.items()),
            "",
            *("   ".join(map(str.ljust, row, widths)).rstrip() for row in table),
            "",
            "In brackets: 95% intervals, resampled by scan.",
            *self.notes,
            *(f"{name} is unavailable. {remedy}." for name, remedy in self.unavailable.items()),
            *["Published:"] * bool(self.published),
            *(f"  {row}: {', '.join(f'{k} {v}' for k, v in values.items())}" for row, values in self.published.items()),
        ]
        return "\n".join(lines + [f"Saved in {self.folder}"] * bool(self.folder))


def _cell(figure: Figure | None) -> str:
    if figure is None:
        return "-"
    return f"{figure.value:6.2f}" + ("" if figure.low is None else f" [{figure.low:.1f}, {figure.high:.1f}]")
