import math

import numpy as np
import pytest

from situ3d import Pose, Scene, SceneObject, procedural_room


def box(number, label, x, y, size=(0.5, 0.5, 0.5), **fields):
    return SceneObject(number, (x, y, size[2] / 2), size, label=label, **fields)


def test_a_pose_sees_what_is_ahead_and_not_through_walls():
    scene = Scene([
        box(0, "wall", 3, 0, (0.1, 8, 2.5)), box(1, "chair", 2, 0.5), box(2, "bed", 4.5, 0), box(3, "lamp", -1, 0),
        box(4, "window", 3.1, 1, (0.1, 1, 1)), box(5, "desk", 0, 2),
    ])  # fmt: skip
    assert {item.label for item in scene.visible_from(Pose((0, 0, 0), 0))} == {"wall", "chair", "window"}
    assert "desk" in {item.label for item in scene.visible_from(Pose((0, 0, 0), math.pi / 2))}


@pytest.mark.parametrize("seed", range(8))
def test_the_room_frame_the_view_and_the_points_move_with_the_room(seed):
    rng = np.random.default_rng(seed)
    scene, angle, shift = procedural_room(seed), rng.uniform(-4, 4), rng.normal(0, 50, 3)
    moved, pose = scene.moved(angle, shift), Pose((0.3, -0.2, 0), rng.uniform(-3, 3))
    expected, frame = scene.boxes.room_frame[0].moved(angle, shift), moved.boxes.room_frame[0]
    assert (*frame.position, *frame.forward) == pytest.approx((*expected.position, *expected.forward), abs=1e-6)
    assert [o.id for o in moved.visible_from(pose.moved(angle, shift))] == [o.id for o in scene.visible_from(pose)]
    back = moved.moved(0, -shift).moved(-angle)
    np.testing.assert_allclose(back.objects[-1].points, scene.objects[-1].points, atol=1e-9)


def test_weak_and_repeated_proposals_are_not_solid():
    proposals = [
        box(0, "chair", 0, 0, score=0.7),
        box(1, "chair", 0.05, 0, score=0.9),
        box(2, "chair", 1, 0, score=0.6),
        box(3, "bed", 3, 0, score=0.05),
    ]
    assert Scene(proposals).boxes.solid.tolist() == [False, True, True, False]
    assert Scene(proposals[::-1]).boxes.solid.tolist() == [False, True, True, False][::-1]
