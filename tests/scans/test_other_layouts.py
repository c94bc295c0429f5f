import json
import math

import numpy as np
import pytest

from situ3d import InputError, Pose, Scene, load_scene

SPATIALLM = """\
wall_0=Wall(0.0,0.0,0.1,0.0,4.0,0.1,2.6,0.0)
door_0=Door(wall_0,0.0,1.0,1.1,0.9,2.0)
bbox_0=Bbox(coffee_table,2.0,2.0,0.3,-1.5708,1.2,0.6,0.4)
"""


def test_a_roomplan_export_is_upright_with_its_furniture_inside_its_walls(data):
    path = data / "rooms/roomplan_living_room.json"
    scene = load_scene(path)
    boxes = scene.boxes
    frame, half = boxes.room_frame
    square = boxes.seen_from(frame)
    assert sorted(2 * half) == pytest.approx([3.4, 4.7], abs=0.15)
    assert np.sin(2 * square.yaws[square.structure]) == pytest.approx(0, abs=0.01)
    assert square.extents[square.labels == "floor", :2][0] == pytest.approx(2 * half, abs=0.15)
    assert (square.centers[:, 2] - square.sizes[:, 2] / 2)[square.labels == "couch"] == pytest.approx(0, abs=0.05)
    source = json.loads(path.read_text())["objects"][0]["transform"]
    position, forward = scene.to_source(Pose(scene.objects[0].center, scene.objects[0].yaw))
    assert position + forward == pytest.approx(source[12:15] + source[:3], abs=1e-5)
    assert Scene.from_layout(scene.to_layout()) == scene


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"story": 1}, "2 storeys"), ({"transform": [1]}, r"walls\[1\]: transform"), ({"category": {}}, "not RoomPlan's")],
)
def test_a_bad_roomplan_export_is_refused(tmp_path, change, cause):
    wall = {"category": {"wall": {}}, "dimensions": [4, 2.5, 0], "transform": np.eye(4).ravel().tolist(), "story": 0}
    (tmp_path / "plan.json").write_text(json.dumps({"walls": [wall, wall | change], "objects": []}))
    with pytest.raises(InputError, match=cause):
        load_scene(tmp_path / "plan.json")


@pytest.mark.parametrize(
    "text", [SPATIALLM, "\ufeff" + SPATIALLM.replace(",", ", ").replace("=", " = ").replace("\n", " \r\n\r\n")]
)
def test_a_spatiallm_layout(tmp_path, text):
    (tmp_path / "layout.txt").write_bytes(text.encode())
    assert [(o.label, *o.center, *o.size, o.yaw) for o in load_scene(tmp_path / "layout.txt").objects] == [
        pytest.approx(("wall", 0, 2, 1.4, 4, 0.08, 2.6, math.pi / 2)),
        pytest.approx(("door", 0, 1, 1.1, 0.9, 0.08, 2, math.pi / 2)),
        pytest.approx(("coffee table", 2, 2, 0.3, 1.2, 0.6, 0.4, -1.5708)),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SPATIALLM[:-9], "line 3 is not"),
        (SPATIALLM.replace("(wall_0", "(wall_7"), "line 2.*no such wall"),
        (SPATIALLM.replace("2.6", "nan"), "line 1.*finite"),
        ("", "no objects"),
    ],
)
def test_a_bad_spatiallm_layout_is_refused(tmp_path, text, cause):
    (tmp_path / "layout.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_scene(tmp_path / "layout.txt")
