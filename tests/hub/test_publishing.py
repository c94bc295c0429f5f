import json
import os
import re
import subprocess
import sys
from importlib import metadata

import pytest
from huggingface_hub import ModelCard
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import situ3d
from situ3d import InputError
from situ3d.dataset_builder.view_dataset import read_table
from situ3d.eval import evaluate
from situ3d.trainers import InstructionTrainer, Situ3DTrainingConfig, train
from situ3d.trainers.recipe import Recipe

OUTPUTS = """
import json, transformers
def outputs(source, room, **options):
    model = transformers.AutoModel.from_pretrained(source, **options)
    processor = transformers.AutoProcessor.from_pretrained(source, **options)
    pipe = transformers.pipeline("situated-3d", model=source, **options)
    room["objects"].append({"label": "box", "points": [[0, 0, 0], [1, 1, 1], [0, 1, 0.5]]})
    pose = pipe.locate(room, "I sit.").to_dict()
    logits = model(**processor(room, "Why?", pose=pose)).logits[0, -1, :8].tolist()
    return [pipe.ask(room, "Why?", pose=pose).text, pose["yaw_degrees"], *logits]
"""


def run(hub, code, cwd):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | hub.environment, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def beyond_transformers():
    """The installed modules that torch and transformers do not bring."""
    needed, waiting = set(), ["torch", "transformers"]
    while waiting:
        needed.add(name := canonicalize_name(waiting.pop()))
        wanted = [
            one
            for one in map(Requirement, metadata.requires(name) or ())
            if not one.marker or one.marker.evaluate({"extra": ""})
        ]
        waiting += {canonicalize_name(one.name) for one in wanted} - needed
    owners = metadata.packages_distributions()
    return ["situ3d", *(module for module in owners if not needed & set(map(canonicalize_name, owners[module])))]


@pytest.fixture(scope="module")
def trained(tiny_base, built, tmp_path_factory):
    """All three stages, on a built data set."""
    stages = [
        {"name": name, "trainer": name, "train": [{"kind": kind, "path": built.name, **more}]}
        for name, kind, more in (
            ("alignment", "view2cap", {}),
            ("grounding", "view2cap", {"task": "locate"}),
            ("instruction", "viewqa", {}),
        )
    ]
    config = {"connector_size": 32, "field_size": 32, "answer_max_tokens": 4, "pointer_weight": 0.5}
    recipe = Recipe(base_model=tiny_base, config=config, args={"max_steps": 1, "use_cpu": True}, stages=stages)
    train(recipe, data=built.parent, out=(out := tmp_path_factory.mktemp("trained") / "run"))
    return out


def test_a_trained_checkpoint_is_pushed_and_loads_with_and_without_the_package(
    hub, trained, built, room, cli, tmp_path
):
    evaluate("viewqa", data=built, model=trained / "model", wrong_room=False, out=tmp_path / "run")
    code, _, err = cli("push", trained / "instruction/final", "org/situ3d", "--report", tmp_path / "run/report.json")
    assert code == 0, err
    files = hub.files("model", "org/situ3d")
    assert hub.repos["model", "org/situ3d"]["private"] and "model.safetensors" in files
    assert not [name for name, content in files.items() if name.endswith((".bin", ".pt")) or b"pytest-of" in content]
    card = ModelCard(files["README.md"].decode())
    assert card.data.eval_results[0].metric_type == "exact_match" and "View2Cap and ViewQA" in card.text

    exec(OUTPUTS, names := {})
    expected = names["outputs"](str(trained / "model"), room.to_layout())
    example = re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1]
    alone = f"import sys; sys.modules.update(dict.fromkeys({beyond_transformers()}))\n{example}{OUTPUTS}"
    call = f"print(json.dumps(outputs('org/situ3d', {room.to_layout()}, %s)))"
    assert run(hub, alone + call % "trust_remote_code=True", tmp_path) == pytest.approx(expected, abs=1e-4)
    hub.repos["model", "org/situ3d"]["commits"].append({})  # So only the earlier revision loads.
    pinned = f"import situ3d{OUTPUTS}situ3d.pipeline('org/situ3d', revision='{1:040}')\n" + call % f"revision='{1:040}'"
    assert run(hub, pinned, tmp_path) == pytest.approx(expected, abs=1e-4)


def test_a_data_set_and_a_metric_are_pushed_and_loaded(hub, built, tmp_path):
    situ3d.push(built, "org/view2cap")
    situ3d.push("cider", "org/my_cider", private=False)
    assert not any(name.startswith(".work") for name in hub.files("dataset", "org/view2cap"))
    code = """
import json, datasets, evaluate
datasets.config.USE_PARQUET_EXPORT = False
views = datasets.load_dataset("org/view2cap")
questions = datasets.load_dataset("org/view2cap", "viewqa", streaming=True)
score = evaluate.load("org/my_cider").compute(predictions=["a chair", "a bed"], references=[["a chair"], ["one lamp"]])
print(json.dumps([views["train"].to_list(), list(questions["validation"]), score["cider"] > 0]))"""
    expected = [read_table(built, *where).to_pylist() for where in (("view2cap", "train"), ("viewqa", "validation"))]
    assert run(hub, code, tmp_path) == [*expected, True]


def test_a_refused_token_and_a_broken_upload_are_named_and_can_be_run_again(hub, tiny):
    model, processor = tiny()
    with pytest.raises(InputError, match="refused your token"):
        model.push_to_hub("org/a", token="hf_wrong")
    hub.failures = 1
    with pytest.raises(InputError, match=r"broke off.*run it again"):
        model.push_to_hub("org/a", private=False)
    assert not hub.files("model", "org/a")
    model.push_to_hub("org/a"), processor.push_to_hub("org/a")
    assert {"config.json", "tokenizer.json", "README.md"} < hub.files("model", "org/a").keys()
    assert not hub.repos["model", "org/a"]["private"]


def test_a_trainer_pushes_a_whole_checkpoint_and_keeps_its_adapter(hub, tiny, room, tmp_path):
    from situ3d.dataset_builder import Example
    from situ3d.trainers.rows import Row

    model, processor = tiny()
    args = Situ3DTrainingConfig(str(tmp_path), push_to_hub=True, hub_model_id="org/b", max_steps=1, use_cpu=True)
    InstructionTrainer(
        model, args, [Row(room.boxes, [Example("1", "demo", "ask", text="Why?", answers=("so",))])], processor
    ).train()
    files = hub.files("model", "org/b")
    assert hub.repos["model", "org/b"]["private"] and {"model.safetensors", "tokenizer.json"} < files.keys()
    assert b"lora" not in files["model.safetensors"][:100_000] and "training_args.bin" not in files
    assert any("lora" in name for name, _ in model.named_parameters())
