"""The bundled checkpoint, through the calls that users make."""

import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

import situ3d
from situ3d import InputError, LargeRoomWarning, Pose, Scene, SceneObject
from situ3d.dataset_builder import derive_examples, place_poses, read_sqa3d_situations
from situ3d.scans import load_scenes

ON_THE_SOFA = "I am sitting on the sofa, facing the TV."


def named(scene, label):
    return next(item for item in scene.objects if item.label == label)


def stands_on(pose, item):
    return Scene([item]).boxes.gaps(pose.position)[0] == 0


def degrees_off(pose, item):
    x, y, _ = np.subtract(item.center, pose.position)
    return abs(Pose(pose.position, math.atan2(y, x) - pose.yaw).yaw_degrees)


def test_it_finds_the_sofa_and_faces_the_tv(pipe, room):
    pose = pipe.locate(room, ON_THE_SOFA)
    assert stands_on(pose, named(room, "couch"))
    assert degrees_off(pose, named(room, "tv")) < 20
    assert pose.position[2] == pytest.approx(0, abs=0.05)
    assert 0.5 < pose.confidence <= 1
    assert pose.heat_map.chances.sum() == pytest.approx(1, abs=1e-3)


def test_the_anchor_head_gives_a_pose_on_the_rooms_floor(pipe, room):
    pose = pipe.locate(room, ON_THE_SOFA, head="anchor")
    assert stands_on(pose, named(room, "floor")) and pose.position[2] == room.boxes.floor_height


def test_the_anchor_head_does_well_above_the_rooms_centre_in_real_rooms(pipe, data):
    examples = read_sqa3d_situations(data / "sqa3d", "val")[::6]
    rooms = load_scenes(data / "layouts/detected", {one.scene_id for one in examples})
    near = []
    for one in place_poses(examples, rooms):
        guesses = (
            pipe.locate(rooms[one.scene_id], one.situation, head="anchor"),
            rooms[one.scene_id].boxes.room_frame[0],
        )
        near.append([math.dist(guess.position[:2], one.pose.position[:2]) < 1 for guess in guesses])
    head, centre = np.mean(near, axis=0)
    assert head > centre + 0.12


def test_it_answers_from_the_sofa_of_a_real_scan(pipe, data):
    scan = situ3d.load_scene(data / "rooms/scene0000_00")
    answer = pipe.ask(scan, "What is on my left?", situation=ON_THE_SOFA)
    assert stands_on(answer.pose, named(scan, "couch"))
    seen = scan.boxes.seen_from(answer.pose)
    assert answer.text.lower() in seen.labels[seen.centers[:, 1] > 0]


def test_answers_turn_with_the_observer(pipe, room):
    x, y, _ = named(room, "desk").center
    poses = [Pose((0, y, 0), math.atan2(0, x) + turn * math.pi / 2) for turn in range(4)]
    answers = pipe.ask(room, ["Which way is the desk?"] * 4, pose=poses)
    assert [answer.text for answer in answers] == ["forward", "right", "backward", "left"]


def test_it_knows_what_the_room_holds(pipe, room):
    answers = pipe.ask(room, ["Is there a bed in the room?", "Is there a desk in the room?", "What is on the desk?"])
    assert [(answer.text, answer.pose) for answer in answers] == [("no", None), ("yes", None), ("monitor", None)]


def test_it_describes_and_finds(pipe, room):
    view = pipe.describe(room, pose=Pose((0, -1, 0), 0)).text
    assert "desk" in view and "couch" not in view
    assert "lamp" in pipe.describe(room, object_id=named(room, "lamp").id).text
    matches = pipe.find(room, "the chair at the desk")
    assert matches[0].object_id == named(room, "chair").id
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    assert sum(match.score for match in matches) == pytest.approx(1)


def test_a_list_gives_what_its_texts_give_alone(pipe, room):
    situations, questions = (
        [ON_THE_SOFA, "I am at the desk.", ON_THE_SOFA],
        ["What is on my left?", "What is behind me?", "Where is the door?"],
    )
    alone = [
        pipe.ask(room, question, situation=situation) for question, situation in zip(questions, situations, strict=True)
    ]
    assert pipe.ask(room, questions, situation=situations) == alone
    assert pipe.locate(room, situations) == [answer.pose for answer in alone]
    assert pipe({"scene": room, "question": questions[0], "situation": situations[0]}) == alone[0].to_dict()
    assert pipe.ask(room, []) == pipe.locate(room, []) == pipe.find(room, []) == []


def test_case_spacing_and_curly_quotes_change_nothing(pipe, room):
    assert pipe.locate(room, "  I\u2019M AT THE\nDESK. ") == pipe.locate(room, "I'm at the desk.")


@pytest.mark.parametrize(
    "text",
    [
        "I am sitting on the couch, facing the television.",
        "im siting on teh sofa facing the tv",
        "It has been a long day. I came home, put my keys down and made some tea. Now I am sitting on the sofa, facing "
        "the TV, and I wonder what is on tonight.",
    ],
)
def test_synonyms_typos_and_a_paragraph_find_the_same_place(pipe, room, text):
    pose = pipe.locate(room, text)
    assert stands_on(pose, named(room, "couch")) and degrees_off(pose, named(room, "tv")) < 30


