"""METEOR 1.5 as COCO computes it. Its authors' Java program aligns the words."""

import shutil
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import evaluate
import numpy as np

from .caption_metric import MetricUnavailable, References, prepare, text_metric_info

_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75  # METEOR 1.5's parameters for English.
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # Exact, stem, synonym, paraphrase.


def _command() -> list[str]:
    java, package = shutil.which("java"), find_spec("pycocoevalcap")
    if java is None:
        raise MetricUnavailable("METEOR needs Java: install it, for example with `apt install default-jre-headless`")
    if package is None or not package.submodule_search_locations:
        raise MetricUnavailable("METEOR needs its program, which comes with `pip install pycocoevalcap`")
    jar = Path(next(iter(package.submodule_search_locations)), "meteor", "meteor-1.5.jar")
    return [java, "-Xmx2G", "-Dfile.encoding=UTF-8", "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]


def meteor_statistics(predictions: Sequence[str], references: References) -> np.ndarray:
    """[N, 23] to add up, from tokens joined by spaces.

    The columns are, for the prediction and its best reference: lengths (2), function words (2), content and function
    words matched at each stage (16), chunks (1) and words matched (2).
    """
    requests = [
        " ||| ".join(" ".join(text.replace("|", " ").split()) for text in ("SCORE", *group, prediction))
        for prediction, group in zip(predictions, references, strict=True)
    ]
    distinct = list(dict.fromkeys(requests))
    run = subprocess.run(_command(), input="\n".join(distinct) + "\n", capture_output=True, encoding="utf-8")
    if run.returncode or len(run.stdout.splitlines()) != len(distinct):
        raise MetricUnavailable(f"METEOR's Java program failed: {' '.join(run.stderr.split())[:200]}")
    replies = dict(zip(distinct, run.stdout.splitlines(), strict=True))
    statistics = np.array([replies[request].split() for request in requests], dtype=float)
    whole = (statistics[:, :2] == statistics[:, 21:]).all(axis=1) & (statistics[:, 20] == 1)
    statistics[whole, 20] = 0  # A perfect match is not fragmented.
    return statistics


def meteor_from_totals(totals: np.ndarray) -> np.ndarray:
    """[..., 23] to [...]."""
    matches = np.einsum("...sc,s->...c", totals[..., 4:20].reshape(*totals.shape[:-1], 4, 4), _STAGE_WEIGHTS)
    lengths = _DELTA * (totals[..., :2] - totals[..., 2:4]) + (1 - _DELTA) * totals[..., 2:4]
    with np.errstate(invalid="ignore", divide="ignore"):
        precision, recall = np.moveaxis((_DELTA * matches[..., :2] + (1 - _DELTA) * matches[..., 2:]) / lengths, -1, 0)
        penalty = _GAMMA * (totals[..., 20] / totals[..., 21:].mean(axis=-1)) ** _BETA
        return np.nan_to_num(precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall) * (1 - penalty))


class Meteor(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return text_metric_info("COCO's METEOR 1.5. It needs Java and pycocoevalcap.")

    def _compute(self, predictions: list[str], references: References, tokenize: bool = True) -> dict[str, float]:
        return {
            "meteor": float(
                meteor_from_totals(meteor_statistics(*prepare(predictions, references, tokenize)).sum(axis=0))
            )
        }
