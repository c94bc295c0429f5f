"""Runs a build: one shard a capture, here or on a cluster through datatrove."""

import importlib.util
import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch

from situ3d.modeling import InputError
from situ3d.modeling.errors import list_some
from situ3d.scans.json_files import read_json
from situ3d.scans.levelling import Scale, Up

from ..view_dataset import REPORT
from .output import split_scans, write_dataset
from .rooms import source_name
from .settings import BuildSettings, read_prompts
from .shards import WORK, Job
from .writers import Writer

PathLike = str | os.PathLike[str]


def build(
    captures: Sequence[PathLike],
    out: PathLike,
    settings: BuildSettings | None = None,
    *,
    labels: PathLike | None = None,
    up: Up | None = None,
    scale: Scale | None = None,
    workers: int = 1,
    executor: Literal["local", "slurm", "ray"] = "local",
    executor_options: Mapping[str, Any] | None = None,
    writer: Writer | None = None,
    judge: Writer | None = None,
) -> dict[str, Any]:
    """Write View2Cap and ViewQA to `out`, and return the report. Run again, it resumes and redoes only what changed.

    Args:
        captures: RGB-D captures, or meshes and clouds to render walks through.
        labels: A layout with the true objects or, for several captures, a folder of `<name>.json`.
        executor_options: For datatrove's executor, such as Slurm's `time` and `partition`.
        writer, judge: Your own models. `settings.writer.name` and `settings.judge.name` then name them.
    """
    settings, out = settings or BuildSettings(), Path(out).expanduser().resolve()
    sources = [
        Path(one).expanduser().absolute() for one in ([captures] if isinstance(captures, str | Path) else captures)
    ]
    labels = None if labels is None else Path(labels).expanduser().absolute()
    _check(sources, out, labels)
    split_scans([], settings)  # So that a missing list of scans stops the run now.
    job = Job(sources, out, settings, read_prompts(settings.prompts), labels, {"up": up, "scale": scale}, writer, judge)
    (out / WORK).mkdir(parents=True, exist_ok=True)
    if executor == "local" and min(workers, len(sources)) == 1:
        for number, source in enumerate(sources, 1):
            print(f"Capture {number} of {len(sources)}: {source_name(source)}", file=sys.stderr)
            job.build_shard(source)
        return write_dataset(job)

    if executor == "ray" and not importlib.util.find_spec("ray"):
        raise InputError("the ray executor needs Ray: run `pip install ray`")
    from datatrove import executor as executors

    kind = getattr(executors, f"{executor.capitalize()}PipelineExecutor")
    threads = max(1, torch.get_num_threads() // workers) if executor == "local" else None
    options = {"skip_completed": False, **(executor_options or {})}
    first = options | {"logging_dir": str(out / WORK / "logs")} | ({"start_method": "spawn"} if threads else {})
    try:
        shards = kind([partial(_build_one, job, threads)], tasks=len(sources), workers=workers, **first)
    except TypeError as error:
        raise InputError(f"cannot set up the {executor} executor: {error}") from None
    if executor != "slurm":
        shards.run()
        return write_dataset(job)
    last = options | {"depends": shards, "run_on_dependency_fail": True, "logging_dir": str(out / WORK / "last-logs")}
    kind([partial(_finish, job)], tasks=1, **last).run()
    return {"submitted": len(sources)}


def _build_one(job: Job, threads: int | None, _: Any, rank: int, world_size: int) -> None:
    torch.set_num_threads(threads or torch.get_num_threads())
    job.build_shard(job.sources[rank])


def _finish(job: Job, *_: Any) -> None:
    write_dataset(job)


def _check(sources: list[Path], out: Path, labels: Path | None) -> None:
    if missing := [path for path in (*sources, labels) if path and not path.exists()]:
        raise InputError(f"{list_some(missing)}: no such file or folder")
    names = Counter(source_name(source) for source in sources)
    if not names or names.most_common(1)[0][1] > 1:
        raise InputError(f"captures need names of their own, got {list_some([*names.elements()]) or 'none'}")
    if labels and labels.is_file() and len(sources) > 1:
        raise InputError("several captures need a folder of labels, with one <name>.json each")
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / WORK).is_dir()):
        raise InputError(f"{out} already holds other files: choose a new folder")
    if (out / REPORT).is_file() and (lost := sorted(read_json(out / REPORT)["captures"].keys() - names.keys())):
        raise InputError(
            f"{out} holds {list_some(lost)}, which this would drop: name those too, or choose a new folder"
        )
