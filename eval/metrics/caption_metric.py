"""What the text metrics share as `evaluate` modules: their inputs, and tokenising them.

`evaluate.load` copies only the files that a module imports directly, so this one imports no sibling.
"""

import re
from collections.abc import Sequence

import datasets
import evaluate

References = Sequence[Sequence[str]]

_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_PLAIN = str.maketrans(
    {"\u2018": "`", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": " ", "\u2014": " ", "\u2026": " "}
)
_FUSED = re.compile(r"\b(?:can(?=not\b)|(?:gon|wan)(?=na\b)|got(?=ta\b)|(?:lem|gim)(?=me\b))|(?<=[a-z])(?=n't\b)")
_TOKEN = re.compile(
    r"""
      n't\b | '(?:s|m|d|re|ve|ll|em)\b
    | (?:[a-z]\.){2,}(?![a-z]) | (?:etc|mr|mrs|ms|dr|st|vs|ft|inc)\.(?![a-z])
    | \d*(?:[.,:]\d+)+(?:-[^\W_]+)*
    | [^\W\d_][^\W_]*(?:[.!?][^\W\d_][^\W_]*)+(?:-[^\W_]+)*
    | (?:[dol]'(?=\w\w))?[^\W_]+(?:[-_/](?:[dol]'(?=\w\w))?[^\W_]+)*
    | [?!]{2,}
    | [^\s.,;:?!'"`-]
    """,
    re.VERBOSE,
)


def ptb_tokenize(text: str) -> str:
    """COCO's tokens, joined by spaces: Stanford's PTB rules, lower case, and no punctuation but brackets."""
    text = _FUSED.sub(r"\g<0> ", text.lower() if text.isascii() else text.lower().translate(_PLAIN))
    return " ".join([_BRACKETS.get(token, token) for token in _TOKEN.findall(text)])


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
