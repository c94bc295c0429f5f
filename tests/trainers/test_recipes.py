import json
import subprocess
import sys
import time

import pytest
import torch
import yaml
from safetensors.torch import load_file
from transformers import AutoModel

import situ3d
from situ3d import InputError
from situ3d.trainers import read_recipe, train


@pytest.fixture
def recipe(tiny_base):
    def stage(name, trainer, task, rows, **args):
        source = {"kind": "derived", "task": task, "rows": rows, "procedural": 3}
        return {"name": name, "trainer": trainer, "train": [source], "eval": [source | {"rows": 2}], "args": args}

    return {
        "base_model": tiny_base,
        "config": {
            "connector_size": 32,
            "connector_heads": 4,
            "field_size": 32,
            "answer_max_tokens": 3,
            "pointer_weight": 0.5,
            "anchor_radius": 1,  # A whole number, where a fraction may stand.
        },
        "args": {
            "per_device_train_batch_size": 2,
            "learning_rate": "3e-3",
            "save_steps": 5,
            "eval_steps": 10,
            "use_cpu": True,
        },
        "stages": [
            stage("one", "alignment", "caption", 8, train_point_encoder=True),
            stage("two", "grounding", "locate", 60, heads=["anchor", "field"], muon_learning_rate=3e-3),
            stage("three", "instruction", "ask", 8, gradient_accumulation_steps=2),
        ],
    }


def save(recipe, folder):
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"


def test_a_killed_run_resumes_to_the_same_weights(recipe, tmp_path, cli, room):
    path, killed = save(recipe, tmp_path), tmp_path / "killed"
    whole = train(path, out=tmp_path / "whole")
    assert {"eval_loss", "field_acc@1m", "anchor_acc@1m"} <= whole["stages"]["two"].keys()
    assert "exact_match" in whole["stages"]["three"]

    with subprocess.Popen(
        [sys.executable, "-m", "situ3d_cli", "train", path, "--out", killed], stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and not (killed / "two/checkpoint-15").exists():
            time.sleep(0.005)
        run.kill()  # Most likely while that checkpoint is being written.
    assert (killed / "two/checkpoint-10").exists() and not (killed / "two/final").exists()
    code, out, err = cli("train", path, "--out", killed, "--json")
    assert code == 0 and "Stage one" not in err
    resumed, expected = (load_file(f"{result['model']}/model.safetensors") for result in (json.loads(out), whole))
    assert resumed.keys() == expected.keys() and all(torch.equal(resumed[key], expected[key]) for key in expected)

    assert isinstance(AutoModel.from_pretrained(whole["model"]), situ3d.Situ3DModel)
    light, merged = (situ3d.pipeline(folder, device="cpu") for folder in (killed / "three/final", whole["model"]))
    assert light.ask(room, "Why?", situation="I sit.") == merged.ask(room, "Why?", situation="I sit.")

    recipe["stages"][0]["train"][0]["rows"] = 9
    with pytest.raises(InputError, match="other settings"):
        train(save(recipe, tmp_path), out=killed)


def test_training_goes_on_from_a_checkpoint_on_real_files(recipe, tmp_path, data):
    first = train(save(recipe, tmp_path), out=tmp_path / "first", until="one")["model"]
    common = {"scenes": "layouts/annotated", "limit": 4}
    sources = [
        {"kind": kind, "path": path, **common}
        for kind, path in (("sqa3d", "sqa3d"), ("scanrefer", "scanrefer"), ("scan2cap", "scanrefer"))
    ]
    more = {
        "checkpoint": first,
        "detector": read_recipe("situ3d-135m").detector.model_dump(),
        "stages": [{"name": "more", "trainer": "instruction", "train": sources, "args": {"use_cpu": True}}],
    }
    train(save(more, tmp_path), data=data, out=tmp_path / "second")
    before, after = (load_file(f"{folder}/heads.safetensors") for folder in (first, tmp_path / "second/more/final"))
    assert torch.equal(before["point_encoder.out_proj.weight"], after["point_encoder.out_proj.weight"])
    assert 0 < (before["connector.place.weight"] - after["connector.place.weight"]).abs().max() < 1e-3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: r["stages"][1].update(trainer="ground"), r"stages\[1\].trainer"),
        (lambda r: r["stages"][0]["train"][0].pop("rows"), "needs rows"),
        (
            lambda r: r["stages"][2]["args"].update(learning_rat=1),
            "stage three: unknown setting under args: learning_rat",
        ),
        (lambda r: r["args"].update(learning_rate="fast"), "args.learning_rate"),
        (lambda r: r["config"].update(yaw_bin=4), "yaw_bin"),
        (lambda r: r["config"].update(yaw_bins=1), "yaw_bins must be"),
        (lambda r: r["config"].update(ground_layers=3), "ground_layers must be from 1 to 2"),
        (lambda r: r.update(processor={"max_object": 4}), "max_object"),
        (lambda r: r["stages"][2]["train"].append({"kind": "scanqa", "path": "gone", "scenes": "."}), "lacks gone"),
        (lambda r: r.pop("base_model"), "one of base_model and checkpoint"),
    ],
)
def test_a_mistake_in_a_recipe_is_named_before_training(recipe, tmp_path, change, cause):
    change(recipe)
    with pytest.raises(InputError, match=cause):
        train(save(recipe, tmp_path), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_recipe_as_people_save_it_reads_the_same(recipe, tmp_path):
    expected, text = read_recipe(save(recipe, tmp_path)), yaml.safe_dump(recipe)
    text = (
        text.replace("trainer: grounding", "Trainer : Grounding")
        .replace("base_model", "Base Model")
        .replace("rows: 8", "rows: '8'")
    )
    (tmp_path / "my recipe.yaml").write_bytes(("\ufeff" + text + "\n\n").replace("\n", "\r\n").encode())
    assert read_recipe(tmp_path / "my recipe.yaml") == expected


def test_a_recipe_extends_another_whatever_the_case_of_its_keys(recipe, tmp_path):
    save(recipe, tmp_path)
    (tmp_path / "more.yaml").write_text(
        "Extends: recipe.yaml\nSkip: [one]\nStages: [{Name: two, Args: {heads: [field]}, Augmentation: {Mirror: 0}}]"
    )
    two, _ = read_recipe(tmp_path / "more.yaml").stages
    assert (two.args, two.augmentation.mirror) == ({"heads": ["field"], "muon_learning_rate": 3e-3}, 0)


def test_a_folder_with_other_files_is_left_alone(recipe, tmp_path):
    with pytest.raises(InputError, match="already holds other files"):
        train(save(recipe, tmp_path), out=tmp_path)


@pytest.mark.parametrize("name", ["regression", "anchors", "bins", "field"])
def test_each_ablation_sees_the_situations_that_the_bundled_anchor_head_saw(name):
    (stage,), bundled = read_recipe(f"ablation-{name}").stages, read_recipe("situ3d-135m").stages[1]
    assert (stage.train, stage.augmentation) == (bundled.train, bundled.augmentation)
    assert stage.args["per_device_train_batch_size"] == bundled.args["per_device_train_batch_size"]
