"""The one example schema, which every source is converted to and which training and scoring read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from situ3d.modeling import Pose

Task = Literal["locate", "ask", "caption", "describe", "find"]


@dataclass(frozen=True)
class Example:
    """One thing to learn or to score.

    | task | given | wanted |
    |---|---|---|
    | locate | `situation` | `pose` |
    | ask | `text` (the question); `situation` and `pose` if any | `answers` |
    | caption | `pose`; `category` is "simple" or "detailed" | `answers` |
    | describe | `object_id` | `answers` |
    | find | `text` (the description) | `object_id` |

    Attributes:
        pose: In the scene's frame.
        answers: Any of them is right. Training uses the first.
        category: The part of its benchmark that the example is reported under.
        region: The ids of the objects in view, where a frame's depth has settled that.
    """

    id: str
    scene_id: str
    task: Task
    situation: str | None = None
    pose: Pose | None = None
    text: str | None = None
    answers: tuple[str, ...] = ()
    object_id: int | None = None
    category: str | None = None
    region: tuple[int, ...] = ()


def pack_examples(examples: Iterable[Example], size: int) -> list[list[Example]]:
    """Groups of up to `size` questions that share a room, a situation and a pose. Other tasks stand alone."""
    groups: dict[object, list[Example]] = {}
    for index, example in enumerate(examples):
        key = (example.scene_id, example.situation, example.pose, example.region) if example.task == "ask" else index
        groups.setdefault(key, []).append(example)
    return [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]
