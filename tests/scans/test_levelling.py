from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from situ3d import InputError, load_scan
from situ3d.scans.levelling import room_frame
from situ3d.scans.meshes import read_ply
from situ3d.scans.scan import Scan, transform


@pytest.fixture(scope="module")
def real(data):
    return read_ply(data / "rooms/scene0470_00_vh_clean_2.ply")


@pytest.mark.parametrize("seed", range(6))
def test_a_room_in_any_frame_and_unit_is_stood_up_and_maps_back(real, seed):
    rng = np.random.default_rng(seed)
    turn = Rotation.from_euler("x", (180, 25, -90)[seed], degrees=True) if seed < 3 else Rotation.random(rng=rng)
    points = (turn.apply(real.points) + rng.uniform(-100, 100, 3)) * (1, 100, 1000)[seed % 3]
    scan = load_scan(replace(real, points=points, faces=real.faces if seed % 2 else None))
    assert np.ptp(scan.points[:, 2] - real.points[:, 2]) < 0.12
    np.testing.assert_allclose(
        transform(np.reshape(scan.room["source_from_scene"], (4, 4)), scan.points), points, atol=1e-3
    )
    assert f"the unit is {('m', 'cm', 'mm')[seed % 3]}" in scan.notes


def test_a_room_that_fits_stays_in_its_frame_and_its_floor_and_walls_are_found(data):
    raw, scan = (read(data / "rooms/3rscan_bathroom.ply") for read in (read_ply, load_scan))
    assert np.array_equal(raw.points, scan.points) and "source_from_scene" not in scan.room
    frame = room_frame(scan)
    turned = room_frame(replace(scan, points=Rotation.from_euler("z", 0.65).apply(scan.points)))
    assert frame.position[2] == pytest.approx(-1.57, abs=0.03)
    assert (*turned.position, turned.yaw) == pytest.approx(
        (*frame.moved(0.65).position, frame.moved(0.65).yaw), abs=1e-3
    )


def test_what_the_geometry_cannot_tell_is_asked_for():
    rng = np.random.default_rng(0)
    cube = rng.uniform(-1.5, 1.5, (20_000, 3))
    cube[np.arange(len(cube)), rng.integers(3, size=len(cube))] = rng.choice([-1.5, 1.5], len(cube))
    with pytest.raises(InputError, match=r"which way is up.*--up"):
        load_scan(cube)
    with pytest.raises(InputError, match=r"no room in m, cm or mm.*--scale"):
        load_scan(Scan(cube / 0.3048), up="-y")
    assert np.ptp(load_scan(cube / 0.3048, up="-y", scale="ft").points) == pytest.approx(3)
    for option in ({"up": "sideways"}, {"up": "z", "scale": -1}):
        with pytest.raises(InputError, match=list(option)[-1]):
            load_scan(cube, **option)
