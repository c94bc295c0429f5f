"""Which reader a capture needs."""

from dataclasses import replace
from pathlib import Path

from ..datasets import axis_alignment
from ..files import parsing, read_text, settings
from .capture import Capture
from .folders import read_image_folders, read_numbered_frames, read_tum
from .matterport import read_matterport
from .phones import read_polycam, read_scanner_app, read_stray
from .sens import read_sens

_FOLDER_READERS = (
    read_stray, read_polycam, read_scanner_app, read_tum, read_image_folders, read_numbered_frames, read_matterport
)  # fmt: skip
_FILE_READERS = {".sens": read_sens, ".conf": read_matterport, ".zip": read_numbered_frames}


def find_capture(path: Path) -> Capture | None:
    """The capture at `path`, if that is one. A ScanNet scan's poses come in its wall-aligned frame."""
    with parsing("a capture in a format that is read"):
        if path.is_dir():
            capture = next(filter(None, (read(path) for read in _FOLDER_READERS)), None)
            if capture is None and len(streams := list(path.glob("*.sens"))) == 1:
                return find_capture(streams[0])
        else:
            capture = _FILE_READERS.get(path.suffix.lower(), lambda _: None)(path)
        if capture is None:
            return None
        name = path.resolve().name if path.is_dir() else path.stem
        infos = sorted(path.glob("scene[0-9]*_[0-9]*.txt")) if path.is_dir() else [path.with_suffix(".txt")]
        if len(infos) != 1 or not infos[0].is_file() or "axisalignment" not in (known := settings(read_text(infos[0]))):
            return replace(capture, room={"id": name})
        alignment = axis_alignment(known, infos[0].name)
        frames = [replace(one, world_from_camera=alignment @ one.world_from_camera) for one in capture.frames]
        room = {"id": infos[0].stem, "axis_alignment": tuple(alignment.ravel())}
        return replace(capture, frames=frames, files=[*capture.files, infos[0]], room=room)
