"""Questions that need no pose, about one object and those beside it, as seen from the room's middle."""

from collections import Counter
from functools import cache, cached_property
from random import Random

import numpy as np

from situ3d.modeling import Boxes

from . import words
from .relations import nameable, neighbours

RELATION_WORDS = {
    "on": ("on", "on top of"),
    "above": ("above", "above", "over"),
    "under": ("under", "below", "beneath", "underneath"),
    "next to": ("next to", "next to", "beside", "near", "by", "close to"),
    "left of": ("to the left of", "to the left of", "on the left side of", "left of"),
    "right of": ("to the right of", "to the right of", "on the right side of", "right of"),
    "in front of": ("in front of",),
    "behind": ("behind",),
}
_IN_AN_ANSWER = {"left of": "to left of", "right of": "to right of"}
_VERBS = ("is", "is", "is", "is located", "sits", "is placed", "is sitting", "can be found", "stands", "is found")
_PARTS_OF_A_ROOM = ("in the middle of the room", "against the wall", "in the corner of the room")
_SHAPES = ("rectangular", "square", "wooden", "small", "large", "long", "tall")  # Said at random: they change nothing.

# {x} is the object and {plain} its bare name. {y} and {z} are two beside it, and {to_y} and {to_z} how it lies to them.
_TEMPLATES = (
    (5, "name", "What {verb} {to_y} the {y}?"),
    (2, "name", "What {verb} {to_y} the {y} and {to_z} the {z}?"),
    (1.5, "name", "What {verb} {to_y} the {y} {part}?"),
    (0.5, "name", "What {verb} {part} {to_y} the {y}?"),
    (1, "name", "What {color} object {verb} {to_y} the {y}?"),
    (0.5, "name", "What piece of furniture {verb} {to_y} the {y}?"),
    (0.3, "name", "The {y} has what {to_y} it?"),
    (2, "other", "What is the {x} {to_y}?"),
    (1, "other", "The {x} {verb} {to_y} what?"),
    (0.5, "other", "The {x} {to_z} the {z} {verb} {to_y} what object?"),
    (0.4, "other", "What does the {x} sit {to_y}?"),
    (2, "color", "What color is the {plain} {to_y} the {y}?"),
    (0.7, "color", "What is the color of the {plain} that is {to_y} the {y}?"),
    (0.7, "color", "What color is the {plain} {part}?"),
    (0.4, "color", "What color {plain} {verb} {to_y} the {y}?"),
    (1, "kind", "What type of {noun} {verb} {to_y} the {y}?"),
    (0.5, "kind", "What kind of {noun} {verb} {part}?"),
    (0.7, "shape", "What shape is the {plain} {to_y} the {y}?"),
    (0.6, "count", "How many {several} are {to_y} the {y}?"),
    (0.5, "relation", "Where is the {x} in relation to the {y}?"),
    (1, "side", "On what side of the {y} is the {x}?"),
    (0.6, "side", "To which side of the {y} is the {x} located?"),
    (2, "place", "Where is the {x}?"),
    (2, "place", "Where is the {x} located?"),
    (0.5, "place", "Where is the {x} placed?"),
    (0.5, "place", "Where does the {x} sit?"),
    (0.5, "place", "Where can the {x} be found?"),
    (1, "place", "Where is the {x} {to_z} the {z}?"),
    (0.5, "part", "In what part of the room is the {x}?"),
)


class ObjectQuestions:
    def __init__(self, boxes: Boxes) -> None:
        self._given = boxes
        self._facts = cache(self._facts_of)

    @cached_property
    def _room(self) -> Boxes:
        return self._given[nameable(self._given)].seen_from(self._given.room_frame[0])

    @cached_property
    def _names(self) -> list[str]:
        return [words.standard_name(label) for label in self._room.labels]

    def _facts_of(self, index: int) -> list[tuple[str, int]]:
        facts = [fact for fact in neighbours(self._room, index) if self._names[fact[1]] != self._names[index]]
        return [(relation, other) for relation, other in facts if relation != "above" or ("on", other) not in facts]

    def _say(self, index: int, rng: Random) -> str:
        color = words.color_name(self._room.colors[index]) if rng.random() < 0.35 else ""
        shape = rng.choice(_SHAPES) if rng.random() < 0.15 else ""
        return " ".join(filter(None, (shape, color, words.say(self._names[index], rng))))

    def ask(self, rng: Random) -> dict[str, str]:
        """One question with its answer, or none where the drawn object does not suit the drawn template."""
        room, names = self._room, self._names
        copies = Counter(names)
        weights = np.sqrt(room.sizes.max(axis=1) + 0.01) / [copies[name] ** 0.5 for name in names]
        index = rng.choices(range(len(room)), weights)[0]
        _, wanted, template = rng.choices(_TEMPLATES, [weight for weight, _, _ in _TEMPLATES])[0]
        facts = [fact for fact in self._facts(index) if wanted != "side" or fact[0] in _IN_AN_ANSWER]
        color, name = words.color_name(room.colors[index]), names[index]
        if not facts or (not color and "color" in wanted + template):
            return {}
        relation, other = rng.choice(facts[: 2 if wanted == "place" else 6])
        second = [fact for fact in facts if names[fact[1]] != names[other]][:4]
        if "{z}" in template and not second:
            return {}
        relation_z, other_z = rng.choice(second or facts)
        margins = self._given.room_frame[1] - np.abs(room.centers[index, :2]) - room.extents[index, :2] / 2
        part, sides = _PARTS_OF_A_ROOM[int((margins < 0.4).sum())], np.sort(room.sizes[index, :2])
        beside = np.array(names) == name
        beside &= room.gaps(room.centers[other]) < room.sizes[other, :2].max() / 2 + 0.5
        place = f"{_IN_AN_ANSWER.get(relation, relation)} {names[other]}"
        answers = {
            "name": name,
            "other": names[other],
            "color": f"{color} {name}",
            "kind": name if " " in name else f"{color} {name}".strip(),
            "shape": "rectangular" if sides[1] > 1.2 * sides[0] else "square",
            "count": words.NUMBERS[int(np.clip(beside.sum(), 1, 20))],
            "part": part.replace("the ", ""),
            **dict.fromkeys(("relation", "side", "place"), place),
        }
        question = template.format(
            x=self._say(index, rng), y=self._say(other, rng), z=self._say(other_z, rng),
            to_y=rng.choice(RELATION_WORDS[relation]), to_z=rng.choice(RELATION_WORDS[relation_z]),
            plain=name, noun=name.split()[-1], several=words.plural(name), color=color, part=part,
            verb=rng.choice(_VERBS),
        )  # fmt: skip
        return {question: answers[wanted]}
