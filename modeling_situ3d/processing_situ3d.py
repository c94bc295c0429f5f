"""From rooms and texts to the model's tensors."""

import hashlib
import math
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from transformers import BatchFeature, PreTrainedTokenizerBase, ProcessorMixin

from .boxes import Boxes
from .errors import InputError
from .hub import add_remote_code, upload
from .packing import GROUND, IGNORED, OBJECT, PADDING_SEGMENT, QUESTION, SITUATION, PackedRow
from .pose import Pose, as_pose
from .room_tensors import object_points, object_tallies, object_traits, pad, pose_in_frame
from .scene import Scene, as_scene
from .selection import keep_relevant

DESCRIBE_VIEW = "Describe what I see."
DESCRIBE_VIEW_IN_DETAIL = "Describe what I see in detail."
DESCRIBE_OBJECT = "Describe the marked object."
_GROUNDING_TASKS = {"pose": "Where am I?", "object": "Which object is it?"}
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_MAX_CHARACTERS_A_TOKEN = 32
_MAX_LABEL_TOKENS = 8


@dataclass(frozen=True)
class Prompt:
    """One row of a batch: a room, and what is asked about it.

    Attributes:
        situation: Where the observer is or, when `ground` is "object", the description of the object to find.
        pose: With one, the objects are given as seen from it.
        questions: Each is answered as if it were alone.
        ground: Ends the row with [GRD], in place of questions.
        region: Give only the objects with these ids or, if true, those that `pose` sees.
        marked: The id of the object to describe.
        named: [N], how closely the texts name each object. Used when the room is too large.
        quarter_turns: Turns the room's frame, as augmentation.
        answers, target_pose, target_ids: What training should produce.
    """

    boxes: Boxes
    situation: str | None = None
    pose: Pose | None = None
    questions: Sequence[str] = ()
    ground: Literal["pose", "object"] | None = None
    region: bool | Sequence[int] = False
    marked: int | None = None
    named: np.ndarray | None = None
    quarter_turns: int = 0
    answers: Sequence[str] = ()
    target_pose: Pose | None = None
    target_ids: Sequence[int] = ()


@dataclass(frozen=True)
class View:
    """The objects of a prompt that the model is given."""

    boxes: Boxes  # In `frame`.
    frame: Pose  # In the scene's frame, and on its floor.
    solid: np.ndarray
    half_extents: np.ndarray
    left_out: int


