import math
from random import Random

import numpy as np
import pytest
import torch

import situ3d
from situ3d import InputError, Pose
from situ3d.dataset_builder import Example, derive_examples
from situ3d.trainers import GroundingTrainer, InstructionTrainer, RegionTextTrainer, Row, Situ3DTrainingConfig
from situ3d.trainers.collator import Situ3DCollator
from situ3d.trainers.muon import Muon
from situ3d.trainers.rows import mirrored, with_words_dropped

EAST, WEST = Pose((1.2, -1, 0), 0.1), Pose((-1.5, 1, 0), 3.0)
SITUATIONS = {"I work at the desk.": EAST, "Looking out of the window.": WEST}
DESCRIPTIONS = {"the thing to sit on": 5, "something green over there": 17}


def fit(trainer, model, processor, room, rows, folder, steps, **settings):
    """Train, and return the pipeline and the parts whose tensors changed."""
    args = Situ3DTrainingConfig(
        str(folder),
        max_steps=steps,
        per_device_train_batch_size=4,
        learning_rate=1e-2,
        head_learning_rate=5e-3,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
        **settings,
    )
    training = trainer(model, args, [Row(room.boxes, examples) for examples in rows], processor)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    training.train()
    changed = [name for name, value in model.state_dict().items() if not torch.equal(value, before[name])]
    pipe = situ3d.Situ3DPipeline(model=model.eval(), processor=processor, device="cpu")
    return pipe, {"lora" if ".lora_" in name else name.split(".")[0] for name in changed}


@pytest.mark.parametrize("points", [False, True])
def test_alignment_fits_captions(tiny, room, tmp_path, points):
    captions = {EAST: "a desk", WEST: "the big window"}
    rows = [[Example("", "", "caption", pose=pose, answers=(text,))] for pose, text in captions.items()]
    pipe, moved = fit(RegionTextTrainer, *tiny(), room, rows, tmp_path, 80, train_point_encoder=points)
    assert moved == {"connector", "lora"} | ({"point_encoder"} if points else set())
    assert [answer.text for answer in pipe.describe(room, pose=list(captions))] == list(captions.values())


@pytest.mark.parametrize(
    ("head", "config", "parts"),
    [
        ("field", {}, {"pose_fields", "object_field"}),
        ("anchor", {"find_head": "token"}, {"connector", "lora", "ground_token", "anchor_head", "object_head"}),
        (
            "anchor",
            {"find_head": "token", "ground_layers": 1, "anchor_reader": True},
            {"connector", "lora", "ground_token", "anchor_reader", "anchor_head", "object_head"},
        ),
        (
            "anchor",
            {"find_head": "token", "use_anchors": False, "yaw_bins": 0},
            {"connector", "lora", "ground_token", "anchor_head", "object_head"},
        ),
    ],
)
def test_grounding_fits_poses_and_objects(tiny, room, tmp_path, head, config, parts):
    rows = [[Example("", "", "locate", text, pose)] for text, pose in SITUATIONS.items()]
    rows += [[Example("", "", "find", text=text, object_id=number)] for text, number in DESCRIPTIONS.items()]
    pipe, moved = fit(GroundingTrainer, *tiny(**config), room, rows, tmp_path, 150, heads=[head])
    assert moved == parts
    for text, truth in SITUATIONS.items():
        pose = pipe.locate(room, text, head=head)
        assert math.dist(pose.position, truth.position) < 0.4 and math.dist(pose.forward, truth.forward) < 0.3
    assert [matches[0].object_id for matches in pipe.find(room, list(DESCRIPTIONS))] == list(DESCRIPTIONS.values())


@pytest.mark.parametrize(
    ("weight", "language_model", "parts"),
    [(0.0, True, {"connector", "lora"}), (0.5, True, {"connector", "lora", "pointer"}), (0.95, False, {"pointer"})],
)
def test_instruction_tuning_fits_answers_that_depend_on_the_pose(tiny, room, tmp_path, weight, language_model, parts):
    wanted = {
        EAST: {"What is ahead?": "desk", "Is it bright?": "no"},
        WEST: {"What is ahead?": "window", "Is it bright?": "yes"},
    }
    rows = [
        [Example("", "", "ask", pose=pose, text=q, answers=(a,)) for q, a in pairs.items()]
        for pose, pairs in wanted.items()
    ]
    pipe, moved = fit(
        InstructionTrainer, *tiny(pointer_weight=weight), room, rows, tmp_path, 120, train_language_model=language_model
    )
    assert moved == parts
    for pose, pairs in wanted.items():
        assert [answer.text for answer in pipe.ask(room, list(pairs), pose=pose)] == list(pairs.values())


