"""From shards to a data set: splits by room, parquet files and a card."""

import base64
import json
import math
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import datasets

from situ3d.model_cards import dataset_card
from situ3d.modeling import InputError
from situ3d.modeling.files import write_whole
from situ3d.scans.cache import content_key
from situ3d.scans.json_files import read_json
from situ3d.scans.loading import read_scan_list

from ..view_dataset import DATASET_VERSION, FEATURES, REPORT
from .settings import BuildSettings, ModelSettings
from .shards import WORK, Job


def room_of(scan: str) -> str:
    """ScanNet's `scene0011_00` and `scene0011_01` are one room, as are `lounge-1` and `lounge-2`."""
    return re.sub(r"[-_ ]\(?\d{1,2}\)?$", "", scan.lower())


def split_scans(scans: Sequence[str], settings: BuildSettings) -> dict[str, list[str]]:
    rooms = sorted({room_of(scan) for scan in scans}, key=lambda room: content_key([settings.seed, room]))
    held = set(rooms[: min(math.ceil(settings.validation_share * len(rooms)), len(rooms) - 1)])
    if settings.validation_scans is not None:
        held = set(map(room_of, read_scan_list(settings.validation_scans)))
    return {
        split: sorted(scan for scan in scans if (room_of(scan) in held) == (split == "validation"))
        for split in ("train", "validation")
    }


class View2CapBuilder(datasets.GeneratorBasedBuilder):
    """One config's rows, from the shards of each split."""

    def __init__(self, part: str, features: Any, shards: dict[str, list[Path]], **kwargs: Any) -> None:
        self._part, self._features, self._shards = part, features, shards
        super().__init__(**kwargs)

    def _info(self) -> Any:
        return datasets.DatasetInfo(features=self._features)

    def _split_generators(self, dl_manager: Any) -> Any:
        return [datasets.SplitGenerator(split, {"files": files}) for split, files in self._shards.items()]

    def _generate_examples(self, files: list[Path]) -> Iterator[Any]:
        for shard, file in enumerate(files):
            for number, row in enumerate(read_json(file)[self._part]):
                if "picture" in row:
                    row["picture"] = {"bytes": base64.b64decode(row["picture"]), "path": None}
                yield datasets.builder.Key(shard, number), row


def _public(model: ModelSettings) -> str:
    """With no address and no path of the user's machine."""
    name = Path(model.name).name if Path(model.name).exists() else model.name
    return name + " (through an endpoint)" * bool(model.endpoint)


def write_dataset(job: Job) -> dict[str, Any]:
    """Returns the report, which is also saved."""
    paths, settings = {job.shard_path(source).stem: job.shard_path(source) for source in job.sources}, job.settings
    reports, failed = dict[str, Any](), dict[str, str]()
    for name, path in sorted(paths.items()):
        shard = read_json(path) if path.is_file() else {"error": "its worker did not finish"}
        if "error" in shard:
            failed[name] = shard["error"]
        else:
            reports[name] = shard["report"]
    if not reports:
        raise InputError("; ".join(f"{name}: {cause}" for name, cause in list(failed.items())[:3]))
    splits, counts = split_scans(list(reports), settings), dict[str, dict[str, int]]()

    def write_parquet(folder: Path) -> None:
        for part, features in FEATURES.items():
            key = {"view2cap": "views", "viewqa": "questions"}.get(part)
            sizes = {split: sum(reports[name][key] if key else 1 for name in names) for split, names in splits.items()}
            if not (shards := {split: [paths[name] for name in splits[split]] for split in sizes if sizes[split]}):
                continue
            if part == "view2cap" and settings.pictures:
                features = datasets.Features(features | {"picture": datasets.Image()})
            with tempfile.TemporaryDirectory(dir=job.out / WORK) as scratch:
                builder = View2CapBuilder(part, features, shards, cache_dir=scratch, dataset_name=part)
                builder.download_and_prepare(f"{scratch}/out", file_format="parquet")
                (folder / part).mkdir(parents=True)
                for file in Path(scratch, "out").glob("*.parquet"):
                    shutil.move(file, folder / part / file.name.removeprefix(f"{part}-"))
            counts[part] = {split: sizes[split] for split in shards}

    write_whole(job.out / "data", write_parquet)
    private = {"writer", "judge", "prompts", "validation_scans"}
    report = {
        "format_version": DATASET_VERSION,
        "rows": counts,
        "splits": splits,
        "writer": _public(settings.writer),
        "judge": _public(settings.judge or settings.writer),
        "settings": settings.model_dump(exclude=private) | {"own_prompts": settings.prompts is not None},
        "captures": reports,
    }
    write_whole(job.out / "README.md", dataset_card(report).save)
    write_whole(job.out / REPORT, lambda partial: partial.write_text(json.dumps(report, indent=1) + "\n"))
    return report | {"failed": failed}
