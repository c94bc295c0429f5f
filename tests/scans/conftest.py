import numpy as np
import pytest
import trimesh

import situ3d
from situ3d.scans.scan import Scan
from situ3d.scans.simulation import layout_mesh


@pytest.fixture(scope="session")
def mesh(room):
    return layout_mesh(room.boxes)


@pytest.fixture(scope="session")
def cloud(room):
    """The demo room's points with their colours, and the id of each one's object, from 1."""
    rows = np.vstack([np.column_stack([item.points, np.full(len(item.points), item.id + 1)]) for item in room.objects])
    return Scan(rows[:, :3].round(4), rows[:, 3:6].astype(np.uint8)), rows[:, 6].astype(int)


@pytest.fixture(scope="session")
def as_trimesh():
    return lambda scan: trimesh.Trimesh(scan.points, scan.faces, vertex_colors=scan.colors, process=False)


@pytest.fixture(scope="session")
def as_saved():
    """Reads a file and leaves it in its own frame."""
    return lambda path: situ3d.load_scan(path, up="z", scale="m")
