"""Reading a user's files: text, numbers, archives, and the other files that one names."""

import contextlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from situ3d.modeling import InputError

MAX_TEXT_BYTES = 2**28
MAX_ARCHIVE_BYTES = 2**33
_MAX_EXPANSION = 200


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path.name} is missing")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path.name} is larger than the limit of 256 MiB for a text file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from None


def lines_of(text: str) -> list[list[str]]:
    """The words of each line that is neither blank nor a comment. Commas, semicolons and brackets part words too."""
    plain = text.translate(str.maketrans(",;[]", "    "))
    return [words for line in plain.splitlines() if (words := line.partition("#")[0].split())]


def numbers(text: str, name: str) -> np.ndarray:
    try:
        return np.array([word for line in lines_of(text) for word in line], dtype=float)
    except ValueError as error:
        raise InputError(f"{name} should hold only numbers ({error})") from None


def settings(text: str) -> dict[str, str]:
    """`key = value` lines, by their keys in lower case."""
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def inside(folder: Path, name: str) -> Path:
    """The file that another file names, which may not lie outside that one's folder."""
    relative = Path(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts or "\0" in name or ":" in name:
        raise InputError(f"it names {name!r}, which is outside its folder: put the file beside it, and name it so")
    return folder / relative


def check_archive(archive: zipfile.ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > MAX_ARCHIVE_BYTES or unpacked > 2**28 + _MAX_EXPANSION * packed:
        raise InputError(
            f"it unpacks to {unpacked:,} bytes, past the limit of 8 GiB and {_MAX_EXPANSION} times its size"
        )


@contextlib.contextmanager
def parsing(what: str) -> Iterator[None]:
    """Parsers fail on a damaged file with errors of every type. Users get one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"damaged, cut short or not {what} ({cause})") from None
