"""Which objects to keep of a room that has more than the model takes."""

import numpy as np

from .boxes import Boxes


def keep_relevant(
    boxes: Boxes, limit: int, *, named: np.ndarray | None = None, near: tuple[float, ...] | None = None
) -> Boxes:
    """The `limit` objects that matter most, whatever their order.

    Args:
        named: [N] from 0 to 1, how closely the text names each object. These and their neighbours come first.
        near: The observer's or a marked object's place. What is close to it counts as much.
    """
    if len(boxes) <= limit:
        return boxes
    relevance = np.nan_to_num(boxes.scores, nan=1.0) / 2 + boxes.solid + np.log1p(boxes.sizes.max(axis=1)) / 10
    if near is not None:
        relevance += 3 / (1 + boxes.gaps(near) / 2)
    if named is not None:
        # A name that few objects have says the most about where to look.
        rarity = (boxes.labels[:, None] == boxes.labels).sum(axis=1) ** -0.5
        apart = np.linalg.norm(boxes.centers[:, None, :2] - boxes.centers[:, :2], axis=-1)
        relevance += named * (1 + 2 * rarity) + 2 * (named * rarity / (1 + apart / 2)).max(axis=1)
    return boxes[np.sort(np.lexsort((boxes.ids, -relevance.round(6)))[:limit])]
