import json
import shutil

import numpy as np
import pytest

import situ3d
from situ3d import InputError, load_scene
from situ3d.scans import ROOM_TYPES

CHAIR = {"id": 0, "label": "office chair", "center": [1, 2, 0.5], "size": [0.5, 0.5, 1]}


def test_a_layout_round_trips(room, tmp_path):
    room.save(tmp_path / "my room.JSON")
    assert load_scene(tmp_path / "my room.JSON") == room


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_layout_as_people_save_it_reads_the_same(tmp_path, encoding):
    entry = {
        "Label ": " office_chair",
        "CENTRE": ["1", "2.0", "0.5"],
        "size": [0.5, 0.5, 1],
        "score": None,
        "note": "café",
    }
    text = json.dumps({"Objects": [entry], "by": "me"}, indent=1, ensure_ascii=False).replace("\n", "\r\n") + "\r\n\r\n"
    (tmp_path / "room.json").write_bytes(text.encode(encoding))
    assert load_scene(tmp_path / "room.json") == situ3d.Scene.from_layout({"objects": [CHAIR]})


def test_an_object_added_without_an_id_takes_a_free_one():
    added = {key: value for key, value in CHAIR.items() if key != "id"}
    assert [item.id for item in situ3d.Scene.from_layout({"objects": [added, CHAIR]}).objects] == [1, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"objects": [', "not valid JSON"),
        ([1, 2], "not a layout"),
        ({"objects": []}, "no objects"),
        ({"objects": [CHAIR | {"center": [0, float("nan"), 0]}]}, "object 0: center must be 3 finite"),
        ({"objects": [CHAIR | {"size": [1, -1, 1]}]}, "size must be at least 0"),
        ({"objects": [CHAIR | {"score": 87}]}, "score must be from 0 to 1"),
        ({"objects": [CHAIR | {"label": 4}]}, "label must be a name"),
        ({"objects": [{"center": [0, 0, 0]}]}, "entry 1 of 'objects' has no size"),
        ({"objects": [CHAIR, CHAIR]}, "repeat: 0"),
        ({"objects": [CHAIR | {"size": [500, 500, 1000]}]}, "is it in metres"),
        ({"objects": [CHAIR] * 2001}, "limit of 2000"),
        ({"objects": [CHAIR], "format_version": 2}, "newer"),
    ],
)
def test_a_bad_layout_gets_one_line_that_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "room.json").write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=f"room.json.*{cause}") as raised:
        load_scene(tmp_path / "room.json")
    assert "\n" not in str(raised.value)


def test_a_scannet_folder_gives_its_published_boxes(data):
    scan, layout = load_scene(data / "rooms/scene0000_00"), load_scene(data / "layouts/annotated/scene0000_00.json")
    assert len(scan.objects) == 67
    for item in scan.objects:
        expected = layout.object(item.id)
        assert (*item.center, *item.size) == pytest.approx((*expected.center, *expected.size), abs=0.01)
        assert item.color == pytest.approx(expected.color, abs=2)
        assert item.label == expected.label and item.points.shape[1] == 6
    assert scan.mesh_center == pytest.approx(layout.mesh_center, abs=0.05)


@pytest.mark.parametrize(
    ("name", "keep", "cause"),
    [
        ("_vh_clean_2.ply", 100_000, "damaged"),
        (".txt", None, "axisAlignment"),
        ("_vh_clean_2.0.010000.segs.json", None, "no such file"),
    ],
)
def test_a_damaged_scannet_folder_is_refused(data, tmp_path, name, keep, cause):
    for file in (data / "rooms/scene0000_00").iterdir():
        if file.name != f"scene0000_00{name}":
            shutil.copyfile(file, tmp_path / file.name)
        elif keep:
            (tmp_path / file.name).write_bytes(file.read_bytes()[:keep])
    with pytest.raises(InputError, match=cause):
        load_scene(tmp_path)


@pytest.mark.parametrize("room_type", ROOM_TYPES)
def test_procedural_rooms_are_furnished_and_their_points_fill_their_boxes(room_type):
    scene = situ3d.procedural_room(3, room_type)
    assert scene == situ3d.procedural_room(3, room_type) != situ3d.procedural_room(4, room_type)
    assert (~scene.boxes.structure).sum() >= 5
    for item, extent in zip(scene.objects, scene.boxes.extents, strict=True):
        np.testing.assert_allclose(np.ptp(item.points[:, :3], axis=0), extent, rtol=0.25)
        assert (np.abs(item.points[:, :3] - item.center) <= extent / 2 + 1e-9).all()
