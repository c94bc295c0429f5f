"""Captures from iPhone apps: 3D Scanner App, Polycam and Stray Scanner. ARKit's world has +Y up."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from situ3d.modeling import InputError

from ..files import lines_of, numbers, read_text
from ..json_files import read_json
from .capture import OPENCV_FROM_OPENGL, Capture, Picture, check_picture_size, make_picture, open_image, read_files
from .folders import children, images_in, numbered, pair_frames
from .matrices import camera_matrix, pose_from_quaternion, pose_matrix

_Y_UP = (0, 1, 0)


def read_scanner_app(folder: Path) -> Capture | None:
    files = children(folder).values()
    infos, colors, depths, trust = (
        numbered(files, pattern)
        for pattern in (r"frame_(\d+)\.json", r"frame_(\d+)\.jpg", r"depth_(\d+)\.png", r"conf_(\d+)\.png")
    )
    if not infos or not depths:
        return None
    known = {key: read_json(file) for key, file in infos.items() if key in colors}
    poses = {key: pose_matrix(info["cameraPoseARFrame"]) @ OPENCV_FROM_OPENGL for key, info in known.items()}

    def reader(key: float) -> Callable[[], Picture]:
        intrinsics = camera_matrix(known[key]["intrinsics"], infos[key].name)
        return partial(read_files, colors[key], depths[key], intrinsics, 1000, trust.get(key))

    return pair_frames(colors, depths, poses, reader, [*infos.values(), *trust.values()], up=_Y_UP)


def read_polycam(folder: Path) -> Capture | None:
    """The raw export. Poses that Polycam corrected are taken over the phone's own."""
    root = folder / "keyframes" if (folder / "keyframes").is_dir() else folder
    prefix = "corrected_" * ((root / "corrected_cameras").is_dir() and (root / "corrected_images").is_dir())
    if not (root / f"{prefix}cameras").is_dir() or not (root / "depth").is_dir():
        return None
    infos = numbered(children(root / f"{prefix}cameras").values())
    colors, depths = images_in(root / f"{prefix}images"), images_in(root / "depth")
    trust = images_in(root / "confidence") if (root / "confidence").is_dir() else {}
    known = {key: read_json(file) for key, file in infos.items()}
    poses = {
        key: pose_matrix([info[f"t_{row}{column}"] for row in range(3) for column in range(4)]) @ OPENCV_FROM_OPENGL
        for key, info in known.items()
    }

    def reader(key: float) -> Callable[[], Picture]:
        intrinsics = camera_matrix([known[key][name] for name in ("fx", "fy", "cx", "cy")], infos[key].name)
        return partial(read_files, colors[key], depths[key], intrinsics, 1000, trust.get(key))

    return pair_frames(colors, depths, poses, reader, [*infos.values(), *trust.values()], up=_Y_UP)


def read_stray(folder: Path) -> Capture | None:
    """Its poses already have OpenCV's axes."""
    files = [folder / name for name in ("odometry.csv", "camera_matrix.csv", "rgb.mp4")]
    if not files[0].is_file():
        return None
    intrinsics = camera_matrix(numbers(read_text(files[1]), files[1].name), files[1].name)
    rows = [[float(value) for value in row[:9]] for row in lines_of(read_text(files[0]))[1:]]
    poses = {row[1]: pose_from_quaternion(row[2:5], row[5:9]) for row in rows}
    depths, video = images_in(folder / "depth"), _Video(files[2])
    trust = images_in(folder / "confidence") if (folder / "confidence").is_dir() else {}

    def read(key: float) -> Picture:
        confidence = open_image(trust[key]) if key in trust else None
        return make_picture(video.picture(int(key)), open_image(depths[key]), intrinsics, 1000, confidence)

    colors = dict.fromkeys(map(float, range(len(video.times))))
    return pair_frames(colors, depths, poses, lambda key: partial(read, key), [*files, *trust.values()], up=_Y_UP)


class _Video:
    def __init__(self, path: Path) -> None:
        try:
            import av
        except ImportError:
            raise InputError("reading a Stray Scanner capture's video needs PyAV: run `pip install av`") from None
        self._open = partial(av.open, str(path.resolve()), format="mp4")
        with self._open() as video:
            stream = video.streams.video[0]
            check_picture_size(stream.width, stream.height)
            self.times = np.sort([packet.pts for packet in video.demux(stream) if packet.pts is not None])

    def picture(self, index: int) -> Image.Image:
        with self._open() as video:
            stream, time = video.streams.video[0], int(self.times[index])
            video.seek(time, stream=stream)
            image: Image.Image = next(frame for frame in video.decode(stream) if (frame.pts or 0) >= time).to_image()
            return image
