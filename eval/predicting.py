"""Runs a pipeline on the examples of one room."""

from collections.abc import Sequence
from typing import Any, Literal

from situ3d.dataset_builder import Example
from situ3d.modeling import Answer, Scene, Situ3DPipeline

PoseSource = Literal["found", "true", "text", "nothing"]
Head = Literal["field", "anchor"]


def box_of(scene: Scene, object_id: int) -> list[float]:
    """The axis-aligned box around an object: centre, then size."""
    index = scene.boxes.ids.tolist().index(scene.object(object_id).id)
    return [*scene.boxes.centers[index].tolist(), *scene.boxes.extents[index].tolist()]


def predict_room(
    pipe: Situ3DPipeline,
    scene: Scene,
    examples: Sequence[Example],
    *,
    pose: PoseSource = "found",
    head: Head | None = None,
) -> list[dict[str, Any]]:
    """A row of a predictions file for each example. All must be of one task.

    A question is answered from the pose "found" for its situation (or its own, if it has no situation), from the "true"
    one, from the situation's "text" alone, or from "nothing" but the room.
    """
    if len(regions := {one.region: None for one in examples}) > 1:
        groups = ([one for one in examples if one.region == region] for region in regions)
        rows = {row["id"]: row for group in groups for row in predict_room(pipe, scene, group, pose=pose, head=head)}
        return [rows[one.id] for one in examples]
    texts, region = [one.text or "" for one in examples], examples[0].region
    results: list[dict[str, Any]]
    match examples[0].task:
        case "locate":
            found = pipe.locate(scene, [one.situation or "" for one in examples], head=head)
            results = [one.to_dict() for one in found]
        case "ask":
            poses = [
                one.pose if pose == "true" or (pose == "found" and not one.situation) else None for one in examples
            ]
            situations = [None if pose == "nothing" else one.situation for one in examples]
            answers = pipe.ask(scene, texts, situation=situations, pose=poses, region=region, locate=pose == "found")
            results = [{"prediction": one.text, "pose": one.pose and one.pose.to_dict()} for one in answers]
        case "caption":
            captions: dict[Example, Answer] = {}
            for detailed in (False, True):
                views = [one for one in examples if (one.category == "detailed") == detailed]
                answers = pipe.describe(scene, pose=[one.pose for one in views], detailed=detailed, region=region)
                captions |= dict(zip(views, answers, strict=True))
            results = [{"prediction": captions[one].text} for one in examples]
        case "describe":
            ids = [one.object_id for one in examples if one.object_id is not None]
            answers = pipe.describe(scene, object_id=ids)
            results = [{"prediction": one.text, "box": box_of(scene, i)} for one, i in zip(answers, ids, strict=True)]
        case "find":
            best = [matches[0].object_id for matches in pipe.find(scene, texts)]
            results = [{"object_id": number, "box": box_of(scene, number)} for number in best]
    return [{"id": one.id, **result} for one, result in zip(examples, results, strict=True)]
