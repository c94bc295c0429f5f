"""From a levelled scan to a scene: the objects that it came with, or those that are found in it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from situ3d.modeling import InputError, Pose, Scene, SceneObject
from situ3d.modeling.boxes import STRUCTURE
from situ3d.modeling.pose import rotate_xy, wrap_angle

from ..levelling import room_frame
from ..priors import load_priors
from ..scan import Scan
from .grouping import Tree
from .looks import Looks, embed_regions, look_at
from .naming import Namer
from .patches import Patches, split_into_patches
from .structure import floor_and_ceiling, split_walls

MAX_SIDE = 60.0
_JOIN_SLACK = 0.3
_SQUARE = np.radians(1.5)


def _wall_angle(frame: Pose) -> float:
    """The least turn that is square to the frame."""
    return float(wrap_angle(4 * frame.yaw) / 4)


@dataclass(frozen=True, eq=False)
class Survey:
    """A scan's patches, in its room's `frame`, and how they look."""

    frame: Pose
    patches: Patches
    looks: Looks

    @classmethod
    def of(cls, scan: Scan) -> "Survey":
        frame = room_frame(scan)
        scan = replace(scan, points=rotate_xy(scan.points - frame.position, -frame.yaw))
        some = scan.points[:: len(scan.points) // 100_000 + 1]
        sides = np.ptp(np.quantile(some, (0.01, 0.99), axis=0), axis=0)
        if sides.max() > MAX_SIDE or sides.max() < 0.1:
            size = " x ".join(f"{side:.3g}" for side in sides)
            raise InputError(f"measures {size} m; objects are found indoors, in scans up to {MAX_SIDE:g} m across")
        patches = split_into_patches(scan)
        return cls(frame, patches, look_at(scan, patches))

    def make_object(self, number: int, members: np.ndarray, label: str, score: float) -> SceneObject:
        """Its box is square to the walls."""
        yaw = _wall_angle(self.frame)
        points = rotate_xy(self.patches.points[members], self.frame.yaw - yaw)
        if self.patches.colors is not None:
            points = np.hstack([points, self.patches.colors[members].clip(0, 255)])
        item = SceneObject.from_points(number, points, label=label)
        points = rotate_xy(points, yaw)
        points[:, :3] += self.frame.position
        center = tuple((rotate_xy(item.center, yaw) + self.frame.position).round(4))
        size = tuple(np.round(item.size, 4))
        return replace(item, center=center, size=size, yaw=round(yaw, 6), score=round(score, 3), points=points)


def _log_odds(features: np.ndarray, model: str) -> np.ndarray:
    weights = load_priors()[model]
    return np.asarray(features @ weights[:-1] + weights[-1])


class _Piece(NamedTuple):
    patches: list[int]
    name: int
    score: float
    low: np.ndarray
    high: np.ndarray


def _join_namesakes(pieces: list[_Piece], namer: Namer) -> list[_Piece]:
    """Two touching parts of a couch become one, if that gives a box as usual for a couch. Two chairs do not."""
    joined: list[_Piece] = []
    for piece in pieces:
        for index, other in enumerate(joined):
            if (
                other.name != piece.name
                or (np.maximum(piece.low, other.low) > np.minimum(piece.high, other.high) + 0.1).any()
            ):
                continue
            low, high = np.minimum(piece.low, other.low), np.maximum(piece.high, other.high)
            both, *apart = namer.fit(np.array([low, piece.low, other.low]), np.array([high, piece.high, other.high]))[
                :, piece.name
            ]
            within = (high - low + 0.1).prod() < 1.3 * max((one.high - one.low + 0.1).prod() for one in (piece, other))
            if within or both > np.mean(apart) - _JOIN_SLACK:
                joined[index] = _Piece(
                    other.patches + piece.patches, piece.name, max(piece.score, other.score), low, high
                )
                break
        else:
            joined.append(piece)
    return joined if len(joined) == len(pieces) else _join_namesakes(joined, namer)


def objects_of(survey: Survey, names: tuple[str, ...]) -> list[SceneObject]:
    patches, (floor, ceiling) = survey.patches, floor_and_ceiling(survey.patches)
    namer = Namer(names, survey.looks, patches.patch_areas)
    tree = Tree(patches, survey.looks, namer, ~(floor | ceiling), lambda features, *_: _log_odds(features, "join"))
    chances, features = tree.describe()
    whole, best = expit(_log_odds(features, "whole")), chances.argmax(axis=1)
    pieces, wall = [], tree.usable & (chances[: len(patches), 0] > np.log(0.1))
    for group in sorted(tree.cut(whole), key=lambda group: -tree.areas[group]):
        label, own = names[best[group]], tree.patches_of(group)
        wall[own] = label == "wall"
        if label not in STRUCTURE:
            score = float(np.sqrt(whole[group]) * np.exp(chances[group].max() / 4))
            pieces.append(_Piece(own, int(best[group]), score, tree.low[group], tree.high[group]))
    things = [
        (np.sort(np.concatenate([patches.members[patch] for patch in piece.patches])), names[piece.name], piece.score)
        for piece in _join_namesakes(pieces, namer)
    ]
    walls, *slabs = (np.flatnonzero(part[patches.labels]) for part in (wall, floor, ceiling))
    things += [(members, "wall", 1.0) for members in split_walls(patches, walls)]
    things += [(members, label, 1.0) for members, label in zip(slabs, STRUCTURE[1:], strict=True) if len(members) > 50]
    return [survey.make_object(number, *thing) for number, thing in enumerate(things)]


def find_objects(scan: Scan, names: tuple[str, ...]) -> Scene:
    survey = Survey.of(scan)
    if not (objects := objects_of(survey, names)):
        raise InputError("no object was found in it: is it a scan of a room?")
    walls = np.degrees(_wall_angle(survey.frame))
    note = f"the floor is at z = {survey.frame.position[2]:.2f} m and the walls at {round(walls)} degrees"
    notes = [note, f"found {len(objects)} objects"] + ["with no colours, their names are weak"] * (scan.colors is None)
    return Scene(objects, **scan.room, notes=(*scan.notes, *notes))


def given_objects(scan: Scan, names: tuple[str, ...]) -> Scene:
    """The scan's own instances, with names found for those that have none."""
    frame = room_frame(scan) if "axis_alignment" not in scan.room else Pose((0, 0, 0), 0)
    yaw = _wall_angle(frame)
    yaw *= abs(yaw) > _SQUARE
    labels = [one.label for one in scan.instances]
    if not all(labels):
        labels = [own or found for own, found in zip(labels, _name_instances(scan, names), strict=True)]
    objects = []
    for one, label in zip(scan.instances, labels, strict=True):
        points = scan.points[one.members]
        points = points if scan.colors is None else np.hstack([points, scan.colors[one.members]])
        item = SceneObject.from_points(one.id, rotate_xy(points, -yaw), label=label)
        objects.append(
            replace(item, center=tuple(rotate_xy(item.center, yaw)), yaw=yaw, score=one.score, points=points)
        )
    return Scene(objects, **scan.room, notes=scan.notes)


def _name_instances(scan: Scan, names: tuple[str, ...]) -> list[str]:
    survey = Survey.of(scan)
    patches, sums, corners = survey.patches, [], []
    for one in scan.instances:
        some = one.members[:: len(one.members) // 5000 + 1]
        points = rotate_xy(scan.points[some] - survey.frame.position, -survey.frame.yaw)
        nearby = np.flatnonzero(
            ((patches.points > points.min(0) - 0.05) & (patches.points < points.max(0) + 0.05)).all(1)
        )
        nearby = nearby[KDTree(points).query(patches.points[nearby])[0] < 0.05]
        shares = np.bincount(patches.labels[nearby], patches.areas[nearby], len(patches)) / patches.patch_areas
        sums.append(np.tensordot(shares[shares > 0] ** 2, survey.looks.sums[shares > 0], 1))
        corners.append((points.min(axis=0), points.max(axis=0)))
    namer = Namer(names, survey.looks, patches.patch_areas)
    chances, _ = namer.with_box(namer.by_look(embed_regions(np.array(sums))), *np.swapaxes(corners, 0, 1))
    return [names[index] for index in chances.argmax(axis=1)]
