import json
import shutil
import struct
import zipfile

import numpy as np
import open3d as o3d
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from situ3d import InputError, load_scan, load_scene

PLY_HEAD = "ply\nformat ascii 1.0\nelement vertex {}\n" + "".join(f"property float {a}\n" for a in "xyz")


@pytest.mark.parametrize("name", ["room.ply", "my room.PLY", "ascii.ply", "room.obj", "room.glb", "room.gltf"])
def test_a_mesh_reads_back(mesh, as_trimesh, as_saved, tmp_path, name):
    as_trimesh(mesh).export(tmp_path / name, **({"encoding": "ascii"} if "ascii" in name else {}))
    scan = as_saved(tmp_path / name)
    np.testing.assert_allclose(scan.points[scan.faces], mesh.points[mesh.faces], atol=1e-5)
    np.testing.assert_allclose(scan.colors[scan.faces], mesh.colors[mesh.faces], atol=1)


def table(delimiter=" ", header="", encoding="utf-8", newline="\n", decimal="."):
    def write(path, rows):
        lines = [delimiter.join(f"{value:g}".replace(".", decimal) for value in row) for row in rows]
        path.write_bytes((header + newline.join(lines) + newline * 3).encode(encoding))

    return write


def pcd(**options):
    def write(path, rows):
        points = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(rows[:, :3]))
        points.colors = o3d.utility.Vector3dVector(rows[:, 3:] / 255)
        o3d.io.write_point_cloud(str(path), points, **options)

    return write


CLOUDS = {
    "a.xyz": table(),
    "a.txt": table(header="//X Y Z R G B\r\n", newline="\r\n", encoding="utf-8-sig"),
    "a.csv": table(",", "Lounge\nx,y,z,Red,Green,Blue\n"),
    "noted.csv": lambda path, rows: path.write_text(
        "note,x [m],y [m],z [m],r,g,b\n" + "".join(f"as seen,{','.join(map(str, row))}\n" for row in rows)
    ),
    "german.csv": table(";", decimal=","),
    "a.pts": lambda path, rows: table(header=f"{len(rows)}\n")(path, np.insert(rows, 3, -rows[:, 0] * 99, axis=1)),
    "a.npy": np.save,
    "unit.npy": lambda path, rows: np.save(path, rows / (1, 1, 1, 255, 255, 255)),
    "normals.npy": lambda path, rows: np.save(path, np.insert(rows, [3, 3, 3], (0.6, 0, 0.8), axis=1)),
    "a.npz": lambda path, rows: np.savez(path, XYZ=rows[:, :3], rgb=rows[:, 3:].astype(np.uint16) * 257),
    "a.bin": lambda path, rows: rows.astype(np.float32).tofile(path),
    "a.pcd": pcd(),
    "ascii.pcd": pcd(write_ascii=True),
    "packed.pcd": pcd(compressed=True),
    "a.ply": lambda path, rows: trimesh.PointCloud(rows[:, :3], rows[:, 3:].astype(np.uint8)).export(path),
    "a.glb": lambda path, rows: trimesh.PointCloud(rows[:, :3], rows[:, 3:].astype(np.uint8)).export(path),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_reads_back(cloud, as_saved, tmp_path, name):
    CLOUDS[name](tmp_path / name, np.hstack([cloud[0].points, cloud[0].colors]))
    scan = as_saved(tmp_path / name)
    np.testing.assert_allclose(scan.points, cloud[0].points, atol=1e-4)
    np.testing.assert_allclose(scan.colors, cloud[0].colors, atol=1)
    assert not scan.instances


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pcd", "ascii.pcd", "packed.pcd", "a.ply", "a.glb"])
def test_a_truncated_cloud_is_refused(cloud, tmp_path, name):
    CLOUDS[name](path := tmp_path / name, np.hstack([cloud[0].points, cloud[0].colors]))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        load_scene(path)


@pytest.mark.parametrize("name", ["a.ply", "a.pcd", "a.npz", "a.glb", "a.obj", "a.csv"])
def test_a_file_with_random_damage_gives_a_scan_or_one_line(mesh, cloud, as_trimesh, as_saved, tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    if name in ("a.ply", "a.glb", "a.obj"):
        as_trimesh(mesh).export(path)
    else:
        CLOUDS[name](path, np.hstack([cloud[0].points, cloud[0].colors])[:100])
    whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(25):
        damaged = whole.copy()
        damaged[(rng.random(3) ** 3 * len(whole)).astype(int)] = rng.integers(256, size=3)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(as_saved(path).points).all()
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused


def textured_square():
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[:32, :, 0], picture[:, 32:, 2] = 200, 100  # Red at the top, blue on the right.
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    visual = trimesh.visual.TextureVisuals(corners[:, :2], image=Image.fromarray(picture))
    return trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]], visual=visual, process=False)


