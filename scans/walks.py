"""A capture rendered from a scan, for rooms that come without frames."""

from functools import partial

import numpy as np
from PIL import Image

from .captures import Capture, Frame, Picture
from .levelling import room_frame
from .rendering import Renderer, pinhole
from .scan import Scan
from .viewpoints import Viewpoints

_SIZE, _DEGREES = (640, 480), 62


def rendered_walk(scan: Scan, count: int = 60) -> Capture:
    """Views of a levelled scan that cover it, each next to the one before."""
    renderer, floor, points = Renderer(scan), room_frame(scan).position[2], scan.sample(40_000)[0]
    targets = points[:: len(points) // 2000 + 1]
    weights = np.where((targets[:, 2] > floor + 0.1) & (targets[:, 2] < floor + 2), 1.0, 0.1)
    waiting = Viewpoints(renderer, points, floor).covering(targets, weights, count, _DEGREES)
    cameras, lens = [waiting.pop(0)], pinhole(*_SIZE, _DEGREES)
    while waiting:
        cameras.append(waiting.pop(int(np.linalg.norm(np.array(waiting) - cameras[-1], axis=(1, 2)).argmin())))

    def read(camera: np.ndarray) -> Picture:
        view = renderer.render(camera, lens, *_SIZE)
        return Picture(Image.fromarray(view.color), view.depth, lens)

    frames = [Frame(str(number), camera, partial(read, camera)) for number, camera in enumerate(cameras)]
    return Capture(frames, up=(0, 0, 1), room=scan.room)
