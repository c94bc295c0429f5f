"""Whether a model is really aware of its situation: it turns, knows what is absent, doubts, and describes what it sees.

The questions' wording is kept out of training.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

import numpy as np
from tqdm import tqdm

from situ3d.dataset_builder import Example, words
from situ3d.dataset_builder.derived import COMMON_NAMES
from situ3d.dataset_builder.generation.claims import name_pattern
from situ3d.dataset_builder.relations import bearings_and_gaps, nameable, off_by
from situ3d.modeling import Boxes, Pose, Scene, Situ3DPipeline

from .intervals import Figure, Resampler, Tally
from .model_runs import wrong_rooms

WHAT_IS_THERE = ("Say what sits {place}.", "Which object would I notice {place}?", "What have I got standing {place}?")
WHICH_WAY = (
    "Whereabouts is the {x} from my spot?",
    "To get to the {x}, I should head which way?",
    "Give the {x}'s direction.",
)
IS_IT_THERE = (
    "Would I come across {a} in here?",
    "Does this space contain {a}?",
    "Is {a} among the things in the room?",
)
_PLACES = {"front": "in front of me", "left": "to my left", "back": "behind me", "right": "to my right"}
_SAID = {
    "front": ("forward", "front", "ahead"),
    "left": ("left",),
    "back": ("backward", "behind", "back"),
    "right": ("right",),
}
_OBSERVERS_A_ROOM, _BINS = 2, 10

Asked = tuple[str, str, set[str]]  # The check, the question and its right answers.


def _turn_questions(boxes: Boxes, pose: Pose, rng: Random) -> Iterator[Asked]:
    """Only where the answer is plain: something lies within 30 degrees of the side that is asked about."""
    things = boxes[nameable(boxes)]
    bearings, gaps = bearings_and_gaps(things.seen_from(pose))
    names = [words.standard_name(label) for label in things.labels]
    for side, bearing in words.BEARINGS.items():
        aside = off_by(bearings, bearing)
        if ((aside < 30) & (gaps > 0) & (gaps < 3)).any():
            there = {name for name, off, gap in zip(names, aside, gaps, strict=True) if off <= 50 and gap > 0}
            yield "turn_what", rng.choice(WHAT_IS_THERE).format(place=_PLACES[side]), there
        alone = [n for n, off, gap in zip(names, aside, gaps, strict=True) if off < 30 and gap > 0.2]
        if alone := [name for name in alone if sum(words.same_kind(name, other) for other in names) == 1]:
            yield "turn_which_way", rng.choice(WHICH_WAY).format(x=rng.choice(alone)), set(_SAID[side])


def _existence_questions(boxes: Boxes, vocabulary: Sequence[str], rng: Random) -> Iterator[Asked]:
    present = sorted({words.standard_name(label) for label in boxes.labels[nameable(boxes)]})
    absent = [name for name in vocabulary if not any(words.same_kind(name, label) for label in boxes.labels)]
    for check, names, answer in (("present_yes", present, "yes"), ("absent_no", absent, "no")):
        for name in rng.sample(names, min(3, len(names))):
            yield check, rng.choice(IS_IT_THERE).format(a=words.one(name)), {answer}


def _calibration_error(totals: np.ndarray) -> np.ndarray:
    """From each bin's summed gap between confidence and being right, and then the count."""
    return np.asarray(np.abs(totals[..., :-1]).sum(axis=-1) / totals[..., -1])


def run_checks(
    pipe: Situ3DPipeline, situations: Sequence[Example], rooms: Mapping[str, Scene], seed: int
) -> dict[str, dict[str, Figure]]:
    """The model's figures and, for the questions, those of the best constant answer."""
    results: dict[str, list[tuple[str, float]]] = defaultdict(list)
    asked, found = defaultdict(list), []
    others, rng = wrong_rooms(rooms, seed), Random(seed)
    labels = {
        words.standard_name(label) for room in rooms.values() for label in room.boxes.labels[nameable(room.boxes)]
    }
    vocabulary = sorted({*COMMON_NAMES, *labels})
    for name, room in tqdm(rooms.items(), "Checking", unit="room", mininterval=2):
        own = [(one.situation or "", one.pose) for one in situations if one.scene_id == name and one.pose]
        texts = [text for text, _ in own]
        for (_, truth), pose in zip(own, pipe.locate(room, texts), strict=True):
            found.append((name, pose.confidence or 0.0, math.dist(pose.position[:2], truth.position[:2]) < 1))
            results["confident_in_own_room"].append((name, not pose.doubtful))
        doubts = pipe.locate(others[name], texts[:4])
        results["doubtful_in_wrong_room"] += [(name, pose.doubtful) for pose in doubts]

        observers = [pose for _, pose in rng.sample(own, min(len(own), _OBSERVERS_A_ROOM))]
        turned = [replace(pose, yaw=pose.yaw + turn * math.pi / 2) for pose in observers for turn in range(4)]
        questions = [(pose, *one) for pose in turned for one in _turn_questions(room.boxes, pose, rng)]
        questions += [(pose, *one) for pose in observers for one in _existence_questions(room.boxes, vocabulary, rng)]
        answers = pipe.ask(room, [row[2] for row in questions], pose=[row[0] for row in questions])
        for (_, check, _, right), answer in zip(questions, answers, strict=True):
            results[check].append((name, any(words.same_kind(answer.text.lower(), one) for one in right)))
            asked[check].append((name, right))
        for answer in pipe.describe(room, pose=turned[::2]):
            in_view = [item.label or "" for item in room.visible_from(answer.pose)]
            said = name_pattern(tuple(vocabulary)).findall(answer.text.lower())
            results["described_in_view"] += [
                (name, any(words.same_kind(one, label) for label in in_view)) for one in said
            ]
            results["plain_sentences"].append((name, bool(re.fullmatch(r"(?:[A-Z][a-zI ,'-]+\. ?)+", answer.text))))

    def figure(rows: Sequence[tuple[str, float]]) -> Figure:
        return Resampler([scan for scan, _ in rows], seed).figure(Tally.mean([value for _, value in rows]))

    def constant(rows: Sequence[tuple[str, set[str]]]) -> Figure:
        best = max(sorted({one for _, right in rows for one in right}), key=lambda one: sum(one in r for _, r in rows))
        return figure([(scan, best in right) for scan, right in rows])

    scans, confidences, hits = (np.array(column) for column in zip(*found, strict=True))
    gaps = np.eye(_BINS)[np.minimum(confidences * _BINS, _BINS - 1).astype(int)] * (confidences - hits)[:, None]
    calibration = Resampler(scans.tolist(), seed).figure(
        Tally(np.column_stack([gaps, np.ones(len(gaps))]), _calibration_error)
    )
    model = {check: figure(rows) for check, rows in results.items() if rows} | {"calibration_error": calibration}
    return {
        "model": model,
        "baseline": {check: constant(rows) for check, rows in asked.items() if check.startswith("turn")},
    }
