"""Places where a person might be in a room, and sentences that say so."""

import math
from random import Random

import numpy as np

from situ3d.modeling import Boxes, Pose
from situ3d.modeling.boxes import nearest_points
from situ3d.modeling.pose import rotate_xy

from . import words
from .relations import bearings_and_gaps, nameable, off_by, side_of

_SITTING = (
    "I am sitting on {}",
    "I'm sitting on {}",
    "Sitting on {}",
    "I am seated on {}",
    "I'm on {}",
    "I sat down on {}",
    "I am relaxing on {}",
)
_FACING = (
    "I am facing {}",
    "I'm facing {}",
    "I am standing in front of {}",
    "I am looking at {}",
    "Facing {}",
    "I am walking towards {}",
    "I stand at {}",
    "I am using {}",
)
_BESIDE = ("I am standing next to {}", "I'm by {}", "I am beside {}", "I am standing near {}", "Standing close to {}")
_CLAUSES = (
    "with {thing} {place}",
    "and there is {thing} {place}",
    "and {thing} is {place}",
    "while {thing} is {place}",
    "and {place} is {thing}",
)
_AHEAD = ("facing {thing}", "looking at {thing}", "and I am facing {thing}", "and I can see {thing}")


def _seat_heading(boxes: Boxes, seat: int, rng: Random) -> float:
    """A chair faces the table that it is at; other seats face along their short side, into the room."""
    xy = boxes.centers[seat, :2]
    tables = np.array([label.endswith(("table", "desk")) for label in boxes.labels]) & (boxes.gaps(xy) < 0.7)
    if tables.any() and boxes.sizes[seat, :2].max() < 0.9:
        table = boxes[[int(np.argmin(np.where(tables, boxes.gaps(xy), np.inf)))]]
        x, y = nearest_points(table.centers, table.sizes * 0.7, table.yaws, xy)[0]
        return math.atan2(y, x)
    depth, width = boxes.sizes[seat, :2]
    turns = (0, 2) if width > 1.3 * depth else (1, 3) if depth > 1.3 * width else (0, 1, 2, 3)
    if boxes.labels[seat] == "toilet":
        turns = (0, 2) if depth > width else (1, 3)
    inwards = np.array(boxes.room_frame[0].position[:2]) - xy
    yaws = [boxes.yaws[seat] + turn * math.pi / 2 for turn in turns]
    return max(yaws, key=lambda yaw: rotate_xy(inwards, -yaw)[0] + rng.gauss(0, 0.2))


def sample_pose(boxes: Boxes, rng: Random) -> Pose:
    """On a seat, or on free floor at an object, mostly facing it or square to the walls."""
    frame, half = boxes.room_frame
    things = np.flatnonzero(nameable(boxes))
    seats = [index for index in things.tolist() if words.is_seat(boxes.labels[index])]
    if seats and rng.random() < 0.35:
        seat = rng.choices(seats, [boxes.sizes[index].max() ** 2 for index in seats])[0]
        spread = np.maximum(boxes.sizes[seat, :2] / 2 - 0.35, 0.05) * [rng.uniform(-1, 1), rng.uniform(-1, 1)]
        xy = boxes.centers[seat, :2] + rotate_xy(spread, boxes.yaws[seat])
        return Pose((*xy, boxes.floor_height), _seat_heading(boxes, seat, rng) + rng.gauss(0, 0.15))
    blocking = ~boxes.structure & boxes.solid & (boxes.centers[:, 2] - boxes.sizes[:, 2] / 2 < boxes.floor_height + 1)
    for _ in range(12 if len(things) else 0):
        thing, turn = rng.choices(things, boxes.sizes[things].max(axis=1) + 0.01)[0], rng.randrange(4)
        yaw, sides = boxes.yaws[thing] + turn * math.pi / 2, np.roll(boxes.sizes[thing, :2], turn)
        step = (-sides[0] / 2 - rng.uniform(0.15, 0.6), sides[1] * rng.gauss(0, 0.2))
        xy = boxes.centers[thing, :2] + rotate_xy(step, yaw)
        inside = (np.abs(rotate_xy(xy - frame.position[:2], -frame.yaw)) < half - 0.2).all()
        if inside and not (boxes.gaps(xy)[blocking] < 0.1).any():
            yaw += rng.choices([0, rng.randrange(4) * math.pi / 2, rng.uniform(0, math.tau)], [6, 3, 1])[0]
            return Pose((*xy, boxes.floor_height), yaw + rng.gauss(0, 0.1))
    return Pose(frame.position, rng.uniform(0, math.tau))


def describe_situation(boxes: Boxes, pose: Pose, rng: Random) -> str | None:
    """A sentence that places the observer by one to four objects, or None in a room with nothing to name."""
    things = boxes[nameable(boxes)]
    if not len(things):
        return None
    bearings, gaps = bearings_and_gaps(things.seen_from(pose))
    sides = side_of(bearings)

    def name(index: int) -> str:
        color = words.color_name(things.colors[index]) if rng.random() < 0.12 else ""
        noun = f"{color} {words.say(things.labels[index], rng)}".strip()
        return words.one(noun) if rng.random() < 0.5 else f"the {noun}"

    salience = np.sqrt(things.sizes.max(axis=1) + 0.01) / (0.5 + gaps) ** 2
    seats = [index for index in np.flatnonzero(gaps == 0).tolist() if words.is_seat(things.labels[index])]
    faced = np.flatnonzero((off_by(bearings, 0) < 25) & (gaps < 0.8))
    openings: tuple[str, ...]
    if seats:
        first, openings = seats[0], _SITTING
    elif len(faced):
        first, openings = rng.choices(faced, salience[faced])[0], _FACING
    else:
        first, openings = int(np.argmax(salience)), _BESIDE
    text = rng.choice(openings).format(name(first))
    clear = off_by(bearings, np.round(bearings / 90) * 90) < 35
    weights = salience * clear * (gaps > 0) * np.where(sides == "front", 1 + gaps, 1)
    weights[first] = 0
    for _ in range(rng.choice((1, 1, 2, 2, 3))):
        if not weights.any():
            break
        index = rng.choices(range(len(things)), weights)[0]
        weights[sides == sides[index]] = 0
        place = rng.choice(words.PLACES[sides[index]])
        if rng.random() < 0.08:
            place = f"at my {round(-bearings[index] / 30) % 12 or 12} o'clock"
        ahead = off_by(bearings[index], 0) < 25 and rng.random() < 0.6
        text += rng.choice((" ", " ", ", ")) + rng.choice(_AHEAD if ahead else _CLAUSES).format(
            thing=name(index), place=place
        )
    return text + "."
