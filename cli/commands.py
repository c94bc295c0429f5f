"""One function a command. Each returns its result twice: as a JSON value and as text."""

import json
import math
import os
import re
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import situ3d
from situ3d import Pose, Scene
from situ3d.model_cards import BUNDLED_CHECKPOINT
from situ3d.modeling import load_pipeline
from situ3d.plotting import check_picture_path
from situ3d.scans.files import read_text

Result = tuple[Any, str]

_DEMO_SITUATION = "I'm sitting on the sofa, facing the TV."
_DEMO_QUESTIONS = (
    "What is on my left?",
    "Which way is the desk?",
    "Is there a bed in the room?",
    "What is on the desk?",
)


def _room(args: Namespace) -> Scene:
    if args.plot:
        check_picture_path(args.plot)
    room = situ3d.load_scene(args.room, **_scan_options(args))
    if room.notes:
        print(f"situ3d: note: {'; '.join(room.notes)}", file=sys.stderr)
    return room


def _scan_options(args: Namespace) -> dict[str, Any]:
    names = args.vocabulary
    if names is not None and (names.endswith(".txt") or os.path.isfile(names)):  # noqa: PTH113 (a list is too long for Path)
        names = read_text(Path(names))
    options = {name: getattr(args, name) for name in ("up", "scale", "instances", "segment")}
    return options | {"vocabulary": None if names is None else re.split(r"[,;\n]", names)}


def _pipeline(args: Namespace, *, fields_only: bool = False) -> situ3d.Situ3DPipeline:
    return load_pipeline(args.model or BUNDLED_CHECKPOINT, device=args.device, fields_only=fields_only)


def _given_pose(args: Namespace, room: Scene) -> Pose | None:
    return args.pose and Pose((*args.pose[:2], room.boxes.floor_height), math.radians(args.pose[2]))


def _draw(args: Namespace, room: Scene, *lines: str | None, **marks: Any) -> None:
    if args.plot:
        situ3d.plot(room, args.plot, title="\n".join(filter(None, lines)), **marks)


def _place_result(pose: Pose, room: Scene) -> Result:
    if room.source_from_scene is None:
        return pose.to_dict(), str(pose)
    position, forward = room.to_source(pose)
    place, heading = (" ".join(f"{value:.2f}" for value in vector) for vector in (position, forward))
    value = pose.to_dict() | {"source_position": position, "source_forward": forward}
    return value, f"{pose}; in the file's frame at {place}, facing {heading}"


def _pose_result(pose: Pose, room: Scene) -> Result:
    value, text = _place_result(pose, room)
    others = [_place_result(other, room) for other in getattr(pose, "runners_up", ())]
    if pose.doubtful:
        lines = [
            "low confidence: the text may not fit this room, or may fit several places",
            *(f"  or {t}" for _, t in others),
        ]
        print("situ3d: note: " + "\n".join(lines), file=sys.stderr)
    return value | ({"runners_up": [other for other, _ in others]} if isinstance(pose, situ3d.FoundPose) else {}), text


def _answer_result(answer: situ3d.Answer, room: Scene) -> Result:
    if answer.pose is None:
        return answer.to_dict(), answer.text
    value, text = _pose_result(answer.pose, room)
    return answer.to_dict() | {"pose": value}, f"{answer.text}\n(from {text})"


def _box_text(item: situ3d.SceneObject | situ3d.Match) -> str:
    center, size = " ".join(f"{v:6.2f}" for v in item.center), " x ".join(f"{v:.2f}" for v in item.size)
    label = "".join(filter(str.isprintable, item.label or "-"))
    return f"{label:<24} at {center}   size {size}"


def demo(args: Namespace) -> Result:
    check_picture_path(args.plot)
    room, pipe = situ3d.demo_room(), _pipeline(args)
    answers = pipe.ask(room, list(_DEMO_QUESTIONS), situation=_DEMO_SITUATION)
    pose, said = answers[0].pose, dict(zip(_DEMO_QUESTIONS, (answer.text for answer in answers), strict=True))
    view, lines = pipe.describe(room, pose=pose).text, [f"{question} {text}" for question, text in said.items()]
    _draw(args, room, f'"{_DEMO_SITUATION}"', "     ".join(lines[:2]), pose=pose)
    value = {
        "situation": _DEMO_SITUATION,
        "pose": pose.to_dict(),
        "answers": said,
        "description": view,
        "plot": args.plot,
    }
    return value, "\n".join([_DEMO_SITUATION, f"  {pose}", *lines, view, f"Picture: {args.plot}"])


def locate(args: Namespace) -> Result:
    room = _room(args)
    pose = _pipeline(args, fields_only=args.head != "anchor").locate(room, args.text, head=args.head)
    _draw(args, room, args.text, pose=pose)
    return _pose_result(pose, room)


def ask(args: Namespace) -> Result:
    room = _room(args)
    pose = _given_pose(args, room)
    answer = _pipeline(args).ask(room, args.question, situation=args.situation, pose=pose)
    _draw(args, room, args.situation, f"{args.question} {answer.text}", pose=answer.pose)
    return _answer_result(answer, room)


