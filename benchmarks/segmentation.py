"""Objects found in bare scans: accuracy, the same pose from a turned or scaled copy, and speed.

python benchmarks/segmentation.py DATA [accuracy] [frames] [speed]
"""

import math
import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

import situ3d
from situ3d.dataset_builder import derive_examples, read_sqa3d_situations
from situ3d.eval.found_objects import score_found_objects
from situ3d.scans.meshes import read_ply
from situ3d.scans.scan import Scan

MESHES = {
    "scene0000_00": "rooms/scene0000_00/scene0000_00_vh_clean_2.ply",
    "scene0470_00": "rooms/scene0470_00_vh_clean_2.ply",
}
COPIES = {
    "Y up": Rotation.from_euler("x", -90, degrees=True).as_matrix(),
    "millimetres": 1000 * np.eye(3),
    "shifted 100 m": np.eye(3),
    "turned 37 degrees": Rotation.from_euler("z", 37, degrees=True).as_matrix(),
}


def save(scan: Scan, path: Path) -> Path:
    if scan.faces is None:
        trimesh.PointCloud(scan.points, scan.colors).export(path)
    else:
        trimesh.Trimesh(scan.points, scan.faces, vertex_colors=scan.colors, process=False).export(path)
    return path


def accuracy(data: Path, folder: Path) -> None:
    for name, file in MESHES.items():
        truth = situ3d.load_scene(data / f"layouts/annotated/{name}.json")
        mesh = read_ply(data / file).moved(np.reshape(truth.axis_alignment, (4, 4)))
        for kind, scan in (("mesh", mesh), ("points", replace(mesh, faces=None))):
            scores = score_found_objects(situ3d.load_scene(save(scan, folder / "room.ply")), truth)
            print(name, kind, {key: round(float(value), 1) for key, value in scores.items()})


def frames(data: Path, folder: Path) -> None:
    pipe, written = situ3d.pipeline(), read_sqa3d_situations(data / "sqa3d", "train", alternatives=True)
    for name, file in MESHES.items():
        truth, rng = situ3d.load_scene(data / f"layouts/annotated/{name}.json"), Random(0)
        texts = [one.situation for one in written if one.scene_id == name][:30]
        texts += [derive_examples(truth.boxes, "locate", rng)[0].situation for _ in range(30 - len(texts))]
        mesh = read_ply(data / file)
        expected = pipe.locate(situ3d.load_scene(save(mesh, folder / "room.ply")), texts)
        for change, matrix in COPIES.items():
            shift, back = 100 * change.startswith("shifted"), np.linalg.inv(matrix)
            room = situ3d.load_scene(save(replace(mesh, points=mesh.points @ matrix.T + shift), folder / "room.ply"))
            same = 0
            for first, pose in zip(expected, pipe.locate(room, texts), strict=True):
                position, forward = room.to_source(pose)
                cosine = back @ forward @ first.forward / np.linalg.norm(back @ forward)
                metres = math.dist(back @ np.subtract(position, shift), first.position)
                same += metres < 0.25 and cosine > math.cos(math.radians(10))
            print(f"{name}, {change}: the same pose for {same} of {len(texts)} texts")


def speed(data: Path, folder: Path) -> None:
    def timed(path: Path) -> float:
        start = time.perf_counter()
        situ3d.load_scene(path)
        return time.perf_counter() - start

    mesh = read_ply(data / MESHES["scene0000_00"])
    finer = trimesh.remesh.subdivide(np.hstack([mesh.points, mesh.colors]), mesh.faces, np.arange(32_200))
    room = save(Scan(finer[0][:, :3], finer[0][:, 3:].astype(np.uint8), finer[1]), folder / "large.ply")
    first, peak = timed(room), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(finer[1]):,} triangles: {first:.1f} s and {peak:.1f} GB, then {timed(room):.2f} s from the cache")
    few, many = (timed(save(Scan(*mesh.sample(count)), folder / "cloud.ply")) for count in (500_000, 5_000_000))
    print(f"500,000 points: {few:.1f} s. Ten times the points cost {many / few:.2f} times that")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SITU3D_CACHE"] = scratch
        for part in (speed, accuracy, frames):
            if part.__name__ in (sys.argv[2:] or [part.__name__]):
                part(Path(sys.argv[1]), Path(scratch))
