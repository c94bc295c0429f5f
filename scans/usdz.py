"""USDZ, which iPhones save, through usd-core."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from situ3d.modeling import InputError

from .files import check_archive, inside, parsing
from .meshes import Part, join_parts, linear_to_srgb
from .scan import Scan, transform


def read_usdz(path: Path) -> Scan:
    try:
        from pxr import Usd, UsdGeom
    except ImportError:
        raise InputError("reading USDZ needs usd-core: run `pip install usd-core`") from None
    with parsing("a USDZ file"), zipfile.ZipFile(path) as archive:
        check_archive(archive)
        package = str(path.resolve())
        _refuse_outside_layers(package, archive)
        stage = Usd.Stage.Open(package)
        meshes = (
            UsdGeom.Mesh(prim) for prim in stage.Traverse(Usd.TraverseInstanceProxies()) if prim.IsA(UsdGeom.Mesh)
        )
        scan = join_parts([_part(mesh, archive) for mesh in meshes if mesh.GetFaceVertexCountsAttr().Get()])
        return replace(scan, likely_up=(0, 1, 0) if UsdGeom.GetStageUpAxis(stage) == "Y" else (0, 0, 1))


def _refuse_outside_layers(package: str, archive: zipfile.ZipFile) -> None:
    from pxr import Sdf

    for name in archive.namelist():
        if name.lower().endswith((".usd", ".usda", ".usdc")):
            for other in Sdf.Layer.FindOrOpen(f"{package}[{name}]").GetCompositionAssetDependencies():
                if not {inside(folder, other).as_posix() for folder in (Path(), Path(name).parent)} & {
                    *archive.namelist()
                }:
                    raise InputError(f"it names {other!r}, which is not inside it")


def _part(mesh: Any, archive: zipfile.ZipFile) -> Part:
    """Every corner of every polygon becomes a vertex, since USD gives values to corners."""
    from pxr import Usd, UsdGeom

    sides, corners = np.array(mesh.GetFaceVertexCountsAttr().Get()), np.array(mesh.GetFaceVertexIndicesAttr().Get())
    polygon = np.repeat(np.arange(len(sides)), sides)
    first, places = (np.cumsum(sides) - sides)[polygon], np.arange(len(corners))
    faces = np.column_stack([first, places - 1, places])[places - first >= 2]
    matrix = np.array(mesh.ComputeLocalToWorldTransform(Usd.TimeCode.EarliestTime())).T
    part = Part(transform(matrix, np.array(mesh.GetPointsAttr().Get(), float))[corners], faces)

    def at_corners(primvar: Any) -> np.ndarray:
        index: Any = {"constant": 0, "uniform": polygon, "faceVarying": places}.get(primvar.GetInterpolation(), corners)
        return np.asarray(np.array(primvar.ComputeFlattened())[index])

    primvars = UsdGeom.PrimvarsAPI(mesh).GetPrimvarsWithValues()
    uv = next((one for one in primvars if str(one.GetTypeName()) in ("texCoord2f[]", "float2[]")), None)
    if uv is not None and (name := _texture_name(mesh)):
        return replace(part, uv=at_corners(uv), texture=Image.open(io.BytesIO(archive.read(name))))
    colors = mesh.GetDisplayColorPrimvar()
    return replace(part, colors=linear_to_srgb(at_corners(colors))) if colors.HasAuthoredValue() else part


def _texture_name(mesh: Any) -> str | None:
    """The archive's member that is the mesh's diffuse colour."""
    from pxr import UsdShade

    material = UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial()[0]
    surface = material and material.ComputeSurfaceSource()[0]
    source = surface and (diffuse := surface.GetInput("diffuseColor")) and diffuse.GetConnectedSource()
    if not source or not (file := source[0].GetInput("file")):
        return None
    asset = file.GetValueProducingAttributes()[0].Get()
    return str(asset.resolvedPath.rpartition("[")[2].removesuffix("]") or asset.path)
