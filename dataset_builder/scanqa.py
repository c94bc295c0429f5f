"""ScanQA's files to examples."""

from pathlib import Path

from pydantic import Field

from .examples import Example
from .records import Record, read_records, refuse_repeats, require_file


class _Question(Record):
    question_id: str
    scene_id: str
    question: str
    answers: list[str] = Field(min_length=1)


def read_scanqa(folder: str | Path, split: str) -> list[Example]:
    """`ask` examples with no situation. The objects that each question is about are not passed on."""
    path = require_file(folder, f"ScanQA_v1.0_{split}.json")
    rows = read_records(path, _Question)
    refuse_repeats((row.question_id for row in rows), path)
    return [
        Example(row.question_id, row.scene_id, "ask", text=row.question, answers=tuple(row.answers)) for row in rows
    ]
