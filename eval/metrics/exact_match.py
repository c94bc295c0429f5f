"""EM@1, strict and refined, with the cleaning that 3D question answering papers share."""

import re
from collections.abc import Sequence

import evaluate

from .caption_metric import References, prepare, text_metric_info

_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_WORD_FIXES = {
    **{"letf": "left", "let": "left", "tehre": "there", "rigth": "right", "rght": "right", "behine": "behind"},
    **{
        "tv": "TV",
        "chai": "chair",
        "wasing": "washing",
        "waslked": "walked",
        "oclock": "o'clock",
        "o' clock": "o'clock",
    },
    **{str(number): word for number, word in enumerate(_NUMBER_WORDS.split())},
    **{"23": "twenty-three", "none": "zero"},
}
_FIXABLE = re.compile(rf"\b(?:{'|'.join(_WORD_FIXES)})\b")


def clean_answer(text: str) -> str:
    text = re.sub(r" {2,}", " ", text.lower().strip())
    text = re.sub(r"[^a-z0-9\s,'\-:]", "", text)
    text = _FIXABLE.sub(lambda found: _WORD_FIXES[found[0]], text)
    text = re.sub(r"\b([a-zA-Z]+)[0-9]\b", r"\1", text)
    text = re.sub(r"\b(?:an?|the) (?=[a-zA-Z])", "", text)
    return re.sub(r"\bbackwards\b", "backward", text)


def match_answer(prediction: str, references: Sequence[str], *, clean: bool = True) -> tuple[bool, bool]:
    """Whether it equals a reference, and whether, spaces aside, it holds one or is held in one."""
    if clean:
        prediction, references = clean_answer(prediction), [clean_answer(text) for text in references]
    packed, others = "".join(prediction.split()), ["".join(text.split()) for text in references]
    if not packed:
        return False, False
    return prediction in references, any(packed in other or other in packed for other in others if other)


class ExactMatch(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        description = "The share of answers that equal a reference after cleaning. An empty answer is wrong."
        return text_metric_info(description, "clean: false compares the raw strings.")

    def _compute(self, predictions: list[str], references: References, clean: bool = True) -> dict[str, float]:
        pairs = zip(*prepare(predictions, references, False), strict=True)
        strict, refined = zip(*(match_answer(*pair, clean=clean) for pair in pairs), strict=True)
        return {"exact_match": sum(strict) / len(strict), "refined_exact_match": sum(refined) / len(refined)}
