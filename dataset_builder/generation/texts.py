"""A view's captions and questions, as the writer gives them, and the checks that need no judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from PIL import Image

from .. import words
from .claims import Verdict, check_answer, check_statement, mentions
from .settings import CATEGORIES
from .views import Seen, View
from .writers import Request, Writer

STYLES = {"simple": 40, "detailed": 110}  # Tokens.
_PLAIN = {"a", "an", "the", "is", "are", "it", "of", "on", "in", "to", "there", "made"}
_LIST = re.compile(r"(?=.*,)(The [\w ]{1,30}? (?:are|is furnished with|contains|includes) |I see )?([Aa]n? .*)\.")
_CUT_OFF = re.compile(r"\b(?:an?|and|the|with|of|to|is)$")  # How a reply that ran out of tokens may end.
_ABOUT_THE_PICTURE = (
    (r"^(?:in (?:this|the) (?:image|picture|photo|view),? )?(?:we|i|you) can see ", "there is "),
    (r"^(?:this|the) (?:image|picture|photo) (?:shows|depicts|features|is of|captures) ", "I see "),
    (r"\b(this|the) (?:image|picture|photo)\b(?= *[?.,]| *$)", r"\1 view"),
)


@dataclass
class Question:
    """
    Attributes:
        start: For a question across two views, the first one's place among the capture's views.
        geometry: The verdict on its claims of left, right, near and far.
        dropped: Why it is not in the data set.
    """

    category: str
    question: str
    answer: str
    start: int | None = None
    action: str | None = None
    geometry: Verdict = "none"
    scores: dict[str, float | None] = field(default_factory=dict)
    dropped: str | None = None


@dataclass
class Caption:
    """`written` is the writer's, `checked` what is left of that by the geometry, and `refined` a trusted judge's."""

    written: str
    checked: str
    refined: str | None = None
    score: float | None = None
    refined_score: float | None = None

    @property
    def best(self) -> str:
        return self.refined if self.refined and (self.refined_score or 0) >= (self.score or 0) else self.checked


@dataclass
class Texts:
    view: View
    captions: dict[str, Caption]
    questions: list[Question]
    arrival: Question


def fill(template: str, **values: str) -> str:
    """Only the named fields are replaced, so any other brace in a user's prompt stays text."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


def tidy(text: str) -> str:
    text = " ".join(text.replace("*", "").split()).strip('"')
    for pattern, replacement in _ABOUT_THE_PICTURE:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def sentences(text: str) -> list[str]:
    """The distinct whole ones. A reply that ran out of tokens ends in part of one."""
    parts = [tidy(part) for part in re.split(r"(?<=[.!?])\s+", text.strip())]
    whole = [part for part in parts if part.endswith((".", "!")) and len(part) > 3] or [p + "." for p in parts[:1] if p]
    return list(dict.fromkeys(part[0].upper() + part[1:] for part in whole))


def checked(text: str, things: Sequence[Seen]) -> str:
    """The sentences that say something of the view, without false directions, and lists without what is not in it."""

    def absent(part: str) -> bool:
        return any(not seen for _, seen in mentions(part, things))

    kept: list[str] = []
    for sentence in sentences(text):
        if listed := _LIST.fullmatch(sentence):
            items = list(dict.fromkeys(re.split(r",? and (?=an? )|, (?:and )?(?=an? |\w+s\b)", listed[2])))
            items = [item for item in items if not absent(item) and not _CUT_OFF.search(item)]
            lead = (listed[1] or "").replace("objects are", "objects are" if items[1:] else "object is")
            sentence = words.sentence(lead + words.listing(items).replace("A ", "a ", 1)) if items else ""
        telling = mentions(sentence, things) or re.search(r"\b(?:walls?|floor|ceiling)\b", sentence) or not kept
        if sentence and telling and not absent(sentence) and check_statement(sentence, things) != "false":
            kept.append(sentence)
    return " ".join(kept)


def _question_requests(view: View, prompts: dict[str, str], count: int, rng: Random) -> list[tuple[str, Request]]:
    """Each line of a category's file is a topic and, after a bar, the question's first words."""
    requests, names = [], view.names[:4]
    for category in CATEGORIES:
        lines = [line for line in prompts[category].splitlines() if line.strip()]
        lines = [line for line in lines if len(names) >= ("{object" in line) + ("{other}" in line)]
        rng.shuffle(lines)
        for line in (lines * count)[:count]:
            first, second = [*rng.sample(names, len(names)), "", ""][:2]
            topic, _, opening = fill(line, object=first, objects=words.plural(first), other=second).partition("|")
            requests.append((category, Request(fill(prompts["question"], topic=topic.strip()), 14, opening.strip())))
    return requests


def _content(text: str) -> set[str]:
    return {words.standard_name(word) for word in re.findall(r"[\w']+", text.lower())} - _PLAIN


def _fault(one: Question, view: View, earlier: list[set[str]]) -> str | None:
    if not one.question.endswith("?") or not _content(one.answer) or _CUT_OFF.search(one.answer):
        return "bad reply"
    if _content(one.question) in earlier:
        return "duplicate"
    if _content(one.answer) <= _content(one.question) and " or " not in one.question:
        return "holds its answer"
    if one.geometry in ("false", "unknown"):  # A small model's left and right are no better than a coin's.
        return f"geometry {one.geometry}"
    named = mentions(one.answer, view.things)
    return "object not in view" if named and not any(things for _, things in named) else None


def write_texts(
    view: View, picture: Image.Image, writer: Writer, prompts: dict[str, str], count: int, rng: Random
) -> Texts:
    """One thing is asked for in a call, which is all that a small model does well."""
    asked = _question_requests(view, prompts, count, rng)
    requests = [Request(prompts[f"caption_{style}"], tokens) for style, tokens in STYLES.items()]
    replies = writer.write(requests + [request for _, request in asked], picture)
    written = zip(STYLES, replies, strict=False)
    captions = {style: Caption(" ".join(sentences(text)), checked(text, view.things)) for style, text in written}
    texts = [tidy("".join(reply.partition("?")[:2])) for reply in replies[len(STYLES) :]]
    texts.append(rng.choice([line.strip() for line in prompts["after_moving"].splitlines() if line.strip()]))
    answers = writer.write([Request(fill(prompts["answer"], question=text), 20) for text in texts], picture)
    questions, earlier = [], list[set[str]]()
    for category, text, reply in zip([*(name for name, _ in asked), CATEGORIES[0]], texts, answers, strict=True):
        answer = "".join(sentences(reply)[:1]).rstrip(".!").lower()
        questions.append(one := Question(category, text, answer, geometry=check_answer(text, answer, view.things)))
        one.dropped = _fault(one, view, earlier)
        earlier.append(_content(text))
    return Texts(view, captions, questions[:-1], questions[-1])
