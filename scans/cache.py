"""Rooms that took long to read, kept by the content that they came from."""

import contextlib
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import xxhash
from huggingface_hub import constants

from situ3d.modeling import Scene
from situ3d.modeling.files import write_whole


def cache_folder() -> Path:
    return Path(os.environ.get("SITU3D_CACHE") or Path(constants.HF_HOME, "situ3d")).expanduser()


def content_key(parts: Iterable[object]) -> str:
    """A digest of files' names and bytes, of arrays, and of anything else as it prints."""
    digest = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, Path):
            digest.update(repr((part.name, part.is_file() and part.stat().st_size)).encode())
            if part.is_file():
                with part.open("rb") as file:
                    while block := file.read(2**22):
                        digest.update(block)
        elif isinstance(part, np.ndarray):
            digest.update(repr((part.shape, part.dtype)).encode())
            digest.update(np.ascontiguousarray(part).view(np.uint8).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def cached_scene(key: str, make: Callable[[], tuple[Scene, bool]]) -> Scene:
    """The scene kept under `key`. A missing or damaged one is made, and kept if `make` says so and there is room."""
    path = cache_folder() / f"{key}.npz"
    unreadable = (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error)
    with contextlib.suppress(*unreadable), np.load(path, allow_pickle=False) as stored:
        known = json.loads(stored["room"].item())
        scene = Scene.from_layout(known)
        objects = [replace(item, points=stored.get(str(item.id))) for item in scene.objects]
        return replace(scene, objects=objects, notes=tuple(known["notes"]))
    scene, worth_keeping = make()
    if not worth_keeping:
        return scene
    arrays = {str(item.id): item.points for item in scene.objects if item.points is not None}
    arrays["room"] = np.array(json.dumps(scene.to_layout() | {"notes": scene.notes}))
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(path, lambda partial: np.savez(partial, allow_pickle=False, **arrays))
    return scene
