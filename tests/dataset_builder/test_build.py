import json
import math
import re
import shutil

import numpy as np
import pytest
from datasets import load_dataset
from PIL import Image
from scripted import ScriptedWriter

import situ3d
from situ3d import InputError, Pose
from situ3d.dataset_builder.generation import BuildSettings, build, read_settings
from situ3d.dataset_builder.generation.claims import check_answer, check_statement
from situ3d.dataset_builder.generation.moves import describe_move
from situ3d.dataset_builder.generation.output import split_scans
from situ3d.dataset_builder.generation.texts import checked
from situ3d.dataset_builder.generation.views import Seen, upright
from situ3d.dataset_builder.view_dataset import read_dataset_scenes, read_table, stored_points
from situ3d.dataset_builder.view_examples import read_released
from situ3d.eval import evaluate
from situ3d.scans.rendering import camera_towards

SMALL = BuildSettings(max_views=3)
THINGS = [Seen("couch", 0.2, 2, 1), Seen("lamp", 0.1, 4, -1), Seen("office chair", 0.1, 1, -0.4)]


def rows(folder):
    return [read_table(folder, part).to_pylist() for part in ("view2cap", "viewqa", "scenes")]


def test_load_dataset_gives_the_three_configs_split_by_room(built, tmp_path):
    views, questions = (
        load_dataset(str(built), cache_dir=tmp_path),
        load_dataset(str(built), "viewqa", cache_dir=tmp_path),
    )
    assert {views[split][0]["scene_id"] for split in ("train", "validation")} == {"lounge", "office"}
    row = views["train"][0]
    assert "picture" not in row and row["caption_detailed"] == row["caption_simple"] + " The floor is bright."
    assert row["quaternion_xyzw"] == pytest.approx(Pose.from_camera(row["world_from_camera"]).quaternion_xyzw)
    assert len(set(questions["train"]["category"])) == 4 and set(questions["train"]["views"]) == {"single", "multi"}
    scene = next(iter(load_dataset(str(built), "scenes", split="train", streaming=True)))
    assert set(row["object_ids"]) < {item["id"] for item in scene["objects"]}
    points = stored_points(read_dataset_scenes(built)[row["scene_id"]])[0][row["point_indices"]]
    ahead = (points - row["position"]) @ np.array(row["world_from_camera"])[:3, 2]
    assert len(ahead) > 100 and (ahead > 0).all()
    assert str(built.parent) not in (built / "README.md").read_text() + (built / "situ3d_dataset.json").read_text()


def test_a_killed_build_resumes_with_no_call_repeated_and_a_changed_prompt_is_noticed(built, labelled_rooms, tmp_path):
    (sources, options), out = labelled_rooms, tmp_path / "out"
    killed, resumed, idle, changed = ScriptedWriter(fail_after=3), ScriptedWriter(), ScriptedWriter(), ScriptedWriter()
    with pytest.raises(KeyboardInterrupt):
        build(sources, out, SMALL, writer=killed, **options)
    with (out / ".work/lounge.writer.jsonl").open("a") as journal:
        journal.write('\n{"cut sh')
    build(sources, out, SMALL, writer=resumed, **options)
    assert rows(out) == rows(built) and not set(killed.calls) & set(resumed.calls)
    build(sources, out, SMALL, writer=idle, **options)
    assert not idle.calls
    with pytest.raises(InputError, match="office, which this would drop"):
        build(sources[:1], out, SMALL, **options)
    (tmp_path / "caption_simple.txt").write_text("\ufeffIn detail, {please}.\r\n")
    build(sources, out, SMALL.model_copy(update={"prompts": str(tmp_path)}), writer=changed, **options)
    assert {request.prompt for call, picture in changed.calls if picture for request in call} == {
        "In detail, {please}."
    }


def test_two_workers_give_the_same_rows_and_a_bad_capture_loses_no_other(built, labelled_rooms, tmp_path):
    (tmp_path / "bad.ply").write_text("ply")
    report = build(
        [*labelled_rooms[0], tmp_path / "bad.ply"],
        tmp_path / "out",
        SMALL,
        writer=ScriptedWriter(),
        workers=2,
        **labelled_rooms[1],
    )
    assert rows(tmp_path / "out") == rows(built) and list(report["failed"]) == ["bad"]