class Situ3DProcessor(ProcessorMixin):
    """
    Args:
        max_objects: Of a larger room, the language model gets the most relevant. The paper takes 60.
        max_field_objects: The same for the fields.
        max_text_tokens: A longer text is refused.
        num_points: Points an object for the point encoder. The paper takes 1,024.
        objects_first: Put the objects before the situation when answering. The paper puts them after.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        max_objects: int = 128,
        max_field_objects: int = 512,
        max_text_tokens: int = 256,
        num_points: int = 256,
        objects_first: bool = True,
        **kwargs: Any,
    ) -> None:
        self.max_objects, self.max_field_objects, self.max_text_tokens = max_objects, max_field_objects, max_text_tokens
        self.num_points, self.objects_first = num_points, objects_first
        for name in ("max_objects", "max_field_objects", "max_text_tokens", "num_points"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be positive, got {getattr(self, name)}")
        super().__init__(tokenizer, **kwargs)

    def __call__(
        self,
        scene: Scene | Any,
        text: str | Sequence[str],
        situation: str | None = None,
        pose: Pose | None = None,
        return_tensors: Literal["pt"] = "pt",
    ) -> BatchFeature:
        """Inputs to `generate` for one or more questions about a room."""
        questions = [text] if isinstance(text, str) else list(text)
        return self.encode([Prompt(as_scene(scene).boxes, situation, as_pose(pose), questions)])

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> Any:
        saved = super().save_pretrained(save_directory, **kwargs)
        add_remote_code(Path(save_directory, "processor_config.json"))
        return saved

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """A new repository is private unless `private` is false."""
        return upload(repo_id, lambda folder, _: self.save_pretrained(folder), **options)

    def tokenize(self, text: str, name: str = "text") -> list[int]:
        """A user's text as tokens. Its case and spacing make no difference, and special tokens in it stay text."""
        if not isinstance(text, str):
            raise InputError(f"the {name} must be a string, got {type(text).__name__}")
        too_long = InputError(f"the {name} is longer than the limit of {self.max_text_tokens} tokens")
        if len(text) > self.max_text_tokens * _MAX_CHARACTERS_A_TOKEN:
            raise too_long
        words = unicodedata.normalize("NFKC", text).translate(_PLAIN_QUOTES).lower().split()
        plain = " ".join("".join(filter(str.isprintable, word)) for word in words).strip()
        if not plain:
            raise InputError(f"the {name} is empty")
        if len(ids := self._ids(" " + plain)) > self.max_text_tokens:
            raise too_long
        return ids

    def _ids(self, text: str) -> list[int]:
        return _cached_ids(self.tokenizer, text)

    def label_ids(self, labels: np.ndarray) -> np.ndarray:
        """[N, L] tokens, padded with -1."""
        names = [self._ids(" " + label)[:_MAX_LABEL_TOKENS] if label else [] for label in labels]
        longest = max(1, *map(len, names))
        return np.array([name + [-1] * (longest - len(name)) for name in names])

    def view(self, prompt: Prompt, *, field: bool = False) -> View:
        """Choose a prompt's objects and put them in the observer's frame or, with no pose, in the room's own."""
        room, pose = prompt.boxes, prompt.pose
        frame, half_extents = room.room_frame
        frame = Pose(frame.position, frame.yaw + prompt.quarter_turns * math.pi / 2)
        # The fields weigh weak and repeated proposals by their scores. To the language model they are only noise.
        given, near = room.solid | (field or prompt.ground == "object"), None
        if pose is not None:
            frame, near = Pose((*pose.position[:2], room.floor_height), pose.yaw), pose.position
        if prompt.region:
            given &= room.visible_from(pose or frame) if prompt.region is True else np.isin(room.ids, prompt.region)
            given[np.argmin(np.where(room.solid, room.gaps(frame.position), np.inf))] |= not given.any()
        # A marked object or a training target is always kept, with what is around it.
        needed = np.isin(room.ids, prompt.target_ids) | (room.ids == prompt.marked)
        if needed.any():
            given |= needed
            near = tuple(room.centers[needed][0])
        elif prompt.target_pose is not None:
            near = prompt.target_pose.position
        named = np.maximum(0 if prompt.named is None else prompt.named, 100.0 * needed)
        limit = self.max_field_objects if field else self.max_objects
        kept = keep_relevant(room[given], limit, named=named[given], near=near)
        solid = room.solid[np.isin(room.ids, kept.ids)]
        half_extents = half_extents[::-1] if prompt.quarter_turns % 2 else half_extents
        return View(kept.seen_from(frame), frame, solid, half_extents, int(given.sum()) - len(kept))

    def encode(self, prompts: Sequence[Prompt], views: Sequence[View] | None = None) -> BatchFeature:
        """Inputs to the model's `forward` and `generate`."""
        views = views or [self.view(prompt) for prompt in prompts]
        rows = [self._pack(prompt, len(view.boxes)) for prompt, view in zip(prompts, views, strict=True)]
        data = self._rooms(prompts, views)
        fills = {"input_ids": 0, "token_types": 0, "position_ids": 0, "segment_ids": PADDING_SEGMENT}
        if any(prompt.answers for prompt in prompts):
            fills["labels"] = IGNORED
        data |= {name: pad([getattr(row, name) for row in rows], fill, torch.long) for name, fill in fills.items()}
        data["tallies"] = pad([object_tallies(view.boxes, view.solid) for view in views], 0, torch.long)
        data["posed"] = torch.tensor([prompt.pose is not None for prompt in prompts])
        data["marked"] = pad([v.boxes.ids == p.marked for p, v in zip(prompts, views, strict=True)], 0, torch.bool)
        # Points are given square to the room and not to the observer, so that an object is encoded once.
        pairs = zip(prompts, views, strict=True)
        square = (view.boxes.moved(view.frame.yaw - prompt.boxes.room_frame[0].yaw) for prompt, view in pairs)
        if clouds := [cloud for boxes in square for cloud in object_points(boxes, self.num_points)]:
            digests = (hashlib.sha1((cloud.round(4) + 0).tobytes()).digest()[:7] for cloud in clouds)
            data["points"] = torch.from_numpy(np.stack(clouds))
            data["point_keys"] = torch.tensor([int.from_bytes(digest) for digest in digests])
            data["has_points"] = pad([[cloud is not None for cloud in v.boxes.points] for v in views], 0, torch.bool)
        return BatchFeature(data)

    def encode_for_field(self, prompts: Sequence[Prompt], views: Sequence[View] | None = None) -> BatchFeature:
        """Inputs to the model's `read_with_fields`."""
        views = views or [self.view(prompt, field=True) for prompt in prompts]
        words = [self.tokenize(prompt.situation or "", "situation") for prompt in prompts]
        return BatchFeature({"word_ids": pad(words, -1, torch.long), **self._rooms(prompts, views)})

    def _pack(self, prompt: Prompt, num_objects: int) -> PackedRow:
        row = PackedRow()
        row.add([self.tokenizer.eos_token_id if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id])
        # The heads read the objects' states, so for them the objects must come after the text.
        objects_first = self.objects_first and prompt.ground is None
        if objects_first:
            row.add([0] * num_objects, OBJECT)
        if prompt.situation is not None:
            row.add(self._ids("\nSituation:"))
            row.add(self.tokenize(prompt.situation, "situation"), SITUATION)
        if not objects_first:
            row.add([0] * num_objects, OBJECT)
        if prompt.ground is not None:
            row.add(self._ids("\n" + _GROUNDING_TASKS[prompt.ground]))
            row.add([0], GROUND)
        else:
            row.add(self._ids("\nQuestion:"))
        for index, question in enumerate(prompt.questions):
            row.next_turn()
            row.add(self.tokenize(question, "question"), QUESTION)
            row.add(self._ids(" ->"))
            if prompt.answers:
                row.add([*self._ids(" " + prompt.answers[index]), self.tokenizer.eos_token_id], answer=True)
        return row

    def _rooms(self, prompts: Sequence[Prompt], views: Sequence[View]) -> dict[str, Tensor]:
        rooms = [view.boxes for view in views]
        data = {
            "boxes": pad([np.column_stack([b.centers, b.sizes, b.yaws]) for b in rooms], 0, torch.float32),
            "traits": pad([object_traits(view.boxes, view.solid) for view in views], 0, torch.float32),
            "label_ids": pad([self.label_ids(boxes.labels) for boxes in rooms], -1, torch.long),
            "mask": pad([np.ones(len(boxes)) for boxes in rooms], 0, torch.bool),
            "half_extents": pad([view.half_extents for view in views], 0, torch.float32),
        }
        pairs = list(zip(prompts, views, strict=True))
        if any(prompt.target_pose for prompt in prompts):
            poses = [p.target_pose and pose_in_frame(p.target_pose, view.frame) for p, view in pairs]
            targets = [(*pose.position[:2], 0.0, pose.yaw) if pose else (math.nan,) * 4 for pose in poses]
            data["target_poses"] = torch.tensor(targets)
        if any(len(prompt.target_ids) for prompt in prompts):
            data["target_objects"] = pad([np.isin(v.boxes.ids, p.target_ids) for p, v in pairs], 0, torch.bool)
        return data


@lru_cache(maxsize=2**16)
def _cached_ids(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    """Names and markers recur in every row. Callers must not change the list."""
    return tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
