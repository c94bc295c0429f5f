"""ROUGE-L as COCO computes it: the best precision and the best recall over the references, with beta 1.2."""

from collections.abc import Sequence

import evaluate
import numpy as np
from rapidfuzz.distance import LCSseq

from .caption_metric import References, prepare, text_metric_info

_BETA = 1.2


def rouge_scores(predictions: Sequence[str], references: References) -> np.ndarray:
    """One score an item, from tokens joined by spaces. An empty prediction scores 0."""
    scores = np.zeros(len(predictions))
    for index, (prediction, group) in enumerate(zip(predictions, references, strict=True)):
        tokens, others = prediction.split(" "), [text.split(" ") for text in group]
        common = [LCSseq.similarity(tokens, other) for other in others]
        if prediction and max(common):
            precision = max(common) / len(tokens)
            recall = max(length / len(other) for length, other in zip(common, others, strict=True))
            scores[index] = (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)
    return scores


class RougeL(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return text_metric_info("COCO's ROUGE-L.")

    def _compute(self, predictions: list[str], references: References, tokenize: bool = True) -> dict[str, float]:
        return {"rouge_l": float(rouge_scores(*prepare(predictions, references, tokenize)).mean())}