def assert_textured(scan, shift=0):
    nearest = KDTree(scan.points - shift).query([[0.2, 0.8, 0], [0.8, 0.2, 0]])
    assert nearest[0].max() < 0.01 and scan.colors[nearest[1]].tolist() == [[200, 0, 0], [0, 0, 100]]


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "a.obj"])
def test_textures_and_node_transforms_are_applied(as_saved, tmp_path, name):
    scene = trimesh.Scene()
    scene.add_geometry(textured_square(), transform=trimesh.transformations.translation_matrix((5, 6, 7)))
    scene.export(tmp_path / name)
    assert_textured(as_saved(tmp_path / name), (5, 6, 7))


def test_usdz_with_a_texture_and_a_transform(as_saved, tmp_path, monkeypatch):
    from pxr import Sdf, Usd, UsdGeom, UsdShade, UsdUtils

    monkeypatch.chdir(tmp_path)
    square, stage = textured_square(), Usd.Stage.CreateNew("a.usdc")
    square.visual.material.image.save("skin.png")
    shape = UsdGeom.Mesh.Define(stage, "/room")
    (
        shape.CreatePointsAttr(square.vertices),
        shape.CreateFaceVertexCountsAttr([4]),
        shape.AddTranslateOp().Set((5, 6, 7)),
    )
    shape.CreateFaceVertexIndicesAttr([0, 1, 2, 3])
    UsdGeom.PrimvarsAPI(shape).CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, "faceVarying").Set(
        square.visual.uv
    )
    material = UsdShade.Material.Define(stage, "/look")
    surface, texture = (UsdShade.Shader.Define(stage, f"/look/{name}") for name in ("surface", "texture"))
    texture.CreateInput("file", Sdf.ValueTypeNames.Asset).Set("./skin.png")
    surface.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).ConnectToSource(texture.ConnectableAPI(), "rgb")
    material.CreateSurfaceOutput().ConnectToSource(surface.ConnectableAPI(), "surface")
    UsdShade.MaterialBindingAPI.Apply(shape.GetPrim()).Bind(material)
    stage.Save()
    UsdUtils.CreateNewUsdzPackage("a.usdc", "a.usdz")
    assert_textured(as_saved("a.usdz"), (5, 6, 7))

    with zipfile.ZipFile("outside.usdz", "w") as archive:
        archive.writestr("root.usda", f"#usda 1.0\n(subLayers = [@{tmp_path}/a.usdc@])\n")
    with pytest.raises(InputError, match="outside its folder"):
        load_scan("outside.usdz")


def test_a_draco_glb_loses_its_marker_shapes(data):
    scan = load_scan(data / "rooms/multiscan_scene_00106_05.glb")
    assert len(scan.faces) == 500_124 and "3 plain shapes" in scan.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ply", PLY_HEAD.format(60_000_000) + "end_header\n", "60,000,000 points, past the limit"),
        ("a.pcd", "FIELDS x y z\nSIZE 4 4 4\nPOINTS 60000000\nDATA binary\n", "past the limit"),
        ("a.ply", PLY_HEAD.format(9) + "end_header\n" + "1 2 3\n" * 5, "cut short"),
        ("a.ply", PLY_HEAD.format(5) + "end_header\n" + "nan 2 3\n" * 5, "0 finite points"),
        ("a.xyz", "1 2 3\n" * 50, "all in one place"),
        ("a.xyz", "1 2 3 0 0 0\n" * 5 + "1 2 3 0", "cut short"),
        ("a.obj", "mtllib ../secret.mtl\nv 0 0 0\n", "outside its folder"),
        ("a.gltf", json.dumps({"buffers": [{"uri": "%2Fetc/passwd"}]}), "outside its folder"),
        ("a.gltf", json.dumps({"buffers": [{"uri": "gone.bin"}]}), "gone.bin.*not beside it"),
        ("a.glb", "", "not a GLB"),
        ("a.e57", "x", "unknown format"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_scene(tmp_path / name)


def test_pickles_and_archives_that_explode_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}], dtype=object))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("points.npy", b"")
    content = bytearray((tmp_path / "a.npz").read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 2**31)
    (tmp_path / "a.npz").write_bytes(content)
    for name, cause in (("a.npy", "not a NumPy array of numbers"), ("a.npz", "unpacks to")):
        with pytest.raises(InputError, match=cause):
            load_scene(tmp_path / name)


