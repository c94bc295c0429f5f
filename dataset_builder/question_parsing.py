"""Reads what a person's question asks for, so that it can be put to other rooms as training data."""

import re
from collections.abc import Iterable
from dataclasses import replace

from . import words
from .queries import Mention, Query, Sector

_HOUR = rf"(\d{{1,2}}|{'|'.join(words.NUMBERS[1:13])}) ?o\W{{0,2}}clock"
_SECTORS = re.compile(
    rf"\bmy {_HOUR}|(?P<left>\bmy (?:\w+ )?left|left (?:side )?of me|(?:on|to) the left(?! (?:hand )?(?:side )?of))"
    r"|(?P<right>\bmy (?:\w+ )?right|right (?:side )?of me|(?:on|to) the right(?! (?:hand )?(?:side )?of))"
    r"|(?P<back>behind me|\bmy back\b|back of me|turn(?:ed|ing)? (?:my head )?(?:around|back))"
    r"|(?P<front>front of me|ahead|i(?: am|'m) (?:facing|looking at)|am i facing|before me|across from me|\bmy front)"
)
_TURN = re.compile(r"(?:turn|look)\w* (?:my head )?(?:to )?(?:the |my )?(left|right)")
_RELATIONS = {
    "left of": r"left (?:hand )?(?:side )?of|the 9 o'clock of",
    "right of": r"right (?:hand )?(?:side )?of|the 3 o'clock of",
    "in front of": r"in front of|the 6 o'clock of",
    "behind": r"behind|the 12 o'clock of",
    "above": r"above|over",
    "under": r"under|underneath|below|beneath",
    "next to": r"next to|beside|near",
    "on": r"on top of|on",
}
# What a wish is a wish for, when the question names no object.
_PURPOSES = {
    r"exit|leave|out of (?:the|this) \w*room|go out|get out|outside(?! the window)": ("door",),
    r"wash|brush my teeth|dishes|water": ("sink",),
    r"throw|toss|trash|garbage|dispose|rubbish": ("trash can",),
    r"sleep|\bnap\b|lie down|lay down": ("bed", "couch"),
    r"\bsit\b|\bseat\b|\brest\b": ("chair", "couch"),
    r"fresh air|look out|sunlight|weather|\bview\b": ("window",),
    r"\bcook|\bbake|\bboil": ("stove", "oven"),
    r"\bheat|\bwarm": ("microwave",),
    r"\bcold\b|\bdrink|snack|hungry|\bfood|\bmilk|\bbeer": ("refrigerator",),
    r"\bbath\b|\bbathe": ("bathtub", "shower"),
    r"\bpee\b|\bpoop|urinate|restroom|relieve": ("toilet",),
    r"\bwrite|\bdraw\b": ("whiteboard", "blackboard"),
    r"\bwatch|movie": ("tv",),
    r"\bprint|\bcop(?:y|ies)": ("printer", "copier"),
    r"\bread\b": ("bookshelf", "book"),
    r"reflection|myself|my face|my hair|makeup": ("mirror",),
    r"\bdry\b": ("towel", "paper towel dispenser"),
    r"\bwork\b|study|homework": ("desk",),
    r"\bdress|outfit": ("dresser", "wardrobe", "closet"),
    r"\beat\b|dinner|lunch": ("table",),
}
_PLAIN_WORDS = {
    "",
    "object",
    "can",
    "light",
    "seat",
    "stand",
    "case",
    "step",
    "furniture",
    "block",
    "frame",
    "water",
    "food",
    "display",
    "person",
}
_ROOMS = {
    "kitchen": ("stove", "oven", "kitchen cabinet", "kitchen counter"),
    "bathroom|washroom|restroom": ("toilet", "bathtub", "bathroom vanity"),
    "bedroom": ("bed",),
    "living room": ("couch",),
    "office": ("desk",),
}
_DIRECTION_STYLES = (
    ("left", "right", "forward", "backward"),
    ("left", "right", "front", "behind"),
    ("left", "right", "in front", "behind"),
    ("to my left hand side", "to my right hand side", "in front of me", "behind me"),
    ("left", "right", "straight", "back"),
)
_SHAPES = {"long": ("rectangular", "rectangle", "oval"), "even": ("square", "round", "circle", "circular")}
_YES_OR_NO = ("yes", "no", "true", "false")
_SEEING = re.compile(r"\b(?:see|watch|facing)\b")
_NUMBER = rf"(?:\d|{'|'.join(words.NUMBERS[1:11])})\b"
# Words that make a question about more than boxes and names can say.
_BEYOND_BOXES = re.compile(
    rf"\b(?:{'|'.join(words.COLORS)}|gray|round|square|rectangular|wooden|open|closed|small|large|big|tall|same|legs?|drawers?"
    r"|rows?|layers?|panes?|sides|wheels|handles?|people|written|other|another|between|both|all|shape|made)\b"
)


