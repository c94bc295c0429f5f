"""How a data set is built, and the prompts that it is built with."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from situ3d.modeling import InputError
from situ3d.scans.files import read_text

from ..records import Settings, read_yaml, validate

CATEGORIES = ("object_identification", "spatial_relationships", "visual_features", "layout")
_HERE = Path(__file__).parent


class ModelSettings(Settings):
    """
    Attributes:
        name: A Hub id or a folder or, with `endpoint`, the name that the server knows it by.
        endpoint: The base URL of an OpenAI-style server.
        key_variable: The environment variable that holds its key.
        concurrency, retries: Of requests to it.
    """

    name: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    endpoint: str | None = None
    key_variable: str = "OPENAI_API_KEY"
    concurrency: int = Field(default=8, gt=0)
    retries: int = Field(default=4, ge=0)


class BuildSettings(Settings):
    """
    Attributes:
        judge: A language model. By default the writer, given no picture.
        trust_judge: Whether it filters and refines. "if-able": where it tells a view's caption from another view's.
        min_question_score: A trusted judge's questions below this mean, from 0 to 5, are dropped.
        max_views: A capture. Fewer are taken if that covers the room.
        picture_size: The longer side of the pictures that the writer gets.
        prompts: A folder whose files replace the built-in prompts of the same names.
        pictures: Put the views' pictures in the data set. They show people's homes.
        validation_share, validation_scans: The share of rooms held out, or a file that lists the scans.
    """

    writer: ModelSettings = ModelSettings()
    judge: ModelSettings | None = None
    trust_judge: Literal["if-able", "always", "never"] = "if-able"
    min_question_score: float = Field(default=2.5, ge=0, le=5)
    max_views: int = Field(default=80, gt=0, le=5000)
    questions_per_category: int = Field(default=2, ge=0, le=100)
    picture_size: int = Field(default=512, ge=64, le=4096)
    prompts: str | None = None
    pictures: bool = False
    validation_share: float = Field(default=0.1, ge=0, le=1)
    validation_scans: str | None = None
    seed: int = 0


def read_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> BuildSettings:
    """From a YAML file or a built-in config's name, with other settings on top."""
    given = {} if config is None else read_yaml(config, _HERE / "configs")
    if isinstance(given, dict):
        for key, value in overrides.items():
            given[key] = {**(given.get(key) or {}), **value} if isinstance(value, Mapping) else value
    settings: BuildSettings = validate(BuildSettings, given, config or "settings")
    return settings


def read_prompts(folder: str | None) -> dict[str, str]:
    files = {file.stem: file for file in sorted((_HERE / "prompts").glob("*.txt"))}
    if folder is not None:
        own = {file.stem.lower(): file for file in Path(folder).expanduser().iterdir() if file.suffix.lower() == ".txt"}
        if not own or not own.keys() <= files.keys():
            raise InputError(
                f"{folder}: should hold some of {', '.join(name + '.txt' for name in files)}, and no other"
            )
        files |= own
    prompts = {name: read_text(file).strip() for name, file in files.items()}
    if empty := [name for name, text in prompts.items() if not text]:
        raise InputError(f"{files[empty[0]]}: is empty")
    return prompts
