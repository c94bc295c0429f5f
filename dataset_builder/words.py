"""The English that derived examples are written in: names, numbers, colours and directions."""

import colorsys
import re
from collections.abc import Sequence
from functools import cache
from random import Random

NUMBERS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
]
COLORS = ("black", "white", "grey", "brown", "beige", "red", "orange", "yellow", "green", "blue", "purple", "pink")
SEATS = ("chair", "couch", "bed", "stool", "bench", "toilet", "ottoman", "seat")
# Labels that tell a listener nothing, or that nobody would name.
UNNAMEABLE = (
    "",
    "object",
    "wall",
    "floor",
    "ceiling",
    "doorframe",
    "shower walls",
    "shower wall",
    "closet wall",
    "closet walls",
    "shower floor",
)

# Bearings in degrees, positive to the left.
BEARINGS = {"front": 0, "left": 90, "back": 180, "right": -90}
PLACES = {
    "front": (
        "in front of me",
        "in front of me",
        "ahead of me",
        "directly in front of me",
        "straight ahead",
        "before me",
    ),
    "left": ("on my left", "to my left", "on my left side", "to the left of me", "at my left hand", "on the left"),
    "right": (
        "on my right",
        "to my right",
        "on my right side",
        "to the right of me",
        "at my right hand",
        "on the right",
    ),
    "back": ("behind me", "behind me", "at my back", "directly behind me", "in back of me", "to my rear"),
}
HEADINGS = {"front": "forward", "left": "left", "right": "right", "back": "backward"}

SYNONYMS = {
    "armchair": ("sofa chair", "arm chair"),
    "backpack": ("rucksack", "book bag"),
    "bathroom vanity": ("vanity",),
    "bathtub": ("tub", "bath tub"),
    "blackboard": ("chalkboard",),
    "bookshelf": ("bookcase", "book shelf"),
    "cabinet": ("cupboard",),
    "clothes": ("clothing",),
    "computer tower": ("computer", "pc"),
    "copier": ("copy machine", "photocopier"),
    "couch": ("sofa",),
    "counter": ("countertop",),
    "dresser": ("chest of drawers",),
    "end table": ("side table",),
    "file cabinet": ("filing cabinet",),
    "laundry hamper": ("hamper",),
    "mini fridge": ("minifridge",),
    "monitor": ("computer screen", "computer monitor"),
    "nightstand": ("night stand", "bedside table"),
    "picture": ("painting", "photo"),
    "pillow": ("cushion",),
    "radiator": ("heater",),
    "recycling bin": ("recycle bin",),
    "refrigerator": ("fridge",),
    "stove": ("cooker",),
    "telephone": ("phone",),
    "trash can": ("trash bin", "garbage can", "trashcan", "garbage bin", "waste bin"),
    "tv": ("television",),
    "wardrobe": ("wardrobe closet",),
    "whiteboard": ("white board",),
}
_STANDARD = {other: name for name, others in SYNONYMS.items() for other in others}
_ALWAYS_PLURAL = ("clothes", "stairs", "blinds", "shoes")


def singular(name: str) -> str:
    if name.endswith((*_ALWAYS_PLURAL, "ss", "us")) or not name.endswith("s"):
        return name
    return re.sub(r"(?<=x)es$|(?<=[cs]h)es$|s$", "", name.replace("shelves", "shelf"))


def plural(name: str) -> str:
    if name.endswith("s"):
        return name
    return (
        name.removesuffix("f") + "ves"
        if name.endswith("shelf")
        else name + ("es" if name.endswith(("x", "ch", "sh")) else "s")
    )


@cache
def standard_name(name: str) -> str:
    """One spelling for each kind of object: "sofas" and "couch" are both "couch"."""
    return _STANDARD.get(name) or _STANDARD.get(singular(name), singular(name))


def is_a(label: str, name: str) -> bool:
    """Whether people would call this object by that name: an office chair is a chair. Both are standard names."""
    return label == name or label.endswith(" " + name) or (label, name) in _KINDS


def same_kind(first: str, second: str) -> bool:
    """Whether two names may be of one object."""
    first, second = standard_name(first), standard_name(second)
    return is_a(first, second) or is_a(second, first)


_KINDS = {("armchair", "chair"), ("bookshelf", "shelf"), ("mini fridge", "refrigerator"), ("whiteboard", "board")}


def is_seat(label: str) -> bool:
    return any(is_a(standard_name(label), seat) for seat in SEATS)


def say(label: str, rng: Random) -> str:
    """A name for the object, now and then a synonym."""
    name = standard_name(label)
    return rng.choice(SYNONYMS[name]) if name in SYNONYMS and rng.random() < 0.25 else name


def one(name: str) -> str:
    """The name with its indefinite article."""
    return f"some {name}" if name.endswith(_ALWAYS_PLURAL) else f"an {name}" if name[0] in "aeiou" else f"a {name}"


def several(name: str, count: int) -> str:
    if count == 1 or name.endswith(_ALWAYS_PLURAL):
        return one(name)
    return f"{NUMBERS[count] if count <= 8 else 'many'} {plural(name)}"


def listing(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."


def color_name(rgb: Sequence[float]) -> str:
    """What a person would call an object of this mean colour, or "" if it has none. Scans are dim and warm."""
    if rgb[0] != rgb[0]:
        return ""
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in rgb))
    hue *= 360
    if value < 0.2 and saturation < 0.4:
        return "black"
    if 170 <= hue < 265 and saturation > 0.14:
        return "blue"
    if 70 <= hue < 170 and saturation > 0.16:
        return "green"
    if saturation < 0.26:
        return "black" if value < 0.33 else "grey" if value < 0.47 else "white"
    if 265 <= hue < 330:
        return "purple"
    if hue >= 330 or hue < 12:
        return "red" if saturation > 0.4 else "brown" if value < 0.6 else "pink"
    if saturation > 0.62 and value > 0.55:
        return "orange" if hue < 38 else "yellow"
    return "beige" if value > 0.6 and saturation < 0.38 else "brown"


# "Right" is no side in "right next to the bed", unless a word before it makes it one: "on my right next to the bed".
_SIDE = re.compile(
    r"\b(?:left|(?<=\bmy )right|(?<=\bthe )right|right(?!\s+(?:in ?front|next to|behind|beside|by|above|below|under\w*"
    r"|after|before|now|here|there|outside|ahead|across)\b))(?=\b|most|hand)",
    re.IGNORECASE,
)
_HOUR = re.compile(rf"\b(\d{{1,2}}|{'|'.join(NUMBERS[1:13])})(?=\s*o\W{{0,2}}clock)", re.IGNORECASE)


def number_of(word: str) -> int:
    return int(word) if word.isdigit() else NUMBERS.index(word.lower())


def mirror_text(text: str) -> str:
    """The text as it would be in a mirrored room: left and right swap, and so do the hours of the clock."""

    def other_hour(found: re.Match[str]) -> str:
        hour = -number_of(found[0]) % 12 or 12
        return str(hour) if found[0].isdigit() else NUMBERS[hour]

    return _HOUR.sub(other_hour, _SIDE.sub(lambda found: "right" if found[0].lower() == "left" else "left", text))
