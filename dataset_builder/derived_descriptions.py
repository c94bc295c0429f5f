"""Captions of what a pose sees, and descriptions that single out one object."""

from collections import Counter
from random import Random

import numpy as np

from situ3d.modeling import Boxes, Pose

from . import words
from .relations import bearings_and_gaps, nameable, neighbours

_RELATION_WORDS = {
    "on": ("on", "on top of", "sitting on"),
    "above": ("above", "over"),
    "under": ("under", "below", "underneath"),
    "next to": ("next to", "beside", "near", "by", "close to"),
    "left of": ("to the left of", "left of", "on the left side of"),
    "right of": ("to the right of", "right of", "on the right side of"),
    "in front of": ("in front of",),
    "behind": ("behind",),
}
_OPENINGS = ("this is {a}.", "there is {a}.", "it is {a}.", "this is {a}.", "{a}.")
_CONVERSES = {
    "on": "under",
    "above": "under",
    "under": "above",
    "left of": "right of",
    "right of": "left of",
    "in front of": "behind",
    "behind": "in front of",
    "next to": "next to",
}


def _colored(boxes: Boxes, index: int, name: str) -> str:
    return f"{words.color_name(boxes.colors[index])} {name}".strip()


def caption_view(boxes: Boxes, pose: Pose, rng: Random, *, detailed: bool) -> str:
    """The main objects ahead, to the left and to the right. A detailed caption adds colours, distances and supports."""
    things = boxes[boxes.visible_from(pose) & nameable(boxes)]
    if not len(things):
        return "There is no furniture in view."
    seen = things.seen_from(pose)
    bearings, gaps = bearings_and_gaps(seen)
    names = np.array([words.standard_name(label) for label in things.labels], dtype=object)
    order = np.argsort(-things.sizes.max(axis=1) / (1 + 0.5 * gaps))
    zones = {"ahead": np.abs(bearings) < 18, "to the left": bearings >= 18, "to the right": bearings <= -18}
    sentences = []
    for zone, inside in zones.items():
        members = [index for index in order if inside[index] and gaps[index] > 0]
        parts = []
        for name, count in list(Counter(names[members]).items())[: 3 if detailed else 2]:
            first = next(index for index in members if names[index] == name)
            parts.append(words.several(_colored(things, first, name) if detailed else name, count))
        if parts:
            verb = "is" if parts[0].startswith(("a ", "an ")) else "are"
            forms = (f"{zone} there {verb} {{}}", f"{zone} I see {{}}")
            sentences.append(words.sentence(rng.choices(forms, (3, 1))[0].format(words.listing(parts))))
    nearest = int(np.argmin(gaps + 0.01 / (things.sizes.max(axis=1) + 0.01)))
    if detailed or not sentences:
        reach = (
            "within reach" if gaps[nearest] < 0.8 else "a few steps away" if gaps[nearest] < 2.5 else "across the room"
        )
        sentences.append(words.sentence(f"the nearest thing is the {names[nearest]}, {reach}"))
    if detailed:
        stacks = ((index, fact) for index in order for fact in neighbours(seen, index, ("on",)))
        if stack := next(stacks, None):
            sentences.append(words.sentence(f"on the {names[stack[1][1]]} I see {words.one(names[stack[0]])}"))
    return " ".join(sentences)


def describe_object(boxes: Boxes, index: int, rng: Random, *, plain: bool = False) -> str:
    """What an object is and what it stands by, as someone in the middle of the room would say it.

    A `plain` description is the one to learn to write; the others vary as people's do, to learn to find from.
    """
    room = boxes.seen_from(boxes.room_frame[0])
    name = words.standard_name(room.labels[index])
    namesakes = np.array([words.standard_name(label) == name for label in room.labels]) & room.solid

    def say(other: int, colored: float) -> str:
        noun = words.standard_name(room.labels[other]) if plain else words.say(room.labels[other], rng)
        return _colored(room, other, noun) if rng.random() < colored else noun

    facts = [(relation, other) for relation, other in neighbours(room, index) if not namesakes[other]][:5]
    if not plain:
        rng.shuffle(facts)
    clauses, used = list[str](), set()
    for relation, other in facts:
        if other not in used and len(clauses) < (1 if plain else 2):
            used.add(other)
            if not plain and clauses and rng.random() < 0.4:
                clauses.append(f"there is {words.one(say(other, 0.2))} {_RELATION_WORDS[_CONVERSES[relation]][0]} it")
            else:
                phrase = _RELATION_WORDS[relation][0] if plain else rng.choice(_RELATION_WORDS[relation])
                clauses.append(f"{phrase} the {say(other, 0 if plain else 0.2)}")
    if rank := _rank_among_namesakes(room, index, namesakes, rng):
        clauses.insert(len(clauses) if plain else rng.randint(0, len(clauses)), rank)
    margins = boxes.room_frame[1] - np.abs(room.centers[index, :2]) - room.extents[index, :2] / 2
    if not clauses or (not plain and rng.random() < 0.25):
        edges = int((margins < 0.4).sum())
        clauses.append(("in the middle of the room", "against the wall", "in the corner of the room")[edges])
    clauses = clauses[: 2 if plain else rng.choice((1, 2, 2, 3))]
    noun = say(index, 1 if plain else 0.6)
    if plain:
        return " ".join(
            words.sentence(part) for part in (f"this is {words.one(noun)}", *(f"it is {c}" for c in clauses))
        )
    rest = [clause + "." if clause.startswith("there") else f"it is {clause}." for clause in clauses]
    if rng.random() < 0.45 and not clauses[0].startswith(("there", "the ")):
        return " ".join(
            [f"the {noun} {rng.choice(('', '', 'is ', 'that is '))}{clauses[0]}" + "." * (len(rest) > 1), *rest[1:]]
        )
    return " ".join([rng.choice(_OPENINGS).format(a=words.one(noun)), *rest])


def _rank_among_namesakes(room: Boxes, index: int, namesakes: np.ndarray, rng: Random) -> str | None:
    """ "The one closest to the door", or the like, if the object has namesakes and such a phrase is true of it."""
    others = namesakes & (np.arange(len(room)) != index)
    if not others.any():
        return None
    phrases = []
    counts = Counter(room.labels[room.solid])
    for landmark in np.flatnonzero(nameable(room) & ~namesakes & (room.sizes.max(axis=1) > 0.6)):
        distances, name = room.gaps(room.centers[landmark]), words.standard_name(room.labels[landmark])
        if counts[room.labels[landmark]] == 1 and distances[index] < min(distances[others].min() - 0.25, 2.5):
            phrases += [f"the one {word} the {name}" for word in ("closest to", "nearest to")]
        elif (
            counts[room.labels[landmark]] == 1
            and distances[index] > distances[others].max() + 0.4
            and rng.random() < 0.3
        ):
            phrases.append(f"the one farthest from the {name}")
    middle = room.centers[namesakes, :2].mean(axis=0)
    if np.linalg.norm(middle) > 0.8:  # Seen from the room's middle, they have a left and a right.
        leftwards = room.centers[:, :2] @ np.array([-middle[1], middle[0]]) / np.linalg.norm(middle)
        for side, offsets in (("left", leftwards), ("right", -leftwards)):
            if offsets[index] > offsets[others].max() + 0.25:
                phrases += [f"the one on the {side}", f"the {side}most one"]
    return rng.choice(phrases) if phrases else None