@pytest.mark.parametrize("head", ["field", "anchor"])
@pytest.mark.parametrize("seed", range(3))
def test_moving_turning_and_shuffling_a_room_moves_the_pose_alike(pipe, seed, head):
    rng = np.random.default_rng(seed)
    scene, angle, shift = situ3d.procedural_room(seed), rng.uniform(-3, 3), rng.normal(0, 100, 3)
    moved = scene.moved(angle, shift)
    shuffled = Scene([moved.objects[index] for index in rng.permutation(len(scene.objects))])
    expected, pose = (
        pipe.locate(scene, "I face the door.", head=head).moved(angle, shift),
        pipe.locate(shuffled, "I face the door.", head=head),
    )
    assert (*pose.position, *pose.forward) == pytest.approx((*expected.position, *expected.forward), abs=0.02)


@pytest.mark.parametrize("fields", [{}, {"label": "chair", "score": 0.0}, {"points": np.zeros((1, 3))}])
def test_a_room_of_one_bare_box_gets_an_answer(pipe, fields):
    scene = Scene([SceneObject(7, (0, 0, 0), (0, 0, 0), **fields)])
    answer = pipe.ask(scene, "What is here?", situation="I am standing.")
    assert answer.text and math.hypot(*answer.pose.position) < 2
    assert pipe.describe(scene, pose=Pose((1, 0, 0), 0)).text
    assert pipe.find(scene, "the box")[0].object_id == 7


@pytest.mark.parametrize("order", [1, -1])
def test_a_large_room_keeps_what_matters_and_says_so(pipe, room, order):
    clutter = [
        SceneObject(100 + n, (6 + n % 30 * 0.4, n // 30 * 0.4 - 4, 0.1), (0.2, 0.2, 0.2), label="box")
        for n in range(600)
    ]
    hall = Scene([*clutter, *(replace(item, points=None) for item in room.objects)][::order])
    with pytest.warns(LargeRoomWarning, match=f"has {len(hall.objects)} objects"):
        answer = pipe.ask(hall, "Which way is the desk?", situation=ON_THE_SOFA)
    assert stands_on(answer.pose, named(room, "couch"))
    assert answer.text == "right"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda pipe, room: pipe.locate(room, " \n\u200b"), "situation is empty"),
        (lambda pipe, room: pipe.ask(room, "", situation="I sit."), "question is empty"),
        (lambda pipe, room: pipe.ask(room, "Why?", situation=""), "situation is empty"),
        (lambda pipe, room: pipe.find(room, None), "must be a string"),
        (lambda pipe, room: pipe.locate(room, "very " * 300), "longer than the limit of 256"),
        (lambda pipe, room: pipe.locate("room.json", "I sit."), "load_scene"),
        (lambda pipe, room: pipe.locate(room, "I sit.", head="oracle"), "head must be"),
        (lambda pipe, room: pipe.ask(room, ["a", "b"], situation=["I sit."]), "1 situations for 2"),
        (lambda pipe, room: pipe.ask(room, "Why?", pose=(1, 2, 0)), "situ3d.Pose"),
        (lambda pipe, room: pipe.ask(room, "Why?", pose=Pose((900, 0, 0), 0)), "from the nearest object"),
        (lambda pipe, room: pipe.ask(room, "Why?", situaton="I sit."), "situaton"),
        (lambda pipe, room: pipe.describe(room, object_id=999), "no object 999"),
    ],
)
def test_mistakes_are_named(pipe, room, call, cause):
    with pytest.raises(InputError, match=cause):
        call(pipe, room)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_gpu_gives_the_results_of_the_cpu(pipe, room, dtype):
    pipes = (pipe, situ3d.pipeline(device="cuda", dtype=dtype))
    expected, answer = (one.ask(room, "Which way is the desk?", situation=ON_THE_SOFA) for one in pipes)
    assert answer.text == expected.text
    assert math.dist(answer.pose.position, expected.pose.position) < 0.2


def test_a_large_flat_gets_the_poses_that_scoring_every_object_everywhere_gives(pipe, monkeypatch):
    parts = [situ3d.procedural_room(n).moved(0, (6.5 * (n % 3), 6.5 * (n // 3), 0)) for n in range(6)]
    flat = situ3d.Scene([replace(item, id=n) for n, item in enumerate(item for part in parts for item in part.objects)])
    texts = [derive_examples(part.boxes, "locate", Random(0))[0].situation for part in parts]
    quick = pipe.locate(flat, texts)
    monkeypatch.setattr("situ3d.modeling.field_search._OBJECTS_A_TILE", 1000)
    for pose, expected in zip(quick, pipe.locate(flat, texts), strict=True):
        assert (*pose.position, pose.yaw) == pytest.approx((*expected.position, expected.yaw), abs=0.15)


def test_what_is_remembered_between_calls_changes_no_answer(pipe, room):
    questions, poses = (
        ["What is on my left?", "Which way is the door?"],
        [situ3d.Pose((0, 0, 0), yaw) for yaw in (0, 2)],
    )
    streamed, cases = [], [(question, pose) for pose in poses for question in questions]
    stock = [
        pipe.ask(room, question, pose=pose, use_cache=True).text for question, pose in cases
    ]  # By transformers' loop.
    assert [pipe.ask(room, question, pose=pose).text for question, pose in cases] == stock
    assert pipe.describe(room, pose=poses[0], on_text=streamed.append).text == streamed[-1] != streamed[0]
