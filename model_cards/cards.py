"""Cards from their templates."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard, DatasetCardData

_MEANINGS = {"view2cap": "a view, with two captions", "viewqa": "a question", "scenes": "a room's objects and points"}


def as_text(text: object) -> str:
    """So that a user's name for something is not read as Markdown or HTML."""
    return re.sub(r"[<>&|*`\[\]\\#!]", lambda found: f"&#{ord(found[0])};", " ".join(str(text).split()))


def dataset_card(report: Mapping[str, Any]) -> DatasetCard:
    """From the report of `situ3d build`."""
    configs = [
        {
            "config_name": part,
            "data_files": [{"split": split, "path": f"data/{part}/{split}*.parquet"} for split in sizes],
            **({"default": True} if not index else {}),
        }
        for index, (part, sizes) in enumerate(report["rows"].items())
    ]
    data = DatasetCardData(
        language="en", license="other", annotations_creators=["machine-generated"], tags=["3d", "situ3d"], configs=configs
    )
    shown = {name: as_text(report[name]) for name in ("writer", "judge")}
    captures = {as_text(name): one for name, one in report["captures"].items()}
    template = str(Path(__file__).with_name("dataset_card.md"))
    return DatasetCard.from_template(data, template, **{**report, **shown, "captures": captures, "meanings": _MEANINGS})
