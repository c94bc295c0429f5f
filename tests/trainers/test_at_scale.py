import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from transformers import LlamaConfig

import situ3d
from situ3d.eval import evaluate
from situ3d.trainers import read_recipe, train
from situ3d.trainers.recipe import RECIPES

# Runs a recipe whole, and then again from the middle of its last stage.
WORKER = """
import shutil, sys, torch
from situ3d.trainers import train
recipe, out = sys.argv[1:]
remove = shutil.rmtree
shutil.rmtree = lambda path, **options: None if "checkpoint-" in str(path) else remove(path, **options)
train(recipe, out=out)
torch.distributed.barrier()  # The other process may still be reading what is removed next.
if not torch.distributed.get_rank():
    shutil.move(f"{out}/model", f"{out}/first-model")
    remove(f"{out}/instruction/final"), remove(f"{out}/instruction/checkpoint-4")
torch.distributed.barrier()
train(recipe, out=out)
"""


def test_two_processes_train_as_one_with_the_doubled_batch_and_resume_exactly(tiny_base, tmp_path):
    tasks = {"alignment": "caption", "grounding": "locate", "instruction": "ask"}
    recipe = {
        "base_model": tiny_base,
        "config": {"connector_size": 32, "field_size": 32},
        "args": {
            "per_device_train_batch_size": 2,
            "use_cpu": True,
            "save_steps": 2,
            "optim": "sgd",
            "learning_rate": 0.1,
        },
        "stages": [
            {"name": k, "trainer": k, "train": [{"kind": "derived", "task": v, "rows": 16, "procedural": 2}]}
            for k, v in tasks.items()
        ],
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    (tmp_path / "worker.py").write_text(WORKER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        *address,
        "worker.py",
        "recipe.yaml",
        "two",
    ]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, re.findall(r"\[rank1\].*", done.stderr)[-12:] or done.stderr[-3000:]
    train(tmp_path / "recipe.yaml", out=tmp_path / "one", args={"per_device_train_batch_size": 4})
    for file in (f"{stage}/final/{name}.safetensors" for stage in tasks for name in ("heads", "lora/adapter_model")):
        torch.testing.assert_close(*(load_file(tmp_path / run / file) for run in ("one", "two")), atol=2e-5, rtol=1e-3)
    whole, resumed = (load_file(tmp_path / "two" / name / "model.safetensors") for name in ("first-model", "model"))
    torch.testing.assert_close(whole, resumed, atol=0, rtol=0)

    base = situ3d.modeling.create_model(tiny_base)[0].language_model
    merged = PeftModel.from_pretrained(base, tmp_path / "two/instruction/final/lora").merge_and_unload()
    key = "model.layers.0.mlp.up_proj.weight"
    torch.testing.assert_close(merged.state_dict()[key], whole[f"language_model.{key}"])


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPES.glob("*.yaml")))
def test_a_built_in_recipe_is_valid(name):
    recipe = read_recipe(name)
    assert situ3d.Situ3DConfig(**recipe.config).model_type == "situ3d" and recipe.stages


def test_the_papers_model_builds_at_full_size_on_the_meta_device():
    recipe = read_recipe("paper")
    llama = LlamaConfig(
        vocab_size=128256, hidden_size=4096, intermediate_size=14336, num_hidden_layers=32, num_key_value_heads=8
    )
    giant = {
        "patch_size": 128,
        "hidden_size": 1408,
        "intermediate_size": 6144,
        "num_hidden_layers": 40,
        "num_attention_heads": 16,
    }
    giant |= {"gated_mlp": False, "attention_norm": False, "output_size": 1024}
    with torch.device("meta"):
        model = situ3d.Situ3DModel(situ3d.Situ3DConfig(text_config=llama, point_config=giant, **recipe.config))
        tuned = get_peft_model(
            model.language_model, LoraConfig(r=recipe.args["lora_rank"], target_modules="all-linear")
        )
    assert tuned.get_nb_trainable_parameters() == (41_943_040, 8_072_204_288)
    assert sum(one.numel() for one in model.point_encoder.parameters()) == pytest.approx(1.01e9, rel=0.01)


def test_the_papers_recipe_runs_scaled_down(data, built, tiny_base, tmp_path):
    """SITU3D_TEST_BASE_MODEL names a real language model to take the tiny one's place."""
    for name, target in {
        "view2cap": built,
        "scans": data / "layouts/annotated",
        "sqa3d": data / "sqa3d",
        "scanrefer": data / "scanrefer",
    }.items():
        (tmp_path / name).symlink_to(target)
    question = {
        "question_id": "1",
        "scene_id": "scene0000_00",
        "question": "What is on the bed?",
        "answers": ["pillow"],
    }
    (tmp_path / "scanqa").mkdir(), (tmp_path / "uni3d").mkdir()
    (tmp_path / "scanqa/ScanQA_v1.0_train.json").write_text(json.dumps([question]))
    fixture = load_file(Path(__file__).parents[1] / "modeling/fixtures/uni3d.safetensors")
    weights = {
        f"point_encoder.{key[2:]}": value
        for key, value in fixture.items()
        if key[0] == "b" and key[2:] not in ("tokens", "expected")
    }
    torch.save({"module": weights}, tmp_path / "uni3d/model.pt")
    small = {
        "extends": "paper",
        "base_model": os.environ.get("SITU3D_TEST_BASE_MODEL", tiny_base),
        "dtype": "float32",
        "config": {"answer_max_tokens": 4, "point_config": {"num_patches": 8}},
        "args": {"max_steps": 2, "use_cpu": True},
    }
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(small))
    pipe = situ3d.pipeline(train(tmp_path / "small.yaml", data=tmp_path, out=tmp_path / "run")["model"], device="cpu")
    assert pipe.model.config.answer_beams == 5 and "ScanNet" in " ".join(pipe.model.config.trained_on)
    for name, folder in {"sqa3d-localization": "sqa3d", "sqa3d": "sqa3d", "scanrefer": "scanrefer"}.items():
        options = {
            "scenes": data / "layouts/detected",
            "limit": 2,
            "wrong_room": False,
            "out": tmp_path / f"run-{name}",
        }
        assert evaluate(name, data=data / folder, model=pipe, **options).examples == 2
