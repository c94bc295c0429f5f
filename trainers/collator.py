"""Rows to a batch for the model's `forward`."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from situ3d.modeling import Prompt, Situ3DConfig, Situ3DProcessor
from situ3d.modeling.processing_situ3d import DESCRIBE_OBJECT, DESCRIBE_VIEW, DESCRIBE_VIEW_IN_DETAIL

from .rows import Row

_FIELD_PART, _FIELD_PARTS = 16, 4  # The fewest rows in a part of a batch, and the most parts.


def to_prompt(row: Row, config: Situ3DConfig) -> Prompt:
    """The prompt that the pipeline makes for the same request, with what it should lead to."""
    first, boxes, turns = row.examples[0], row.boxes, row.quarter_turns
    answers = [example.answers[0] for example in row.examples if example.answers]
    match first.task:
        case "locate":
            return Prompt(boxes, first.situation, ground="pose", target_pose=first.pose, quarter_turns=turns)
        case "find":
            return Prompt(boxes, first.text, ground="object", target_ids=row.targets, quarter_turns=turns)
        case "describe":
            return Prompt(
                boxes, questions=[DESCRIBE_OBJECT], answers=answers, marked=row.targets[0], quarter_turns=turns
            )
        case "caption":
            task = DESCRIBE_VIEW_IN_DETAIL if first.category == "detailed" else DESCRIBE_VIEW
            return Prompt(boxes, pose=first.pose, questions=[task], answers=answers, region=first.region or True)
        case "ask":
            pose = first.pose if config.answer_from_pose or first.situation is None else None
            questions = [example.text or "" for example in row.examples]
            return Prompt(
                boxes, first.situation, pose, questions, region=first.region, answers=answers, quarter_turns=turns
            )


class Situ3DCollator:
    """`learners` says where rows go: `locate` and `find` to "field" and "anchor", the others to "language_model" and
    "pointer".
    """

    def __init__(
        self, processor: Situ3DProcessor, config: Situ3DConfig, learners: Collection[str] = ("anchor", "language_model")
    ) -> None:
        self.processor, self.config, self.learners = processor, config, learners

    def __call__(self, rows: Sequence[Row]) -> dict[str, Any]:
        prompts = [to_prompt(row, self.config) for row in rows]
        read = [prompt for prompt in prompts if ("anchor" if prompt.ground else "language_model") in self.learners]
        views = {id(p): self.processor.view(p) for p in prompts if p.ground is None or "anchor" in self.learners}
        batch: dict[str, Any] = dict(self.processor.encode(read, [views[id(p)] for p in read])) if read else {}
        if "pointer" in self.learners and (answered := [prompt for prompt in prompts if prompt.ground is None]):
            same = len(read) == len(answered) == len(prompts)
            batch["pointer_batch"] = dict(
                batch if same else self.processor.encode(answered, [views[id(p)] for p in answered])
            )
        if "field" in self.learners:
            fields = {"pose": self.config.pose_head, "object": self.config.find_head}
            groups = ([p for p in prompts if p.ground == target] for target, head in fields.items() if head == "field")
            batch["field_batches"] = [part for group in groups for part in self._encode_by_size(group)]
        return batch

    def _encode_by_size(self, prompts: list[Prompt]) -> Iterator[dict[str, Any]]:
        """In parts of like size, since a field's cost grows with the square of its largest room."""
        pairs = sorted(((p, self.processor.view(p, field=True)) for p in prompts), key=lambda pair: len(pair[1].boxes))
        step = max(_FIELD_PART, -(-len(pairs) // _FIELD_PARTS))
        for start in range(0, len(pairs), step):
            yield dict(self.processor.encode_for_field(*zip(*pairs[start : start + step], strict=True)))
