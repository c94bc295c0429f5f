"""Writing that a kill or a full disk cannot leave half done."""

import tempfile
from collections.abc import Callable
from pathlib import Path


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Make a file or a folder under another name, and then put it in `path`'s place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        write(partial := Path(scratch, path.name))
        if path.is_dir() and partial.is_dir():
            path.rename(Path(scratch, ".replaced"))
        partial.replace(path)


def write_into(folder: Path, write: Callable[[Path], object], *, stale: str | None = None) -> None:
    """The same for some files of a folder, which replace their namesakes, and those that match `stale`, at the end."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial.") as scratch:
        write(Path(scratch))
        replaced = [file for file in (folder.glob(stale) if stale else ()) if not Path(scratch, file.name).exists()]
        for file in [file for file in Path(scratch).rglob("*") if file.is_file()]:
            (target := folder / file.relative_to(scratch)).parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        for file in replaced:
            file.unlink()
