"""Finds a scan's up, unit, floor and walls from its geometry.

Nothing here depends on the frame that the scan comes in, so a turned, moved or scaled copy gets the same room.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from situ3d.modeling import InputError, Pose
from situ3d.modeling.pose import finite_numbers, rotate_xy

from .neighbourhoods import local_planes
from .priors import load_priors
from .scan import Scan

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
AXES = {f"{sign}{name}": np.eye(3)[i] * int(f"{sign}1") for sign in "+-" for i, name in enumerate("xyz")}
_SAMPLES = 16_000
_ROOM_HEIGHTS = (0.7, 6.5)
_SAME_AXIS = math.cos(math.radians(3))
_ALIGNED = math.cos(math.radians(15))
_BANDS = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
_CELLS = 10
_ANGLE_STEP = math.radians(0.25)
_SURE = 0.8
# The log odds that each adds: being the file's +Z or +Y, and being what its format or its cameras suggest.
_USUAL_UP, _SUGGESTED_UP = {"+z": 1.5, "+y": 1.5}, 4.0

Up = str | Sequence[float]
Scale = str | float


@dataclass(frozen=True)
class _Sample:
    """Points spread over the surface, each with its unsigned normal and its share of the area."""

    points: np.ndarray
    normals: np.ndarray
    areas: np.ndarray
    flat: np.ndarray


def _sample(scan: Scan) -> _Sample:
    points = scan.sample(_SAMPLES)[0]
    distances, _, normals, roughness = local_planes(points - points.mean(axis=0), 16)
    reach, usual = distances[:, -1], np.median(distances[:, -1])
    if not usual > 0:
        raise InputError("its points are all in one place")
    kept = reach < 4 * usual  # The rest are strays.
    areas = reach[kept].clip(max=2 * usual) ** 2 * (4 - reach[kept] / usual).clip(max=1)
    return _Sample(points[kept], normals[kept], areas, 1 - roughness[kept].clip(0, 1))


def _along_walls(normals: np.ndarray, weights: np.ndarray) -> float:
    """The angle in the xy plane, up to quarter turns, that the upright surfaces face."""
    phases = np.exp(4j * np.arctan2(normals[:, 1], normals[:, 0]))
    weights = weights * (1 - normals[:, 2] ** 2) ** 8
    tried = phases[weights >= weights.mean()][:: len(phases) // 300 + 1]
    best = tried[np.argmax(np.exp(4 * (tried[:, None] * phases[::4].conj()).real) @ weights[::4])]
    for _ in range(12):
        best = np.exp(1j * np.angle((weights * np.exp(4 * (best * phases.conj()).real)) @ phases))
    return float(np.angle(best) / 4)


def _settle(axis: np.ndarray, sample: _Sample) -> np.ndarray:
    """The nearby direction that most flat surfaces face."""
    for _ in range(8):
        cosines = sample.normals @ axis
        axis = (sample.areas * sample.flat * np.sign(cosines) * np.exp(60 * (np.abs(cosines) - 1))) @ sample.normals
        axis /= np.linalg.norm(axis)
    return axis


def _upright(up: np.ndarray) -> np.ndarray:
    """The least rotation that takes `up` to +Z."""
    return np.asarray(Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix().round(14) + 0.0)


def _main_axes(sample: _Sample) -> np.ndarray:
    """Three perpendicular directions, as rows, that the floor and the walls face."""
    weights, tried = sample.areas * sample.flat, sample.normals[:: len(sample.normals) // 300 + 1]
    first = _settle(tried[np.argmax((np.abs(tried @ sample.normals[::4].T) > _ALIGNED) @ weights[::4])], sample)
    turn = _upright(first)
    return np.asarray(rotate_xy(np.eye(3), _along_walls(sample.normals @ turn.T, weights)) @ turn)


def _quantiles(values: np.ndarray, weights: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    return np.asarray(np.quantile(values, shares, axis=0, weights=weights, method="inverted_cdf"))


def _lowest_plane(heights: np.ndarray, areas: np.ndarray, thickness: float) -> float:
    """The lowest height that holds a fair share of these level surfaces."""
    order = np.argsort(heights)
    heights, totals = heights[order], np.append(0, np.cumsum(areas[order]))
    held = totals[np.searchsorted(heights, heights + thickness)] - totals[np.searchsorted(heights, heights - thickness)]
    start = heights[np.argmax(held >= 0.2 * held.max())]
    height = heights[np.argmax(held * (heights < start + 3 * thickness))]
    for _ in range(10):
        height = np.average(heights, weights=np.diff(totals) * np.exp(-(((heights - height) / thickness) ** 2)))
    return float(height)


def _profiles(sample: _Sample, axes: np.ndarray) -> np.ndarray:
    """For each axis and then its opposite, how the surfaces are spread along it, in shares that have no unit."""
    points, areas = sample.points @ axes.T, sample.areas / sample.areas.sum()
    low, high = _quantiles(points, areas, (0.005, 0.995))
    sides = np.maximum(high - low, 0.02 * (high - low).max())
    shares, facing = ((points - low) / sides).clip(0, 0.999), np.abs(sample.normals @ axes.T) > _ALIGNED
    inner = (np.abs(shares - 0.5) < 0.44).all(axis=1)
    # Furniture is convex, so the surfaces around a table's top lie below it.
    tree = KDTree(points[::8])
    around = points[::8][tree.query(points, [*range(1, min(25, tree.n + 1))])[1]].mean(axis=1) - points
    rows, count = [], len(_BANDS) + 1
    for axis in range(3):
        band, level = np.searchsorted(_BANDS, shares[:, axis]), facing[:, axis]
        cells = (np.delete(shares, axis, axis=1) * _CELLS).astype(int) @ (_CELLS, 1)
        upright, sunk = facing.any(axis=1) & ~level, around[:, axis] / np.median(sides)
        kinds = [
            level,
            upright,
            ~facing.any(axis=1),
            inner,
            inner & level & (sunk < -0.01),
            inner & level & (sunk > 0.01),
        ]
        spread = [4 * np.bincount(band, areas * kind, count) ** 0.5 for kind in kinds]
        for kind in (level, ~level):
            filled = np.unique((cells * count + band)[kind]) % count
            spread.append(2 * np.bincount(filled, minlength=count) / len(np.unique(cells)))
        shape = np.log(np.sort(np.delete(sides, axis)) / sides[axis]).clip(-1.5, 1.5)
        rows.append((np.array(spread), shape))
    turned = [(spread[[0, 1, 2, 3, 5, 4, 6, 7], ::-1], shape) for spread, shape in rows]
    return np.array([np.append(spread, shape) for spread, shape in rows + turned])


def up_candidates(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """The six directions [6, 3] that may be up, and what the classifier reads of each [6, F]."""
    sample = _sample(scan)
    axes = _main_axes(sample)
    return np.vstack([axes, -axes]), _profiles(sample, axes)


def _find_up(scan: Scan, sample: _Sample) -> np.ndarray:
    axes, priors = _main_axes(sample), load_priors()
    directions = np.vstack([axes, -axes])
    hidden = np.maximum(_profiles(sample, axes) @ priors["up.hidden"].T + priors["up.bias"], 0)
    odds = hidden @ priors["up.out"]
    odds += sum(bonus * (directions @ AXES[name] > _ALIGNED) for name, bonus in _USUAL_UP.items())
    if scan.likely_up is not None:
        odds += _SUGGESTED_UP * (directions @ scan.likely_up).clip(0) ** 2
    first, second = directions[np.argsort(-odds)[:2]]
    if 1 / np.exp(odds - odds.max()).sum() < _SURE:
        raise InputError(
            f"cannot tell which way is up, {_direction_name(first)} or {_direction_name(second)}: say it with --up"
        )
    up = _settle(first, sample)
    return next((axis for axis in AXES.values() if axis @ up > _SAME_AXIS), up)


def _direction_name(direction: np.ndarray) -> str:
    named = (name for name, axis in AXES.items() if axis @ direction > _SAME_AXIS)
    return next(named, ",".join(f"{value:.2f}" for value in direction))


def parse_up(up: Up) -> np.ndarray:
    if isinstance(up, str) and (name := up.strip().lower()) and (name := "+" * (len(name) == 1) + name) in AXES:
        return AXES[name]
    vector = np.array(finite_numbers(up.split(",") if isinstance(up, str) else up, 3, "up (an axis, such as y or -z)"))
    if not vector.any():
        raise InputError("up must not be zero")
    return vector / np.linalg.norm(vector)


def parse_scale(scale: Scale) -> float:
    (value,) = finite_numbers(UNITS.get(str(scale).strip().lower(), scale), 1, f"scale ({', '.join(UNITS)} or metres)")
    if value <= 0:
        raise InputError(f"scale must be positive, got {value:g}")
    return value


def _find_scale(sides: np.ndarray) -> float:
    """From a room's width, depth and height in the file's unit."""
    for unit in ("m", "cm", "mm"):
        if _ROOM_HEIGHTS[0] <= sides[2] * UNITS[unit] <= _ROOM_HEIGHTS[1] and sides.max() * UNITS[unit] > 1.2:
            return UNITS[unit]
    size = " x ".join(f"{side:.3g}" for side in sides)
    raise InputError(f"measures {size}, which is no room in m, cm or mm: if it is one, give its unit with --scale")


def level(scan: Scan, *, up: Up | None = None, scale: Scale | None = None) -> Scan:
    """The scan in metres with Z up. One that already is stays in its frame, and any other gets `source_from_scene`."""
    up, scale = scan.up if up is None else up, scan.scale if scale is None else scale
    sample = _sample(scan) if up is None or scale is None else None
    direction = _find_up(scan, sample) if sample and up is None else parse_up(up or "z")
    turn = _upright(direction)
    notes = [f"up is {_direction_name(direction)}"] * (up is None)
    if sample and scale is None:
        scale = _find_scale(np.ptp(_quantiles(sample.points @ turn.T, sample.areas, (0.002, 0.998)), axis=0))
        notes.append(f"the unit is {next(unit for unit, metres in UNITS.items() if metres == scale)}")
    scene_from_source = np.eye(4)
    scene_from_source[:3, :3] = turn * parse_scale(scale or 0)
    if not np.allclose(scene_from_source, np.eye(4), atol=1e-9):
        room = scan.room | {"source_from_scene": tuple(np.linalg.inv(scene_from_source).ravel().round(12) + 0.0)}
        scan = replace(scan.moved(scene_from_source), room=room)
    return replace(scan, up=(0, 0, 1), scale=1.0).noting(*notes)


def room_frame(scan: Scan) -> Pose:
    """Of a levelled scan: the frame that is centred on its floor, square to its walls, with +X to its fuller side.

    It is rounded relative to the scan's own first points, so that a copy whose numbers were rounded differently gets
    just the same frame, and so the same objects.
    """
    sample = _sample(scan)
    first = scan.points[:64] if scan.faces is None else scan.points[scan.faces[:64].ravel()]
    anchor, far = first.mean(axis=0), scan.points[np.argmax(((scan.points[:, :2] - first[0, :2]) ** 2).sum(axis=1))]
    bearing = math.atan2(*(far - anchor)[1::-1])
    angle = _along_walls(sample.normals, sample.areas * sample.flat)
    angle = bearing + round((angle - bearing) / _ANGLE_STEP) * _ANGLE_STEP
    square, level = rotate_xy(sample.points - anchor, -angle), np.abs(sample.normals[:, 2]) > _ALIGNED
    floor = _lowest_plane(square[level, 2], sample.areas[level], 0.04) if level.any() else np.inf
    bottom, middle = _quantiles(square[:, 2], sample.areas, [0.02])[0], np.average(square[:, :2], 0, sample.areas)
    lean = np.average((square[:, :2] - middle) ** 3, 0, sample.areas)
    origin = rotate_xy([*middle.round(1), round(floor if floor < bottom + 0.3 else bottom, 2)], angle) + anchor
    return Pose(tuple(origin), angle + round(math.atan2(lean[1], lean[0]) / (math.pi / 2)) * math.pi / 2)