def test_only_a_judge_that_can_tell_captions_apart_refines_and_filters(built, labelled_rooms, tmp_path):
    class Judge:
        """It knows a view's own caption, which it is asked about first."""

        def write(self, requests, picture):
            if "Rewrite" in requests[0].prompt:
                return [f"Refined to {request.max_tokens}." for request in requests]
            if "Question:" in requests[0].prompt:
                return ["1" if "color" in request.prompt else "4.5/5" for request in requests]
            return ["5" if "Refined" in one.prompt else str(4 - 3 * (index % 2)) for index, one in enumerate(requests)]

    blind = json.loads((built / "situ3d_dataset.json").read_text())["captures"]["lounge"]
    assert not blind["judge"]["trusted"] and "low score" not in blind["dropped_questions"]
    assert not any(row["caption_simple_refined"] for row in rows(built)[0])
    settings = BuildSettings(max_views=4, questions_per_category=4, pictures=True)
    report = build(
        labelled_rooms[0][:1], tmp_path, settings, writer=ScriptedWriter(), judge=Judge(), **labelled_rooms[1]
    )
    views, questions, _ = rows(tmp_path)
    assert (
        report["captures"]["lounge"]["judge"]["trusted"]
        and report["captures"]["lounge"]["dropped_questions"]["low score"]
    )
    assert (views[0]["score_simple"], views[0]["score_simple_refined"]) == (4, 5) and views[0]["picture"]["bytes"]
    assert views[0]["caption_simple"].startswith("Refined") and views[0]["caption_simple_original"].startswith("A room")
    assert {row["clarity"] for row in questions} == {4.5}


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("A sofa is on the left, and a lamp is on the right.", "true"),
        ("A lamp is on the right and a chair on the left.", "false"),
        ("On the right there is a couch.", "false"),
        ("The lamp is to the right of the red sofa.", "true"),
        ("The couch stands on the right side of the chair.", "false"),
        ("The lamp is right next to the couch.", "none"),
        ("There is a piano on the left.", "unknown"),
        ("A lamp stands in the foreground.", "false"),
        ("The chair is closer than the lamp.", "true"),
    ],
)
def test_a_captions_claims_are_checked_against_the_geometry(text, verdict):
    assert check_statement(text, THINGS) == verdict


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Is the couch on the left or the right side of the room?", "left", "on the right"),
        ("Is the lamp to the left or to the right of the couch?", "right", "left"),
        ("What is to the right of the couch?", "a lamp", "a couch"),
        ("Which is closer to me, the lamp or the chair?", "the chair", "lamp"),
        ("Is the couch to the left of the lamp?", "yes", "no"),
        ("Where is the lamp?", "on the right", "left of the couch"),
    ],
)
def test_an_answer_is_checked_with_its_question(question, right, wrong):
    assert [check_answer(question, answer, THINGS) for answer in (right, wrong)] == ["true", "false"]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("The main objects are a red sofa, a piano, and a lamp.", "The main objects are a red sofa and a lamp."),
        ("A lamp, a black chair, a black chair, a black and", "A lamp and a black chair."),
        ("A couch is here. It feels calm. A bed is here. The lamp is on the left. The wall is", "A couch is here."),
    ],
)
def test_a_caption_loses_what_is_invented_repeated_false_or_cut_off(written, kept):
    assert checked(written, THINGS) == kept


def test_a_move_is_told_from_the_first_pose():
    start = Pose((1, 1, 0), math.pi / 2)
    assert (
        describe_move(start, Pose((0.5, 2.5, 0), 0))
        == "I move 1.5 m forward and 0.5 m to the left, then turn 90 degrees to the right."
    )
    assert describe_move(start, start) == ""


@pytest.mark.parametrize("quarters", range(4))
def test_a_picture_taken_on_its_side_is_turned_upright(quarters):
    picture = np.zeros((20, 20, 3), np.uint8)
    picture[:10] = 255
    roll = np.linalg.matrix_power([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], quarters)
    camera = camera_towards((0, 0, 1), (1, 0, 0.8)) @ roll  # Rolled clockwise, so the world turns anticlockwise.
    assert np.array_equal(upright(Image.fromarray(np.rot90(picture, quarters)), camera, 20), picture)


def test_two_scans_of_one_room_are_never_on_both_sides():
    scans = [f"scene{room:04}_0{take}" for room in range(20) for take in range(3)]
    train, held = split_scans(scans, BuildSettings()).values()
    assert len(held) == 6 and not {name[:9] for name in train} & {name[:9] for name in held}


def test_settings_and_output_are_checked_first(labelled_rooms, tmp_path):
    assert (
        read_settings("paper").questions_per_category == 10 and "llava-onevision" in read_settings("paper").writer.name
    )
    with pytest.raises(InputError, match="max_view"):
        read_settings(max_view=3)
    (tmp_path / "mine.txt").touch()
    with pytest.raises(InputError, match="already holds other files"):
        build(labelled_rooms[0], tmp_path)


def test_stats_and_evaluate_read_it(built, cli, tiny_pipe, tmp_path):
    folder = shutil.copytree(built, tmp_path / "<i>views")
    code, out, _ = cli("stats", folder, "--json")
    assert code == 0 and json.loads(out)["statistics"]["Total situations"] == 12
    page = (folder / "stats.html").read_text()
    assert "<i>" not in page and len(re.findall("<section>", page)) == 6
    report = evaluate("viewqa", data=built, model=tiny_pipe(), out=tmp_path / "run")
    assert (
        report.examples == read_table(built, "viewqa", "validation").num_rows
        and "exact_match/multi" in report.scores["model"]
    )


def test_the_authors_files_are_imported(tiny_pipe, tmp_path):
    situ3d.demo_room().save(tmp_path / "demo.json")
    camera = [1, 2, 1.5, -0.5, 0.5, -0.5, 0.5]  # It looks along +X.
    released = [
        {"scan_id": "demo", "obj_id": [5, 6], "Question ": "What is it?", "answer": "a couch", "extra": 1},
        {"scene_id": "demo", "pre_situation": "I sit.", "question": "And now?", "answer": ["a tv"], "pos": camera},
    ]
    (tmp_path / "qa.json").write_text(json.dumps(released))
    single, multi = read_released(tmp_path / "qa.json")
    assert (single.region, single.category, multi.category) == ((5, 6), "single", "multi")
    assert (*multi.pose.position, multi.pose.yaw) == pytest.approx((1, 2, 1.5, 0))
    assert (
        evaluate("viewqa", data=tmp_path / "qa.json", scenes=tmp_path, model=tiny_pipe(), out=tmp_path / "run").examples
        == 2
    )
