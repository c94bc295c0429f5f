"""Meshes through trimesh: PLY, OBJ, GLB and glTF."""

import io
import json
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image

from situ3d.modeling import InputError

from .clouds import from_columns
from .files import inside, parsing
from .scan import MAX_POINTS, Scan, blend, check_size, color_bytes, face_areas, spread_over_faces, transform

MAX_TEXTURE_SIDE = 16384
_TEXTURE_SAMPLES = 1_500_000
_PLAIN = 180
_GLTF = (".glb", ".gltf")


@dataclass(frozen=True, eq=False)
class Part:
    """One mesh or cloud of a file, in the file's frame. `colors` are of its points or, if plain, one for all."""

    points: np.ndarray
    faces: np.ndarray | None
    colors: np.ndarray | None = None
    uv: np.ndarray | None = None
    texture: Image.Image | None = None

    @property
    def scanned(self) -> bool:
        return self.texture is not None or (self.colors is not None and self.colors.ndim == 2)


def join_parts(parts: Sequence[Part]) -> Scan:
    """One scan. Textured meshes become dense coloured points, which keep their detail."""
    total, notes = sum(len(part.points) for part in parts), ()
    if not total:
        raise InputError("holds no mesh and no points")
    check_size(total)
    if 0 < sum(len(part.points) for part in parts if not part.scanned) < 0.02 * total:
        notes = (f"left out {sum(not part.scanned for part in parts)} plain shapes that are not part of the scan",)  # type: ignore[assignment]
        parts = [part for part in parts if part.scanned]
    meshes = [part for part in parts if part.faces is not None and len(part.faces)]
    if any(part.texture for part in meshes) or 0 < len(meshes) < len(parts):
        areas = [np.nan_to_num(face_areas(part.points, part.faces)) for part in meshes if part.faces is not None]
        density = _TEXTURE_SAMPLES / max(sum(each.sum() for each in areas), 1e-30)
        sampled = [_sampled(part, each, density) for part, each in zip(meshes, areas, strict=True) if each.any()]
        parts, meshes = [part for part in parts if part not in meshes] + sampled, []
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    colors = [np.broadcast_to(_PLAIN if p.colors is None else p.colors, p.points.shape) for p in parts]
    return Scan(
        np.vstack([part.points for part in parts]),
        np.vstack(colors).astype(np.uint8) if any(part.colors is not None for part in parts) else None,
        np.vstack([part.faces + start for part, start in zip(meshes, starts, strict=False)]) if meshes else None,
        notes=notes,
    )


