"""Which of a detector's faults cost pose accuracy: SQA3D val on rooms that have one fault at a time.

python benchmarks/detection_gap.py DATA
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import situ3d
from situ3d.dataset_builder import place_poses, read_sqa3d_situations
from situ3d.eval.metrics.pose_accuracy import pose_hits
from situ3d.modeling.boxes import box_iou
from situ3d.scans import load_scenes


def overlaps(first: situ3d.Scene, second: situ3d.Scene) -> np.ndarray:
    a, b = first.boxes, second.boxes
    return box_iou(a.centers[:, None], a.extents[:, None], b.centers, b.extents)


def without_misses(annotated: situ3d.Scene, detected: situ3d.Scene) -> situ3d.Scene:
    kept = (overlaps(annotated, detected).max(axis=1) >= 0.25) & ~annotated.boxes.structure
    return situ3d.Scene([item for item, keep in zip(annotated.objects, kept, strict=True) if keep])


def with_true_names(annotated: situ3d.Scene, detected: situ3d.Scene) -> situ3d.Scene:
    pairs = zip(detected.objects, overlaps(detected, annotated), strict=True)
    return situ3d.Scene(
        [replace(o, label=annotated.objects[iou.argmax()].label) if iou.max() >= 0.25 else o for o, iou in pairs]
    )


ROOMS = {
    "annotated objects that the detector found": without_misses,
    "detected boxes with their true names": with_true_names,
}
data, pipe = Path(sys.argv[1]), situ3d.pipeline()
examples = read_sqa3d_situations(data / "sqa3d", "val")
both = [load_scenes(data / "layouts" / kind, {one.scene_id for one in examples}) for kind in ("annotated", "detected")]
examples = place_poses(examples, both[0])
for title, make in ROOMS.items():
    rooms = {name: make(both[0][name], both[1][name]) for name in both[0]}
    found = [pipe.locate(rooms[one.scene_id], one.situation) for one in examples]
    hits = pose_hits(
        *([(*pose.position[:2], pose.yaw) for pose in poses] for poses in (found, [one.pose for one in examples]))
    )
    print(title, {name: round(100 * float(np.mean(right)), 1) for name, right in hits.items()})
