"""COCO's tokenisation of a caption (Stanford's PTB rules, lower case, no punctuation), without Java."""

import re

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
    """The tokens, joined by spaces. COCO's scorers keep the names of brackets, so this does too."""
    text = _FUSED.sub(r"\g<0> ", text.lower() if text.isascii() else text.lower().translate(_PLAIN))
    return " ".join([_BRACKETS.get(token, token) for token in _TOKEN.findall(text)])
