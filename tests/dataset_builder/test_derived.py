import json
import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from situ3d import Pose, Scene, SceneObject, procedural_room
from situ3d import dataset_builder as builder
from situ3d.dataset_builder.queries import Mention, Query, Sector, Viewpoints
from situ3d.dataset_builder.words import mirror_text
from situ3d.modeling.boxes import box_iou
from situ3d.scans import load_scenes

STUDY = Scene([
    SceneObject(0, (0, 1.5, 0.4), (1.2, 0.7, 0.8), label="desk", color=(120, 80, 45)),
    SceneObject(1, (0, 1.5, 1.0), (0.5, 0.2, 0.4), label="monitor", color=(20, 20, 20)),
    SceneObject(2, (0.3, -2, 0.45), (0.5, 0.5, 0.9), label="chair", color=(40, 70, 150)),
    SceneObject(3, (-0.4, -2, 0.45), (0.5, 0.5, 0.9), label="office chair", color=(40, 70, 150)),
    SceneObject(4, (-3, 0, 1), (0.1, 0.9, 2), label="door"),
    SceneObject(5, (2.5, 0, 0.4), (0.9, 2, 0.8), label="couch"),
])  # fmt: skip


@pytest.mark.parametrize(
    ("question", "said", "right"),
    [
        ("How many chairs are on my right?", "five", "two"),
        ("Is the amount of chairs to my right odd or even?", "odd", "even"),
        ("Which way should I go to leave the room?", "left", "backward"),
        ("Is the desk on my left or right?", "right", "left"),
        ("What color is the desk to my left?", "white", "brown"),
        ("What is on top of the desk on my left?", "door", "monitor"),
        ("Can I see the sofa where I am standing?", "no", "yes"),
        ("Can I see the door if I turn around?", "no", "yes"),
        ("Can I reach the door?", "yes", "no"),
        ("Which is closer to me, the door or the desk?", "door", "desk"),
        ("Is the door in front of me or behind me?", "in front", "behind"),
        ("Where is the desk located?", "to my right hand side", "to my left hand side"),
        ("Is the couch the same color as the desk?", "no", None),
        ("Is the monitor the same color as the desk?", "no", "no"),
        ("What shape is the desk on my left?", "rectangular", "rectangular"),
        ("What shape is the desk on my left?", "square", None),
        ("Is there a monitor on the desk?", "yes", "yes"),
        ("Does the couch have a monitor on it?", "no", "no"),
        ("Am I in the bedroom?", "yes", "no"),
        ("Can I still walk forward?", "no", "yes"),
        ("Are there more chairs in front of me or behind me?", "behind", None),
        ("Is the door behind me open or closed?", "open", "open"),
        ("Is the door in front of me open or closed?", "open", None),
        ("Is the bed tidy?", "yes", None),
    ],
)
def test_a_bare_question_takes_the_answer_of_the_room_that_it_is_put_to(tmp_path, question, said, right):
    (tmp_path / "bare.jsonl").write_text(json.dumps({"question": question, "answer": said}))
    scenes = {"study": STUDY, "other": Scene([SceneObject(0, (3, 0, 0), (1, 1, 1), label="bed")])}
    places = [builder.Example(name, name, "locate", "I stand.", Pose((0, 0, 0), 0)) for name in scenes]
    paired = builder.pair_questions(tmp_path / "bare.jsonl", places, scenes, solved_repeats=16, stated_repeats=4)
    assert [one.answers[0] for one in paired if one.scene_id == "study"] == ([right] if right else [])


