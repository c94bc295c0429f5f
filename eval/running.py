"""One benchmark, from its files to its report."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import get_args

from situ3d.dataset_builder import Example, place_poses
from situ3d.dataset_builder.records import MissingFile
from situ3d.dataset_builder.scanrefer import LABEL_TABLE
from situ3d.dataset_builder.view_dataset import is_view_dataset, read_dataset_scenes
from situ3d.model_cards import BUNDLED_CHECKPOINT
from situ3d.modeling import InputError, Scene, Situ3DPipeline, load_pipeline
from situ3d.modeling.errors import list_some
from situ3d.scans.loading import load_scenes, read_scan_list

from . import baselines
from .benchmarks import BENCHMARKS, CHECKS, Benchmark
from .intervals import Figure, Resampler
from .metrics.box_accuracy import paired_iou
from .model_runs import claim_folder, fingerprint, run_model, wrong_rooms
from .predicting import Head, PoseSource, box_of
from .prediction_files import Prediction, read_predictions
from .report import Report
from .saved_runs import PREDICTIONS, save_inputs
from .scoring import Scorer
from .situation_checks import run_checks

PathLike = str | os.PathLike[str]


def evaluate(
    benchmark: str,
    *,
    data: PathLike,
    split: str = "val",
    scenes: PathLike | None = None,
    instances: PathLike | None = None,
    annotated: PathLike | None = None,
    model: Situ3DPipeline | PathLike | None = None,
    predictions: PathLike | None = None,
    protocol: str | None = None,
    scans: PathLike | None = None,
    skip_scans: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    head: Head | None = None,
    answer_from: PoseSource = "found",
    wrong_room: bool = True,
    device: str | None = None,
    out: PathLike | None = None,
) -> Report:
    """Score a model (the bundled one by default), or a file of `predictions`, on one of `BENCHMARKS`.

    Args:
        data: The folder of the benchmark's files, as downloaded.
        scenes: The model's rooms: a folder of layouts or of ScanNet scans.
        instances: A detector's predictions for those scans, one `<scan>.txt` each, in the ScanNet benchmark's layout.
        annotated: Rooms with the true boxes. By default `scenes` or, if those are detected, `annotated` beside them.
        scans, skip_scans: Files that list the scans to keep and to leave out.
        limit: Score a sample of this many examples, drawn with `seed`.
        answer_from: The pose "found" from the situation, the "true" one, the situation's "text", or "nothing".
        wrong_room: Run the model a second time, with each scan's examples put to another room.
        out: Where the predictions and the report go. A model's run resumes from it. By default under `runs/`.
    """
    if benchmark not in BENCHMARKS:
        raise InputError(f"no benchmark named {benchmark!r}; there are {', '.join(BENCHMARKS)}")
    if answer_from not in get_args(PoseSource):
        raise InputError(f"answer_from must be one of {', '.join(get_args(PoseSource))}; got {answer_from!r}")
    if benchmark == CHECKS and predictions is not None:
        raise InputError(f"{CHECKS} puts its own questions to a model, so it takes no predictions")
    spec, data = BENCHMARKS[benchmark], Path(data).expanduser()
    if protocol is not None and protocol not in spec.protocols:
        raise InputError(
            f"{benchmark}'s protocols are: {', '.join(spec.protocols) or 'one, so name none'}; got {protocol!r}"
        )
    if predictions is not None and model is not None:
        raise InputError("give a model or a file of predictions, not both")
    protocol = protocol or next(iter(spec.protocols), None)
    whole = spec.read(data, split, protocol)
    examples, notes = _select(whole, scans, skip_scans, limit, seed)
    if scenes is not None and any(example.region for example in examples):
        notes.append("Regions name objects by id, so the rooms must be those that the texts were written for.")
    task, names = examples[0].task, sorted({example.scene_id for example in examples})
    if head and task != "locate":
        raise InputError(f"the head is chosen only for sqa3d-localization, not for {benchmark}")
    systems = {} if predictions is None else {"model": read_predictions(Path(predictions), examples, whole)}

    needs_boxes = task in ("find", "describe") and (
        not systems or task == "find" or any(row.box and row.iou is None for row in systems["model"])
    )
    rooms, truth = {}, dict[str, Scene]()
    if scenes is None and is_view_dataset(data):
        rooms = read_dataset_scenes(data, names)
    elif not systems or task == "locate" or needs_boxes:
        if (folder := scenes or (annotated if systems else None)) is None:
            raise InputError(
                f"{benchmark} needs its rooms here: give --scenes, a folder of layouts or of ScanNet scans"
            )
        rooms, annotated = load_scenes(folder, names, instances=instances), annotated or (instances and folder)
        examples = place_poses(examples, rooms) if spec.raw_poses else examples
        truth = _true_rooms(examples, rooms, Path(folder), annotated) if needs_boxes else {}

    out = None if out is None else Path(out)
    if systems:
        inputs = {"predictions": str(predictions)}
        if out is not None and (out / "report.json").exists():
            raise InputError(f"{out} already holds a report: choose a new folder")
    else:
        pipe = model if isinstance(model, Situ3DPipeline) else load_pipeline(model or BUNDLED_CHECKPOINT, device=device)
        options = {"pose": answer_from, "head": head}
        run_id = fingerprint(pipe, examples, [*rooms.values(), *truth.values()], {**options, "seed": seed})
        out = out or Path("runs", f"{benchmark}-{split}-{run_id}")
        claim_folder(out, run_id)
        inputs = _describe_inputs(model, pipe, examples, rooms, head, answer_from)
        if benchmark == CHECKS:
            inputs["baseline"] = "the best constant answer"
            scores = run_checks(pipe, examples, rooms, seed)
            return Report(
                benchmark, split, None, len(examples), len(names), inputs, scores, notes, {}, str(out)
            ).saved()
        save_inputs(out, examples, rooms)
        systems["model"] = run_model(pipe, examples, rooms, truth, out / PREDICTIONS, given=None, **options)
        if wrong_room:
            others = wrong_rooms(rooms, seed)
            systems["wrong_room"] = run_model(
                pipe, examples, rooms, truth, out / "wrong_room.jsonl", given=others, **options
            )

    inputs["baseline"], systems["baseline"] = _baseline(spec, examples, rooms, data, split)
    _measure_overlaps(systems, examples, truth)
    if task == "describe" and systems["model"][0].iou is None:
        notes.append(
            "The captions have no boxes, so none is counted as a miss beyond those that the file leaves empty."
        )
    if task == "find" and examples[0].category is None:
        notes.append(f"For unique and multiple, put ScanNet's {LABEL_TABLE} in the data folder.")
    scorer = Scorer(examples, protocol)
    scores = _figures(spec, scorer, systems, seed)
    counts, folder = (len(examples), len(names)), str(out) if out else None
    return Report(benchmark, split, protocol, *counts, inputs, scores, notes, scorer.unavailable, folder).saved()


def _select(
    examples: list[Example], scans: PathLike | None, skip_scans: PathLike | None, limit: int | None, seed: int
) -> tuple[list[Example], list[str]]:
    notes, present = [], {example.scene_id for example in examples}
    for path, keep in ((scans, True), (skip_scans, False)):
        if path is not None:
            listed = set(read_scan_list(path))
            examples = [example for example in examples if (example.scene_id in listed) == keep]
            notes.append(
                f"{'Only' if keep else 'Without'} the {len(listed & present)} scans listed in {Path(path).name}."
            )
    if not examples:
        raise InputError("the lists of scans leave no example to score")
    if limit is not None and limit < 1:
        raise InputError(f"limit must be positive, got {limit}")
    if limit is not None and limit < len(examples):
        notes.append(f"A sample of {limit} of {len(examples)} examples, drawn with seed {seed}.")
        examples = [examples[index] for index in sorted(Random(seed).sample(range(len(examples)), limit))]
    return examples, notes


def _true_rooms(
    examples: Sequence[Example], rooms: dict[str, Scene], folder: Path, annotated: PathLike | None
) -> dict[str, Scene]:
    if annotated is None and any(room.detected for room in rooms.values()):
        annotated = folder.expanduser().resolve().with_name("annotated")
        if not annotated.is_dir():
            raise InputError(f"{folder} holds detected objects: give --annotated, the rooms with the true boxes")
    truth = rooms if annotated is None else load_scenes(annotated, rooms)
    if any(room.detected for room in truth.values()):
        raise InputError(f"{annotated} holds detected objects, and the true boxes are needed")
    if absent := [one.id for one in examples if one.object_id not in truth[one.scene_id].boxes.ids]:
        raise InputError(f"{annotated or folder} lacks the objects of {len(absent)} examples: {list_some(absent)}")
    return truth


def _describe_inputs(
    model: object,
    pipe: Situ3DPipeline,
    examples: Sequence[Example],
    rooms: Mapping[str, Scene],
    head: Head | None,
    answer_from: PoseSource,
) -> dict[str, str]:
    objects = [item for room in rooms.values() for item in room.objects]
    known = [
        name
        for key, name in (("label", "names"), ("color", "colours"), ("points", "points"))
        if any(getattr(o, key) is not None for o in objects)
    ]
    kind = "detected" if any(room.detected for room in rooms.values()) else "annotated"
    inputs = {
        "model": "the given pipeline" if model is pipe else str(model or BUNDLED_CHECKPOINT.name),
        "objects": f"{kind} ({', '.join(['boxes', *known])})",
    }
    found = f"found from the situation by the {head or pipe.model.config.pose_head} head, one guess"
    asked = {"found": found, "true": "given", "text": "none, with the situation's text", "nothing": "none, and no text"}
    sources = {
        found if one.task == "locate" else asked[answer_from] if one.situation else "given"
        for one in examples
        if one.pose
    }
    return inputs | {"pose": ", or else ".join(sorted(sources)) or "none"}


def _baseline(
    spec: Benchmark, examples: Sequence[Example], rooms: Mapping[str, Scene], data: Path, split: str
) -> baselines.Baseline:
    task = examples[0].task
    if task in ("locate", "find"):
        return (baselines.room_centre if task == "locate" else baselines.largest_object)(examples, rooms)
    if task != "ask" or split == "train" or data.is_file():
        return baselines.commonest_reference(examples)
    try:
        training = spec.read(data, "train", None)
    except MissingFile:
        training = []
    return baselines.question_alone(examples, training, data if spec.raw_poses else None)


def _measure_overlaps(
    systems: dict[str, list[Prediction]], examples: Sequence[Example], truth: Mapping[str, Scene]
) -> None:
    """Fill in each prediction's IoU with the true box. A constant caption takes the model's boxes."""
    for predictions in systems.values():
        for example, row in zip(examples, predictions, strict=True):
            if truth and row.box and example.object_id is not None and (row.iou is None or example.task == "find"):
                row.iou = float(paired_iou([row.box], [box_of(truth[example.scene_id], example.object_id)])[0])
    if examples[0].task == "describe":
        for row, constant in zip(systems["model"], systems["baseline"], strict=True):
            constant.iou = row.iou


def _figures(
    spec: Benchmark, scorer: Scorer, systems: Mapping[str, Sequence[Prediction]], seed: int
) -> dict[str, dict[str, Figure]]:
    tallies = {
        system: spec.score(scorer, systems[system])
        for system in ("model", "baseline", "wrong_room")
        if system in systems
    }
    parts = {category: [example.category == category for example in scorer.examples] for category in spec.categories}
    for scored in tallies.values():
        scored |= {
            f"{name}/{category}": scored[name].among(members)
            for category, members in parts.items()
            if any(members)
            for name in spec.category_metrics or scored
        }
    resampler = Resampler([example.scene_id for example in scorer.examples], seed)
    scores = {
        system: {name: resampler.figure(tally) for name, tally in scored.items()} for system, scored in tallies.items()
    }
    if "wrong_room" in tallies:
        scores["gain_over_wrong_room"] = {
            name: resampler.figure(tallies["model"][name], tally) for name, tally in tallies["wrong_room"].items()
        }
    return scores
