"""Checkpoints of released versions open, and give what they gave.

Each fixture holds a release's own config, its tensors' names and shapes, and the results of its code on seeded weights.
"""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import situ3d

FIXTURES = Path(__file__).parent / "fixtures"


def write_checkpoint(folder, stored):
    rng = np.random.RandomState(0)
    weights = {
        name: np.float32(
            rng.uniform(-1, 1, shape) / math.sqrt(shape[-1]) + (len(shape) == 1 and name.endswith("weight"))
        )
        if shape
        else np.zeros((), np.int64)
        for name, shape in stored["shapes"].items()
    }
    save_file(weights, folder / "heads.safetensors", {"format": "pt"})
    for name in ("config", "processor_config"):
        (folder / f"{name}.json").write_text(json.dumps(stored[name]))


def results(folder, layout):
    pipe, room, text = situ3d.pipeline(folder, device="cpu"), situ3d.Scene.from_layout(layout), "I am at the desk."
    poses = [pipe.locate(room, text, head=head) for head in ("field", "anchor")]
    numbers = [number for pose in poses for number in (*pose.position, *pose.forward, pose.confidence)]
    numbers += [match.score for match in pipe.find(room, "the chair")]
    return numbers, pipe.ask(room, "What is on my left?", situation=text, max_new_tokens=4).text


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("checkpoint-*.json")), ids=lambda path: path.stem)
def test_a_released_checkpoint_gives_the_results_that_it_gave(path, tmp_path):
    stored = json.loads(path.read_text())
    write_checkpoint(tmp_path, stored)
    numbers, text = results(tmp_path, stored["room"])
    assert numbers == pytest.approx(stored["numbers"], abs=2e-3)
    assert text == stored["text"]
