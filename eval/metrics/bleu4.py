"""Corpus BLEU-4 as COCO computes it, with the closest reference's length."""

import evaluate
import numpy as np

from .caption_metric import References, prepare, text_metric_info
from .ngrams import ORDERS, Corpus


def bleu_statistics(corpus: Corpus) -> np.ndarray:
    """[N, 10] to add up: the matched and the proposed 1- to 4-grams, the length and the closest reference's."""
    matched, lengths = [], corpus.lengths[: corpus.size]
    for text, _, count, pair in corpus.counts():
        own, allowed = text < corpus.size, np.zeros(len(pair), dtype=count.dtype)
        np.maximum.at(allowed, pair[~own], count[~own])
        matched.append(np.bincount(text[own], np.minimum(count[own], allowed[pair[own]]), corpus.size))
    proposed = [np.maximum(lengths - offset, 0) for offset in range(ORDERS)]
    others, base = corpus.lengths[corpus.size :], corpus.lengths.max() + 1
    closeness = np.abs(others - lengths[corpus.item[corpus.size :]]) * base + others  # Ties go to the shorter.
    closest = np.minimum.reduceat(closeness, np.cumsum(corpus.num_references) - corpus.num_references) % base
    return np.column_stack([*matched, *proposed, lengths, closest])


def bleu_from_totals(totals: np.ndarray) -> np.ndarray:
    """[..., 10] to [...]. The two small constants are COCO's, and decide the score when answers have no 4-gram."""
    precisions = (totals[..., :ORDERS] + 1e-15) / (totals[..., ORDERS:-2] + 1e-9)
    brevity = np.exp(np.minimum(1 - (totals[..., -1] + 1e-9) / (totals[..., -2] + 1e-15), 0))
    return np.asarray(precisions.prod(axis=-1) ** (1 / ORDERS) * brevity)


class Bleu4(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return text_metric_info("COCO's corpus BLEU-4.")

    def _compute(self, predictions: list[str], references: References, tokenize: bool = True) -> dict[str, float]:
        statistics = bleu_statistics(Corpus(*prepare(predictions, references, tokenize)))
        return {"bleu4": float(bleu_from_totals(statistics.sum(axis=0)))}
