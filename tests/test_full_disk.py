"""A write that fails half way leaves what was there whole."""

import contextlib
import resource
import shutil

import pytest
from scripted import ScriptedWriter

import situ3d
from situ3d.dataset_builder.generation import BuildSettings, build
from situ3d.modeling import save_light
from situ3d.scans.cache import cached_scene


@contextlib.contextmanager
def disk_full_after(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and ".work" not in file.parts}


@pytest.mark.parametrize("kind", ["whole", "light", "layout"])
def test_saving(tiny_pipe, tmp_path, kind):
    def save(seed):
        pipe = tiny_pipe(field_size=32 * seed)
        if kind == "layout":
            return situ3d.procedural_room(seed).save(tmp_path / "room.json")
        return pipe.save_pretrained(tmp_path) if kind == "whole" else save_light(pipe.model, pipe.processor, tmp_path)

    save(1)
    before = contents(tmp_path)
    with pytest.raises(Exception, match="too large"), disk_full_after(500 if kind == "layout" else 100_000):
        save(2)
    assert contents(tmp_path) == before


def test_building(built, labelled_rooms, tmp_path):
    folder = shutil.copytree(built, tmp_path / "views")
    before = contents(folder)
    with pytest.raises(OSError, match="too large"), disk_full_after(100_000):
        build(labelled_rooms[0], folder, BuildSettings(max_views=2), writer=ScriptedWriter(), **labelled_rooms[1])
    assert contents(folder) == before


def test_the_cache_is_skipped(room, tmp_path, monkeypatch):
    monkeypatch.setenv("SITU3D_CACHE", str(tmp_path))
    with disk_full_after(100_000):
        assert cached_scene("key", lambda: (room, True)) == room
    assert not list(tmp_path.iterdir())
