import json
import math
import os
import subprocess
import sys

import pytest
from PIL import Image

import situ3d


@pytest.fixture(autouse=True)
def folder(room, pipe, tmp_path, monkeypatch):
    """A folder that holds room.json. The bundled checkpoint is loaded once for all tests."""
    load = situ3d.pipeline
    monkeypatch.setattr(
        situ3d, "pipeline", lambda model, device: load(model, device=device) if model or device else pipe
    )
    monkeypatch.chdir(tmp_path)
    room.save("room.json")


def test_the_demo_locates_answers_and_draws():
    run = subprocess.run([sys.executable, "-m", "situ3d_cli", "demo", "--json"], capture_output=True, check=True)
    result = json.loads(run.stdout)
    assert result["answers"]["Which way is the desk?"] == "right"
    assert len(Image.open(result["plot"]).getcolors(10**6)) > 500


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "situ3d_cli", "--help"], capture_output=True, text=True
    )
    assert "locate" in run.stdout and "torch" not in run.stderr and "numpy" not in run.stderr


def test_json_gives_what_python_gives(cli, pipe):
    scene = situ3d.load_scene("room.json")

    def value(*args):
        code, out, _ = cli(args[0], "room.json", *args[1:], "--json", "--plot", "room.svg")
        assert code == 0
        return json.loads(out)

    located = value("locate", "I am at the desk.")
    assert located == pipe.locate(scene, "I am at the desk.").to_dict()
    assert located.keys() == {"position", "yaw_degrees", "quaternion_xyzw", "confidence", "runners_up"}
    assert value("ask", "What is behind me?", "--situation", "I am at the desk.")["pose"] == located
    assert value("ask", "Which way is the desk?", "--pose", 0, -1, -90)["answer"] == "left"
    assert value("describe", "--object", 5)["answer"] == pipe.describe(scene, object_id=5).text
    assert value("describe")["answer"] == pipe.describe(scene).text
    assert value("find", "the $lamp^$ <b>")[0]["label"] == "lamp"
    assert situ3d.Scene.from_layout(value("objects")) == scene


def test_a_pose_in_a_turned_room_is_also_given_in_the_files_frame(cli, data):
    path = data / "rooms/roomplan_living_room.json"
    pose = json.loads(cli("locate", path, "I am sitting on the sofa.", "--json")[1])
    sofas = [item["transform"] for item in json.loads(path.read_text())["objects"] if "sofa" in item["category"]]
    assert min(math.dist(pose["source_position"][::2], sofa[12:15:2]) for sofa in sofas) < 0.8
    assert (pose["source_position"][1], pose["source_forward"][1]) == pytest.approx((-1.02, 0), abs=0.02)


def test_a_large_room_is_noted_on_stderr(cli, room):
    boxes = [situ3d.SceneObject(100 + n, (4 + n * 0.1, 0, 0), (0.1, 0.1, 0.1), label="box") for n in range(150)]
    situ3d.Scene([*room.objects, *boxes]).save("hall.json")
    code, out, err = cli("ask", "hall.json", "Is there a desk?", "--json")
    assert (code, json.loads(out)["answer"]) == (0, "yes")
    assert "the model reads the 128 most relevant" in err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["locate", "nowhere.json", "I sit."], "nowhere.json: no such file"),
        (["objects", "."], "unknown format"),
        (["locate", "room.json", " "], "situation is empty"),
        (["ask", "room.json", "Why?", "--pose", "nan", 0, 0], "finite"),
        (["ask", "room.json", "Why?", "--device", "abacus"], "'abacus' is not available"),
        (["ask", "room.json", "Why?", "--model", "./no/model/here"], "no checkpoint"),
        (["ask", "room.json", "Why?", "--model", "."], "not a situ3d checkpoint"),
        (["objects", "room.json", "--plot", "room.json"], "must end in"),
        (["describe", "room.json", "--object", 99], "no object 99"),
        (["locat", "room.json"], "invalid choice"),
        (["train", "nothing"], "built in"),
        (["evaluate", "sqa3d", "--data", "."], "has no v1_balanced_questions_val"),
        (["evaluate", "scanqa", "--data", ".", "--protocol", "mine"], "official, leo, chat-scene"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(cli, args, cause):
    code, out, err = cli(*args)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_offline_it_works_from_the_cache_or_says_what_to_download(pipe, room, tmp_path):
    room.save(tmp_path / "room.json")
    command = [sys.executable, "-m", "situ3d_cli", "locate", tmp_path / "room.json", "I am at the desk."]
    cached, bare = (
        subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"} | more, capture_output=True, text=True)
        for more in ({}, {"HF_HUB_CACHE": str(tmp_path / "empty")})
    )
    assert cached.returncode == 0 and cached.stdout.strip() == str(pipe.locate(room, "I am at the desk."))
    assert bare.returncode == 2 and len(bare.stderr.splitlines()) == 1 and "hf download" in bare.stderr
