"""Point clouds: plain arrays, NPY, NPZ, text tables, PCD and headerless floats."""

import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from situ3d.modeling import InputError

from .files import check_archive, lines_of, parsing
from .instances import from_column
from .scan import MAX_POINTS, Scan, check_size, color_bytes

_POINT_KEYS = ("points", "xyz", "vertices", "coord", "coords", "positions", "point_cloud", "pc")
_COLOR_KEYS = ("colors", "color", "colours", "rgb", "vertex_colors")
_COLOR_COLUMNS = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_SPLAT_COLUMNS = ("f_dc_0", "f_dc_1", "f_dc_2")
_INSTANCE = re.compile(r"(scalar_)?(instance|inst|ins|object)s?_?(ids?|labels?)?")


def from_columns(columns: Mapping[str, Any], faces: np.ndarray | None = None) -> Scan:
    """From a table whose columns have names."""
    named = {name.strip().lower(): np.ravel(values) for name, values in columns.items()}
    if not {"x", "y", "z"} <= named.keys():
        raise InputError(f"has no x, y and z among its columns ({', '.join(named)})")

    def stack(names: Any) -> np.ndarray:
        return np.column_stack([named[name] for name in names])

    colors = next((color_bytes(stack(names)) for names in _COLOR_COLUMNS if set(names) <= named.keys()), None)
    if colors is None and set(_SPLAT_COLUMNS) <= named.keys():  # A Gaussian splat's constant harmonic.
        colors = color_bytes((0.5 + 0.2820948 * stack(_SPLAT_COLUMNS)).clip(0, 1))
    return _with_instances(Scan(stack("xyz").astype(float), colors, faces), named)


def _with_instances(scan: Scan, named: Mapping[str, Any]) -> Scan:
    ids = next((named[name] for name in named if _INSTANCE.fullmatch(name)), None)
    return scan if ids is None else replace(scan, instances=from_column(ids, scan.points))


