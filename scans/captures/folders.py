"""Captures that are folders of images: the plain one, ScanNet's export, 7-Scenes, 3RScan, Redwood and TUM.

Like every reader of captures, each returns None for a folder that is not of its format.
"""

import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from situ3d.modeling import InputError

from ..files import check_archive, inside, lines_of, numbers, read_text, settings
from ..json_files import read_json
from .capture import Capture, Frame, Picture, check_frame_count, read_files
from .matrices import LOST, camera_matrix, pose_from_quaternion, pose_matrix

_IMAGES = (".jpg", ".jpeg", ".png", ".pgm")
_COLOR_FOLDERS = ("color", "colour", "colors", "images", "image", "rgb")
_INTRINSICS = ("k.txt", "intrinsics.txt", "intrinsic.txt", "camera-intrinsics.txt")
_PRIMESENSE = (525, 525, 319.5, 239.5)
_TUM_GAP = 0.03  # Seconds between readings that count as one frame.


def children(folder: Any) -> dict[str, Any]:
    """A folder's entries by their names in lower case, without the hidden ones that copying leaves."""
    return {item.name.lower(): item for item in folder.iterdir() if not item.name.startswith(".")}


def numbered(files: Iterable[Any], pattern: str = r"\D*(\d+(?:\.\d+)?)\D*\.\w+") -> dict[float, Any]:
    """Files by the number in their name, in its order."""
    found = ((re.fullmatch(pattern, file.name, re.IGNORECASE), file) for file in files)
    return dict(sorted(((float(match[1]), file) for match, file in found if match), key=lambda pair: pair[0]))


def images_in(folder: Path) -> dict[Any, Path]:
    """By their numbers or, if some have none, by their names."""
    files = [file for name, file in sorted(children(folder).items()) if name.endswith(_IMAGES)]
    return by_number if len(by_number := numbered(files)) == len(files) else {file.stem: file for file in files}


def pair_frames(
    colors: Mapping[Any, Any],
    depths: Mapping[Any, Any],
    poses: Mapping[Any, np.ndarray],
    reader: Callable[[Any], Callable[[], Picture]],
    files: Iterable[Path],
    **known: Any,
) -> Capture:
    """One frame for each key that has all three. `reader` gives the function that reads a key's images."""
    keys = [*depths, *(key for key in colors if key not in depths)]
    check_frame_count(len(keys))
    names = {key: f"{key:.16g}" if isinstance(key, float) else str(key) for key in keys}
    skipped = {names[key]: "no colour image" for key in keys if key not in colors}
    skipped |= {names[key]: "no depth image" for key in keys if key not in depths}
    frames = [
        Frame(names[key], poses.get(key, LOST), reader(key) if key in poses else LOST.item)
        for key in keys
        if names[key] not in skipped
    ]
    images = [file for file in (*colors.values(), *depths.values()) if isinstance(file, Path)]
    return Capture(frames, [*files, *images], skipped=skipped, **known)


def _pose_files(files: Mapping[float, Any]) -> dict[float, np.ndarray]:
    def read(file: Any) -> np.ndarray:
        try:
            return pose_matrix(numbers(file.read_text(encoding="utf-8-sig"), file.name))
        except ValueError:  # Windows writes a lost pose as -1.#INF.
            return LOST

    check_frame_count(len(files))
    return {key: read(file) for key, file in files.items()}


def _read_intrinsics(file: Path) -> np.ndarray:
    values = read_json(file)["intrinsic_matrix"] if file.suffix == ".json" else numbers(read_text(file), file.name)
    return camera_matrix(values, file.name)


