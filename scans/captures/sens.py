"""ScanNet's `.sens` stream."""

import struct
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from situ3d.modeling import InputError

from .capture import Capture, Frame, Picture, check_frame_count, check_picture_size, make_picture, open_image
from .matrices import camera_matrix, pose_matrix

_START = struct.Struct("<IQ")  # Version, and the length of the sensor's name.
_HEADER = struct.Struct("<128x16f64x2i4IfQ")
_FRAME = struct.Struct("<16f16x2Q")


def read_sens(path: Path) -> Capture:
    """Only the frames' headers are read. A stream that is cut short gives the frames that are whole."""
    size = path.stat().st_size
    with path.open("rb") as file:
        version, name_length = _START.unpack(file.read(_START.size))
        if version != 4 or name_length > 4096:
            raise InputError("not a .sens stream of version 4")
        file.seek(name_length, 1)
        *matrix, color_codec, depth_codec, color_width, color_height, width, height, units, count = _HEADER.unpack(
            file.read(_HEADER.size)
        )
        check_frame_count(count)
        check_picture_size(color_width, color_height, width, height)
        if color_codec not in (0, 1, 2) or depth_codec not in (0, 1) or not units > 0:
            raise InputError("its colour must be raw, PNG or JPEG and its depth raw or zlib: export it with SensReader")
        intrinsics = camera_matrix(matrix, "its header")

        def read(start: int, color_bytes: int, depth_bytes: int) -> Picture:
            with path.open("rb") as stream:
                stream.seek(start)
                color, depth = stream.read(color_bytes), stream.read(depth_bytes)
            image = open_image(color) if color_codec else Image.frombytes("RGB", (color_width, color_height), color)
            depth = zlib.decompressobj().decompress(depth, 2 * width * height + 1) if depth_codec else depth
            return make_picture(image, np.frombuffer(depth, "<u2").reshape(height, width), intrinsics, units)

        frames = list[Frame]()
        while len(frames) < count and len(header := file.read(_FRAME.size)) == _FRAME.size:
            *pose, color_bytes, depth_bytes = _FRAME.unpack(header)
            if (start := file.tell()) + color_bytes + depth_bytes > size:
                break
            frames.append(Frame(str(len(frames)), pose_matrix(pose), partial(read, start, color_bytes, depth_bytes)))
            file.seek(color_bytes + depth_bytes, 1)
    lost = dict.fromkeys(map(str, range(len(frames), count)), "past the end of a file that is cut short")
    return Capture(frames, [path], up=(0, 0, 1), skipped=lost)
