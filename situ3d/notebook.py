"""In a notebook, a scene and a result draw themselves."""

import io
from typing import Any

from .modeling import Answer, FoundPose, Match, Scene
from .plotting import plot


def _picture(scene: Scene | None, **marks: Any) -> bytes | None:
    if scene is None:
        return None
    plot(scene, **marks).savefig(content := io.BytesIO(), format="png", dpi=80)
    return content.getvalue()


def register() -> None:
    """The classes are also remote code, which cannot import the plotting."""
    pictures: dict[Any, Any] = {
        Scene: _picture,
        FoundPose: lambda pose: _picture(pose.scene, pose=pose),
        Answer: lambda answer: _picture(answer.scene, pose=answer.pose, title=answer.text),
        Match: lambda match: _picture(match.scene, object_id=match.object_id),
    }
    for kind, draw in pictures.items():
        kind._repr_png_ = draw