def read_image_folders(folder: Path) -> Capture | None:
    """A folder of colour and one of depth, with ScanNet's `pose/`, Redwood's `.log` or a plain `poses.txt`."""
    held = children(folder)
    color_folder = next((held[name] for name in _COLOR_FOLDERS if name in held), None)
    if color_folder is None or not (depth_folder := held.get("depth") or held.get("depths")):
        return None
    colors, depths = images_in(color_folder), images_in(depth_folder)
    cameras = [folder / "intrinsic/intrinsic_depth.txt", *(held.get(name) for name in _INTRINSICS)]
    cameras += [file for name, file in sorted(held.items()) if re.fullmatch(r".*(camera|intrinsic).*\.json", name)]
    camera = next((file for file in cameras if file and file.is_file()), None)
    logs = sorted((name for name in held if name.endswith(".log")), key=lambda name: (name != "trajectory.log", name))
    if camera is None and not logs:
        raise InputError("has colour and depth folders but no intrinsics: put the camera's 3x3 matrix in K.txt")
    intrinsics = _read_intrinsics(camera) if camera else camera_matrix(_PRIMESENSE, "")
    if pose_folder := held.get("pose") or held.get("poses"):
        files = list((by_number := numbered(children(pose_folder).values())).values())
        poses = _pose_files(by_number)
    elif file := held.get("poses.txt") or (logs and held[logs[0]]):
        files, keys = [file], list(colors if len(colors) >= len(depths) else depths)
        values, width = numbers(read_text(file), file.name), 19 if file.suffix == ".log" else 16
        if len(values) != width * len(keys):
            raise InputError(f"{file.name} holds {len(values) / width:g} poses for {len(keys)} frames")
        poses = dict(zip(keys, map(pose_matrix, values.reshape(-1, width)[:, -16:]), strict=True))
    else:
        raise InputError(
            "has colour and depth folders but no poses: put one camera-to-world matrix a line in poses.txt"
        )
    return pair_frames(
        colors, depths, poses, lambda key: partial(read_files, colors[key], depths[key], intrinsics),
        [*files, *([camera] if camera else [])], up=(0, 0, 1) if camera == cameras[0] else None,
    )  # fmt: skip


def read_numbered_frames(folder: Path) -> Capture | None:
    """`frame-N.color.jpg` and so on: 7-Scenes and 3DMatch, or with `_info.txt`, 3RScan and ScanNet's C++ export."""
    held = children(folder) if folder.is_dir() else {"sequence.zip": folder}
    if "sequence" in held:
        held = children(held["sequence"])
    elif (packed := held.get("sequence.zip")) and packed.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(packed)
        check_archive(archive)
        held = {Path(name).name.lower(): zipfile.Path(archive, name) for name in archive.namelist()} | {"": packed}
    colors, depths, pose_files = (
        numbered(held.values(), rf"frame-(\d+)\.{end}")
        for end in (r"(?:color\.)?(?:jpg|png)", r"depth\.(?:png|pgm)", r"pose\.txt")
    )
    if not depths:
        return None
    if info := held.get("_info.txt"):
        known = settings(info.read_text(encoding="utf-8-sig"))
        intrinsics = camera_matrix(numbers(known["m_calibrationdepthintrinsic"], info.name), info.name)
        units, camera = float(known.get("m_depthshift", 1000)), info
    else:
        camera = next((file for at in (folder, folder.parent) if (file := at / _INTRINSICS[-1]).is_file()), None)
        intrinsics, units = _read_intrinsics(camera) if camera else camera_matrix((585, 585, 320, 240), ""), 1000
    return pair_frames(
        colors, depths, _pose_files(pose_files),
        lambda key: partial(read_files, colors[key], depths[key], intrinsics, units),
        [file for file in (held.get(""), camera, *pose_files.values()) if isinstance(file, Path)],
        up=(0, 0, 1) if info else None,
    )  # fmt: skip


def read_tum(folder: Path) -> Capture | None:
    """Colour, depth and poses each have their own times. Each depth image takes the nearest of the others."""
    files = [folder / name for name in ("depth.txt", "rgb.txt", "groundtruth.txt")]
    if not files[0].is_file():
        return None
    depth_rows, color_rows, pose_rows = ({float(row[0]): row[1:] for row in lines_of(read_text(f))} for f in files)

    def nearest(rows: dict[float, list[str]]) -> dict[float, list[str]]:
        times = np.sort(list(rows))
        chosen = times[np.searchsorted((times[1:] + times[:-1]) / 2, list(depth_rows))]
        return {own: rows[time] for own, time in zip(depth_rows, chosen, strict=True) if abs(own - time) < _TUM_GAP}

    depths, colors = (
        {t: inside(folder, row[0]) for t, row in rows.items()} for rows in (depth_rows, nearest(color_rows))
    )
    values = {time: [float(value) for value in row] for time, row in nearest(pose_rows).items()}
    poses = {time: pose_from_quaternion(row[:3], row[3:]) for time, row in values.items()}
    own = [file for name, file in children(folder).items() if name in _INTRINSICS][:1]
    intrinsics = _read_intrinsics(own[0]) if own else camera_matrix(_PRIMESENSE, "")
    return pair_frames(
        colors, depths, poses, lambda key: partial(read_files, colors[key], depths[key], intrinsics, 5000), files + own
    )
