"""Checks what a text says of left, right, near and far against where the objects are."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from situ3d.scans.segmentation import NAMES

from .. import words
from .views import Seen

Verdict = Literal["none", "true", "false", "unknown"]
_CLAIM = re.compile(
    r"\b(?:(?P<left>left)|(?P<right>right(?! (?:next|in front|behind|beside|by|above|below)))"
    r"|(?P<near>foreground|closer|closest|nearer|nearest)|(?P<far>background|f[au]rther|f[au]rthest|far end))\b"
)
_OF = re.compile(r"(?: ?-?hand)?(?: side)? (?:of|to|than) (?:the |an? )?(?:\w+ ){0,2}$")
_SIDE_SLACK, _DEPTH_SLACK = 3.0, 0.2  # Degrees and metres within which neither claim is true.


@cache
def name_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    known = {*NAMES, *names, *(name.rpartition(" ")[2] for name in names)} - {*words.UNNAMEABLE, "can", "light", ""}
    known |= {other for name in known for other in words.SYNONYMS.get(name, ())}
    spellings = sorted(known | set(map(words.plural, known)), key=lambda name: (-len(name), name))
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, spellings))})\b")


def mentions(text: str, things: Sequence[Seen]) -> list[tuple[re.Match[str], list[Seen]]]:
    """Each object's name in a text, with the visible things that it may mean."""
    found = name_pattern(tuple(sorted({thing.name for thing in things}))).finditer(text.lower())
    return [(one, [thing for thing in things if words.same_kind(thing.name, one[0])]) for one in found]


def _holds(kind: str, thing: Seen, others: Sequence[Seen] | None, things: Sequence[Seen]) -> bool:
    """Whether a thing is left of, right of, nearer or farther than one of `others` or, with none, the view's middle."""
    if kind in ("left", "right"):
        own, *rest = (math.degrees(math.atan2(one.left, one.ahead)) for one in (thing, *(others or ())))
        return any((own - other) * (1 if kind == "left" else -1) > _SIDE_SLACK for other in rest or [0])
    own, *rest = (math.hypot(one.left, one.ahead) for one in (thing, *(others or things)))
    if others is None:
        rest = [(min(rest) + max(rest)) / 2 + (2 * _DEPTH_SLACK if kind == "near" else -2 * _DEPTH_SLACK)]
    return any((other - own) * (1 if kind == "near" else -1) > _DEPTH_SLACK for other in rest)


def check_statement(text: str, things: Sequence[Seen]) -> Verdict:
    """ "false" if any claim is, "unknown" if one is about an object with no label, and "none" if there is no claim."""
    verdicts = set()
    for clause in re.split(r"[.;]|,? (?:and|while|with|but) (?=(?:an?|the|there|on|to|in) )", text.lower()):
        named = mentions(clause, things)
        for claim in _CLAIM.finditer(clause):
            after = [pair for pair in named if pair[0].start() > claim.end()]
            other = after.pop(0)[1] if after and _OF.match(clause, claim.end(), after[0][0].start()) else None
            subjects = [pair for pair in named if pair[0].end() <= claim.start()][:1] or after[:1]
            if not subjects or not subjects[0][1] or other == []:
                verdicts.add("unknown")
            else:
                true = any(_holds(str(claim.lastgroup), thing, other, things) for thing in subjects[0][1])
                verdicts.add("true" if true else "false")
    ranked: tuple[Verdict, ...] = ("false", "unknown", "true")
    return next((verdict for verdict in ranked if verdict in verdicts), "none")


def check_answer(question: str, answer: str, things: Sequence[Seen]) -> Verdict:
    """The verdict on what a question and its answer state together."""
    question, answer = question.lower().rstrip("?"), answer.lower()
    asked, said = ([one[0] for one, _ in mentions(text, things)] for text in (question, answer))
    kinds, claim = [one.lastgroup for one in _CLAIM.finditer(question)], _CLAIM.search(answer)
    if not kinds:
        return check_statement(answer if set(asked[:1]) & set(said) else f"the {''.join(asked[:1])} {answer}", things)
    if {"left", "right"} <= set(kinds):
        stated = (
            f"the {asked[0]} is {claim[0]}" + "".join(f" of the {name}" for name in asked[1:2])
            if asked and claim
            else ""
        )
    elif len(asked) == 2 and " or " in question:
        rest = [name for name in asked if said and not words.same_kind(name, said[0])]
        stated = (
            f"the {said[0]} is {'closer' if kinds[0] == 'near' else 'farther'} than the {rest[0]}"
            if len(rest) == 1
            else ""
        )
    elif answer.startswith(("yes", "no")):
        verdict = check_statement(question, things)
        flipped: dict[Verdict, Verdict] = {"true": "false", "false": "true"}
        return verdict if answer.startswith("yes") else flipped.get(verdict, verdict)
    else:
        stated = re.sub(r"^(?:what|which)\b.*? (?=is|are)", f"the {said[0]} ", question) if said else ""
    return check_statement(stated, things) if stated else "unknown"
