"""Hostile or broken files are refused at once and in little memory, and the cache can be shared."""

import json
import re
import struct
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from PIL import Image

from situ3d import InputError, load_capture, load_scene

# Each path must give an InputError within two seconds, with 300 MB more than the imports took.
CAPPED = """
import resource, sys, time
import open3d, pandas, trimesh, situ3d
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 3 * 10**8,) * 2)
for path in sys.argv[1:]:
    start = time.process_time()
    try:
        situ3d.load_scene(path)
    except situ3d.InputError as error:
        print(error if time.process_time() - start < 2 else "slow")
"""
SHARING = """
import situ3d
from situ3d.scans.cache import cache_folder, cached_scene
room = situ3d.demo_room()
for turn in range(60):
    assert cached_scene("same", lambda: (room, True)) == room
    (cache_folder() / "same.npz").unlink(missing_ok=True)
"""


def plain_capture(folder, side=8):
    for name, mode in (("color/0.jpg", "L"), ("depth/0.png", "I;16")):
        (folder / name).parent.mkdir(parents=True)
        Image.new(mode, (side, 8), 200).save(folder / name)
    (folder / "K.txt").write_text("8 0 4\n0 8 4\n0 0 1\n")
    (folder / "poses.txt").write_text(" ".join(map(str, np.eye(4).ravel())))
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory reads /proc")
def test_what_is_past_a_limit_is_refused_under_a_cap_on_time_and_memory(tmp_path):
    with (tmp_path / "points.ply").open("wb") as file:
        file.write(b"ply\nformat binary_little_endian 1.0\nelement vertex 900000000\nend_header\n")
        file.truncate(10**10)
    header = struct.pack("<IQ128x16f64x2i4IfQ", 4, 0, *np.eye(4).ravel(), 2, 1, 8, 8, 8, 8, 1000, 10**12)
    (tmp_path / "frames.sens").write_bytes(header)
    (tmp_path / "objects.json").write_text(json.dumps({"objects": [{}] * 100_000}))
    mesh = {"asset": {}, "accessors": [{"count": 10**9}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]}
    (tmp_path / "vertices.gltf").write_text(json.dumps(mesh))
    plain_capture(tmp_path / "wide", 20_000)
    paths = sorted(tmp_path.iterdir())
    lines = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True).stdout.splitlines()
    assert len(lines) == len(paths) and all("past the limit" in line for line in lines), lines


def test_text_files_with_random_edits_load_or_give_one_line(room, tmp_path):
    wall = {"category": {"wall": {}}, "dimensions": [4, 2, 0], "transform": np.eye(4).ravel().tolist()}
    capture, rng = plain_capture(tmp_path / "walk"), Random(0)
    texts = {
        tmp_path / "layout.json": json.dumps(room.to_layout() | {"objects": room.to_layout()["objects"][:2]}),
        tmp_path / "roomplan.json": json.dumps({"walls": [wall]}),
        tmp_path
        / "plan.txt": "wall_0=Wall(0,0,0,4,0,0,2.5,0)\ndoor_0=Door(wall_0,1,0,1,0.9,2)\nb=Bbox(bed,1,1,0,0,2,1,1)",
        **{capture / name: (capture / name).read_text() for name in ("K.txt", "poses.txt")},
    }
    strays = ["", "null", "-1", "1e999", "nan", "[]", "{}", '"a"', "9" * 400, "true", "0"]
    for path, text in texts.items():
        for _ in range(150):
            start, end = rng.choice([word.span() for word in re.finditer(r'"?[\w.-]+"?|\[[^][]*\]', text)])
            path.write_text(text[:start] + rng.choice(strays) + text[end:])
            try:
                assert list(load_capture(capture)) if path.parent == capture else load_scene(path).boxes.room_frame
            except InputError as error:
                assert "\n" not in str(error)
        path.write_text(text)


def test_two_processes_share_the_cache():
    both = [subprocess.Popen([sys.executable, "-c", SHARING]) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