def describe(args: Namespace) -> Result:
    room = _room(args)
    subject = {"pose": _given_pose(args, room), "situation": args.situation, "object_id": args.object_id}
    answer = _pipeline(args).describe(room, detailed=args.detailed, **subject)
    _draw(args, room, answer.text, pose=answer.pose, object_id=args.object_id)
    return _answer_result(answer, room)


def find(args: Namespace) -> Result:
    room = _room(args)
    matches = _pipeline(args, fields_only=True).find(room, args.text)[: args.top]
    _draw(args, room, args.text, object_id=matches[0].object_id)
    return [asdict(one) for one in matches], "\n".join(
        f"{m.score:.2f} {m.object_id:>5}  {_box_text(m)}" for m in matches
    )


def objects(args: Namespace) -> Result:
    room = _room(args)
    _draw(args, room, room.id and str(room.id))
    return room.to_layout(), "\n".join(f"{item.id:>5}  {_box_text(item)}" for item in room.objects)


def view(args: Namespace) -> NoReturn:
    from situ3d.viewer import view

    reading = {name: value for name, value in _scan_options(args).items() if value}
    with view(args.room, port=args.port, model=args.model, device=args.device, **reading) as viewer:
        line = json.dumps({"url": viewer.url}) if args.json else f"Open {viewer.url} in a browser. Ctrl-C stops it."
        print(line, file=sys.__stdout__, flush=True)
        viewer.wait()


def train(args: Namespace) -> Result:
    from situ3d import trainers

    machine = {"use_cpu": args.device and args.device == "cpu", "dataloader_num_workers": args.workers}
    result = trainers.train(
        args.recipe,
        data=args.data,
        out=args.out or Path("runs", Path(args.recipe).stem),
        until=args.until,
        args={name: value for name, value in machine.items() if value is not None},
    )
    lines = [
        f"{name}: {', '.join(f'{k} {v:.4g}' for k, v in scores.items())}" for name, scores in result["stages"].items()
    ]
    return result, "\n".join([*lines, f"Model: {result['model']}"])


def build(args: Namespace) -> Result:
    from situ3d.dataset_builder import generation

    def given(**values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value}

    models = {"writer": (args.model, args.endpoint), "judge": (args.judge_model, args.judge_endpoint)}
    if any(endpoint and not name for name, endpoint in models.values()):
        raise situ3d.InputError("an endpoint needs the name of its model too")
    settings = given(**{role: given(name=name, endpoint=endpoint) for role, (name, endpoint) in models.items()})
    settings |= given(max_views=args.max_views, prompts=args.prompts, pictures=args.pictures)
    options = {
        name: getattr(args, name) for name in ("labels", "up", "scale", "workers", "executor", "executor_options")
    }
    report = generation.build(args.captures, args.out, generation.read_settings(args.config, **settings), **options)
    if "submitted" in report:
        return report, f"Submitted {report['submitted']} captures to Slurm. Its last job writes {args.out}."
    lines = [
        f"{name}: {one['views']} views, {one['questions']} questions "
        f"({sum(one['dropped_questions'].values())} dropped), {sum(one['skipped_frames'].values())} frames skipped; "
        f"the judge is {'' if one['judge']['trusted'] else 'not '}trusted"
        for name, one in report["captures"].items()
    ]
    lines += [f"{name}: FAILED: {cause}" for name, cause in report["failed"].items()]
    return report, "\n".join([*lines, f"Data set: {args.out}"])


def stats(args: Namespace) -> Result:
    from situ3d.dataset_page import write_dataset_page

    page = Path(args.out or Path(args.dataset, "stats.html"))
    table = write_dataset_page(Path(args.dataset).expanduser(), page)
    lines = [f"{name:<26}{own:>12,.6g}{sqa3d:>12,.6g}{paper:>12,.6g}" for name, (own, sqa3d, paper) in table.items()]
    value = {"statistics": {name: own for name, (own, *_) in table.items()}, "page": str(page)}
    return value, "\n".join([f"{'':<26}{'This':>12}{'SQA3D':>12}{'The paper':>12}", *lines, f"Page: {page}"])


def push(args: Namespace) -> Result:
    url = situ3d.push(args.source, args.repo_id, private=not args.public, reports=args.report)
    return {"url": url}, url


def derive(args: Namespace) -> Result:
    from situ3d.dataset_builder import write_derived_benchmarks
    from situ3d.scans.loading import load_scenes, read_scan_list

    scenes = load_scenes(args.scenes, read_scan_list(args.scans))
    counts = write_derived_benchmarks(scenes, args.out, split=args.split, views=args.views)
    return counts, "\n".join(f"{path}: {count} examples" for path, count in counts.items())


def evaluate(args: Namespace) -> Result:
    from situ3d.eval import evaluate

    passed = ("data", "split", "scenes", "annotated", "predictions", "protocol", "scans", "skip_scans", "limit", "seed")
    options = {name: getattr(args, name) for name in (*passed, "instances", "model", "device", "head", "answer_from")}
    report = evaluate(args.benchmark, wrong_room=not args.no_wrong_room, out=args.out, **options)
    return report.to_dict(), str(report)
