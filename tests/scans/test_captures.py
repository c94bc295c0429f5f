"""Each format is written from its specification, from one rendered walk, and must give that walk back."""

import io
import json
import shutil
import struct
import zipfile
import zlib
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from situ3d import InputError, load_capture, load_scan
from situ3d.scans.rendering import Renderer, camera_towards, pinhole

SMALL, LARGE = pinhole(128, 96, 70), pinhole(256, 192, 70)
OPENGL = np.diag([1, -1, -1, 1])


@pytest.fixture(scope="module")
def walk(mesh):
    renderer, poses = Renderer(mesh), [camera_towards((0.3 * i, 0, 1.4), (i - 1, -2, 0.5)) for i in range(3)]
    return [
        SimpleNamespace(
            pose=pose,
            depth=renderer.render(pose, SMALL, 128, 96).depth,
            color=Image.fromarray(renderer.render(pose, LARGE, 256, 192).color),
        )
        for pose in poses
    ]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Image.Image):
        content.save(path)
    else:
        path.write_text(content if isinstance(content, str) else "\n".join(map(flat, content)))


def flat(values, glue=" "):
    return glue.join(map(str, np.ravel(values)))


def depth(frame, units=1000):
    return Image.fromarray((frame.depth * units).round().astype(np.uint16))


def four(matrix):
    return np.block([[matrix, np.zeros((3, 1))], [np.eye(4)[3:]]])


def xyzw(frame):
    return [*frame.pose[:3, 3], *Rotation.from_matrix(frame.pose[:3, :3]).as_quat()]


def plain(folder, walk):
    for i, frame in enumerate(walk):
        put(folder / f"Images/{9 + i}.JPG", frame.color), put(folder / f"depth/{9 + i}.png", depth(frame))
    put(folder / "K.txt", LARGE), put(folder / "poses.txt", [frame.pose for frame in walk])


def scannet(folder, walk):
    for i, frame in enumerate(walk):
        put(folder / f"color/{i * 50}.jpg", frame.color), put(folder / f"depth/{i * 50}.png", depth(frame))
        put(folder / f"pose/{i * 50}.txt", frame.pose)
    put(folder / "intrinsic/intrinsic_depth.txt", four(pinhole(640, 480, 70)))  # Exported smaller than it was.


def sens(folder, walk):
    matrices = np.array([four(LARGE), np.eye(4), four(SMALL), np.eye(4)], "<f4").tobytes()
    content = struct.pack("<IQ", 4, 3) + b"cam" + matrices + struct.pack("<2i4IfQ", 2, 1, 256, 192, 128, 96, 1000, 3)
    for frame in walk:
        frame.color.save(color := io.BytesIO(), "jpeg")
        images = (color.getvalue(), zlib.compress(depth(frame).tobytes()))
        content += frame.pose.astype("<f4").tobytes() + struct.pack("<4Q", 0, 0, *map(len, images)) + b"".join(images)
    (folder / "scene.sens").write_bytes(content)


def seven_scenes(folder, walk, depth_suffix="png"):
    for i, frame in enumerate(walk):
        put(folder / f"frame-{i:06}.color.jpg", frame.color), put(folder / f"frame-{i:06}.pose.txt", frame.pose)
        put(folder / f"frame-{i:06}.depth.{depth_suffix}", depth(frame))
    put(folder / "camera-intrinsics.txt", SMALL)


def rscan(folder, walk):
    seven_scenes(folder / "x", walk, "pgm")
    put(folder / "x/_info.txt", f"m_depthShift = 1000\nm_calibrationDepthIntrinsic = {flat(four(SMALL))}\n")
    with zipfile.ZipFile(folder / "sequence.zip", "w") as archive:
        for file in [*(folder / "x").glob("frame*"), folder / "x/_info.txt"]:
            archive.write(file, file.name)
    shutil.rmtree(folder / "x")