def _sampled(part: Part, areas: np.ndarray, density: float) -> Part:
    assert part.faces is not None
    corners, weights = spread_over_faces(part.faces, areas, int(areas.sum() * density) + 1)
    colors = part.colors
    if part.texture is not None and part.uv is not None:
        if max(part.texture.size) > MAX_TEXTURE_SIDE:
            raise InputError(f"a texture is {max(part.texture.size)} pixels wide, past the limit of {MAX_TEXTURE_SIDE}")
        picture = np.asarray(part.texture.convert("RGB").reduce(max(part.texture.size) // 4096 + 1))
        u, v = (np.nan_to_num(blend(part.uv, corners, weights)) % 1).T
        rows, columns = (1 - v) * (picture.shape[0] - 1e-3), u * (picture.shape[1] - 1e-3)
        colors = picture[rows.astype(int), columns.astype(int)]
    elif colors is not None and colors.ndim == 2:
        colors = blend(colors, corners, weights).round()
    return Part(blend(part.points, corners, weights), None, colors)


def linear_to_srgb(values: np.ndarray) -> np.ndarray:
    """From linear light, 0 to 1, to sRGB bytes."""
    values = values.clip(0, 1)
    return color_bytes(np.where(values < 0.0031308, 12.92 * values, 1.055 * values ** (1 / 2.4) - 0.055))


def _ply_header(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(2**16).partition(b"end_header")[0].decode("utf-8", "replace")


def _ply_counts(header: str) -> dict[str, int]:
    counts = {name: int(count) for name, count in re.findall(r"element\s+(\w+)\s+(\d{1,30})", header)}
    check_size(counts.get("vertex", 0), counts.get("face", 0))
    return counts


def _gltf_tree(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if path.suffix.lower() == ".gltf":
            return dict(json.load(file))
        (length,) = struct.unpack("<12xI4x", file.read(20))
        return dict(json.loads(file.read(min(length, path.stat().st_size))))


def named_files(path: Path) -> dict[str, Path]:
    """The buffers, materials and textures that a mesh's file names, by those names."""
    suffix, names = path.suffix.lower(), list[str]()
    with parsing(f"a {suffix[1:].upper()} file"):
        if suffix in _GLTF:
            tree = _gltf_tree(path)
            uris = [item.get("uri", "data:") for kind in ("buffers", "images") for item in tree.get(kind, [])]
            return {uri: inside(path.parent, unquote(uri)) for uri in uris if not uri.startswith("data:")}
        if suffix == ".ply":
            _ply_counts(header := _ply_header(path))  # This runs first, so a file that is too large is not even hashed.
            names = re.findall(r"(?im)^comment\s+TextureFile\s+(.*\S)", header)
        elif suffix == ".obj":
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                names = re.findall(r"(?m)^\s*mtllib\s+(.*\S)", file.read(2**16))[:1]
            if names and (library := inside(path.parent, names[0])).is_file():
                names += re.findall(r"(?im)^\s*map_Kd\s+(.*\S)", library.read_text("utf-8-sig", "replace"))
    return {name: inside(path.parent, name) for name in names}


def read_ply(path: Path) -> Scan:
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    counts = _ply_counts(_ply_header(path))
    if named_files(path):
        return read_mesh(path)
    with parsing("a PLY file"), path.open("rb") as file:
        loaded = load_ply(file, fix_texture=False, skip_materials=True)
        if not counts["vertex"]:
            raise InputError("holds no points")
        data, faces = loaded["metadata"]["_ply_raw"]["vertex"]["data"], loaded.get("faces")
        scan = from_columns({name: data[name] for name in (data if isinstance(data, dict) else data.dtype.names)})
        if len(scan.points) < counts["vertex"] or len(() if faces is None else faces) < counts.get("face", 0):
            raise InputError("cut short: it holds fewer vertices or faces than its header says")
        return replace(scan, faces=None if faces is None else triangulate_quads(faces))


def read_mesh(path: Path) -> Scan:
    import trimesh

    suffix, named = path.suffix.lower(), named_files(path)
    missing = [name for name, file in named.items() if not file.is_file()]
    if missing and suffix in _GLTF:
        raise InputError(f"{missing[0]}, which it needs, is not beside it")
    linear = False
    with parsing(f"a {suffix[1:].upper()} file"):
        if suffix in _GLTF:
            linear = _check_gltf(_gltf_tree(path))
        elif path.stat().st_size > 100 * MAX_POINTS:
            raise InputError(f"is larger than the limit of 5 GB for {suffix[1:].upper()}: thin it out first")
        files = {name: file.read_bytes() for name, file in named.items() if name not in missing}
        scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), suffix[1:], resolver=files, process=False)
        placed = (scene.graph[node] for node in scene.graph.nodes_geometry)
        shapes = [(matrix, scene.geometry[name]) for matrix, name in placed]
        shapes = [pair for pair in shapes if isinstance(pair[1], trimesh.Trimesh | trimesh.PointCloud)]
        check_size(sum(len(shape.vertices) for _, shape in shapes))
        scan = join_parts([_part(shape, matrix, linear) for matrix, shape in shapes])
    scan = scan.noting(*(f"{name} is not beside it, so its colours are missing" for name in missing))
    return replace(scan, likely_up=(0, 1, 0) if suffix in _GLTF else None)


def _check_gltf(tree: dict[str, Any]) -> bool:
    """Refuse what is too large, and say whether its vertex colours are linear."""
    counts = [accessor["count"] for accessor in tree.get("accessors", [])]
    primitives = [primitive for mesh in tree.get("meshes", []) for primitive in mesh["primitives"]]
    check_size(sum(counts[one["attributes"]["POSITION"]] for one in primitives), max(counts, default=0) // 3)
    # The standard says that they are. These libraries write a scan's sRGB values as they are.
    return not re.search("trimesh|open3d|assimp|asset import|tinygltf", tree["asset"].get("generator", "").lower())


def _part(shape: Any, matrix: np.ndarray, linear: bool) -> Part:
    visual = shape.visual
    part = Part(
        transform(matrix, np.asarray(shape.vertices)), np.asarray(getattr(shape, "faces", ()), int).reshape(-1, 3)
    )
    material = getattr(visual, "material", None)
    texture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if texture is not None and visual.uv is not None and max(texture.size) > 2:  # trimesh makes up a 2 x 2 one.
        return replace(part, uv=np.asarray(visual.uv), texture=texture)
    colors = visual.vertex_attributes.get("color") if material else visual.vertex_colors if visual.kind else None
    if colors is None or len(colors) != len(part.points):
        return replace(part, colors=None if material is None else np.asarray(material.main_color[:3]))
    colors = np.asarray(colors)[:, :3]
    if not linear:
        return replace(part, colors=color_bytes(colors))
    return replace(
        part, colors=linear_to_srgb(colors / (np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else 1))
    )
