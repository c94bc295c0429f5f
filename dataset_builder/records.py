"""Checked rows from the benchmarks' JSON files."""

import glob
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from situ3d.modeling import InputError
from situ3d.modeling.errors import list_some
from situ3d.scans.json_files import read_json


class MissingFile(InputError):
    """A download lacks one of a split's files."""


def plain_key(key: object) -> str:
    return "_".join(str(key).lower().split())


class _Forgiving(BaseModel):
    """The letter case and the spacing of a key, or of a value that is one of a fixed few, make no difference."""

    @model_validator(mode="before")
    @classmethod
    def _plain_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        names = {key: plain_key(key) for key in given.keys() - fields.keys()}
        plain = {names[key] if names.get(key) in fields else key: value for key, value in given.items()}
        fixed = (key for key in plain.keys() & fields.keys() if "Literal[" in str(fields[key].annotation))
        return plain | {key: plain[key].strip().lower() for key in fixed if isinstance(plain[key], str)}


class Settings(_Forgiving):
    """An unknown key is an error."""

    model_config = ConfigDict(extra="forbid")


class Record(_Forgiving):
    """Extra keys are ignored, and an id may be a number or a string."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False)


R = TypeVar("R", bound=Record)


def validate(kind: Any, value: Any, source: object) -> Any:
    """`value` as the type `kind`, or one line that says where in `source` it differs."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        raise InputError(f"{source}: {place or 'top level'}: {first['msg'].removeprefix('Value error, ')}") from None


def read_yaml(name_or_path: str | os.PathLike[str], built_in_folder: Path) -> Any:
    """A YAML file's content, or that of the built-in file of that name."""
    built_in = {path.stem: path for path in sorted(built_in_folder.glob("*.yaml"))}
    path = Path(name_or_path) if Path(name_or_path).is_file() else built_in.get(str(name_or_path))
    if path is None:
        raise InputError(f"{name_or_path}: no such file, nor one of those built in ({', '.join(built_in)})")
    try:
        return yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None


def read_records(path: Path, kind: type[R], key: str | None = None) -> list[R]:
    """The file's list, or the list under `key`."""
    content = read_json(path)
    if key is not None:
        if not isinstance(content, dict) or key not in content:
            raise InputError(f"{path}: expected a JSON object with a list under '{key}'")
        content = content[key]
    if not (records := validate(list[kind], content, path)):  # type: ignore[valid-type]
        raise InputError(f"{path}: holds no rows")
    return records


def refuse_repeats(ids: Iterable[str], source: object) -> None:
    if repeated := [key for key, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{source}: {len(repeated)} ids appear more than once: {list_some(repeated)}")


def find_file(folder: str | Path, name: str, depth: int = 3) -> Path | None:
    """The file of that name in a download, however its folders are nested."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return next(
        (path for level in range(depth + 1) for path in sorted(folder.glob("*/" * level + glob.escape(name)))), None
    )


def require_file(folder: str | Path, name: str) -> Path:
    if (path := find_file(folder, name)) is None:
        raise MissingFile(f"{folder}: has no {name}; check the folder and the split")
    return path
