"""Runs a pipeline on the examples of one room."""

from collections.abc import Sequence
from typing import Any, Literal

from situ3d.dataset_builder import Example
from situ3d.modeling import Answer, Scene, Situ3DPipeline

PoseSource = Literal["found", "true"]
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

    A question's true pose is used only if `pose` is "true" or it has no situation to find one from.
    """
    texts = [one.text or "" for one in examples]
    results: list[dict[str, Any]]
    match examples[0].task:
        case "locate":
            found = pipe.locate(scene, [one.situation or "" for one in examples], head=head)
            results = [one.to_dict() for one in found]
        case "ask":
            poses = [one.pose if pose == "true" or one.situation is None else None for one in examples]
            answers = pipe.ask(scene, texts, situation=[one.situation for one in examples], pose=poses)
            results = [{"prediction": one.text, "pose": one.pose and one.pose.to_dict()} for one in answers]
        case "caption":
            captions: dict[Example, Answer] = {}
            for detailed in (False, True):
                views = [one for one in examples if (one.category == "detailed") == detailed]
                answers = pipe.describe(scene, pose=[one.pose for one in views], detailed=detailed)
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
