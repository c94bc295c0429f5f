import math
import shutil
from collections import Counter

import numpy as np
import pytest

from situ3d import InputError
from situ3d import dataset_builder as builder
from situ3d.scans import load_scenes


def test_sqa3d_poses_face_what_their_texts_say(data):
    examples = builder.read_sqa3d_situations(data / "sqa3d", "val")
    assert len(examples) == 668
    assert len(builder.read_sqa3d_situations(data / "sqa3d", "val", alternatives=True)) == 1997
    scenes, faced = load_scenes(data / "layouts/annotated", {one.scene_id for one in examples}), []
    for one in builder.place_poses(examples, scenes):
        seen = scenes[one.scene_id].boxes.seen_from(one.pose)
        said = [any(f"facing {word} {label}" in one.situation for word in ("a", "the")) for label in seen.labels]
        if any(said):
            faced.append((np.abs(np.arctan2(seen.centers[said, 1], seen.centers[said, 0])) < math.pi / 4).any())
    assert len(faced) > 50 and np.mean(faced) > 0.8


def test_sqa3d_poses_come_from_the_questions_when_there_is_no_localisation_file(data, tmp_path):
    (tmp_path / "sqa_task/balanced").mkdir(parents=True)
    for file in (data / "sqa3d").glob("v1_balanced_*_val_*"):
        shutil.copyfile(file, tmp_path / "sqa_task/balanced" / file.name)
    official, derived = (
        {(one.scene_id, one.situation, round(one.pose.yaw, 4)) for one in builder.read_sqa3d_situations(folder, "val")}
        for folder in (data / "sqa3d", tmp_path)
    )
    assert len(derived & official) > 0.95 * max(len(derived), len(official))


def test_the_other_benchmarks_are_read_whole(data):
    questions = builder.read_sqa3d_questions(data / "sqa3d", "val")
    assert len(questions) == 3261
    assert {one.category for one in questions} == {"what", "is", "how", "can", "which", "other"}
    assert len(builder.read_scanqa(data / "scanqa", "val")) == 4675
    assert len(builder.read_scan2cap(data / "scanrefer", "val")) == 2068
    kinds = Counter(one.category for one in builder.read_scanrefer(data / "scanrefer", "val"))
    assert kinds.total() == 9508 and 0.18 < kinds["unique"] / 9508 < 0.21


def test_a_missing_split_or_field_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has no ScanQA_v1\.0_val\.json"):
        builder.read_scanqa(tmp_path, "val")
    (tmp_path / "ScanQA_v1.0_val.json").write_text('[{"question_id": 1, "scene_id": "a", "question": "Why?"}]')
    with pytest.raises(InputError, match=r"\[0\]\.answers: Field required"):
        builder.read_scanqa(tmp_path, "val")
