"""Examples of every task, derived from a room's geometry. They are unlimited, and right by construction."""

import math
from collections.abc import Sequence
from functools import partial
from random import Random

import numpy as np

from situ3d.modeling import Boxes, Pose

from .derived_descriptions import caption_view, describe_object
from .derived_questions import derive_questions
from .derived_situations import describe_situation, sample_pose
from .examples import Example, Task
from .relations import nameable
from .words import SYNONYMS

COMMON_NAMES = (
    *SYNONYMS,
    "bed",
    "chair",
    "desk",
    "door",
    "lamp",
    "mirror",
    "piano",
    "plant",
    "sink",
    "table",
    "toilet",
    "window",
)


def derive_examples(
    boxes: Boxes,
    task: Task,
    rng: Random,
    *,
    scene_id: str = "",
    questions: int = 12,
    vocabulary: Sequence[str] = COMMON_NAMES,
) -> list[Example]:
    """One example or, for "ask", up to `questions` from one place. None if the room has nothing to name.

    A question is of the category "single" (one view) or "multi" (it starts with a move, and asks from there).

    Args:
        vocabulary: Names to ask about that the room may lack.
    """
    things = np.flatnonzero(nameable(boxes))
    if not len(things):
        return []
    name = f"{scene_id}-{task}-{rng.getrandbits(40):010x}"
    example = partial(Example, id=name, scene_id=scene_id, task=task)
    if task in ("describe", "find"):
        index = rng.choices(things, np.sqrt(boxes.sizes[things].max(axis=1) + 0.01))[0]
        text, object_id = describe_object(boxes, index, rng, plain=task == "describe"), int(boxes.ids[index])
        return [
            example(text=text, object_id=object_id) if task == "find" else example(answers=(text,), object_id=object_id)
        ]
    pose = sample_pose(boxes, rng)
    if task == "locate":
        return [example(situation=describe_situation(boxes, pose, rng), pose=pose)]
    if task == "caption":
        style = rng.choice(("simple", "detailed"))
        return [
            example(pose=pose, answers=(caption_view(boxes, pose, rng, detailed=style == "detailed"),), category=style)
        ]
    place = pose if rng.random() < 0.78 else None
    situation = describe_situation(boxes, pose, rng) if place else None
    after_a_move = questions // 3 if place and rng.random() < 0.3 else 0
    asked = [("single", *pair) for pair in derive_questions(boxes, place, rng, questions - after_a_move, vocabulary)]
    if after_a_move:
        action, moved = _move(boxes, pose, rng)
        later = derive_questions(boxes, moved, rng, after_a_move, vocabulary)
        asked += [("multi", f"{action} {text}", answer) for text, answer in later]
    return [
        example(id=f"{name}-{number}", situation=situation, pose=place, text=text, answers=(answer,), category=views)
        for number, (views, text, answer) in enumerate(asked)
    ]


def _move(boxes: Boxes, pose: Pose, rng: Random) -> tuple[str, Pose]:
    """A turn or a step in words, and the pose that it leads to."""
    ahead = np.add(pose.position, pose.forward)
    if rng.random() < 0.3 and (boxes.gaps(ahead)[nameable(boxes)] > 0.2).all():
        return rng.choice(("I walk one metre forward.", "I take two steps forward.")), Pose(tuple(ahead), pose.yaw)
    turn, quarters = rng.choice((("left", 1), ("right", -1), ("around", 2)))
    action = rng.choice(("I turn {}.", "Now I turn {}.", "Suppose I turn {}.")).format(turn)
    return action, Pose(pose.position, pose.yaw + quarters * math.pi / 2)
