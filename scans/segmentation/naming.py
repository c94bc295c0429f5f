"""Names for groups of patches, from how they look and from the sizes and heights that each kind of object has."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import log_softmax, logsumexp

from situ3d.modeling import InputError
from situ3d.modeling.boxes import STRUCTURE
from situ3d.modeling.scene import MAX_LABEL_LENGTH

from ..priors import load_priors
from .looks import Looks, embed_names, embed_regions

NAMES = tuple(Path(__file__).with_name("names.txt").read_text().splitlines())
MAX_NAMES = 2000
_LOOK_WEIGHT, _BOX_WEIGHT, _COUNT_WEIGHT = 130.0, 0.7, 0.5
_ANY_WALL = -3.0  # Walls that meet make a box of any shape.
_CENTRING = 0.5  # A name that fits the whole room a little says less about any part of it.


def check_vocabulary(vocabulary: Sequence[str] | None) -> tuple[str, ...]:
    """The names to choose among, after those of walls, floors and ceilings."""
    if vocabulary is None:
        return NAMES
    if isinstance(vocabulary, str) or not all(isinstance(name, str) for name in vocabulary):
        raise InputError("the vocabulary must be a list of names")
    names = {" ".join(name.replace("_", " ").lower().split()) for name in vocabulary} - {"", *STRUCTURE}
    if not 0 < len(names) <= MAX_NAMES or max(map(len, names)) > MAX_LABEL_LENGTH:
        raise InputError(f"the vocabulary needs 1 to {MAX_NAMES} names, of at most {MAX_LABEL_LENGTH} characters each")
    return (*STRUCTURE, *sorted(names))


def box_shapes(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """[B, 5] from the corners of boxes that are square to the walls, on a floor at 0."""
    sides = high - low
    return np.column_stack([np.log(np.sort(sides[:, :2]) + 0.15), np.log(sides[:, 2] + 0.15), low[:, 2], high[:, 2]])


def box_fit(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The log density [B, len(NAMES) + 1] of each box under each name's Gaussian mixture. The last is any object's."""
    priors = load_priors()
    standard = (box_shapes(low, high) @ priors["box.whiten"].reshape(5, -1)).reshape(
        len(low), *priors["box.mean"].shape
    )
    distances = ((standard - priors["box.mean"]) ** 2).sum(axis=-1)
    # Student's tails, since part of an object is often all that a scan shows.
    return np.asarray(np.log(np.exp(priors["box.weight"] - 6.5 * np.log1p(distances / 8)).sum(axis=-1) + 1e-12))


class Namer:
    """`areas` are those of the patches. A name that the priors lack is taken to have any object's shape."""

    def __init__(self, names: tuple[str, ...], looks: Looks, areas: np.ndarray) -> None:
        self._known = np.array([NAMES.index(name) if name in NAMES else len(NAMES) for name in names])
        self._texts = load_priors()["names"][self._known] if set(names) <= set(NAMES) else embed_names(names)
        self._usual = _COUNT_WEIGHT * np.log(load_priors()["box.count"][self._known])
        self.patch_vectors = embed_regions(looks.sums)
        self.room_vector = np.average(self.patch_vectors, axis=0, weights=np.sqrt(areas))

    def by_look(self, vectors: np.ndarray) -> np.ndarray:
        """Log chances [R, names] from embedded regions."""
        seen = vectors.any(axis=1, keepdims=True)
        likeness = (vectors - _CENTRING * self.room_vector) @ self._texts.T
        return np.asarray(log_softmax(_LOOK_WEIGHT * likeness * seen + self._usual, axis=1))

    def fit(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The log density [B, names] of each box under each name."""
        fit = box_fit(low, high)[:, self._known]
        fit[:, 0] = np.maximum(fit[:, 0], np.where(high[:, 2] - low[:, 2] > 1, _ANY_WALL, -np.inf))
        return np.asarray(fit)

    def with_box(self, by_look: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log chances given the boxes too, and how usual each box is for what it looks like."""
        joint = by_look + _BOX_WEIGHT * self.fit(low, high)
        fit = logsumexp(joint, axis=1)
        return joint - fit[:, None], fit
