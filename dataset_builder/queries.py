"""Questions as structure, and their answers from geometry, for many poses at once.

This writes training data. The model never uses it to answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from situ3d.modeling import Boxes, Pose

from . import words
from .relations import bearings_and_gaps, off_by, related, side_of

Kind = Literal[
    "count",
    "parity",
    "divisible",
    "exists",
    "seen",
    "reach",
    "direction",
    "side",
    "half",
    "hour",
    "closer",
    "farther",
    "color",
    "same color",
    "shape",
    "near",
    "clear",
    "nearest",
    "related",
    "stated",
]
_REACH = 0.7
_NUMBERS = np.array(words.NUMBERS, dtype=object)


@dataclass(frozen=True)
class Sector:
    """Bearings within `spread` degrees of `bearing`."""

    bearing: float
    spread: float

    @classmethod
    def named(cls, side: str) -> "Sector":
        return cls(words.BEARINGS[side], 70)

    @classmethod
    def at_hour(cls, hour: int) -> "Sector":
        return cls(-30 * hour, 25)


@dataclass(frozen=True)
class Mention:
    """Objects of one of these standard names (any, if there is none), in a sector (anywhere, if there is none)."""

    names: tuple[str, ...] = ()
    sector: Sector | None = None


_WALL_AHEAD = Mention(("wall",), Sector(0, 30))


@dataclass(frozen=True)
class Query:
    """
    Attributes:
        subject: What is asked about. For "related" and "stated", what the answer should be.
        others: What else must be in the room. The first is what "closer" compares with and "related" relates to.
        stated: A person's answer, which "stated" gives wherever the mentions hold.
        wording: How to say an answer in the question's own terms, such as "true" for "yes".
    """

    kind: Kind
    subject: Mention = Mention()
    others: tuple[Mention, ...] = ()
    relation: str = ""
    divisor: int = 2
    stated: str = ""
    wording: Mapping[str, str] = field(default_factory=dict)


class Viewpoints:
    """P rooms, each seen from a pose, as arrays [P, N] that are padded with the name ""."""

    def __init__(self, pairs: Sequence[tuple[Boxes, Pose]]) -> None:
        rooms = [boxes[boxes.solid].seen_from(pose) for boxes, pose in pairs]
        shape = (len(rooms), max(map(len, rooms)))
        index = {"": 0}
        self.name_ids, self.colors = np.zeros(shape, dtype=int), np.full(shape, "", dtype=object)
        self.bearings, self.gaps = np.zeros(shape), np.zeros(shape)
        self.centers, self.extents = np.zeros((*shape, 3)), np.zeros((*shape, 3))
        for row, room in enumerate(rooms):
            at = (row, slice(len(room)))
            self.name_ids[at] = [index.setdefault(words.standard_name(label), len(index)) for label in room.labels]
            self.colors[at] = [words.color_name(color) for color in room.colors.tolist()]
            self.bearings[at], self.gaps[at] = bearings_and_gaps(room)
            # Relations between objects are worked out square to the walls, around the observer.
            square = room.moved(pairs[row][1].yaw - pairs[row][0].wall_angle)
            self.centers[at], self.extents[at] = square.centers, square.extents
        self.names = np.array(list(index), dtype=object)
        self.distances = self.gaps + 0.1 * np.linalg.norm(self.centers[..., :2], axis=-1)
        self._kinds: dict[tuple[str, ...], np.ndarray] = {}
        self._holding: dict[tuple[str, ...], np.ndarray] = {}

    def _of_kind(self, names: tuple[str, ...]) -> np.ndarray:
        if names not in self._kinds:
            fits = [
                any(words.is_a(own, name) for name in names) if names else own not in words.UNNAMEABLE
                for own in self.names
            ]
            self._kinds[names] = np.array(fits)
        return self._kinds[names]

    def holding(self, mentions: Sequence[Mention]) -> np.ndarray:
        """The rows whose room has every one of the mentioned objects, wherever it is."""
        for mention in mentions:
            if mention.names not in self._holding:
                self._holding[mention.names] = np.asarray(self._of_kind(mention.names)[self.name_ids].any(axis=1))
        return np.flatnonzero(np.all([np.ones(len(self.gaps)), *(self._holding[m.names] for m in mentions)], axis=0))

    def _matching(self, mention: Mention, rows: np.ndarray, slack: float = 0) -> np.ndarray:
        found = self._of_kind(mention.names)[self.name_ids[rows]]
        if mention.sector is not None:
            found &= off_by(self.bearings[rows], mention.sector.bearing) <= mention.sector.spread + slack
            # What one sits on is no answer to "what is on my left", though it may be "the bed on my left".
            found &= self.distances[rows] > 0.03 if mention.names else self.gaps[rows] > 0
        return found

    def _nearest(self, found: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rows, np.where(found, self.distances[rows], np.inf).argmin(axis=1)

    def answer(self, query: Query, rows: np.ndarray) -> np.ndarray:
        """The answer from each of these rows, or "" where the question makes no sense or has no clear answer."""
        found = self._matching(query.subject, rows)
        count, nearest = found.sum(axis=1), self._nearest(found, rows)
        others = [self._matching(mention, rows) for mention in query.others]
        sensible, bearing = count > 0, self.bearings[nearest]
        answers: np.ndarray
        match query.kind:
            case "count":
                answers, sensible = _NUMBERS[np.minimum(count, 20)], count <= 20
            case "parity":
                answers = np.where(count % 2, "odd", "even")
            case "divisible":
                answers = np.where(count % query.divisor, "no", "yes")
            case "exists" | "seen":
                answers = np.where(sensible, "yes", "no")
                sensible = sensible | ~self._matching(query.subject, rows, slack=15).any(axis=1)
                if query.kind == "seen":
                    sensible &= self._matching(Mention(query.subject.names), rows).any(axis=1)
            case "reach":
                answers = np.where(self.gaps[nearest] < _REACH, "yes", "no")
                sensible &= np.abs(self.gaps[nearest] - _REACH) > 0.15
            case "direction":
                # People say "left" for more of the circle than "forward".
                side = np.where(
                    off_by(np.abs(bearing), 90) < 55, np.where(bearing > 0, "left", "right"), side_of(bearing)
                )
                answers = np.array([words.HEADINGS[one] for one in side])
                sensible &= (np.abs(off_by(np.abs(bearing), 90) - 52) > 7) & (self.gaps[nearest] > 0)
            case "side":
                answers = np.where(bearing > 0, "left", "right")
                sensible &= (off_by(np.abs(bearing), 90) < 72) & (self.gaps[nearest] > 0)
            case "half":
                answers = np.where(np.abs(bearing) < 90, "forward", "backward")
                sensible &= (np.abs(np.abs(bearing) - 90) > 15) & (self.gaps[nearest] > 0)
            case "hour":
                answers = np.array([f"{round(-one / 30) % 12 or 12} o'clock" for one in bearing])
                sensible &= (off_by(bearing, np.round(bearing / 30) * 30) < 11) & (self.gaps[nearest] > 0.2)
            case "closer" | "farther":
                lead = self.distances[self._nearest(others[0], rows)] - self.distances[nearest]
                answers = np.where(
                    (lead > 0) == (query.kind == "closer"), query.subject.names[0], query.others[0].names[0]
                )
                sensible &= np.abs(lead) > 0.3
            case "color":
                answers = self.colors[nearest]
            case "same color":
                second = self._nearest(others[0], rows)
                answers = np.where(self.colors[nearest] == self.colors[second], "yes", "no")
                sensible &= (nearest[1] != second[1]) & (self.colors[nearest] != "")
            case "shape":
                sides = np.sort(self.extents[nearest], axis=-1)
                sides = np.where(sides[:, :1] < 0.25, sides[:, 1:], np.sort(self.extents[nearest][:, :2], axis=-1))
                answers = np.where(sides[:, 1] > 1.25 * sides[:, 0], "long", "even")
            case "near":
                anchor = self._nearest(others[0], rows)
                apart = np.abs(self.centers[rows] - self.centers[anchor][:, None])
                touching = (apart - (self.extents[rows] + self.extents[anchor][:, None]) / 2 < 0.2).all(axis=-1)
                answers, sensible = np.where((found & touching).any(axis=1), "yes", "no"), np.ones_like(sensible)
            case "clear":
                low = self.centers[rows, :, 2] - self.extents[rows, :, 2] / 2 < 1.2
                standing = (self._matching(query.subject, rows) | self._matching(_WALL_AHEAD, rows)) & low
                room = np.where(standing, self.gaps[rows], np.inf).min(axis=1)
                answers, sensible = np.where(room > 0.7, "yes", "no"), np.abs(room - 0.7) > 0.15
            case "nearest":
                # Of the things there, the one that a person would name: near, large, and straight that way.
                aside = off_by(self.bearings[rows], query.subject.sector.bearing) if query.subject.sector else 0
                cost = (
                    (self.gaps[rows] + 0.4)
                    * (1 + (aside / 35) ** 2)
                    / np.clip(self.extents[rows].max(-1), 0.1, 1) ** 0.7
                )
                answers = self.names[self.name_ids[rows, np.where(found, cost, np.inf).argmin(axis=1)]]
            case "related":
                anchor = self._nearest(others[0], rows)
                fit = related(
                    query.relation,
                    self.centers[rows],
                    self.extents[rows],
                    self.centers[anchor][:, None],
                    self.extents[anchor][:, None],
                )
                fit *= self._matching(Mention(), rows) & (self.name_ids[rows] != self.name_ids[anchor][:, None])
                fit *= np.sqrt(self.extents[rows].max(-1)) * (1 + 100 * found)
                answers, sensible = self.names[self.name_ids[rows, fit.argmax(axis=1)]], fit.any(axis=1)
            case "stated":
                answers = np.full(len(rows), query.stated)
                if (
                    query.subject.sector and query.subject.names
                ):  # A person names something close by, and not too far off.
                    ahead = self._matching(Mention(sector=query.subject.sector), rows, slack=-10)
                    sensible &= (ahead & (self.distances[rows] < self.distances[nearest][:, None])).sum(axis=1) <= 3
                    sensible &= self._matching(query.subject, rows, slack=-10).any(axis=1) & (self.gaps[nearest] > 0)
        for other in others:
            sensible = sensible & other.any(axis=1)
        worded = [query.wording.get(one, one) for one in answers.tolist()] if query.wording else answers
        return np.where(sensible, np.asarray(worded, dtype=object), "")
