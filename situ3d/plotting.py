"""A room from above, with its names, a pose and the field's heat map."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .modeling import Boxes, InputError, Pose, Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACCENT = "#0b62d6"
_FORMATS = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def check_picture_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `plot` could not write, before any slow work."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(_FORMATS)}")
    if not Path(path).parent.is_dir():
        raise InputError(f"{Path(path).parent}: no such folder")


def plot(
    scene: Scene,
    path: str | os.PathLike[str] | None = None,
    *,
    pose: Pose | None = None,
    object_id: int | None = None,
    title: str | None = None,
) -> "Figure":
    """Draw the room, and save the picture if given a path.

    Args:
        pose: Drawn as an arrow with its view. A pose that the field found brings its heat map.
        object_id: An object to outline.
    """
    import textwrap

    from matplotlib.figure import Figure
    from matplotlib.patches import Polygon

    boxes = scene.boxes
    marked = boxes.ids == (None if object_id is None else scene.object(object_id).id)
    shown = marked | (boxes.solid & ~np.isin(boxes.labels, ("floor", "ceiling")))
    outline = np.vstack([boxes.corners[boxes.solid | marked].reshape(-1, 2), *([pose.position[:2]] if pose else [])])
    low, high = outline.min(axis=0) - 0.4, outline.max(axis=0) + 0.4
    figure = Figure(figsize=(8, np.clip(8 * (high - low)[1] / (high - low)[0], 3, 11) + 0.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.spines[:].set_color("0.8")
    if title:
        axes.set_title("\n".join(textwrap.fill(line, 85) for line in title.splitlines()), fontsize=11, parse_math=False)

    style: dict[str, Any]
    for index in np.argsort(-boxes.sizes[:, :2].prod(axis=1)):
        if not shown[index]:
            continue
        if boxes.structure[index]:
            style = {"facecolor": (0.3, 0.3, 0.3, 0.6 if boxes.sizes[index, :2].min() < 0.4 else 0.08), "zorder": 1}
        else:
            style = {"facecolor": (*np.nan_to_num(boxes.colors[index] / 255, nan=0.6), 0.4), "edgecolor": "0.3"}
        if marked[index]:
            style |= {"edgecolor": _ACCENT, "linewidth": 3, "zorder": 4}
        axes.add_patch(Polygon(boxes.corners[index], **{"linewidth": 0.8, "zorder": 2, **style}))
    if pose is not None:
        _draw_pose(axes, pose)
    _draw_names(axes, scene, boxes, np.flatnonzero(shown & (marked | ~boxes.structure)), marked, pose)
    if path is not None:
        check_picture_path(path)
        figure.savefig(path, dpi=120)
    return figure


def _draw_pose(axes: Any, pose: Pose) -> None:
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.image import AxesImage
    from matplotlib.patches import Wedge
    from matplotlib.transforms import Affine2D

    if (heat := getattr(pose, "heat_map", None)) is not None:
        colors = LinearSegmentedColormap.from_list(
            "heat", [(1, 0.85, 0.2, 0), (1, 0.6, 0.1, 0.6), (0.9, 0.1, 0.1, 0.8)]
        )
        origin = heat.corners[0, 0]
        scene_from_grid = Affine2D.from_values(*heat.corners[-1, 0] - origin, *heat.corners[0, -1] - origin, *origin)
        image = AxesImage(axes, cmap=colors, interpolation="bicubic", origin="lower", extent=(0, 1, 0, 1), zorder=3)
        image.set(data=np.sqrt(heat.chances.T), transform=scene_from_grid + axes.transData)
        axes.add_image(image)
    xy, degrees = np.array(pose.position[:2]), pose.yaw_degrees
    axes.add_patch(Wedge(tuple(xy), 1.5, degrees - 45, degrees + 45, color=_ACCENT, alpha=0.15, linewidth=0, zorder=4))
    axes.arrow(*xy, *(0.5 * np.array(pose.forward[:2])), width=0.045, color=_ACCENT, zorder=6)
    axes.plot(*xy, "o", markersize=12, color=_ACCENT, markeredgecolor="white", markeredgewidth=2, zorder=7)


def _draw_names(
    axes: Any, scene: Scene, boxes: Boxes, named: np.ndarray, marked: np.ndarray, pose: Pose | None
) -> None:
    """Write each name at its box or beside it, largest box first, and leave out those that find no free place."""
    from matplotlib.patheffects import withStroke
    from matplotlib.transforms import Bbox

    axes.figure.draw_without_rendering()
    taken = [Bbox(axes.transData.transform(pose.position[:2]) + np.array([[-10], [10]]))] if pose else []
    for index in sorted(named, key=lambda i: (not marked[i], -boxes.sizes[i].prod())):
        item = scene.objects[index]
        text = axes.annotate(
            item.label or f"#{item.id}", item.center[:2], (0, 0), textcoords="offset points", ha="center", va="center",
            fontsize=8.5, parse_math=False, zorder=8, path_effects=[withStroke(linewidth=2.5, foreground="white")],
        )  # fmt: skip
        for offset in ((0, 0), (0, 11), (0, -11), (24, 0), (-24, 0), (0, 20), (0, -20), (42, 0), (-42, 0)):
            text.set_position(offset)
            if not (extent := text.get_window_extent()).count_overlaps(taken):
                taken.append(extent)
                break
        else:
            text.remove()
