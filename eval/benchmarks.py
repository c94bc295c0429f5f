"""The seven benchmarks: how each is read and scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from situ3d import dataset_builder as builder
from situ3d.dataset_builder import Example
from situ3d.dataset_builder.sqa3d import QUESTION_TYPES
from situ3d.dataset_builder.view_examples import read_view_examples

from .prediction_files import Prediction
from .scoring import Scorer, Tallies

CHECKS = "situation-checks"
_PROTOCOLS = ("official", "leo", "chat-scene")


@dataclass(frozen=True)
class Benchmark:
    """
    Attributes:
        read: From the folder, the split and the protocol to examples.
        protocols: The first is the default. None are listed where the field agrees.
        categories: Parts that are also scored apart, on the metrics in `category_metrics` (all, if there is none).
        raw_poses: Its poses are in SQA3D's frame.
    """

    read: Callable[[Path, str, str | None], list[Example]]
    score: Callable[[Scorer, Sequence[Prediction]], Tallies]
    protocols: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    category_metrics: tuple[str, ...] = ()
    raw_poses: bool = False


BENCHMARKS = {
    "sqa3d": Benchmark(
        lambda folder, split, _: builder.read_sqa3d_questions(folder, split),
        Scorer.answers,
        categories=QUESTION_TYPES,
        category_metrics=("exact_match",),
        raw_poses=True,
    ),
    "sqa3d-localization": Benchmark(
        lambda folder, split, _: builder.read_sqa3d_situations(folder, split), Scorer.poses, raw_poses=True
    ),
    "scanqa": Benchmark(lambda folder, split, _: builder.read_scanqa(folder, split), Scorer.scanqa, _PROTOCOLS),
    "scan2cap": Benchmark(
        lambda folder, split, protocol: builder.read_scan2cap(folder, split, tokenized=protocol == "official"),
        Scorer.scan2cap,
        _PROTOCOLS,
    ),
    "scanrefer": Benchmark(
        lambda folder, split, _: builder.read_scanrefer(folder, split), Scorer.boxes, categories=("unique", "multiple")
    ),
    "view2cap": Benchmark(
        lambda folder, split, _: read_view_examples("view2cap", folder, split),
        Scorer.captions,
        categories=("simple", "detailed"),
    ),
    "viewqa": Benchmark(
        lambda folder, split, _: read_view_examples("viewqa", folder, split),
        Scorer.answers,
        categories=("single", "multi"),
    ),
}
BENCHMARKS[CHECKS] = BENCHMARKS["sqa3d-localization"]  # The checks start from its situations.
