"""A page on loopback that shows a room, a built data set or a saved evaluation."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ..dataset_builder.view_dataset import is_view_dataset
from ..default_pipeline import pipeline
from ..eval.saved_runs import is_saved_run
from ..modeling import Scene, Situ3DPipeline
from ..scans import Scan, demo_room
from ..scans.loading import open_scene
from .dataset_tab import DatasetTab, read_views
from .drawing import Cloud
from .evaluation_tab import EvaluationTab, read_misses
from .room_tab import RoomTab
from .server import Viewer, check_port

__all__ = ["Viewer", "view"]


def view(
    source: Any = None,
    *,
    scan: Scan | None = None,
    port: int | None = None,
    model: Situ3DPipeline | str | os.PathLike[str] | None = None,
    device: str | None = None,
    **reading: Any,
) -> Viewer:
    """Start the page and return at once. Open its `url`, and `stop` it when done.

    Args:
        source: A `Scene` or what `load_scene` reads, or the folder of a data set or an evaluation. By default the demo.
        scan: The surface to show with a `Scene`, from `load_scan`. Without it, boxes are shown.
        port: By default 8080 or the next free one.
        reading: For `load_scene`.
    """
    check_port(port)
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    tab: Callable[[Any], object]
    if path and is_view_dataset(path):
        tab = partial(DatasetTab, folder=path, views=read_views(path))
    elif path and is_saved_run(path):
        tab = partial(EvaluationTab, misses=read_misses(path))
    else:
        if source is None or isinstance(source, Scene):
            scene = source or demo_room()
        else:
            scene, surface = open_scene(source, **reading)
            scan = surface()
        loading = ThreadPoolExecutor(1).submit(_ready, model, device, scene)  # The room shows meanwhile.
        tab = partial(RoomTab, scene=scene, cloud=Cloud.of(scene, scan), pipe=loading.result, busy=threading.Lock())
    return Viewer(tab, port)


def _ready(model: Any, device: str | None, scene: Scene) -> Situ3DPipeline:
    pipe = model if isinstance(model, Situ3DPipeline) else pipeline(model, device=device)
    pipe.locate(scene, "I am here.")
    return pipe
