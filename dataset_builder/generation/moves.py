"""Questions across two views: a starting situation, the move between them in words, and what is seen afterwards."""

import math
from collections.abc import Sequence
from dataclasses import replace

from situ3d.modeling import Pose
from situ3d.modeling.room_tensors import pose_in_frame

from .. import words
from .settings import CATEGORIES
from .texts import Question, Texts

_FARTHEST = 3.0
_PROMINENT = 0.03


def describe_move(start: Pose, end: Pose) -> str:
    """Such as "I move 1.5 m forward and 0.5 m to the left, then turn 45 degrees to the right." Empty for no move."""
    moved = pose_in_frame(end, start)
    ways = zip(moved.position, (("forward", "back"), ("to the left", "to the right")), strict=False)
    steps = [f"{round(abs(far) * 2) / 2:g} m {names[far < 0]}" for far, names in ways if abs(far) > 0.25]
    degrees = round(abs(moved.yaw_degrees) / 15) * 15
    turn = "around" if degrees > 150 else f"{degrees} degrees to the {'left' if moved.yaw > 0 else 'right'}"
    parts = [f"move {' and '.join(steps)}"] * bool(steps) + [f"turn {turn}"] * bool(degrees)
    return f"I {', then '.join(parts)}." if parts else ""


def add_moves(views: Sequence[Texts]) -> None:
    """Each view is reached from the nearest other one that faces elsewhere and has a caption to start from."""
    for end in views:
        place = end.view.pose.position
        starts = [
            (math.dist(place, start.view.pose.position), number, action)
            for number, start in enumerate(views)
            if start.captions["simple"].checked and math.dist(place, start.view.pose.position) < _FARTHEST
            if "turn" in (action := describe_move(start.view.pose, end.view.pose))
        ]
        if not starts:
            continue
        _, number, action = min(starts)
        end.questions.append(replace(end.arrival, start=number, action=action))
        before = views[number].view.names
        new = (one.name for one in end.view.things if one.share > _PROMINENT)
        if name := next((name for name in new if not any(words.same_kind(name, old) for old in before)), None):
            question = "What is the largest object that has come into view?"
            end.questions.append(Question(CATEGORIES[3], question, name, number, action, "true"))