def test_the_pointer_learns_answers_that_only_the_situation_holds(tiny, room, tmp_path):
    wanted = {"I am holding a banana.": "banana", "I am holding a hammer.": "hammer"}
    rows = [[Example("", "", "ask", text, EAST, "What is it?", (answer,))] for text, answer in wanted.items()]
    model = tiny(pointer_weight=0.95, pointer_reads_situation=True)
    pipe, _ = fit(
        InstructionTrainer, *model, room, rows, tmp_path, 80, train_language_model=False, muon_learning_rate=3e-3
    )
    answers = pipe.ask(room, ["What is it?"] * 3, situation=[*wanted, None], pose=EAST)
    assert [answer.text for answer in answers[:2]] == list(wanted.values())
    assert answers[2] == pipe.ask(room, "What is it?", pose=EAST)


@pytest.mark.parametrize(("member", "parts"), [(None, {"pointer", "more_pointers"}), (1, {"more_pointers"})])
def test_pointers_train_together_or_apart_and_answer_together(tiny, room, tmp_path, member, parts):
    rows = [[Example("", "", "ask", pose=EAST, text="What is ahead?", answers=("desk",))]]
    model = tiny(pointer_weight=0.95, pointer_members=2)
    pipe, moved = fit(
        InstructionTrainer, *model, room, rows, tmp_path, 60, train_language_model=False, pointer_member=member
    )
    assert moved == parts
    assert pipe.ask(room, "What is ahead?", pose=EAST).text == "desk"


def test_rows_of_both_depths_in_one_batch_get_the_losses_that_they_get_alone(tiny, room):
    model, processor = tiny(ground_layers=1, anchor_reader=True)
    collate = Situ3DCollator(processor, model.config)
    rows = [
        Row(room.boxes, [Example("", "", "locate", "I work at the desk.", EAST)]),
        Row(room.boxes, [Example("", "", "ask", pose=WEST, text="What is ahead?", answers=("window",))]),
    ]
    together, *alone = (model(**collate(some)).loss.item() for some in (rows, rows[:1], rows[1:]))
    assert together == pytest.approx(sum(alone) / 2, rel=1e-4)


def test_dropping_words_keeps_those_that_say_which_way(room):
    row = Row(
        room.boxes, [Example("", "", "locate", "A lamp is on my left, at 10 o'clock, and a bed behind me.", EAST)]
    )
    assert with_words_dropped(row, 1.0, np.random.default_rng(0)).examples[0].situation == "left, 10 behind"


def test_a_stage_refuses_what_it_would_not_learn(tiny, room, tmp_path):
    rows = [[Example("", "", "locate", "I sit.", EAST)]]
    with pytest.raises(InputError, match="trains on caption, describe examples, and got locate"):
        fit(RegionTextTrainer, *tiny(), room, rows, tmp_path, 1)
    with pytest.raises(InputError, match="no head would learn"):
        fit(GroundingTrainer, *tiny(pose_head="anchor"), room, rows, tmp_path, 1, heads=["field"])


def test_a_mirrored_row_keeps_its_answers_true(room):
    rng, checked = Random(0), 0
    for _ in range(400):
        row = mirrored(Row(room.boxes, derive_examples(room.boxes, "ask", rng)))
        for one in row.examples:
            if one.category == "single" and one.pose and one.answers[0] in ("left", "right") and "lamp" in one.text:
                (left,) = row.boxes.seen_from(one.pose).centers[row.boxes.labels == "lamp", 1] > 0
                assert left == (one.answers[0] == "left")
                checked += 1
    assert checked > 3


@pytest.mark.parametrize("shape", [(24, 60), (60, 24)])
def test_muon_moves_a_matrix_as_torchs_own_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimizers = Muon([ours], 0.1, 0.1), torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(4, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
