"""Furniture for procedural rooms: each piece is a few slabs, whose surfaces give its points."""

from dataclasses import dataclass

import numpy as np

Slab = tuple[float, float, float, float, float, float]  # Low and high x, y and z, in shares of the piece's size.

_BLOCK: list[Slab] = [(0, 1, 0, 1, 0, 1)]
_SOFA: list[Slab] = [
    (0, 1, 0, 1, 0, 0.5),
    (0, 0.25, 0, 1, 0.5, 1),
    (0, 1, 0, 0.1, 0.5, 0.75),
    (0, 1, 0.9, 1, 0.5, 0.75),
]
_SHELVES: list[Slab] = [(0, 0.08, 0, 1, 0, 1), *((0, 1, 0, 1, z, z + 0.03) for z in (0, 0.24, 0.48, 0.72, 0.97))]
_SCREEN: list[Slab] = [(0.3, 0.7, 0, 1, 0.15, 1), (0, 1, 0.35, 0.65, 0, 0.15)]
_SHADE: list[Slab] = [(0.2, 0.8, 0.2, 0.8, 0, 0.04), (0.45, 0.55, 0.45, 0.55, 0, 0.7), (0, 1, 0, 1, 0.7, 1)]
_BUSH: list[Slab] = [(0.25, 0.75, 0.25, 0.75, 0, 0.35), (0, 1, 0.3, 0.7, 0.4, 0.85), (0.3, 0.7, 0, 1, 0.5, 1)]


def _legs(height: float) -> list[Slab]:
    return [(x, x + 0.07, y, y + 0.07, 0, height) for x in (0, 0.93) for y in (0, 0.93)]


_TABLE: list[Slab] = [(0, 1, 0, 1, 0.92, 1), *_legs(0.92)]
_CHAIR: list[Slab] = [(0, 1, 0, 1, 0.45, 0.53), (0, 0.1, 0, 1, 0.53, 1), *_legs(0.45)]

_WOOD = ((120, 80, 48), (165, 125, 85), (70, 48, 32), (215, 212, 205))
_FABRIC = ((60, 80, 140), (120, 120, 122), (150, 45, 42), (65, 110, 70), (110, 78, 55), (35, 35, 38))
_WHITE = ((222, 220, 214),)
_BLACK = ((28, 28, 30),)


@dataclass(frozen=True)
class Piece:
    """A kind of object. Its front faces its own +X, so its size is depth, width and height."""

    size: tuple[float, float, float]
    slabs: list[Slab]
    colors: tuple[tuple[int, int, int], ...]
    lift: float = 0.0  # Height of its underside when it hangs on a wall.


PIECES = {
    "armchair": Piece((0.8, 0.85, 0.85), _SOFA, _FABRIC),
    "backpack": Piece((0.25, 0.35, 0.45), _BLOCK, _FABRIC),
    "bathtub": Piece((0.75, 1.6, 0.55), [(0, 1, 0, 1, 0, 0.2), (0, 0.1, 0, 1, 0, 1), (0.9, 1, 0, 1, 0, 1)], _WHITE),
    "bed": Piece((2.0, 1.5, 0.9), [(0, 1, 0, 1, 0, 0.6), (0, 0.05, 0, 1, 0.6, 1)], _FABRIC),
    "bookshelf": Piece((0.35, 1.0, 1.8), _SHELVES, _WOOD),
    "cabinet": Piece((0.5, 0.9, 0.95), _BLOCK, _WOOD),
    "chair": Piece((0.5, 0.48, 0.9), _CHAIR, _WOOD + _FABRIC),
    "coffee table": Piece((0.55, 1.0, 0.42), _TABLE, _WOOD),
    "couch": Piece((0.9, 2.1, 0.85), _SOFA, _FABRIC),
    "counter": Piece((0.6, 1.5, 0.9), _BLOCK, _WOOD),
    "desk": Piece((0.7, 1.4, 0.75), _TABLE, _WOOD),
    "door": Piece((0.08, 0.9, 2.05), _BLOCK, _WOOD),
    "dresser": Piece((0.5, 1.1, 0.85), _BLOCK, _WOOD),
    "floor": Piece((1, 1, 0.04), _BLOCK, _WOOD),
    "lamp": Piece((0.35, 0.35, 1.5), _SHADE, _WHITE),
    "microwave": Piece((0.35, 0.5, 0.3), _BLOCK, _WHITE + _BLACK),
    "mirror": Piece((0.04, 0.6, 0.8), _BLOCK, ((170, 178, 182),), 1.1),
    "monitor": Piece((0.18, 0.55, 0.45), _SCREEN, _BLACK),
    "nightstand": Piece((0.4, 0.45, 0.55), _BLOCK, _WOOD),
    "picture": Piece((0.04, 0.7, 0.5), _BLOCK, _FABRIC, 1.3),
    "pillow": Piece((0.35, 0.5, 0.15), _BLOCK, _WHITE + _FABRIC),
    "plant": Piece((0.5, 0.5, 1.0), _BUSH, ((60, 110, 55),)),
    "refrigerator": Piece((0.7, 0.75, 1.8), _BLOCK, _WHITE),
    "sink": Piece((0.45, 0.6, 0.85), [(0, 1, 0, 1, 0.75, 1), (0, 0.5, 0.35, 0.65, 0, 0.75)], _WHITE),
    "stove": Piece((0.62, 0.65, 0.92), _BLOCK, _WHITE + _BLACK),
    "table": Piece((0.9, 1.4, 0.75), _TABLE, _WOOD),
    "toilet": Piece((0.7, 0.42, 0.78), [(0.25, 1, 0.05, 0.95, 0, 0.55), (0, 0.28, 0, 1, 0.4, 1)], _WHITE),
    "towel": Piece((0.06, 0.45, 0.7), _BLOCK, _WHITE + _FABRIC, 0.8),
    "trash can": Piece((0.3, 0.3, 0.45), _BLOCK, _BLACK + _WHITE),
    "tv": Piece((0.2, 1.15, 0.72), _SCREEN, _BLACK),
    "tv stand": Piece((0.42, 1.4, 0.5), _BLOCK, _WOOD),
    "wall": Piece((0.08, 1, 2.5), _BLOCK, _WHITE),
    "whiteboard": Piece((0.04, 1.6, 1.0), _BLOCK, _WHITE, 0.95),
    "window": Piece((0.1, 1.3, 1.2), _BLOCK, ((185, 200, 215),), 0.9),
}


def surface_points(piece: Piece, size: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """[count, 3] points spread evenly over the piece's slabs, about its centre."""
    bounds = (np.reshape(piece.slabs, (-1, 3, 2)) - 0.5) * size[:, None]
    sides = bounds[..., 1] - bounds[..., 0]
    areas = (sides.prod(axis=1, keepdims=True) / sides).ravel()  # Of each slab's faces across each axis.
    slab, axis = np.divmod(rng.choice(len(areas), count, p=areas / areas.sum()), 3)
    shares = rng.random((count, 3))
    shares[np.arange(count), axis] = rng.integers(2, size=count)
    return bounds[slab, :, 0] + shares * sides[slab]
