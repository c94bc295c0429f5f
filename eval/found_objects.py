"""How well the objects found in a scan agree with its annotation."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from situ3d.dataset_builder.words import same_kind
from situ3d.modeling import Scene
from situ3d.modeling.boxes import STRUCTURE, box_iou


def score_found_objects(found: Scene, annotated: Scene) -> dict[str, float]:
    """Of the annotated objects with a side of 0.5 m or more, other than structure and unnamed ones: the percent that
    have a found object of their own at IoU 0.25, and the percent where that one has the right name or a synonym.
    """
    truth = annotated.boxes
    truth = truth[(truth.sizes.max(axis=1) >= 0.5) & ~np.isin(truth.labels, (*STRUCTURE, "doorframe", "object"))]
    hit = box_iou(truth.centers[:, None], truth.extents[:, None], found.boxes.centers, found.boxes.extents) >= 0.25
    named = np.array([[same_kind(true, label) for label in found.boxes.labels] for true in truth.labels])
    found_share, named_share = (100 * m[linear_sum_assignment(m, True)].sum() / len(truth) for m in (hit, hit & named))
    ratio = len(found.objects) / len(annotated.objects)
    return {"counted": len(truth), "found": found_share, "named": named_share, "objects_ratio": ratio}
