import numpy as np

import situ3d
from situ3d.scans.rendering import Renderer, pinhole
from situ3d.scans.visibility import MIN_SHARE, Visibility, unhidden
from situ3d.scans.walks import rendered_walk


def test_visible_objects_and_points_agree_with_ray_casting(data):
    scan, scene = (load(data / "rooms/scene0000_00") for load in (situ3d.load_scan, situ3d.load_scene))
    owners, renderer, visibility = np.full(len(scan.points) + 1, -1), Renderer(scan), Visibility(scene)
    for one in scan.instances:
        owners[one.members] = one.id
    shared = total = 0
    for frame, picture in rendered_walk(scan, 10):
        camera = frame.world_from_camera
        ids, counts = np.unique(
            owners[renderer.render(camera, pinhole(320, 240, 62), 320, 240).vertices], return_counts=True
        )
        truth = set(ids[counts >= MIN_SHARE * counts.sum()]) - {-1}
        found = {one.object_id for one in visibility.objects(picture, camera)}
        shared, total = shared + len(truth & found), total + len(truth) + len(found)
        seen = scan.points[unhidden(scan.points, picture, camera)]
        assert len(seen) > 500 and (renderer.reach(camera[:3, 3], seen - camera[:3, 3]) > 0.95).mean() > 0.98
    assert 2 * shared / total >= 0.95