def from_array(array: Any) -> Scan:
    """From rows of x, y, z and then any of a colour, a normal, and an intensity or an instance id."""
    array = np.asarray(array)
    if array.ndim != 2 or not 3 <= array.shape[1] <= 10 or array.dtype.kind not in "fiu":
        raise InputError(
            f"expected numbers shaped [N, 3], or with up to 7 more columns, got {array.dtype} {list(array.shape)}"
        )
    check_size(len(array))
    points, rest = array[:, :3].astype(float), array[:, 3:]
    some = np.nan_to_num(rest[:: len(array) // 5000 + 1].astype(float))
    ids = None
    if rest.shape[1] % 3 and len(array):
        if _are_instances(points, rest[:, -1]):
            ids = rest[:, -1]
        elif rest.shape[1] % 3 == 1 and np.ptp(some[:, -1]) and (some.min() < 0 or some[:, 0].max() > 255):
            rest, some = rest[:, 1:], some[:, 1:]  # A scanner's intensity comes before the colour.
    starts = range(0, rest.shape[1] - 2, 3)
    normal = [np.median(np.abs(np.linalg.norm(some[:, i : i + 3], axis=1) - 1)) < 0.01 for i in starts if len(some)]
    colors = next((color_bytes(rest[:, i : i + 3]) for i, skip in zip(starts, normal, strict=False) if not skip), None)
    return Scan(points, colors, instances=() if ids is None else from_column(ids, points))


def _are_instances(points: np.ndarray, column: np.ndarray) -> bool:
    """Whole numbers that neighbours share. An intensity or a colour differs from point to point."""
    step = len(points) // 50_000 + 1
    points, column = points[::step], column[::step]
    finite = np.isfinite(points).all(axis=1) & np.isfinite(column)
    points, column = points[finite], column[finite]
    if len(np.unique(column)) < 2 or (column % 1).any():
        return False
    return bool((column[KDTree(points).query(points, 2)[1][:, 1]] == column).mean() > 0.75)


def read_npy(path: Path) -> Scan:
    with parsing("a NumPy array of numbers"):
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        return (
            from_columns({name: array[name] for name in array.dtype.names}) if array.dtype.names else from_array(array)
        )


def read_npz(path: Path) -> Scan:
    with parsing("an NPZ archive of numbers"):
        with zipfile.ZipFile(path) as archive:
            check_archive(archive)
        with np.load(path, allow_pickle=False) as arrays:
            keys = {key.lower(): key for key in arrays}
            key = next((keys[key] for key in _POINT_KEYS if key in keys), arrays.files[0] if len(keys) == 1 else None)
            if key is None:
                raise InputError(f"has no array named 'points' or 'xyz', only {', '.join(arrays)}")
            with arrays.zip.open(key + ".npy") as member:
                np.lib.format.read_magic(member)
                check_size(np.lib.format.read_array_header_1_0(member)[0][0])
            scan = from_array(arrays[key])
            if key := next((keys[key] for key in _COLOR_KEYS if key in keys), None):
                scan = replace(scan, colors=color_bytes(arrays[key].reshape(len(scan.points), -1)[:, [0, 1, 2]]))
            if "faces" in keys:
                scan = replace(scan, faces=arrays[keys["faces"]].astype(int).reshape(-1, 3))
            return _with_instances(scan, {low: arrays[key] for low, key in keys.items() if _INSTANCE.fullmatch(low)})


def read_floats(path: Path) -> Scan:
    """mmdetection3d's `.bin`: float32 rows of x, y, z, red, green and blue."""
    with parsing("rows of six 32-bit floats"):
        return from_array(np.memmap(path, np.float32, "r").reshape(-1, 6))


def first_rows(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(2**14).splitlines()[:40]


def _is_point(line: str) -> bool:
    words = [word.strip('"') for row in lines_of(line) for word in row]
    return len(words) >= 3 and all(re.fullmatch(r"[-+]?([\d.]+(e[-+]?\d+)?|nan|inf)", w, re.IGNORECASE) for w in words)


def _column_names(line: str) -> list[str] | None:
    """If the line is a header with x, y and z in it. Units in brackets are left out."""
    plain = re.sub(r"\(.*?\)|\[.*?\]|[\"/#]", "", line).lower().strip()
    names = [name.strip() for name in re.split(r"[,;\t]" if re.search(r"[,;\t]", plain) else r"\s+", plain)]
    return names if {"x", "y", "z"} <= set(names) else None


def is_table(path: Path) -> bool:
    return any(_is_point(line) or _column_names(line) for line in first_rows(path))


def read_table(path: Path) -> Scan:
    """XYZ, PTS and CSV: one point a line, after any lines of title, count or column names."""
    import pandas as pd

    head = [*first_rows(path), ""]
    start = next((index for index, line in enumerate(head) if _is_point(line) or _column_names(line)), None)
    if start is None:
        raise InputError("has no line of x, y and z numbers near its top, in UTF-8")
    names = _column_names(head[start])
    start += names is not None
    first = next((line.strip() for line in head[start:] if line.strip(" \t,;")), "")
    spaced = "\t" if names and "\t" in first else r"\s+"
    separator = (
        ";"
        if ";" in first
        else ","
        if re.fullmatch(r"[^,\t]*(,[^,\t]*){2,}", first) and not re.search(r"\d \d", first)
        else spaced
    )
    if path.stat().st_size > 80 * MAX_POINTS:
        check_size(path.stat().st_size // (len(first) + 1))
    known = {"x", "y", "z", *(name for some in _COLOR_COLUMNS for name in some)}
    used = [index for index, name in enumerate(names or ()) if name in known or _INSTANCE.fullmatch(name)] or None
    with parsing("a table of numbers"):
        table = pd.read_csv(
            path, sep=separator, decimal="," if separator != "," and "," in first else ".", skiprows=start, header=None,
            usecols=used, dtype=float, encoding="utf-8-sig", skipinitialspace=True, nrows=MAX_POINTS + 1,
        ).dropna(axis=1, how="all").dropna(how="all")  # fmt: skip
        cut_short = table.iloc[-1].isna().any() and table.iloc[:-1].notna().all(axis=None)
    if cut_short:
        raise InputError("cut short: its last line lacks some of the columns")
    check_size(len(table))
    return (
        from_columns({names[index]: table[index].to_numpy() for index in table})
        if names
        else from_array(table.to_numpy())
    )


def read_pcd(path: Path) -> Scan:
    head = {words[0].upper(): words[1:] for words in lines_of("\n".join(first_rows(path)[:14]))}
    with parsing("a PCD cloud"):
        count = int(head["POINTS"][0])
        check_size(count)
        # open3d fills what a short file lacks with whatever is in memory.
        width = sum(int(size) * int(n) for size, n in zip(head["SIZE"], head.get("COUNT", "1" * 99), strict=False))
        with path.open("rb") as file:
            next(line for line in file if line.upper().startswith(b"DATA"))
            held = {
                "ascii": lambda: sum(1 for _ in file),
                "binary": lambda: (path.stat().st_size - file.tell()) // width,
            }
            if held.get(head["DATA"][0].lower(), lambda: count)() < count:
                raise InputError(f"cut short: it holds fewer than its {count:,} points")
        import open3d as o3d

        with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
            cloud = o3d.t.io.read_point_cloud(str(path), "pcd").point
        scan = Scan(
            cloud.positions.numpy().astype(float), color_bytes(cloud.colors.numpy()) if "colors" in cloud else None
        )
        return _with_instances(scan, {name.lower(): values.numpy() for name, values in cloud.items()})
