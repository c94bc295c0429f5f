"""Quick accuracies for watching a run. `situ3d.eval` gives the figures to report."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from situ3d.dataset_builder import Example
from situ3d.eval.metrics.exact_match import match_answer
from situ3d.eval.metrics.pose_accuracy import pose_hits
from situ3d.eval.predicting import Head, predict_room
from situ3d.modeling import Scene, Situ3DPipeline


def progress_scores(
    pipe: Situ3DPipeline, rooms: Sequence[tuple[Scene, Sequence[Example]]], heads: Collection[Head]
) -> dict[str, float]:
    """Percent right on `locate`, `find` and `ask` examples. Questions are answered from the true pose."""
    grouped = defaultdict(list)
    for scene, examples in rooms:
        grouped[id(scene), examples[0].task].append((scene, examples))
    hits: dict[str, list[bool]] = defaultdict(list)
    for (_, task), members in grouped.items():
        scene, examples = members[0][0], [example for _, group in members for example in group]
        if task == "locate":
            truth = [(*one.pose.position[:2], one.pose.yaw) for one in examples if one.pose]
            for head in heads:
                rows = predict_room(pipe, scene, examples, head=head)
                found = [(*row["position"][:2], np.radians(row["yaw_degrees"])) for row in rows]
                for name, right in pose_hits(found, truth).items():
                    hits[f"{head}_{name}"] += list(right)
        elif task in ("find", "ask"):
            for one, row in zip(examples, predict_room(pipe, scene, examples, pose="true"), strict=True):
                if task == "find":
                    hits["object_accuracy"].append(row["object_id"] == one.object_id)
                else:
                    hits["exact_match"].append(match_answer(row["prediction"], one.answers)[0])
    return {name: 100 * float(np.mean(right)) for name, right in hits.items()}
