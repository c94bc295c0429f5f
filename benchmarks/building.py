"""Writing texts beside one `generate` call a prompt, and visibility beside ray casting each frame.

python benchmarks/building.py MESH_WITH_INSTANCES [MODEL]
"""

import sys
import time
from random import Random

import numpy as np
from timing import median_seconds

import situ3d
from situ3d.dataset_builder.generation.settings import ModelSettings, read_prompts
from situ3d.dataset_builder.generation.texts import write_texts
from situ3d.dataset_builder.generation.views import read_views
from situ3d.dataset_builder.generation.writers import LocalWriter
from situ3d.scans.rendering import Renderer, pixel_rays
from situ3d.scans.visibility import MIN_SHARE, Visibility
from situ3d.scans.walks import rendered_walk


class OneAtATime(LocalWriter):
    def write(self, requests, picture):
        (model, processor), replies = self.loaded, []
        for request in requests:
            inputs = processor(
                text=[self.chat(request, True)], images=[[picture]], add_special_tokens=False, return_tensors="pt"
            )
            tokens = model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False)
            replies.append(
                request.opening + processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
            )
        return [reply.strip() for reply in replies]


scan, scene = situ3d.load_scan(sys.argv[1]), situ3d.load_scene(sys.argv[1])
walk, renderer, visibility = rendered_walk(scan, 40), Renderer(scan), Visibility(scene)
owners = np.full(len(scan.points), -1)
for one in scan.instances:
    owners[one.members] = one.id
owners, frames, truths, founds = np.append(owners[scan.faces[:, 0]], -1), list(walk), [], []
rays = pixel_rays(frames[0][1].intrinsics, 640, 480)


def cast(pair):
    camera = pair[0].world_from_camera
    faces = renderer._scene.cast_rays(renderer._rays(camera[:3, 3], rays @ camera[:3, :3].T))["primitive_ids"].numpy()
    counts = np.bincount(owners[np.minimum(faces, len(owners) - 1)].ravel() + 1)[1:]
    truths.append(set(np.flatnonzero(counts >= MIN_SHARE * faces.size).tolist()))


def look_up(pair):
    founds.append({one.object_id for one in visibility.objects(pair[1], pair[0].world_from_camera)})


casting, ours = median_seconds(cast, frames), median_seconds(look_up, frames)
f1 = 2 * sum(len(a & b) for a, b in zip(truths, founds, strict=True)) / sum(map(len, truths + founds))
print(f"Visibility: {1000 * ours:.1f} ms a frame, {casting / ours:.1f} times as fast as ray casting, at F1 {f1:.3f}")

view, picture = next(read_views(walk, scene, np.zeros((1, 3)), 1, 512)[1])
fast, slow = (kind(*(sys.argv[2:] or [ModelSettings().name])) for kind in (LocalWriter, OneAtATime))
slow.loaded, results = fast.loaded, []
for writer in (fast, slow):
    start = time.perf_counter()
    texts = write_texts(view, picture, writer, read_prompts(None), 2, Random(0))
    results.append((time.perf_counter() - start, texts.captions, texts.questions))
(ours, *texts), (stock, *expected) = results
print(f"Texts: {ours:.1f} s a view, {stock / ours:.1f} times as fast; the same texts: {texts == expected}")
