"""JSON and JSON Lines, with errors that name the file."""

import json
import os
from pathlib import Path
from typing import Any

from situ3d.modeling import InputError

MAX_JSON_BYTES = 2**30


def read_json(path: str | os.PathLike[str]) -> Any:
    """The file's value; for a `.jsonl` file, the list of its lines' values."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 GiB for a JSON file")
    if path.suffix.lower() != ".jsonl":
        return _parse(path.read_bytes(), str(path))
    lines = enumerate(path.read_bytes().splitlines(), 1)
    return [_parse(line, f"{path}, line {number}") for number, line in lines if line.strip()]


def _parse(data: bytes, where: str) -> Any:
    try:
        return json.loads(data)
    except UnicodeDecodeError:
        raise InputError(f"{where}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON ({error})") from None
