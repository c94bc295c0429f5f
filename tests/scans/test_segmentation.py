import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from situ3d import InputError, Scene, load_scene
from situ3d.eval.found_objects import score_found_objects
from situ3d.scans.meshes import read_ply


@pytest.fixture(scope="module")
def office(data):
    """A scan that nothing was fitted on, and its annotation."""
    truth = load_scene(data / "layouts/annotated/scene0470_00.json")
    return read_ply(data / "rooms/scene0470_00_vh_clean_2.ply").moved(np.reshape(truth.axis_alignment, (4, 4))), truth


@pytest.mark.parametrize("faces", [True, False])
def test_most_objects_are_found_and_named(office, faces):
    scan, truth = office
    scores = score_found_objects(load_scene(scan if faces else np.hstack([scan.points, scan.colors])), truth)
    assert scores["found"] >= 60 and scores["named"] >= 40 and scores["objects_ratio"] <= 2


def test_a_y_up_file_in_millimetres_gives_the_same_pose_in_its_own_frame(office, as_trimesh, pipe, cli, tmp_path):
    scan, text = office[0], "I am facing the door with a trash can on my right."
    as_trimesh(replace(scan, points=scan.points[:, [0, 2, 1]] * (1000, 1000, -1000))).export(tmp_path / "a.glb")
    code, out, err = cli("locate", tmp_path / "a.glb", text, "--json")
    assert code == 0 and "up is +y; the unit is mm" in err
    x, y, z = pipe.locate(load_scene(scan), text).position
    assert json.loads(out)["source_position"] == pytest.approx([1000 * x, 1000 * z, -1000 * y], abs=250)
    layout = Scene.from_layout(json.loads(cli("objects", tmp_path / "a.glb", "--json")[1]))
    assert layout == load_scene(tmp_path / "a.glb")


def test_the_cache_goes_by_content_and_a_damaged_entry_is_rebuilt(data, tmp_path, monkeypatch):
    monkeypatch.setenv("SITU3D_CACHE", str(tmp_path / "cache"))
    capture = shutil.copytree(data / "captures/redwood", tmp_path / "walk", copy_function=shutil.copyfile)
    first = load_scene(capture)
    (entry,) = (tmp_path / "cache").iterdir()
    written = entry.stat().st_mtime_ns
    again = load_scene(capture)
    assert again == first and again.notes == first.notes and entry.stat().st_mtime_ns == written
    assert np.array_equal(again.objects[0].points, first.objects[0].points)
    entry.write_bytes(entry.read_bytes()[:5000])
    assert load_scene(capture) == first and entry.stat().st_size > 5000
    shutil.copyfile(capture / "color/00000.jpg", capture / "color/00001.jpg")
    named = load_scene(capture, vocabulary=["Throne", "rug"])
    assert "throne" in named.boxes.labels and len(list((tmp_path / "cache").iterdir())) == 2


def test_instances_with_no_names_are_named_and_one_colourless_object_is_a_scene(office):
    scan, truth = office
    chair, table = (next(item for item in truth.objects if item.label == name) for name in ("chair", "table"))
    inside = [(np.abs(scan.points - item.center) < np.array(item.size) / 2).all(axis=1) for item in (chair, table)]
    labels = load_scene(scan, instances=np.select(inside, [1, 2], -1)).boxes.labels
    assert "chair" in labels[0] and "table" in labels[1]
    alone = load_scene(scan.points[inside[0]], up="z", scale="m")
    assert 1 <= len(alone.objects) <= 5 and "no colours" in alone.notes[-1]


def test_an_outdoor_cloud_is_refused():
    xy = np.random.default_rng(0).uniform(0, 150, (30_000, 2))
    with pytest.raises(InputError, match="indoors"):
        load_scene(np.column_stack([xy, np.sin(xy[:, 0] / 9)]), up="z")
