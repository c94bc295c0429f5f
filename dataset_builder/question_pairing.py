"""Puts people's questions that come without a room to training rooms and poses where they make sense."""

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


class _Question(Record):
    question: str
    answer: str


def read_bare_questions(path: str | Path) -> list[tuple[str, str]]:
    """The `question` and `answer` of each line of a JSON Lines file."""
    return [(row.question, row.answer) for row in read_records(Path(path), _Question)]


def _agrees(query: Query, answers: np.ndarray, said: str) -> np.ndarray:
    said = {"behind": "backward", "front": "forward", "gray": "grey"}.get(said, said)
    name = words.standard_name(said)
    agreeing = [one for one in set(answers) if one and (query.kind == "stated" or one == said or words.is_a(one, name))]
    return np.isin(answers, np.array(agreeing, dtype=object))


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
    examples = []
    for number, (question, said) in enumerate(read_bare_questions(path)):
        query = parser.parse(question, said)
        rows = views.holding((*query.others, query.subject) if query.kind != "exists" else query.others)
        if query.kind == "exists":  # Mostly rooms that have the object somewhere, or "no" would be too easy.
            rows = np.concatenate([views.holding([query.subject]), rng.choice(rows, min(len(rows), 200))])
        if not len(rows):
            continue
        rows = rng.choice(rows, min(len(rows), _CANDIDATES), replace=False)
        answers = views.answer(query, rows)
        same = np.flatnonzero(_agrees(query, answers, said.lower()))
        if query.kind == "stated":
            chosen = same[:stated_repeats]
        else:
            # Mean colours and mere neighbours are weak evidence, so there the person's answer counts for more.
            free = int(solved_repeats / (8 if query.kind in ("color", "related") else 2) + rng.random())
            same = same[: solved_repeats // 2]
            chosen = np.union1d(same, np.flatnonzero(answers)[::-1][:free])
        for index in chosen:
            place = places[rows[index]]
            answer = said if index in same and query.kind != "direction" else answers[index]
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
