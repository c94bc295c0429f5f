import os
import tempfile
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
CACHE = tempfile.TemporaryDirectory(prefix="situ3d-cache-")
os.environ["SITU3D_CACHE"] = CACHE.name

import pytest
import torch
import trimesh
from scripted import ScriptedWriter
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import situ3d
from situ3d.dataset_builder.generation import BuildSettings, build
from situ3d.modeling import create_model
from situ3d.scans.simulation import layout_mesh
from situ3d_cli import main

TINY = {
    "connector_size": 32,
    "connector_layers": 1,
    "connector_heads": 4,
    "field_size": 32,
    "field_terms": 16,
    "answer_max_tokens": 6,
}


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SITU3D_TEST_DATA"):
        pytest.skip("SITU3D_TEST_DATA is not set, so tests on real scans and benchmarks are skipped")
    return Path(os.environ["SITU3D_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def pipe():
    return situ3d.pipeline(device="cpu")


@pytest.fixture(scope="session")
def room():
    return situ3d.demo_room()


@pytest.fixture(scope="session")
def tiny_bases(tmp_path_factory):
    """Two-layer language models with random weights and a real tokenizer, by family."""
    tokenizer, folders = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct"), {}
    for family, width in (("llama", "intermediate_size"), ("gpt2", "n_inner")):
        torch.manual_seed(0)
        sizes = {
            "vocab_size": len(tokenizer),
            "hidden_size": 48,
            width: 96,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
        }
        config = AutoConfig.for_model(
            family, **sizes, initializer_range=0.2, tie_word_embeddings=True, bos_token_id=1, eos_token_id=2
        )
        folders[family] = str(tmp_path_factory.mktemp(f"tiny-{family}"))
        AutoModelForCausalLM.from_config(config).save_pretrained(folders[family])
        tokenizer.save_pretrained(folders[family])
    return folders


@pytest.fixture(scope="session")
def tiny_base(tiny_bases):
    return tiny_bases["llama"]


@pytest.fixture
def tiny(tiny_base):
    """Makes a small untrained model and its processor."""

    def make(processor=None, **config):
        torch.manual_seed(0)
        model, made = create_model(tiny_base, config=TINY | config, processor=processor)
        return model.eval(), made

    return make


@pytest.fixture
def tiny_pipe(tiny):
    def make(**settings):
        model, processor = tiny(**settings)
        return situ3d.Situ3DPipeline(model=model, processor=processor, device="cpu")

    return make


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and returns its exit code, stdout and stderr."""

    def run(*args):
        capsys.readouterr()
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def labelled_rooms(tmp_path_factory):
    """Two meshes, and a folder with their layouts."""
    folder = tmp_path_factory.mktemp("rooms")
    (folder / "labels").mkdir()
    for name, scene in (("lounge", situ3d.demo_room()), ("office", situ3d.procedural_room(2, "office"))):
        mesh = layout_mesh(scene.boxes)
        trimesh.Trimesh(mesh.points, mesh.faces, vertex_colors=mesh.colors, process=False).export(
            folder / f"{name}.ply"
        )
        scene.save(folder / f"labels/{name}.json")
    return sorted(folder.glob("*.ply")), {"labels": folder / "labels", "up": "z", "scale": "m"}


@pytest.fixture(scope="session")
def built(labelled_rooms, tmp_path_factory):
    """A small data set with a training room and a validation room."""
    out = tmp_path_factory.mktemp("built") / "views"
    build(labelled_rooms[0], out, BuildSettings(max_views=3), writer=ScriptedWriter(), **labelled_rooms[1])
    return out
