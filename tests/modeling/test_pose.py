import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from situ3d import InputError, Pose

OPENCV_FROM_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # Columns: the camera's right, down and forward.


@pytest.mark.parametrize("seed", range(10))
def test_quaternions_and_cameras_keep_the_heading_of_a_tilted_observer(seed):
    rng = np.random.default_rng(seed)
    yaw, position = rng.uniform(-math.pi, math.pi), rng.normal(size=3)
    body = Rotation.from_euler("ZYX", [yaw, rng.uniform(-1.4, 1.4), rng.uniform(-3, 3)])
    camera = np.eye(4)
    camera[:3, :3], camera[:3, 3] = body.as_matrix() @ OPENCV_FROM_BODY, position
    for pose in (
        Pose.from_quaternion_xyzw(position, body.as_quat() * 3),
        Pose.from_camera(camera, axes="opencv"),
        Pose.from_camera(camera * [1, -1, -1, 1], axes="opengl"),
    ):
        assert pose.yaw == pytest.approx(yaw)
        assert pose.position == pytest.approx(position)
        assert Rotation.from_quat(pose.quaternion_xyzw).apply([1, 0, 0]) == pytest.approx(pose.forward)


def test_a_camera_that_looks_straight_down_faces_the_top_of_its_picture():
    camera = np.eye(4)
    camera[:3, :3] = Rotation.from_euler("ZY", [0.7, math.pi / 2]).as_matrix() @ OPENCV_FROM_BODY
    assert Pose.from_camera(camera).yaw == pytest.approx(0.7)


def test_yaw_is_wrapped():
    assert Pose((0, 0, 0), math.radians(270)).yaw_degrees == pytest.approx(-90)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Pose((1, 2), 0), "3 finite numbers"),
        (lambda: Pose((1, 2, 0), math.nan), "yaw"),
        (lambda: Pose.from_camera(np.full((4, 4), -np.inf)), "finite"),
        (lambda: Pose.from_camera(np.eye(4) + np.eye(4, k=-3)), "last row"),
        (lambda: Pose.from_camera(np.eye(4), axes="ros"), "opencv"),
        (lambda: Pose.from_quaternion_xyzw((0, 0, 0), (0, 0, 0, 0)), "no heading"),
    ],
)
def test_bad_poses_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
