"""One self-contained page on a built data set: its statistics, plots and sample views."""

import base64
import io
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment
from matplotlib import colormaps
from matplotlib.figure import Figure

from .dataset_builder.statistics import Statistics
from .dataset_builder.view_dataset import read_dataset_scenes, read_table, row_pose, stored_points
from .modeling import InputError
from .modeling.files import write_whole

_SAMPLES, _BARS = 12, 14
_MARK = "<!-- situ3d stats -->"


def _data_url(content: bytes | Figure) -> str:
    if isinstance(content, bytes):
        return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"
    content.savefig(saved := io.BytesIO(), format="png", dpi=90)
    return f"data:image/png;base64,{base64.b64encode(saved.getvalue()).decode()}"


def _plots(statistics: Statistics) -> Figure:
    figure, types = Figure(figsize=(13, 8), layout="constrained"), statistics.answers_by_type()
    *bars, stacks = figure.subplots(2, 3).ravel()
    counts = {
        "Words of the captions (Figure 5a)": statistics.caption_words(),
        "Questions' first words (5b)": statistics.question_prefixes(),
        "Types of answer (6a)": Counter({name: answers.total() for name, answers in types.items()}),
        "Other answers (6b)": types["other"],
        "Objects as answers (6c)": types["object"],
    }
    for axes, (title, counter) in zip(bars, counts.items(), strict=True):
        common = counter.most_common(_BARS)[::-1]
        axes.barh(range(len(common)), [count for _, count in common], color="#4c86d6")
        axes.set_yticks(range(len(common)), [text[:24] for text, _ in common], parse_math=False)
        axes.set_title(title)
    groups = statistics.answers_by_first_word()
    for place, answers in enumerate(groups.values()):
        bottom = 0.0
        for rank, (text, count) in enumerate(answers.most_common(10)):
            stacks.bar(place, share := count / answers.total(), bottom=bottom, color=colormaps["Set3"](rank))
            if share > 0.04:
                stacks.text(place, bottom + share / 2, text[:9], ha="center", va="center", fontsize=7, parse_math=False)
            bottom += share
    stacks.set(xticks=range(len(groups)), xticklabels=list(groups), title="Answers by the question's first word (7)")
    return figure


def _region(points: np.ndarray, colors: np.ndarray, row: dict[str, Any]) -> Figure:
    """From above, with the visible points in colour."""
    figure, pose, seen = Figure(figsize=(3.4, 3.4), layout="constrained"), row_pose(row), row["point_indices"]
    axes = figure.subplots()
    axes.scatter(points[::3, 0], points[::3, 1], s=1, color="0.88", linewidths=0)
    axes.scatter(points[seen, 0], points[seen, 1], s=3, c=colors[seen] / 255, linewidths=0)
    axes.arrow(*pose.position[:2], *np.multiply(pose.forward[:2], 0.5), width=0.07, color="#0b62d6")
    axes.set(aspect="equal", xticks=[], yticks=[])
    return figure


def write_dataset_page(folder: Path, page: Path) -> dict[str, tuple[float, float, float]]:
    """Returns Table 1: for each statistic, this data set's value, SQA3D's and the paper's."""
    if page.exists() and not page.read_bytes().startswith(_MARK.encode()):
        raise InputError(f"{page} already exists and is not such a page: choose another name")
    statistics, index = Statistics(folder), read_table(folder, "view2cap", columns=["scene_id", "frame"]).to_pylist()
    views = []
    for key in index[:: len(index) // (_SAMPLES + 1) + 1]:
        own = [(column, "=", value) for column, value in key.items()]
        row, *_ = read_table(folder, "view2cap", filters=own).to_pylist()
        region = _region(*stored_points(read_dataset_scenes(folder, [row["scene_id"]])[row["scene_id"]]), row)
        pictures = [*([row["picture"]["bytes"]] if row.get("picture") else []), region]
        views.append(
            row
            | {"pictures": map(_data_url, pictures), "questions": read_table(folder, "viewqa", filters=own).to_pylist()}
        )
    template = Environment(autoescape=True).from_string(Path(__file__).with_suffix(".html").read_text())
    text = template.render(
        name=folder.resolve().name, table=statistics.table, plots=_data_url(_plots(statistics)), views=views
    )
    write_whole(page, lambda partial: partial.write_text(text, encoding="utf-8"))
    return statistics.table
