"""The docs' examples run, and the folders import only from those above them."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest

from situ3d.model_cards import BUNDLED_CHECKPOINT
from situ3d_cli.arguments import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("eval/metrics/*.md"),
    *ROOT.glob("model_cards/*/README.md"),
]
LAYERS = {
    "model_cards": "model_cards",
    "modeling_situ3d": "modeling",
    "scans": "scans",
    "dataset_builder": "dataset_builder",
    "eval": "eval",
    "trainers": "trainers",
}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch, room, cli):
    """Python blocks and `situ3d` commands run, and a block that names a file in its fence is saved as that file.

    Commands on $DATA take long, so they are only parsed.
    """
    if page.stem == "meteor" and not shutil.which("java"):
        pytest.skip("METEOR needs Java")
    monkeypatch.chdir(tmp_path)
    room.save("room.json")
    names, text = {}, page.read_text()
    for language, file, block in re.findall(r"^```(\w+)(?: (\S+))?\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(block)
        elif language == "python":
            exec(block, names)
        elif language == "bash":
            for line in re.findall(r"^situ3d (.*)", block.replace("\\\n", ""), re.MULTILINE):
                if "$DATA" in line:
                    build_parser().parse_args(shlex.split(line, comments=True))
                else:
                    code, _, err = cli(*shlex.split(line, comments=True))
                    assert code == 0, err
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_from_those_above_it(folder):
    above = [] if folder == "modeling_situ3d" else list(LAYERS.values())[: list(LAYERS).index(folder)]
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) and not node.level else ""
                for name in (prefix + alias.name for alias in node.names):
                    assert not name.startswith("situ3d") or name.partition(".")[2].split(".")[0] in above, (
                        f"{file}: {name}"
                    )


def test_the_bundled_checkpoint_is_small_and_states_its_terms():
    assert sum(file.stat().st_size for file in BUNDLED_CHECKPOINT.rglob("*")) < 25e6
    assert "non-commercial" in (BUNDLED_CHECKPOINT / "README.md").read_text()
