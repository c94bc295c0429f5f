"""Matterport3D's undistorted images, from a house's `.conf` file."""

from functools import partial
from pathlib import Path

from ..files import inside, lines_of, read_text
from .capture import OPENCV_FROM_OPENGL, Capture, Frame, read_files
from .matrices import camera_matrix, pose_matrix


def read_matterport(path: Path) -> Capture | None:
    if path.is_dir():
        found = [*path.glob("*.conf"), *path.glob("undistorted_camera_parameters/*.conf")]
        return read_matterport(found[0]) if len(found) == 1 else None
    house = path.resolve().parent
    house = house.parent if house.name == "undistorted_camera_parameters" else house
    folders = {"depth_directory": "undistorted_depth_images", "color_directory": "undistorted_color_images"}
    frames, files, intrinsics = [], [path], None
    for key, *values in lines_of(read_text(path)):
        if key in folders:
            folders[key] = values[0]
        elif key == "intrinsics_matrix":
            intrinsics = camera_matrix(values, path.name)
        elif key == "scan" and intrinsics is not None:
            depth, color = (inside(house, f"{at}/{name}") for at, name in zip(folders.values(), values, strict=False))
            pose = pose_matrix(values[2:]) @ OPENCV_FROM_OPENGL
            frames.append(Frame(color.stem, pose, partial(read_files, color, depth, intrinsics, 4000)))
            files += [depth, color]
    return Capture(frames, files, up=(0, 0, 1))
