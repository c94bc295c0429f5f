"""Fetching from and uploading to the Hub, and what makes a saved checkpoint load without this package."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from huggingface_hub.errors import HFValidationError

from .errors import InputError

TASK = "situated-3d"
REMOTE_CODE: dict[str, Any] = {
    "auto_map": {
        "AutoConfig": "configuration_situ3d.Situ3DConfig",
        "AutoModel": "modeling_situ3d.Situ3DModel",
        "AutoProcessor": "processing_situ3d.Situ3DProcessor",
    },
    "custom_pipelines": {TASK: {"impl": "pipeline_situ3d.Situ3DPipeline", "pt": ["AutoModel"], "type": "multimodal"}},
}
_LOCAL_ONLY = ("__init__.py", "checkpoint.py", "uni3d.py")


def add_remote_code(settings_file: Path) -> None:
    """Copy this folder's modules beside a saved config, and name their classes in it."""
    for file in Path(__file__).parent.glob("*.py"):
        if file.name not in _LOCAL_ONLY:
            shutil.copyfile(file, settings_file.with_name(file.name))
    settings = json.loads(settings_file.read_bytes())
    added = (
        REMOTE_CODE
        if "model_type" in settings
        else {"auto_map": {"AutoProcessor": REMOTE_CODE["auto_map"]["AutoProcessor"]}}
    )
    settings_file.write_text(json.dumps(settings | added, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def load_pretrained(kind: Any, name: str, **settings: Any) -> Any:
    """`kind.from_pretrained`, which asks the Hub only if the model is not here yet."""
    with contextlib.suppress(OSError, ValueError):
        return kind.from_pretrained(name, local_files_only=True, **settings)
    try:
        return kind.from_pretrained(name, **settings)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name}; when online, run `hf download {name}`") from error


def create_repo(repo_id: str, *, private: bool | None, token: str | bool | None, repo_type: str = "model") -> Any:
    options: Any = {"repo_type": repo_type, "space_sdk": "static" if repo_type == "space" else None, "exist_ok": True}
    return _online(repo_id, lambda: HfApi(token=token).create_repo(repo_id, private=private is not False, **options))


def upload(
    repo_id: str,
    write: Callable[[Path, str], object] | Path,
    *,
    private: bool | None = None,
    token: str | bool | None = None,
    repo_type: str = "model",
    **options: Any,
) -> str:
    """Upload, in one commit, a folder or what `write` puts in one, given the repository's full name. Returns its URL.

    A new repository is private unless `private` is false. Other keywords go to `upload_folder`.
    """
    api, repo = HfApi(token=token), create_repo(repo_id, private=private, token=token, repo_type=repo_type)
    with tempfile.TemporaryDirectory() as scratch:
        if callable(write):
            write(Path(scratch), repo.repo_id)
        folder = scratch if callable(write) else write
        _online(
            repo_id, lambda: api.upload_folder(repo_id=repo.repo_id, folder_path=folder, repo_type=repo_type, **options)
        )
    return str(repo)


def _online(repo_id: str, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except HFValidationError:
        raise InputError(f"{repo_id!r} is no repository's name: use one like my-name/situ3d") from None
    except Exception as error:  # The client wraps a failed transfer in errors of several types.
        causes = (getattr(getattr(one, "response", None), "status_code", None) for one in (error, error.__cause__))
        if (status := next(filter(None, causes), None)) in (401, 403):
            raise InputError(
                f"the Hub refused your token for {repo_id}: run `hf auth login` with one that may write"
            ) from None
        cause = f"status {status}" if status else type(error).__name__
        raise InputError(
            f"the upload to {repo_id} broke off ({cause}); nothing was published, so run it again"
        ) from error
