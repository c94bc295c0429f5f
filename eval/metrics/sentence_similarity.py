"""Sentence-Sim: the mean cosine between a prediction and its references under all-MiniLM-L6-v2."""

from collections.abc import Sequence
from itertools import chain

import evaluate
import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from .caption_metric import MetricUnavailable, References, prepare, text_metric_info

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_SIZE, _MAX_TOKENS = 64, 256


@torch.no_grad()
def similarity_scores(predictions: Sequence[str], references: References) -> np.ndarray:
    """One score an item. An empty prediction scores 0."""
    try:
        tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    except OSError as error:
        raise MetricUnavailable(f"Sentence-Sim needs its model: when online, run `hf download {MODEL}`") from error
    texts, vectors = sorted(dict.fromkeys(chain(predictions, *references)), key=len), dict[str, np.ndarray]()
    for start in range(0, len(texts), _BATCH_SIZE):
        batch = texts[start : start + _BATCH_SIZE]
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        pooled = (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
        vectors.update(zip(batch, torch.nn.functional.normalize(pooled, dim=-1).numpy(), strict=True))
    pairs = zip(predictions, references, strict=True)
    return np.array(
        [np.mean([vectors[p] @ vectors[text] for text in group]) if p.strip() else 0.0 for p, group in pairs]
    )


class SentenceSimilarity(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return text_metric_info(f"The mean cosine between a prediction and its references under {MODEL}.", "")

    def _compute(self, predictions: list[str], references: References) -> dict[str, float]:
        return {"sentence_similarity": float(similarity_scores(*prepare(predictions, references, False)).mean())}
