"""The paper's Table 1 for a built data set, and the counts behind its Figures 5 to 7."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from situ3d.scans.segmentation import NAMES

from .view_dataset import read_table
from .words import standard_name

# SQA3D's figures and the paper's own, as the paper gives them.
_PUBLISHED = {
    "Total situations": (20_369, 231_184),
    "Total questions": (33_403, 553_779),
    "Unique questions": (26_091, 92_877),
    "Total scenes": (650, 2_841),
    "Total objects": (14_925, 71_376),
    "Average situation length": (17.49, 54.73),
    "Average question length": (10.49, 8.55),
    "Average answer length": (1.10, 5.74),
}
_FILLERS = "a an and are as by for from has i in is it its of on or see that the there this to which with".split()  # noqa: SIM905


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z']+|\d+", text.lower())


def _mean_length(texts: Sequence[str]) -> float:
    return round(float(np.mean([len(text.split()) for text in texts] or [0])), 2)


class Statistics:
    def __init__(self, folder: Path) -> None:
        views = read_table(
            folder, "view2cap", columns=["scene_id", "object_ids", "caption_simple", "caption_detailed"]
        ).to_pydict()
        asked = read_table(folder, "viewqa", columns=["question", "answer"]).to_pydict()
        self.captions = views["caption_simple"] + views["caption_detailed"]
        self.questions, self.answers = asked["question"], [re.sub(r"^(?:an?|the) ", "", one) for one in asked["answer"]]
        objects = {
            (scene, one) for scene, ids in zip(views["scene_id"], views["object_ids"], strict=True) for one in ids
        }
        counts = (
            len(self.captions),
            len(self.questions),
            len(set(self.questions)),
            len(set(views["scene_id"])),
            len(objects),
        )
        values = (*counts, *map(_mean_length, (self.captions, self.questions, asked["answer"])))
        self.table = {name: (own, *rest) for (name, rest), own in zip(_PUBLISHED.items(), values, strict=True)}

    def caption_words(self) -> Counter[str]:
        return Counter(word for text in self.captions for word in _words(text) if word not in _FILLERS)

    def question_prefixes(self) -> Counter[str]:
        return Counter(" ".join(_words(text)[:3]) for text in self.questions)

    def answers_by_type(self) -> dict[str, Counter[str]]:
        types = {name: Counter[str]() for name in ("yes", "no", "object", "other")}
        for answer in self.answers:
            first, *_ = parts = _words(answer) or [""]
            named = any(standard_name(" ".join(parts[-count:])) in NAMES[3:] for count in (1, 2)) and len(parts) <= 3
            types[first if first in ("yes", "no") else "object" if named else "other"][answer] += 1
        return types

    def answers_by_first_word(self) -> dict[str, Counter[str]]:
        groups: dict[str, Counter[str]] = {}
        for question, answer in zip(self.questions, self.answers, strict=True):
            groups.setdefault("".join(_words(question)[:1]), Counter())[answer] += 1
        return dict(sorted(groups.items(), key=lambda pair: -pair[1].total())[:6])