def test_derived_texts_are_true_of_their_pose():
    rng, checked = Random(0), 0
    for _ in range(150):
        for one in builder.derive_examples(STUDY.boxes, "ask", rng):
            if one.category == "single" and one.pose and one.answers[0] in ("left", "right") and "door" in one.text:
                assert (STUDY.boxes.seen_from(one.pose).centers[4, 1] > 0) == (one.answers[0] == "left")
                checked += 1
        (caption,) = builder.derive_examples(STUDY.boxes, "caption", rng)
        visible = " ".join(item.label for item in STUDY.visible_from(caption.pose))
        assert all(name in visible for name in ("desk", "door", "couch", "chair") if name in caption.answers[0])
        (situation,) = builder.derive_examples(STUDY.boxes, "locate", rng)
        for side, sign in (("left", 1), ("right", -1)):
            if f"door on my {side}" in situation.situation or f"door is on my {side}" in situation.situation:
                assert STUDY.boxes.seen_from(situation.pose).centers[4, 1] * sign > 0
        (described,) = builder.derive_examples(STUDY.boxes, "describe", rng)
        assert STUDY.object(described.object_id).label in described.answers[0].split(".")[0]
    assert checked > 20


def test_questions_that_need_no_pose_are_true_of_the_room():
    rng = Random(0)
    asked = [one for _ in range(300) for one in builder.derive_examples(STUDY.boxes, "ask", rng) if one.pose is None]
    answers = {one.text: one.answers[0] for one in asked}
    assert answers["Where is the monitor?"] == "on desk"
    assert answers["What is on top of the desk?"] == "monitor"
    assert {said for text, said in answers.items() if text.startswith("What color is the desk ")} <= {
        "brown",
        "brown desk",
    }


def test_the_seat_is_not_what_is_on_ones_left():
    view = Viewpoints([(STUDY.boxes, Pose((2.5, -0.7, 0), 0))])  # On the couch, most of which lies to the left.
    assert view.answer(Query("nearest", Mention(sector=Sector.named("left"))), np.array([0]))[0] == "desk"


def test_examples_of_every_task_round_trip_through_a_file(tmp_path):
    boxes, rng = procedural_room(0).boxes, Random(0)
    tasks = ("locate", "ask", "caption", "describe", "find")
    examples = [one for task in tasks for one in builder.derive_examples(boxes, task, rng, scene_id="a")]
    builder.write_examples(examples, tmp_path / "mine.jsonl")
    for read, written in zip(builder.read_examples(tmp_path / "mine.jsonl"), examples, strict=True):
        assert replace(read, pose=None) == replace(written, pose=None)
        assert not written.pose or (
            read.pose.position == written.pose.position and math.isclose(read.pose.yaw, written.pose.yaw, abs_tol=1e-9)
        )


@pytest.mark.parametrize(
    ("text", "mirrored"),
    [
        ("A bed is on my right next to the leftmost lamp.", "A bed is on my left next to the rightmost lamp."),
        (
            "The desk is right in front of me, by a bright light.",
            "The desk is right in front of me, by a bright light.",
        ),
        ("At my 3 o'clock, eleven o'clock and 12 o'clock.", "At my 9 o'clock, one o'clock and 12 o'clock."),
    ],
)
def test_mirroring_swaps_sides_and_hours(text, mirrored):
    assert mirror_text(text) == mirrored


def test_simulated_faults_come_at_the_real_detectors_rates(data):
    def rooms(kind, split):
        return load_scenes(
            data / "layouts" / kind, (data / f"splits/sqa3d_val_{split}.txt").read_text().split()
        ).values()

    def rates(pairs):
        found, named = [], []
        for truth, proposals in pairs:
            truth = truth[~truth.structure]
            hits = box_iou(truth.centers[:, None], truth.extents[:, None], proposals.centers, proposals.extents) > 0.5
            found += list(hits.any(axis=1))
            named += list((hits & (truth.labels[:, None] == proposals.labels)).any(axis=1))
        return np.mean(found), np.mean(named)

    faults = builder.DetectorFaults(zip(rooms("annotated", "fit"), rooms("detected", "fit"), strict=True))
    truths, rng = [scene.boxes for scene in rooms("annotated", "dev")], np.random.default_rng(0)
    real = rates(zip(truths, (scene.boxes for scene in rooms("detected", "dev")), strict=True))
    assert rates((truth, faults(truth, rng)) for truth in truths) == pytest.approx(real, abs=0.1)
