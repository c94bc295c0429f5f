"""Questions on direction, count, existence, distance and colour, from templates, with answers from geometry."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from situ3d.modeling import Boxes, Pose

from . import words
from .derived_object_questions import RELATION_WORDS, ObjectQuestions
from .queries import Kind, Mention, Query, Sector, Viewpoints
from .relations import RELATIONS, nameable

# {x} is a name, {xs} its plural and {a} it with an article; {y} is a second name; {place} is like "on my left".
_FROM_A_POSE: dict[Kind, tuple[float, tuple[str, ...]]] = {
    "nearest": (
        4,
        (
            "What is {place}?",
            "What is {place}?",
            "What's {place}?",
            "What object is {place}?",
            "What do I have {place}?",
            "What is the closest thing {place}?",
            "Which object is located {place}?",
            "Tell me what is {place}.",
            "What can be found {place}?",
            "Which thing stands {place}?",
            "Name the object {place}.",
            "What piece of furniture is {place}?",
            "If I reach out, what is {place}?",
            "I wonder what lies {place}.",
            "What item is nearest {place}?",
            "{place}, what is there?",
        ),
    ),
    "direction": (
        4,
        (
            "Which direction should I go to reach the {x}?",
            "Which way is the {x}?",
            "Where is the {x}?",
            "In which direction is the {x}?",
            "Which way should I turn to see the {x}?",
            "How do I get to the {x}?",
            "Where is the nearest {x} from here?",
            "What direction is the {x} from me?",
            "I need the {x}. Where should I go?",
            "Where do I find the {x} relative to me?",
            "Point me to the {x}.",
            "From my position, which way lies the {x}?",
            "I want to walk to the {x}. What direction do I take?",
            "Is the {x} left, right, forward or backward from here?",
            "Where should I look for the {x}?",
        ),
    ),
    "side": (
        1,
        ("Is the {x} on my left or right?", "Is the {x} to my right or to my left?", "On which side of me is the {x}?"),
    ),
    "half": (0.4, ("Is the {x} ahead of me or at my back?", "Is the {x} in front of me or behind me?")),
    "hour": (0.3, ("At what o'clock is the {x}?", "What is the clock direction of the {x}?")),
    "count": (
        2,
        (
            "How many {xs} are {place}?",
            "How many {xs} are there {place}?",
            "What is the number of {xs} {place}?",
            "Count the {xs} {place}.",
        ),
    ),
    "parity": (0.5, ("Is the number of {xs} {place} odd or even?", "Is the amount of {xs} {place} even or odd?")),
    "exists": (
        2,
        ("Is there {a} {place}?", "Is the {x} {place}?", "Are there any {xs} {place}?", "Do I have {a} {place}?"),
    ),
    "seen": (
        1,
        ("Can I see the {x}?", "Can I see the {x} without turning?", "Is the {x} in my view?", "Am I facing the {x}?"),
    ),
    "reach": (0.7, ("Can I reach the {x}?", "Can I touch the {x} without moving?", "Is the {x} within arm's reach?")),
    "closer": (
        1.2,
        (
            "Which is closer to me, the {x} or the {y}?",
            "What is nearer, the {x} or the {y}?",
            "Am I closer to the {x} or to the {y}?",
        ),
    ),
    "farther": (0.5, ("Which is farther from me, the {x} or the {y}?", "What is further away, the {x} or the {y}?")),
    "color": (1, ("What color is the {x} {place}?", "What is the colour of the {x} {place}?")),
    "related": (
        2,
        (
            "What is {relation} the {x} {place}?",
            "What is {relation} the {x} that is {place}?",
            "Which object is {relation} the {x} {place}?",
        ),
    ),
}
_FROM_ANYWHERE: dict[Kind, tuple[float, tuple[str, ...]]] = {
    "count": (2, ("How many {xs} are there?", "How many {xs} are in the room?", "How many {xs} does this room have?")),
    "exists": (
        3,
        (
            "Is there {a} in the room?",
            "Is there {a} here?",
            "Does this room have {a}?",
            "Are there any {xs}?",
            "Is there {a}?",
            "Can I find {a} in this room?",
            "Do I have {a} in here?",
            "Is {a} present?",
            "Has this place got {a}?",
            "Could there be {a} somewhere around?",
            "Do you see any {xs} in this room?",
            "Tell me whether the room has {a}.",
        ),
    ),
    "color": (
        1.5,
        (
            "What color is the {x}?",
            "What is the color of the {x}?",
            "What colour is the {x} in the room?",
            "The {x} is what color?",
        ),
    ),
    "related": (
        3,
        (
            "What is {relation} the {x}?",
            "What can be found {relation} the {x}?",
            "What is located {relation} the {x}?",
            "What object sits {relation} the {x}?",
            "What is placed {relation} the {x}?",
            "What piece of furniture is {relation} the {x}?",
        ),
    ),
}


def derive_questions(
    boxes: Boxes, pose: Pose | None, rng: Random, count: int, vocabulary: Sequence[str]
) -> list[tuple[str, str]]:
    """Up to `count` questions, each with its answer. `vocabulary` has names to ask about that the room may lack."""
    things = np.flatnonzero(nameable(boxes))
    if not len(things):
        return []
    middle = boxes.room_frame[0]
    view, row = Viewpoints([(boxes, pose or middle)]), np.array([0])
    present = sorted({words.standard_name(label) for label in boxes.labels[things]})
    made, about_objects = dict[str, str](), ObjectQuestions(boxes)
    for _ in range(3 * count):
        if len(made) >= count:
            break
        if pose is None and rng.random() < 0.65:
            made |= about_objects.ask(rng)
            continue
        placed = pose is not None and rng.random() < 0.82
        templates = _FROM_A_POSE if placed else _FROM_ANYWHERE
        kind = rng.choices(list(templates), [weight for weight, _ in templates.values()])[0]
        template = rng.choice(templates[kind][1])
        name, other_name = rng.choice(present), rng.choice(present)
        if kind in ("count", "parity"):  # By object and not by name, so that the answer is not nearly always one.
            name = words.standard_name(boxes.labels[rng.choice(things)])
        if kind in ("exists", "count") and rng.random() < (0.55 if kind == "exists" and not placed else 0.06):
            name = words.standard_name(rng.choice(vocabulary))
        place, sector = _choose_place(view, name, kind, rng) if "{place}" in template else ("", None)
        subject, relation = Mention((name,), Sector.named("front") if kind == "seen" else sector), rng.choice(RELATIONS)
        if kind == "related":
            relation = rng.choice((relation, "on", "above", "under", "next to"))
            query = Query(kind, others=(subject,), relation=relation)
        elif kind == "nearest":
            query = Query(kind, Mention(sector=sector))
        else:
            query = Query(kind, subject, (Mention((other_name,)),) if "{y}" in template else ())
        if kind == "half":
            query = replace(query, wording={"forward": "in front", "backward": "behind"})
        if answer := view.answer(query, row)[0]:
            x = words.say(name, rng) if "{y}" not in template else name
            phrase = rng.choice(RELATION_WORDS[relation])
            text = template.format(x=x, xs=words.plural(x), a=words.one(x), y=other_name, place=place, relation=phrase)
            made[text] = answer
    return list(made.items())[:count]


def _choose_place(view: Viewpoints, name: str, kind: Kind, rng: Random) -> tuple[str, Sector]:
    """Mostly where such an object really is, so that "no" and "zero" are not the safe answers."""
    bearings = view.bearings[0][view.names[view.name_ids[0]] == name]
    anywhere = kind == "nearest" or not len(bearings) or rng.random() < (0.6 if kind == "exists" else 0.1)
    bearing = rng.uniform(-180, 180) if anywhere else rng.choice(bearings)
    if rng.random() < 0.15:
        hour = round(-bearing / 30) % 12 or 12
        return rng.choice(("at my {} o'clock", "in my {} o'clock direction", "on my {} o'clock")).format(
            hour
        ), Sector.at_hour(hour)
    side = list(words.BEARINGS)[round(bearing / 90) % 4]
    return rng.choice(words.PLACES[side]), Sector.named(side)
