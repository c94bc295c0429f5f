"""The paper's equations 3 to 10, against values worked out with other tools."""

import math

import pytest
import torch
from scipy.spatial.transform import Rotation

from situ3d import Pose

CENTERS = torch.tensor([[[1.0, 0, 0.5], [0, 1.0, 0.5], [-3.0, 0, 0.5], [1.0, 0.1, 0]]])
MASK = torch.tensor([[True, True, True, False]])


def predict(tiny, outputs, **config):
    head = tiny(**config)[0].anchor_head
    head.predict.register_forward_hook(lambda *_: torch.tensor([outputs]))
    return head, head(torch.zeros(1, 48), torch.zeros(1, 4, 48), CENTERS, MASK)


OUTPUTS = [[0.0, 0.1, 0, 0, 1, 0, 0, 0], [2.0, 0.5, -0.5, -0.5, 0, 0, 3, 0], [-1.0, 0, 0, 0, 0, 0, 0, 0], [9.0] * 8]


def test_the_most_confident_real_anchor_gives_the_pose(tiny):
    head, prediction = predict(tiny, OUTPUTS, yaw_bins=4)
    (pose,), (confidence,) = (values.tolist() for values in head.decode(prediction))
    theta = -math.pi + 2 * math.pi / 4 * (2 + 0.5)
    rotation = Rotation.from_euler("z", -math.pi / 2) * Rotation.from_quat(
        [0, 0, math.sin(theta / 2), math.cos(theta / 2)]
    )
    assert pose == pytest.approx([0.5, 0.5, 0, Pose.from_quaternion_xyzw((0, 0, 0), rotation.as_quat()).yaw])
    assert confidence == pytest.approx(1 / (1 + math.exp(-2)))


@pytest.mark.parametrize("radius", [1.25, 0.01])
def test_the_loss_supervises_anchors_within_the_radius_and_always_the_nearest(tiny, radius):
    head, prediction = predict(tiny, OUTPUTS, yaw_bins=4, anchor_radius=radius, anchor_decay=2.0)
    distances = [math.hypot(0.2, 0.4), math.hypot(0.8, 0.6), math.hypot(3.8, 0.4)]
    confidence = sum(
        abs(1 / (1 + math.exp(-row[0])) - math.exp(-2 * d)) for row, d in zip(OUTPUTS, distances, strict=False)
    )
    first = 0.3**2 + 0.4**2 + 0.5**2 - math.log(math.e / (math.e + 3))  # It faces 180 degrees, so 0.3 is in bin 0.
    second = 0.3**2 + 0.1**2 - math.log(1 / (math.e**3 + 3))  # It faces -90 degrees, so 0.3 is in bin 3.
    loss = head.loss(prediction, torch.tensor([[0.8, 0.4, 0, 0.3]]))
    assert loss.item() == pytest.approx(confidence + first + second * (radius > 1), rel=1e-5)


def test_with_no_anchors_and_no_bins_the_pose_is_regressed(tiny):
    head, prediction = predict(tiny, [[0.0, 1.5, -2, 0, 0.4]], use_anchors=False, yaw_bins=0)
    assert head.decode(prediction)[0].tolist() == [pytest.approx([1.5, -2, 0, 0.4])]
    losses = [head.loss(prediction, torch.tensor([[1.5, -2, 0, yaw]])).item() for yaw in (0.4, 0.4 + math.tau, 0.9)]
    assert losses == pytest.approx([losses[0], losses[0], losses[0] + 0.5], abs=1e-5)