def test_points_that_are_not_finite_are_left_out_with_their_faces(mesh, as_trimesh, as_saved, tmp_path):
    broken = as_trimesh(mesh).copy()
    broken.vertices[:8] = np.nan
    broken.export(tmp_path / "a.ply")
    scan = as_saved(tmp_path / "a.ply")
    np.testing.assert_allclose(scan.points[scan.faces], mesh.points[mesh.faces[12:]], atol=1e-5)
    assert "left out 8 points" in scan.notes[0]


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.csv"])
def test_an_instance_column_gives_the_objects(cloud, as_saved, tmp_path, name):
    scan, ids = cloud
    rows = np.column_stack([scan.points, scan.colors, ids])
    if name == "a.npz":
        np.savez(tmp_path / name, points=rows[:, :6], instance_ids=ids)
    else:
        (np.save if name == "a.npy" else table(",", "x,y,z,r,g,b,Instance\n"))(tmp_path / name, rows)
    assert [(one.id, len(one.members)) for one in as_saved(tmp_path / name).instances] == [
        (i, 512) for i in range(1, 21)
    ]


def assert_same_objects(found, expected):
    assert [item.label for item in found.objects] == [item.label for item in expected]
    np.testing.assert_allclose(found.boxes.centers, [item.center for item in expected], atol=0.03)


def test_3rscan_labels(room, cloud, tmp_path):
    scan, ids = cloud
    head = PLY_HEAD.format(len(ids)) + "".join(f"property ushort {n}\n" for n in ("red", "green", "blue", "objectId"))
    rows = np.column_stack([scan.points, scan.colors, ids])
    table(header=head + "end_header\n")(tmp_path / "labels.instances.annotated.v2.ply", rows)
    groups = [{"objectId": item.id + 1, "label": item.label} for item in room.objects]
    (tmp_path / "semseg.v2.json").write_text(json.dumps({"segGroups": groups}))
    found = load_scene(tmp_path)
    assert_same_objects(found, room.objects)
    assert found.objects[0].color is None  # The label mesh's colours are not the room's.


def test_matterport_labels_are_of_faces(room, mesh, as_trimesh, tmp_path):
    as_trimesh(mesh).export(tmp_path / "region0.ply")
    segments = np.searchsorted([one.members[-1] for one in mesh.instances], mesh.faces[:, 0]) + 100
    groups = [{"id": item.id, "label": item.label, "segments": [item.id + 100]} for item in room.objects]
    (tmp_path / "region0.fsegs.json").write_text(json.dumps({"segIndices": segments.tolist()}))
    (tmp_path / "region0.semseg.json").write_text(json.dumps({"segGroups": groups}))
    assert_same_objects(load_scene(tmp_path / "region0.ply"), room.objects)


def test_mask3d_predictions_take_the_place_of_the_annotation(data, tmp_path):
    folder = data / "rooms/scene0000_00"
    (masks := tmp_path / "pred_mask").mkdir()
    scan = load_scan(folder)
    lines, chosen = [], [one for label in ("bed", "toilet") for one in scan.instances if one.label == label]
    for one, kind in zip(chosen, (4, 33), strict=True):
        np.savetxt(masks / f"{one.id}.txt", np.isin(np.arange(len(scan.points)), one.members), "%d")
        lines.append(f"pred_mask/{one.id}.txt {kind} 0.75\r\n")
    (tmp_path / "scene0000_00.txt").write_text("".join(lines))
    found = load_scene(folder, instances=tmp_path / "scene0000_00.txt")
    assert_same_objects(found, [load_scene(folder).object(one.id) for one in chosen])
    assert found.objects[0].score == 0.75
    shutil.copyfile(folder / "scene0000_00.txt", masks / f"{chosen[0].id}.txt")
    with pytest.raises(InputError, match="not a mask"):
        load_scene(folder, instances=tmp_path / "scene0000_00.txt")