def tum(folder, walk):
    for i, frame in enumerate(walk):
        put(folder / f"rgb/{i}.png", frame.color), put(folder / f"depth/{i}.png", depth(frame, 5000))
    put(folder / "rgb.txt", ["# time file", *(f"{1e9 + i + 0.01} rgb/{i}.png" for i in range(3))])
    put(folder / "depth.txt", [f"{1e9 + i} depth/{i}.png" for i in range(3)])
    put(folder / "groundtruth.txt", [[1e9 + i / 2 - 0.004, *xyzw(walk[i // 2])] for i in range(6)])
    put(folder / "K.txt", SMALL)


def matterport(folder, walk):
    lines = ["dataset matterport", f"intrinsics_matrix {flat(SMALL)}"]
    for i, frame in enumerate(walk):
        put(folder / f"undistorted_color_images/a_i0_{i}.jpg", frame.color)
        put(folder / f"undistorted_depth_images/a_d0_{i}.png", depth(frame, 4000))
        lines.append(f"scan a_d0_{i}.png a_i0_{i}.jpg {flat(frame.pose @ OPENGL)}")
    put(folder / "undistorted_camera_parameters/house.conf", lines)


def polycam(folder, walk):
    lens = {"fx": LARGE[0, 0], "fy": LARGE[1, 1], "cx": LARGE[0, 2], "cy": LARGE[1, 2]}
    for i, frame in enumerate(walk):
        put(folder / f"keyframes/images/{i}.jpg", frame.color), put(folder / f"keyframes/depth/{i}.png", depth(frame))
        pose = {f"t_{r}{c}": (frame.pose @ OPENGL)[r, c] for r in range(3) for c in range(4)}
        put(folder / f"keyframes/cameras/{i}.json", json.dumps(lens | pose))


def stray(folder, walk):
    with av.open(folder / "rgb.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 30, width=256, height=192, bit_rate=10**7)
        for i, frame in enumerate(walk):
            video.mux(stream.encode(av.VideoFrame.from_image(frame.color)))
            put(folder / f"depth/{i:06}.png", depth(frame))
        video.mux(stream.encode())
    rows = (f"0.1, {i:06}, {flat(xyzw(frame), ', ')}" for i, frame in enumerate(walk))
    put(folder / "odometry.csv", ["timestamp, frame, x, y, z, qx, qy, qz, qw", *rows])
    put(folder / "camera_matrix.csv", [flat(row, ", ") for row in LARGE])


@pytest.mark.parametrize("write", [plain, scannet, sens, seven_scenes, rscan, tum, matterport, polycam, stray])
def test_a_format_gives_the_walk_back(walk, tmp_path, write):
    write(tmp_path, walk)
    for (frame, picture), expected in zip(load_capture(tmp_path), walk, strict=True):
        np.testing.assert_allclose(frame.world_from_camera, expected.pose, atol=1e-5)
        np.testing.assert_allclose(picture.depth, expected.depth, atol=1e-3)
        np.testing.assert_allclose(picture.intrinsics, SMALL, atol=1e-3)
        assert np.abs(np.asarray(picture.color, float) - expected.color).mean() < 4


def test_bad_frames_are_skipped_counted_and_reported(walk, mesh, tmp_path):
    scannet(tmp_path, walk * 2)
    put(tmp_path / "pose/0.txt", np.full((4, 4), -np.inf))
    put(tmp_path / "depth/50.png", Image.new("I;16", (128, 96)))
    (tmp_path / "color/100.jpg").write_bytes(b"oops")
    scan = load_scan(tmp_path)
    assert all(cause in scan.notes[0] for cause in ("3 frames", "1 lost pose", "1 empty depth", "1 damaged"))
    eye, renderer = walk[1].pose[:3, 3], Renderer(mesh)
    assert np.median(np.abs(renderer.reach(eye, scan.points[::50] - eye) - 1)) < 0.01  # It lies on the true surface.


def test_a_sens_file_that_is_cut_short_keeps_its_whole_frames_and_damage_is_one_line(walk, tmp_path):
    sens(tmp_path, walk)
    whole, rng = (path := tmp_path / "scene.sens").read_bytes(), np.random.default_rng(0)
    path.write_bytes(whole[:-100])
    assert len(capture := load_capture(path)) == 2 and "cut short" in capture.report()
    for place in rng.integers(400, size=150):
        path.write_bytes(whole[:place] + rng.bytes(4) + whole[place + 4 :])
        try:
            assert all(np.isfinite(picture.depth).all() for _, picture in load_capture(path))
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("write", "file", "content", "cause"),
    [
        (plain, "poses.txt", flat(np.eye(4)), "1 poses for 3 frames"),
        (plain, "K.txt", "1 2 3", "K.txt should hold a camera"),
        (plain, "poses.txt", [np.zeros(16)] * 3, "no usable frame.*3 lost pose"),
        (tum, "depth.txt", "1000000000 ../../secret.png", "outside its folder"),
    ],
)
def test_a_bad_capture_gets_its_cause(walk, tmp_path, write, file, content, cause):
    write(tmp_path, walk)
    put(tmp_path / file, content)
    with pytest.raises(InputError, match=cause):
        load_capture(tmp_path)


@pytest.mark.parametrize(
    ("name", "frames"),
    [("hololens-lounge", 125), ("iphone-3d-scanner-app", 3), ("redwood", 5), ("scannet-scene0707_00", 3)],
)
def test_real_captures_come_out_upright_and_in_metres(data, name, frames):
    capture, scan = load_capture(data / "captures" / name), load_scan(data / "captures" / name)
    scene_from_source = np.linalg.inv(np.reshape(scan.room.get("source_from_scene", np.eye(4)), (4, 4)))
    heights = [(scene_from_source @ frame.world_from_camera)[2, 3] for frame in capture.frames]
    assert len(capture) == frames and 0.3 < np.median(heights) - np.quantile(scan.points[:, 2], 0.05) < 1.8
