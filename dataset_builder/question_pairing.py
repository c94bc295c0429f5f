"""Puts people's questions that come without a room to training rooms and poses where they make sense."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from situ3d.modeling import Scene

from . import words
from .examples import Example
from .queries import Query, Viewpoints
from .question_parsing import QuestionParser
from .records import Record, read_records

_CANDIDATES = 160  # Poses tried for each question.
_WEAK_EVIDENCE = ("color", "same color", "shape", "related", "near")  # Here the person's answer counts for more.


class _Question(Record):
    question: str
    answer: str


def read_bare_questions(path: str | Path) -> list[tuple[str, str]]:
    """The `question` and `answer` of each line of a JSON Lines file."""
    return [(row.question, row.answer) for row in read_records(Path(path), _Question)]


def _agrees(query: Query, answers: np.ndarray, said: str) -> np.ndarray:
    name = words.standard_name(said)
    agreeing = [one for one in set(answers) if one and (query.kind == "stated" or one == said or words.is_a(one, name))]
    return np.isin(answers, np.array(agreeing, dtype=object))


def _candidates(views: Viewpoints, query: Query, rng: np.random.Generator) -> np.ndarray:
    rows = views.holding((*query.others, query.subject))
    if query.kind in ("exists", "near"):  # Mostly rooms that have the object somewhere, or "no" would be too easy.
        anywhere = views.holding(query.others)
        rows = np.union1d(rows, rng.permutation(anywhere)[: max(200, len(rows) // 2)])
    return rng.choice(rows, min(len(rows), _CANDIDATES), replace=False)


def _as_people_answer(answers: np.ndarray, said: Counter[str], count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` of the rows that have an answer, drawn so that each answer is about as common as in `said`."""
    rows = np.flatnonzero(answers)
    found = Counter(answers[rows])
    weights = np.array([(said[one] + 1) / (found[one] + 3) for one in answers[rows]])
    chosen: np.ndarray = rows[np.argsort(rng.exponential(size=len(rows)) / weights)[:count]]
    return chosen


def pair_questions(
    path: str | Path,
    situations: Sequence[Example],
    scenes: Mapping[str, Scene],
    *,
    solved_repeats: int,
    stated_repeats: int,
    poses: int | None = None,
    seed: int = 0,
) -> list[Example]:
    """`ask` examples from a JSON Lines file of `question` and `answer`, at the poses of `situations`.

    A question that geometry can answer is asked `solved_repeats` times: half where the person's answer is the right
    one, which keeps their prior, and half anywhere, so that it cannot be learnt by heart. Any other is asked
    `stated_repeats` times, with the person's answer, where the objects that it names are as it says. Fewer `poses`
    put more questions behind each room, which costs fewer tokens.
    """
    rng = np.random.default_rng(seed)
    shuffled = (situations[index] for index in rng.permutation(len(situations)))
    places = list({(one.scene_id, one.pose): one for one in shuffled}.values())[:poses]
    views = Viewpoints([(scenes[one.scene_id].boxes, one.pose) for one in places if one.pose])
    parser = QuestionParser(views.names)
    asked = [(question, said, parser.parse(question, said)) for question, said in read_bare_questions(path)]
    priors: dict[str, Counter[str]] = defaultdict(Counter)
    for _, said, query in asked:
        priors[query.kind][said.lower()] += 1
    examples = []
    for number, (question, said, query) in enumerate(asked):
        if not len(rows := _candidates(views, query, rng)):
            continue
        answers = views.answer(query, rows)
        same = np.flatnonzero(_agrees(query, answers, said.lower()))
        if query.kind == "stated":
            chosen = same[:stated_repeats]
        else:
            free = int(solved_repeats / (8 if query.kind in _WEAK_EVIDENCE else 2) + rng.random())
            same = same[: solved_repeats // 2]
            chosen = np.union1d(same, _as_people_answer(answers, priors[query.kind], free, rng))
        for index in chosen:
            place = places[rows[index]]
            answer = said if index in same else answers[index]
            examples.append(
                replace(
                    place,
                    id=f"paired-{number}-{index}",
                    task="ask",
                    text=question,
                    answers=(answer,),
                    category=query.kind,
                )
            )
    return [examples[index] for index in rng.permutation(len(examples))]
