"""Chooses the frames to write about."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from situ3d.modeling import InputError, Pose, Scene
from situ3d.modeling.pose import rotate_xy
from situ3d.scans import Capture, Frame
from situ3d.scans.visibility import Sighting, Visibility, surface_points, unhidden

from ..words import UNNAMEABLE, standard_name

_CELL = 0.25
_CANDIDATES_A_VIEW, _MIN_CANDIDATES = 4, 200
_SAME_PLACE, _SAME_AIM = 0.3, np.cos(np.radians(15))
_STEEPEST = np.sin(np.radians(70))
_TURNS = (None, Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)


@dataclass(frozen=True)
class Seen:
    """A named object in a view, and its visible part's place from the observer, in metres."""

    name: str
    share: float
    ahead: float
    left: float


@dataclass(frozen=True, eq=False)
class View:
    """`points` are the indices of the visible ones among the scene's stored points."""

    frame: Frame
    pose: Pose
    sightings: list[Sighting]
    things: list[Seen]
    points: np.ndarray

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(thing.name for thing in self.things))


def upright(picture: Image.Image, world_from_camera: np.ndarray, size: int) -> Image.Image:
    """Turned so that the room's up is the picture's, and no larger than `size`."""
    right, down = world_from_camera[2, :2]
    turn = _TURNS[round(np.arctan2(right, -down) / (np.pi / 2)) % 4]
    picture = picture.copy() if turn is None else picture.transpose(turn)
    picture.thumbnail((size, size), Image.Resampling.LANCZOS)
    return picture


def sharpness(picture: Image.Image) -> float:
    """Fine detail over coarse detail, so that a plain wall does not count as blurred."""
    grey = np.asarray(picture.convert("L").reduce(max(picture.size) // 500 or 1), np.float32)
    return float(ndimage.laplace(grey).std() / (ndimage.laplace(ndimage.uniform_filter(grey, 5)).std() + 0.3))


def choose_frames(capture: Capture, visibility: Visibility, limit: int) -> list[Frame]:
    """Sharp frames with objects in them, each the one that shows the most of what is not yet covered."""
    frames, cells, qualities = [], [], []
    for frame, picture in capture.read(capture.spread(max(_MIN_CANDIDATES, _CANDIDATES_A_VIEW * limit))):
        if (count := len(visibility.objects(picture, frame.world_from_camera))) > 0:
            points = surface_points(picture, frame.world_from_camera)[0]
            frames.append(frame)
            cells.append(np.unique(np.floor(points / _CELL).astype(int) @ (10**12, 10**6, 1)))
            level = 1 if abs(frame.world_from_camera[2, 2]) < _STEEPEST else 0.05  # Straight down has no heading.
            qualities.append(sharpness(picture.color) ** 4 * min(count, 6) * level + 1e-9)
    if not frames:
        raise InputError("no frame shows any of the room's objects: are the labels in the capture's frame?")
    owners = np.repeat(np.arange(len(frames)), [len(own) for own in cells])
    index = np.unique(np.concatenate(cells), return_inverse=True)[1]
    aims, places = np.array([frame.world_from_camera[:3, 2:] for frame in frames]).transpose(2, 0, 1)
    weights, quality, chosen = np.ones(index.max() + 1), np.array(qualities), list[int]()
    while len(chosen) < limit and quality.any():
        chosen.append(best := int(np.argmax(quality * np.bincount(owners, weights[index]) ** 0.7)))
        weights[index[owners == best]] *= 0.25
        quality[(np.linalg.norm(places - places[best], axis=1) < _SAME_PLACE) & (aims @ aims[best] > _SAME_AIM)] = 0
    return [frames[number] for number in sorted(chosen)]


def read_views(
    capture: Capture, scene: Scene, stored: np.ndarray, limit: int, size: int
) -> tuple[int, Iterator[tuple[View, Image.Image]]]:
    """How many views there are, and each with its upright picture. `stored` are the points that the data set keeps."""
    visibility, labels = Visibility(scene), dict(zip(scene.boxes.ids.tolist(), scene.boxes.labels, strict=True))
    frames = choose_frames(capture, visibility, limit)

    def views() -> Iterator[tuple[View, Image.Image]]:
        for frame, picture in capture.read(frames):
            camera = frame.world_from_camera
            pose, sightings = Pose.from_camera(camera), visibility.objects(picture, camera)
            things = [
                Seen(standard_name(label), one.share, *rotate_xy(one.middle - pose.position, -pose.yaw)[:2].tolist())
                for one in sightings
                if (label := labels[one.object_id]) not in UNNAMEABLE
            ]
            points = np.flatnonzero(unhidden(stored, picture, camera))
            yield View(frame, pose, sightings, things, points), upright(picture.color, camera, size)

    return len(frames), views()
