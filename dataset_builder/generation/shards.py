"""One capture's share of a data set: its rows, made once and kept in a file."""

import base64
import errno
import json
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from tqdm import tqdm

from situ3d.modeling import InputError, Scene
from situ3d.modeling.files import write_whole
from situ3d.scans.cache import content_key
from situ3d.scans.json_files import read_json
from situ3d.scans.segmentation import METHOD

from ..view_dataset import CRITERIA, scene_row
from .journal import Journal
from .judging import Judge
from .moves import add_moves
from .rooms import labels_file, read_room, source_files, source_name
from .settings import BuildSettings
from .texts import Question, Texts, write_texts
from .views import View, read_views
from .writers import ModelFailure, Writer, jpeg_bytes, make_writer

WORK = ".work"
_STORED_POINTS = 1024
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass
class Job:
    """All that a worker needs. `writer` and `judge` stand in for the models that the settings name."""

    sources: list[Path]
    out: Path
    settings: BuildSettings
    prompts: dict[str, str]
    labels: Path | None
    reading: dict[str, Any]
    writer: Writer | None = None
    judge: Writer | None = None

    @cached_property
    def _models(self) -> tuple[Writer, Writer]:
        writer = self.writer or make_writer(self.settings.writer)
        return writer, self.judge or (make_writer(self.settings.judge) if self.settings.judge else writer)

    def shard_path(self, source: Path) -> Path:
        return self.out / WORK / f"{source_name(source)}.json"

    def build_shard(self, source: Path) -> None:
        """Does nothing if the shard is up to date. A bad capture's shard holds the cause."""
        path, labels = self.shard_path(source), labels_file(source, self.labels)
        try:
            texts = self.settings.model_dump(exclude={"validation_share", "validation_scans"})
            code = sorted(Path(__file__).parent.glob("*.py"))
            key = content_key([*METHOD, *code, *source_files(source), labels, texts, self.prompts, self.reading])
            if path.is_file() and (known := read_json(path).get("key")):
                if known == key:
                    return
                print(
                    f"{path.stem}: its files, the prompts or the settings changed; building it again", file=sys.stderr
                )
            shard = self._rows(source, labels) | {"key": key}
        except Exception as error:
            if isinstance(error, ModelFailure) or getattr(error, "errno", None) in _DISK_FULL:
                raise
            shard = {"error": str(error).removeprefix(f"{source}: ") if isinstance(error, InputError) else repr(error)}
        write_whole(path, lambda partial: partial.write_text(json.dumps(shard)))

    def _rows(self, source: Path, labels: Path | None) -> dict[str, Any]:
        settings, name = self.settings, source_name(source)
        capture, scene = read_room(source, labels, settings.max_views, **self.reading)
        room = scene_row(scene, _STORED_POINTS)
        stored = np.array([point for item in room["objects"] for point in item["xyz"]]).reshape(-1, 3)
        writer, judging = (
            Journal(model, (own or settings.writer).name, self.shard_path(source).with_suffix(f".{role}.jsonl"))
            for model, own, role in zip(self._models, (None, settings.judge), ("writer", "judge"), strict=True)
        )
        count, views = read_views(capture, scene, stored, settings.max_views, settings.picture_size)
        written, pictures = [], []
        for view, picture in tqdm(views, f"{name}: writing", count, unit="view", mininterval=2):
            rng = Random(f"{settings.seed} {name} {view.frame.name}")
            written.append(write_texts(view, picture, writer, self.prompts, settings.questions_per_category, rng))
            pictures.append(base64.b64encode(jpeg_bytes(picture)).decode() if settings.pictures else None)
        if not any(caption.written for texts in written for caption in texts.captions.values()):
            raise InputError("the writer gave no caption for any view: does it take pictures?")
        add_moves(written)
        judge = Judge(judging, self.prompts, settings)
        progress = {"unit": "view", "mininterval": 2}
        outcomes = [
            one for own in tqdm(written, f"{name}: scoring", **progress) for one in judge.score_captions(own, written)
        ]
        trusted = judge.trusted(outcomes)
        for texts in tqdm(written, f"{name}: refining", **progress) if trusted else ():
            judge.refine(texts)
            judge.rank_questions(texts)
        kept = [(texts, picture) for texts, picture in zip(written, pictures, strict=True) if _has_captions(texts)]
        questions = [
            (one, _question_row(scene, number, one, texts, written))
            for texts in written
            for number, one in enumerate(texts.questions)
        ]
        report = {
            "frames": len(capture),
            "skipped_frames": dict(Counter(capture.skipped.values())),
            "rendered": not capture.files,
            "objects": "given" if labels or not scene.detected else "found",
            "views": len(kept),
            "views_without_two_captions": len(written) - len(kept),
            "questions": sum(not one.dropped for one, _ in questions),
            "dropped_questions": dict(Counter(one.dropped for one, _ in questions if one.dropped)),
            "judge": {
                "trusted": trusted,
                "pairs": len(outcomes),
                "wins": outcomes.count(1),
                "losses": outcomes.count(0),
            },
        }
        return {
            "report": report,
            "scenes": [room],
            "view2cap": [
                _caption_row(scene, texts) | ({"picture": picture} if picture else {}) for texts, picture in kept
            ],
            "viewqa": [row for one, row in questions if not one.dropped],
            "dropped": [row | {"dropped": one.dropped} for one, row in questions if one.dropped],
        }


def _has_captions(texts: Texts) -> bool:
    return len({caption.best for caption in texts.captions.values()} - {""}) == len(texts.captions)


def _place(scene: Scene, view: View) -> dict[str, Any]:
    return {
        "scene_id": scene.id,
        "frame": view.frame.name,
        "position": view.pose.position,
        "quaternion_xyzw": view.pose.quaternion_xyzw,
        "world_from_camera": view.frame.world_from_camera.tolist(),
        "object_ids": [one.object_id for one in view.sightings],
    }


def _caption_row(scene: Scene, texts: Texts) -> dict[str, Any]:
    row = _place(scene, texts.view) | {"point_indices": texts.view.points.tolist()}
    for style, caption in texts.captions.items():
        row |= {
            f"caption_{style}": caption.best,
            f"caption_{style}_original": caption.written,
            f"caption_{style}_refined": caption.refined,
            f"score_{style}": caption.score,
            f"score_{style}_refined": caption.refined_score,
        }
    return row


def _question_row(scene: Scene, number: int, one: Question, texts: Texts, views: list[Texts]) -> dict[str, Any]:
    """A question across two views has the pose and the caption of the first."""
    start = texts if one.start is None else views[one.start]
    row = _place(scene, start.view) | {"id": f"{scene.id}-{texts.view.frame.name}-{number}"}
    row |= {key: getattr(one, key) for key in ("category", "question", "answer", "action", "geometry")}
    row |= {criterion: one.scores.get(criterion) for criterion in CRITERIA}
    if one.start is None:
        return row | {"views": "single", "situation": None, "end_frame": None}
    return row | {"views": "multi", "situation": start.captions["simple"].best, "end_frame": texts.view.frame.name}
