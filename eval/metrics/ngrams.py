"""The 1- to 4-grams of predictions and references, counted for all texts at once."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

ORDERS = 4


class Counts(NamedTuple):
    """One entry for each distinct n-gram of each text. Texts 0 to N - 1 are the predictions, and come first."""

    text: np.ndarray
    gram: np.ndarray
    times: np.ndarray
    pair: np.ndarray  # Numbers the distinct pairs of an item and an n-gram, so equal ones can be matched.


class Corpus:
    """N items, each a prediction and its references, as tokens joined by spaces."""

    def __init__(self, predictions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        texts = [text.split() for text in chain(predictions, *references)]
        self.size = len(predictions)
        self.num_references = np.array([len(group) for group in references])
        self.item = np.concatenate([np.arange(self.size), np.repeat(np.arange(self.size), self.num_references)])
        self.lengths = np.array([len(tokens) for tokens in texts])
        self._words = pd.factorize(np.fromiter(chain.from_iterable(texts), dtype=object))[0]

    def counts(self) -> Iterator[Counts]:
        """For n from 1 to 4. Hashing and not sorting keeps the time linear."""
        total = len(self._words) + 1
        text = np.repeat(np.arange(len(self.lengths)), self.lengths)
        starts, ends, grams = np.arange(len(text)), np.cumsum(self.lengths)[text], np.zeros(len(text), dtype=int)
        for offset in range(ORDERS):
            fits = starts + offset < ends[starts]
            starts = starts[fits]
            grams = pd.factorize(grams[fits] * total + self._words[starts + offset])[0]
            entries, keys = pd.factorize(text[starts] * total + grams)
            owner, gram = np.divmod(keys, total)
            yield Counts(owner, gram, np.bincount(entries), pd.factorize(self.item[owner] * total + gram)[0])