class QuestionParser:
    """`labels` are the names that rooms use for their objects."""

    def __init__(self, labels: Iterable[str]) -> None:
        names = {words.standard_name(label) for label in labels} - _PLAIN_WORDS
        spellings = names | {other for name in names for other in words.SYNONYMS.get(name, ())}
        spellings |= {words.plural(name) for name in spellings}
        self._names = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(spellings, key=lambda s: (-len(s), s))))})\b")

    def parse(self, question: str, answer: str) -> Query:
        """A query that geometry can answer or, failing that, a "stated" one that holds the person's own answer."""
        text, said = question.lower().replace("\u2019", "'"), answer.lower()
        found = list(self._names.finditer(text))
        mentions, free = [Mention((words.standard_name(one[0]),)) for one in found], None
        for place in _SECTORS.finditer(text):
            sector = Sector.at_hour(words.number_of(place[1])) if place[1] else Sector.named(str(place.lastgroup))
            before = [index for index, one in enumerate(found) if one.end() <= place.start()]
            if before and mentions[before[-1]].sector is None:
                mentions[before[-1]] = replace(mentions[before[-1]], sector=sector)
            else:
                free = sector
        if turn := _TURN.search(text):
            free = Sector.named(turn[1])
        return (
            self._about_objects(text, said, found, mentions, free)
            or _about_direction(text, said, mentions)
            or _about_surroundings(text, said, mentions, free)
            or _about_subject(text, said, found, mentions, free)
            or Query("stated", others=tuple(mentions), stated=answer)
        )

    def _about_objects(
        self, text: str, said: str, found: list[re.Match[str]], mentions: list[Mention], free: Sector | None
    ) -> Query | None:
        """Questions whose answer is an object's name."""
        if not self._names.fullmatch(said):
            return None
        name = words.standard_name(said)
        options = [mention for mention in mentions if words.is_a(mention.names[0], name)]
        if options and len(mentions) == 2 and mentions[0].names != mentions[1].names:
            if re.search(r"\b(?:close|near)(?:r|er|st|est)\b", text):
                return Query("closer", mentions[0], (mentions[1],))
            if re.search(r"\bf[au]rthe(?:r|st)\b", text):
                return Query("farther", mentions[0], (mentions[1],))
        if found:
            for relation, pattern in _RELATIONS.items():
                if re.search(rf"\b(?:{pattern}) (?:the |a |my )?(?:\w+ )?$", text[: found[0].start()]):
                    if mentions[0].names[0] in words.UNNAMEABLE:  # "On the wall to my left" says only where.
                        return Query("stated", Mention((name,), mentions[0].sector or free), stated=said)
                    return Query("related", Mention((name,)), tuple(mentions), relation)
        return Query("stated", Mention((name,), free), tuple(mentions), stated=said)


def _wished_for(text: str) -> Mention | None:
    return next((Mention(names) for pattern, names in _PURPOSES.items() if re.search(pattern, text)), None)


def _about_direction(text: str, said: str, mentions: list[Mention]) -> Query | None:
    """Questions whose answer is a way to go, which they get in the person's own style."""
    style = next((one for one in _DIRECTION_STYLES if said in one), None)
    targets = [replace(one, sector=None) for one in mentions if one.names[0] not in words.UNNAMEABLE]
    target = next(iter(targets), None) or _wished_for(text)
    if (
        style is None
        or target is None
        or re.search(r"\b(?:more|most|less|fewer|\w+er,|(?:bigg|larg|long|tall)er)\b", text)
    ):
        return None
    if said in ("left", "right") and not re.search(r"direction|\bway\b|\b(?:turn|move|go)\b", text):
        style = _DIRECTION_STYLES[1]
    wording = dict(zip(_DIRECTION_STYLES[0], style, strict=True))
    if re.search(r"left(?: side)? or|right(?: side)? or|which side|what side", text):
        return Query("side", target, wording=wording) if len(mentions) <= 1 else None
    if re.search(r"\bor\b", text):
        both = re.search(r"front|ahead|forward", text) and re.search(r"behind|back", text)
        return Query("half", target, wording=wording) if both else None
    return Query("direction", target, tuple(targets[1:]), wording=wording)


