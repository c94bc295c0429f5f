"""A walk through a room: posed RGB-D frames, read when they are needed."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from situ3d.modeling import InputError

from ..files import parsing

MAX_FRAMES = 200_000
MAX_PICTURE_SIDE = 8192
OPENCV_FROM_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])
_USUAL_SIZES = ((640, 480), (1920, 1440))


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame's images, which cover the same view whatever their sizes.

    Attributes:
        depth: [H, W] metres along the optical axis; 0 where there is no reading.
        intrinsics: The 3x3 matrix of `depth`.
    """

    color: Image.Image
    depth: np.ndarray
    intrinsics: np.ndarray


@dataclass(frozen=True, eq=False)
class Frame:
    """`world_from_camera` is 4x4, in metres, with OpenCV's camera axes. `read` loads the images."""

    name: str
    world_from_camera: np.ndarray
    read: Callable[[], Picture] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Capture:
    """Posed RGB-D frames. Iterating gives each usable `Frame` with its `Picture`.

    Attributes:
        frames: Those with a pose, in order.
        files: All that it is read from.
        up: The world's up, where the format fixes it.
        skipped: Why each unusable frame is. Empty or damaged images join it when they are read.
        room: What is known of the `Scene` beside its objects.
    """

    frames: Sequence[Frame]
    files: Sequence[Path] = ()
    up: Sequence[float] | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    room: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_frame_count(len(self.frames))
        self.skipped.update({one.name: "lost pose" for one in self.frames if not _is_pose(one.world_from_camera)})
        object.__setattr__(self, "frames", [one for one in self.frames if one.name not in self.skipped])
        if not self.frames:
            raise InputError(f"has no usable frame; {self.report()}" if self.skipped else "has no frames")

    def __repr__(self) -> str:
        return f"Capture({len(self)} frames)"

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[tuple[Frame, Picture]]:
        return self.read(self.frames)

    def read(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Picture]]:
        for frame in frames:
            try:
                with parsing("an image"):
                    picture = frame.read()
            except InputError as error:
                self.skipped[frame.name] = str(error).partition(" (")[0]
                continue
            if picture.depth.any():
                yield frame, picture
            else:
                self.skipped[frame.name] = "empty depth"

    def report(self) -> str:
        causes = ", ".join(f"{count} {cause}" for cause, count in Counter(self.skipped.values()).most_common())
        return f"skipped {len(self.skipped)} frames ({causes})" if self.skipped else ""

    def spread(self, limit: int) -> list[Frame]:
        """At most `limit` frames, evenly spaced along the camera's travel and turning."""
        if len(self) <= limit:
            return list(self.frames)
        steps = np.diff([frame.world_from_camera[:3, 2:] for frame in self.frames], axis=0)
        travel = np.cumsum([0, *np.linalg.norm(steps, axis=1).sum(axis=1).clip(1e-4, 1)])
        return [self.frames[i] for i in np.unique(np.searchsorted(travel, np.linspace(0, travel[-1], limit)))]


def _is_pose(matrix: np.ndarray) -> bool:
    rotation = matrix[:3, :3]
    return bool((np.abs(matrix) < 1e9).all() and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.05))


def check_frame_count(count: int) -> None:
    if count > MAX_FRAMES:
        raise InputError(f"has {count:,} frames, past the limit of {MAX_FRAMES:,}")


def check_picture_size(*sides: int) -> None:
    if max(sides) > MAX_PICTURE_SIDE:
        raise InputError(f"an image is {max(sides)} pixels wide, past the limit of {MAX_PICTURE_SIDE}")


def open_image(source: Any) -> Image.Image:
    """From a file, an archive's member or bytes."""
    image = Image.open(io.BytesIO(source if isinstance(source, bytes) else source.read_bytes()))
    check_picture_size(*image.size)
    return image


def make_picture(
    color: Image.Image, depth: Any, intrinsics: np.ndarray, units: float, confidence: Image.Image | None = None
) -> Picture:
    """`depth` has `units` to a metre. `intrinsics` may be of either image, or of their size before they were shrunk."""
    readings = np.asarray(depth)
    if readings.ndim != 2 or readings.dtype == np.uint8:
        raise InputError("depth that is not 16-bit")
    valid = (readings > 0) & (readings < 65535)
    if confidence is not None:
        valid &= np.asarray(confidence.convert("L")) > 0
    size = readings.shape[::-1]
    sizes = np.array([size, color.size, *_USUAL_SIZES])
    errors = np.abs(np.log(sizes / (2 * intrinsics[:2, 2] + 1))).sum(axis=1)
    x, y = size / sizes[np.argmin(errors + np.arange(len(sizes)) * 0.04)]
    resize = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return Picture(color.convert("RGB"), np.where(valid, readings / units, 0).astype(np.float32), resize @ intrinsics)


def read_files(color: Any, depth: Any, intrinsics: np.ndarray, units: float = 1000, confidence: Any = None) -> Picture:
    trust = None if confidence is None else open_image(confidence)
    return make_picture(open_image(color), open_image(depth), intrinsics, units, trust)
