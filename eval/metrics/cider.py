"""CIDEr as COCO computes it: clipped, with a length penalty of sigma 6, times 10."""

import evaluate
import numpy as np

from .caption_metric import References, prepare, text_metric_info
from .ngrams import ORDERS, Corpus

_SIGMA = 6.0


def cider_scores(corpus: Corpus) -> np.ndarray:
    """One score an item. Document frequencies come from this corpus's references, so subsets do not compare."""
    texts, similarity = len(corpus.item), np.zeros(len(corpus.item))
    for text, gram, count, pair in corpus.counts():
        reference = text >= corpus.size
        gram_of_pair, referenced, predicted = np.zeros(len(pair), dtype=int), np.zeros(len(pair)), np.zeros(len(pair))
        gram_of_pair[pair], referenced[pair[reference]] = gram, 1
        weight = count * np.log(corpus.size / np.maximum(np.bincount(gram_of_pair, referenced), 1))[gram]
        predicted[pair[~reference]] = weight[~reference]
        norm = np.sqrt(np.bincount(text, weight**2, texts))
        overlap = np.bincount(text, np.minimum(predicted[pair], weight) * weight, texts)
        similarity += overlap / np.maximum(norm * norm[corpus.item], 1e-300)
    bigrams = np.maximum(corpus.lengths - 1, 0)  # COCO measures length in bigrams.
    similarity *= np.exp(-((bigrams - bigrams[corpus.item]) ** 2) / (2 * _SIGMA**2))
    return np.bincount(corpus.item[corpus.size :], similarity[corpus.size :]) / corpus.num_references * 10 / ORDERS


class Cider(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return text_metric_info("COCO's CIDEr. Tables print it times 100.")

    def _compute(self, predictions: list[str], references: References, tokenize: bool = True) -> dict[str, float]:
        return {"cider": float(cider_scores(Corpus(*prepare(predictions, references, tokenize))).mean())}