def _about_surroundings(text: str, said: str, mentions: list[Mention], free: Sector | None) -> Query | None:
    """Yes or no, of what is not an object that the question names."""
    if said not in _YES_OR_NO:
        return None
    wording = {"yes": "true", "no": "false"} if said in ("true", "false") else {}
    kind = next((names for pattern, names in _ROOMS.items() if re.search(rf"\bin (?:the|an?) (?:{pattern})", text)), ())
    if kind and re.match(r"am i|are we", text):
        return Query("exists", Mention(kind))
    if mentions and "mirror" in mentions[0].names and re.search(r"myself|reflection", text):
        return Query("seen", Mention(("mirror",), replace(mentions[0].sector or free or Sector(0, 0), spread=35)))
    if free and re.search(r"light (?:is )?(?:enter|com)", text):
        return Query("exists", Mention(("window",), free), wording=wording)
    if not mentions and re.search(r"(?:walk|go|move|step) (?:\w+ ){0,2}(?:forward|straight|ahead)", text):
        return Query("clear", Mention(sector=Sector(0, 35))) if text.startswith(("can", "could")) else None
    if re.search(
        r"without (?:\w+ ){0,2}(?:mov|walk|get|stand|lean)|within (?:\w+ )?reach", text
    ) and not _SEEING.search(text):
        target = mentions[0] if mentions else _wished_for(text)
        return None if target is None else Query("reach", target)
    return None


def _about_looks(text: str, said: str, subject: Mention, rest: tuple[Mention, ...]) -> Query | None:
    if re.search(r"same colou?r", text) and said in ("yes", "no") and rest:
        return Query("same color", subject, rest[-1:])
    if re.search(r"\bcolou?r", text) and said.replace("gray", "grey") in words.COLORS:
        return Query("color", subject, rest, wording={"grey": said} if said == "gray" else {})
    if shape := next((kind for kind, names in _SHAPES.items() if said in names), None):
        return Query("shape", subject, wording={"long": "", "even": "", shape: said})
    return None


def _about_number(text: str, said: str, lead: str, subject: Mention, rest: tuple[Mention, ...]) -> Query | None:
    counted = re.search(r"(?:how many|number of|amount of) (?:\w+ )?$", lead)
    if said in ("odd", "even"):
        return Query("parity", subject, rest)
    if counted and said in words.NUMBERS and "divi" not in text:
        return Query("count", subject, rest)
    if said not in ("yes", "no"):
        return None
    if counted and (divisor := re.search(rf"(?:divi\w+ (?:evenly )?by|multiple of) ({_NUMBER})", text)):
        return Query("divisible", subject, rest, divisor=max(1, words.number_of(divisor[1])))
    return None


def _about_subject(
    text: str, said: str, found: list[re.Match[str]], mentions: list[Mention], free: Sector | None
) -> Query | None:
    """Questions about the first object that they name."""
    if not mentions:
        return None
    subject, rest = replace(mentions[0], sector=mentions[0].sector or free), tuple(mentions[1:])
    if looks := _about_looks(text, said, subject, rest):
        return looks
    if _BEYOND_BOXES.search(text) or subject.names[0] in words.UNNAMEABLE:
        return None
    if rest and subject.sector is None:  # "The pillows on the bed to my left" are to my left.
        subject = replace(subject, sector=rest[0].sector)
    lead = text[: found[0].start()]
    if (number := _about_number(text, said, lead, subject, rest)) or said not in ("yes", "no"):
        return number
    if re.search(r"\b(?:how many|number|amount|more|less)\b", text):
        return None
    if re.search(r"\b(?:reach|touch|grab)\b", lead):
        return Query("reach", subject, rest)
    if _SEEING.search(lead):
        if mentions[0].sector is not None and "turn" not in text:  # "Can I see the door behind me?"
            return None
        return Query("seen", replace(subject, sector=subject.sector or Sector.named("front")), rest)
    there = re.search(r"\b(?:is|are) there\b", lead)
    if len(rest) == 1 and rest[0].names[0] not in words.UNNAMEABLE:
        if there:
            return Query("near", Mention(subject.names), rest)
        if re.search(r"\bhave (?:\w+ ){0,2}$", text[: found[1].start()]):
            return Query("near", Mention(rest[0].names), (subject,))
    elif (there and len(rest) <= 1) or (not rest and _only_asks_where(text, found[0])):
        return Query("exists", subject)
    return None


def _only_asks_where(text: str, name: re.Match[str]) -> bool:
    """As "Is the door behind me?" does, and "Is the door behind me open?" does not."""
    place = _SECTORS.search(text, name.end())
    return bool(
        re.match(r"(?:is|are) ", text) and place and re.fullmatch(r"(?: side| direction)?\W*", text[place.end() :])
    )
