"""Publishes a checkpoint, a data set or a metric to the Hub."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from transformers.dynamic_module_utils import get_relative_import_files

from .model_cards import BUNDLED_CHECKPOINT
from .modeling import InputError, load_pipeline
from .modeling.hub import upload
from .scans.files import parsing
from .scans.json_files import read_json


def push(
    source: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = True,
    reports: Sequence[str | os.PathLike[str]] = (),
    token: str | None = None,
) -> str:
    """Returns the repository's URL. `private` applies to a repository that is new.

    Args:
        source: The folder of a checkpoint or of a built data set, "situ3d-135m", or a metric's name.
        reports: For a checkpoint, `report.json` files of `situ3d evaluate`, whose figures go on its card.
    """
    from .dataset_builder.view_dataset import REPORT, is_view_dataset, read_report
    from .eval import metrics

    folder, options = Path(source).expanduser(), dict[str, Any](private=private, token=token)
    if not folder.exists():
        cards = {card.stem: card for card in Path(metrics.__file__).parent.glob("*.md")}
        if str(source) in cards:
            return upload(repo_id, partial(_write_metric, cards[str(source)]), repo_type="space", **options)
        if str(source) != BUNDLED_CHECKPOINT.name:
            raise InputError(
                f"{source}: no such folder, nor {BUNDLED_CHECKPOINT.name}, nor a metric ({', '.join(sorted(cards))})"
            )
        folder = BUNDLED_CHECKPOINT
    if is_view_dataset(folder):
        read_report(folder)
        files = ["README.md", REPORT, "data/*.parquet"]  # Not the work folder, nor the page with its pictures.
        return upload(
            repo_id, folder, repo_type="dataset", allow_patterns=files, delete_patterns="data/*.parquet", **options
        )
    results = [row for report in reports for row in result_rows(read_json(report))]
    pipe = load_pipeline(folder, device="cpu", dtype="auto")
    pipe.model.config.results = results or pipe.model.config.results
    url: str = pipe.push_to_hub(repo_id, **options)
    return url


def result_rows(report: Any) -> list[dict[str, Any]]:
    """A report's main figures, as a config's `results`."""
    with parsing("a report of situ3d evaluate"):
        inputs = "; ".join(f"{name}: {report['inputs'][name]}" for name in ("objects", "pose"))
        baseline = {name: round(one["value"], 1) for name, one in report["scores"]["baseline"].items()}
        return [
            {"benchmark": report["benchmark"], "split": report["split"], "metric": name, "baseline": baseline.get(name)}
            | {"inputs": " ".join([f"{report['examples']} examples; {inputs}.", *report["notes"]])}
            | {key: value and round(value, 1) for key, value in figure.items()}
            for name, figure in report["scores"]["model"].items()
            if "/" not in name
        ]


def _write_metric(card: Path, folder: Path, repo_id: str) -> None:
    """`evaluate.load` looks for a script that has the repository's name."""
    script = card.with_suffix(".py")
    for file in get_relative_import_files(script):
        shutil.copyfile(file, folder / Path(file).name)
    shutil.copyfile(script, folder / f"{repo_id.rpartition('/')[2]}.py")
    text = card.read_text(encoding="utf-8")
    (folder / "README.md").write_text(
        f"---\nsdk: static\napp_file: README.md\ntags: [evaluate, metric]\n---\n\n{text}", "utf-8"
    )
