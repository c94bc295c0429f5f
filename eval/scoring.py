"""From predictions to tallies, under each published protocol."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from situ3d.dataset_builder import Example
from situ3d.modeling import InputError

from .intervals import Tally
from .metrics.bleu4 import bleu_from_totals, bleu_statistics
from .metrics.box_accuracy import iou_hits
from .metrics.caption_metric import MetricUnavailable, References, prepare, ptb_tokenize
from .metrics.cider import cider_scores
from .metrics.exact_match import clean_answer, match_answer
from .metrics.meteor import meteor_from_totals, meteor_statistics
from .metrics.ngrams import Corpus
from .metrics.pose_accuracy import pose_hits
from .metrics.rouge_l import rouge_scores
from .metrics.sentence_similarity import similarity_scores
from .prediction_files import Prediction

Tallies = dict[str, Tally]
_MISSED = "sos eos"
_MARKED = re.compile(r"sos\b(.*)\beos", re.DOTALL)
_DATASET_TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|can(?=not\b)|\w+(?:[/.']\w\w+)*|\.{2,}|\S")
_SCAN2CAP_TOKENS = 30


def _scan2cap_tokens(text: str, protocol: str) -> str:
    if marked := _MARKED.fullmatch(text.strip()):
        text = marked[1].strip()
    if not text.strip():
        return _MISSED
    if protocol == "official":
        return " ".join(["sos", *_DATASET_TOKEN.findall(text.lower())[:_SCAN2CAP_TOKENS], "eos"])
    text = f"sos {text} eos".lower()
    return re.sub(r"(?<! )\. ", " . ", text) if protocol == "leo" else ptb_tokenize(text)


class Scorer:
    """Scores one system's predictions at a time. `unavailable` gathers the metrics that cannot run here, with why."""

    def __init__(self, examples: Sequence[Example], protocol: str | None) -> None:
        self.examples, self.protocol = examples, protocol
        self.references = [example.answers for example in examples]
        self.unavailable: dict[str, str] = {}

    def poses(self, predictions: Sequence[Prediction]) -> Tallies:
        truth = [(*one.pose.position[:2], one.pose.yaw) for one in self.examples if one.pose]
        return {name: Tally.mean(hits) for name, hits in pose_hits([one.xy_yaw for one in predictions], truth).items()}

    def boxes(self, predictions: Sequence[Prediction]) -> Tallies:
        return {name: Tally.mean(hits) for name, hits in iou_hits([one.iou or 0 for one in predictions]).items()}

    def answers(self, predictions: Sequence[Prediction]) -> Tallies:
        pairs = zip(predictions, self.references, strict=True)
        strict, refined = np.transpose(
            [match_answer(one.text, group, clean=self.protocol != "official") for one, group in pairs]
        )
        return {"exact_match": Tally.mean(strict), "refined_exact_match": Tally.mean(refined)}

    def scanqa(self, predictions: Sequence[Prediction]) -> Tallies:
        texts = [one.text if self.protocol == "official" else clean_answer(one.text) for one in predictions]
        references = (
            [list(map(clean_answer, group)) for group in self.references] if self.protocol == "leo" else self.references
        )
        return self._overlap(*prepare(texts, references, self.protocol != "leo")) | self.answers(predictions)

    def captions(self, predictions: Sequence[Prediction]) -> Tallies:
        texts = [one.text for one in predictions]
        return self._overlap(*prepare(texts, self.references, True)) | self._similarity(texts, self.references)

    def scan2cap(self, predictions: Sequence[Prediction]) -> Tallies:
        """At each IoU, a caption whose box misses counts as empty. With no boxes, captions count as given."""
        protocol, overlaps = self.protocol or "", [one.iou for one in predictions if one.iou is not None]
        if 0 < len(overlaps) < len(predictions):
            raise InputError(
                f"only {len(overlaps)} of {len(predictions)} captions have a box or an iou: give all or none"
            )
        gates = {"": np.ones(len(predictions), dtype=bool)}
        if overlaps:
            reaches = np.greater if protocol == "official" else np.greater_equal
            gates = {f"@{limit}": reaches(overlaps, limit) for limit in (0.25, 0.5)}
        references = [[_scan2cap_tokens(text, protocol) for text in group] for group in self.references]
        tallies: Tallies = {}
        for suffix, found in gates.items():
            texts = [
                _scan2cap_tokens(one.text, protocol) if hit else _MISSED
                for one, hit in zip(predictions, found, strict=True)
            ]
            scored = self._overlap(texts, references) | self._similarity(texts, references)
            tallies |= {name + suffix: tally for name, tally in scored.items()}
        return tallies

    def _overlap(self, texts: Sequence[str], references: References) -> Tallies:
        corpus = Corpus(texts, references)
        return {
            "cider": Tally.mean(cider_scores(corpus)),
            "bleu4": Tally(bleu_statistics(corpus), bleu_from_totals),
            **self._optional("meteor", lambda: Tally(meteor_statistics(texts, references), meteor_from_totals)),
            "rouge_l": Tally.mean(rouge_scores(texts, references)),
        }

    def _similarity(self, texts: Sequence[str], references: References) -> Tallies:
        return self._optional("sentence_similarity", lambda: Tally.mean(similarity_scores(texts, references)))

    def _optional(self, name: str, compute: Callable[[], Tally]) -> Tallies:
        try:
            return {} if name in self.unavailable else {name: compute()}
        except MetricUnavailable as error:
            self.unavailable[name] = str(error)
            return {}
