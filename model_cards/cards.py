"""Cards from their templates."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard, DatasetCardData, EvalResult, ModelCard, ModelCardData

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
        language="en",
        license="other",
        annotations_creators=["machine-generated"],
        tags=["3d", "situ3d"],
        configs=configs,
    )
    shown = {name: as_text(report[name]) for name in ("writer", "judge")}
    captures = {as_text(name): one for name, one in report["captures"].items()}
    template = str(Path(__file__).with_name("dataset_card.md"))
    return DatasetCard.from_template(data, template, **{**report, **shown, "captures": captures, "meanings": _MEANINGS})


def model_card(config: Any, repo_id: str) -> ModelCard:
    """From what a `Situ3DConfig` records of its training and results."""
    base, results = config.base_model or "an unnamed language model", config.results or []
    local = Path(base).is_absolute() or Path(base).exists()
    restricted = any("ScanNet" in source for source in config.trained_on or ())
    data = ModelCardData(
        model_name=repo_id.rpartition("/")[2],
        base_model=None if local or not config.base_model else base,
        language="en",
        library_name="transformers",
        license="other",
        license_name="non-commercial-research" if restricted else "inherited",
        tags=["3d", "situ3d"],
        eval_results=[
            EvalResult(
                "situated-3d",
                row["benchmark"],
                row["benchmark"],
                row["metric"],
                row["value"],
                dataset_split=row["split"],
            )
            for row in results
        ]
        or None,
    )
    return ModelCard.from_template(
        data,
        str(Path(__file__).with_name("model_card.md")),
        name=as_text(data.model_name),
        repo_id=repo_id,
        base_model=as_text(Path(base).name if local else base),
        trained_on=list(map(as_text, config.trained_on or ())),
        results=[{key: as_text("-" if value is None else value) for key, value in row.items()} for row in results],
        restricted=restricted,
    )
