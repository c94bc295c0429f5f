"""What the text metrics share as `evaluate` modules: their inputs, and tokenising them."""

from collections.abc import Sequence

import datasets
import evaluate

from .ptb_tokens import ptb_tokenize

References = Sequence[Sequence[str]]


class MetricUnavailable(RuntimeError):
    """Something that the metric needs is not installed. The message gives the remedy."""


def text_metric_info(
    description: str, options: str = "tokenize: false if the texts are already tokens joined by spaces."
) -> evaluate.MetricInfo:
    text = datasets.Value("string")
    return evaluate.MetricInfo(
        description=description,
        citation="",
        inputs_description=f"predictions: one text each. references: one text or a list of them each. {options}",
        features=[datasets.Features(predictions=text, references=kind) for kind in (datasets.List(text), text)],
    )


def prepare(predictions: Sequence[str], references: References, tokenize: bool) -> tuple[list[str], list[list[str]]]:
    """Each item's references as a list, and with `tokenize` every text as COCO's tokens."""
    groups = [[group] if isinstance(group, str) else list(group) for group in references]
    if not all(groups):
        raise ValueError(f"item {groups.index([])} has no reference")
    if not tokenize:
        return list(predictions), groups
    return list(map(ptb_tokenize, predictions)), [list(map(ptb_tokenize, group)) for group in groups]
