import os
import tempfile
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
CACHE = tempfile.TemporaryDirectory(prefix="situ3d-cache-")
os.environ["SITU3D_CACHE"] = CACHE.name

import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

import situ3d
from situ3d.modeling import create_model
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
def tiny_base(tmp_path_factory):
    """A two-layer Llama with random weights and a real tokenizer."""
    folder = tmp_path_factory.mktemp("tiny-llama")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=48,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.2,
        tie_word_embeddings=True,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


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
