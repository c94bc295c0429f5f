"""The `situated-3d` pipeline: locate, ask, describe and find."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import torch
from transformers import GenerationConfig, Pipeline, TextStreamer

from .errors import InputError
from .field_search import search
from .files import write_into
from .layers import weights_stamp
from .pose import Pose, as_pose
from .processing_situ3d import DESCRIBE_OBJECT, DESCRIBE_VIEW, DESCRIBE_VIEW_IN_DETAIL, Prompt, View
from .results import Answer, FoundPose, Match
from .scene import Scene, as_scene

_BATCH_SIZE = 32  # Questions decoded at once.
_GROUNDING_BATCH_SIZE = 8
_MAX_POSE_DISTANCE = 50.0

Texts = str | Sequence[str]


class LargeRoomWarning(UserWarning):
    """The room has more objects than the model takes, so the least relevant were left out."""


def _is_list(value: Any) -> bool:
    """A tuple of numbers is someone's try at a pose, and is better refused as one."""
    return isinstance(value, list) or (isinstance(value, tuple) and all(isinstance(one, str | Pose) for one in value))


def _listed(value: Any, count: int | None = None, name: str = "") -> list[Any]:
    """One value or a list of them, as a list; with `count`, one for each of that many texts."""
    if not _is_list(value):
        return [value] * (1 if count is None else count)
    if count is not None and len(value) != count:
        raise InputError(f"got {len(value)} {name} for {count} texts: give one, or one for each")
    return list(value)


def _like(given: Any, results: list[Any]) -> Any:
    return results if _is_list(given) else results[0]


class _Streamer(TextStreamer):
    def __init__(self, tokenizer: Any, on_text: Callable[[str], object]) -> None:
        super().__init__(tokenizer, skip_prompt=True, skip_special_tokens=True)
        self._on_text, self._so_far = on_text, ""

    def on_finalized_text(self, text: str, stream_end: bool = False) -> None:
        self._so_far += text
        if text.strip():
            self._on_text(self._so_far.strip())


class Situ3DPipeline(Pipeline):
    """Each method takes one text, or a list of texts for a list of results. A scene may be a layout's content.

    Calling the pipeline with `{"scene": ..., "question": ..., "situation": ..., "pose": ...}` is `ask` or, with no
    question, `locate`, and gives the result as a dict.
    """

    _last_found: tuple[Scene, Any, list[FoundPose]] | None = None
    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    @overload
    def locate(self, scene: Scene, text: str, *, head: Literal["field", "anchor"] | None = None) -> FoundPose: ...
    @overload
    def locate(
        self, scene: Scene, text: list[str], *, head: Literal["field", "anchor"] | None = None
    ) -> list[FoundPose]: ...
    @torch.no_grad()
    def locate(self, scene: Scene, text: Texts, *, head: Literal["field", "anchor"] | None = None) -> Any:
        """The pose that a situation describes. `head="anchor"` uses the paper's head in place of the field."""
        scene, head = as_scene(scene), head or self.model.config.pose_head
        if head not in {"anchor", self.model.config.pose_head}:
            raise InputError(f"head must be 'anchor' or, on a model that has one, 'field'; got {head!r}")
        prompts = [self._prompt(scene, {"situation": [one]}, situation=one, ground="pose") for one in _listed(text)]
        if head == "field":
            return _like(text, [self._search_field(prompt).of(scene) for prompt in prompts])
        poses = []
        for view, output, row in self._ground(prompts):
            x, y, _, yaw = output.poses[row].tolist()
            pose = Pose((x, y, 0.0), yaw).moved(view.frame.yaw, view.frame.position)
            poses.append(FoundPose(pose.position, pose.yaw, float(output.pose_confidence[row])).of(scene))
        return _like(text, poses)

    def ask(
        self,
        scene: Scene,
        question: Texts,
        *,
        situation: str | Sequence[str | None] | None = None,
        pose: Pose | Sequence[Pose | None] | None = None,
        region: Sequence[int] = (),
        locate: bool = True,
        **generation: Any,
    ) -> Any:
        """An `Answer`, from `pose` if given, else from the pose found for `situation`, else about the room as a whole.

        `region` limits what the model is given to the objects with those ids, and `locate=False` answers from the
        situation's words alone. `on_text` is called with the answer so far as it is written. Other keywords, such as
        `num_beams` and `max_new_tokens`, go to `generate`.
        """
        scene, questions = as_scene(scene), _listed(question)
        situations, given = _listed(situation, len(questions), "situations"), _listed(pose, len(questions), "poses")
        given = list(map(as_pose, given))
        for one in questions:
            self.processor.tokenize(one, "question")
        poses = self._poses(scene, situations if locate else [None] * len(given), given)
        groups = defaultdict(list)
        for index, key in enumerate(zip(situations, poses, strict=True)):
            groups[(*key, given[index] is not None or self.model.config.answer_from_pose)].append(index)
        prompts, order = [], []
        for (words, place, use_pose), members in groups.items():
            for start in range(0, len(members), _BATCH_SIZE):
                order += (part := members[start : start + _BATCH_SIZE])
                asked = [questions[index] for index in part]
                texts = {"question": asked, "situation": [] if words is None else [words]}
                fields = {"situation": words, "pose": place if use_pose else None, "questions": asked}
                prompts.append(self._prompt(scene, texts, region=[scene.object(one).id for one in region], **fields))
        answers = dict(zip(order, self._generate(prompts, generation), strict=True))
        return _like(question, [Answer(answers[index], place).of(scene) for index, place in enumerate(poses)])

    def describe(
        self,
        scene: Scene,
        *,
        pose: Pose | Sequence[Pose | None] | None = None,
        situation: Texts | None = None,
        object_id: int | Sequence[int] | None = None,
        detailed: bool = False,
        region: Sequence[int] = (),
        **generation: Any,
    ) -> Any:
        """An `Answer` that describes one object, or what is in view from a pose or a situation.

        With none of the three it describes the view from the middle of the room. `region` gives the ids of the objects
        in view, where they are known.
        """
        if sum(value is not None for value in (pose, situation, object_id)) > 1:
            raise InputError("describe takes one of a pose, a situation and an object id")
        given = next((value for value in (object_id, pose, situation) if value is not None), None)
        room = self._prompt(scene := as_scene(scene), {})
        if object_id is not None:
            marks = [scene.object(one).id for one in _listed(object_id)]
            prompts = [replace(room, questions=[DESCRIBE_OBJECT], marked=mark) for mark in marks]
        else:
            count = len(_listed(given))
            poses = self._poses(scene, _listed(situation, count), list(map(as_pose, _listed(pose, count))))
            task = DESCRIBE_VIEW_IN_DETAIL if detailed else DESCRIBE_VIEW
            middle, seen = None if region else scene.boxes.room_frame[0], [scene.object(one).id for one in region]
            prompts = [replace(room, pose=place or middle, questions=[task], region=seen or True) for place in poses]
        texts = self._generate(prompts, generation)
        return _like(given, [Answer(text, prompt.pose).of(scene) for text, prompt in zip(texts, prompts, strict=True)])

    @torch.no_grad()
    def find(self, scene: Scene, text: Texts) -> Any:
        """The room's objects as `Match`es to a description, best first."""
        scene = as_scene(scene)
        prompts = [self._prompt(scene, {"description": [one]}, situation=one, ground="object") for one in _listed(text)]
        if (field := self.model.object_field) is None:
            scored = [(view, output.object_logits[row]) for view, output, row in self._ground(prompts)]
        else:
            reads = (self._read([field], prompt) for prompt in prompts)
            scored = [(view, field.score_objects(readings[0], rooms)[0]) for view, readings, rooms in reads]
        objects, results = {item.id: item for item in scene.objects}, []
        for view, logits in scored:
            chances = zip(view.boxes.ids.tolist(), logits[: len(view.boxes)].softmax(-1).tolist(), strict=True)
            ranked = sorted(chances, key=lambda pair: (-pair[1], pair[0]))
            results.append(
                [Match(i, p, objects[i].label, objects[i].center, objects[i].size).of(scene) for i, p in ranked]
            )
        return _like(text, results)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """Write a whole checkpoint, which the Auto classes and `transformers.pipeline` load."""
        self.model.save_pretrained(save_directory, **kwargs)
        write_into(Path(save_directory), self.processor.save_pretrained)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Publish that, with its card. A new repository is private unless `private` is false."""
        url: str = self.model.push_to_hub(repo_id, processor=self.processor, **options)
        return url

    def _prompt(self, scene: Scene, texts: dict[str, list[str]], **fields: Any) -> Prompt:
        """Check the texts and, in a large room, measure which objects they name."""
        words = [i for name, group in texts.items() for text in group for i in self.processor.tokenize(text, name)]
        if not words or len(scene.objects) <= min(self.processor.max_objects, self.processor.max_field_objects):
            return Prompt(scene.boxes, **fields)
        with torch.no_grad():
            said, names = (
                self.model.phrase_directions(torch.as_tensor(ids, device=self.device))
                for ids in ([[word] for word in set(words)], self.processor.label_ids(scene.boxes.labels))
            )
        return Prompt(scene.boxes, named=((names @ said.T).amax(1) * 2.5 - 0.5).clamp(0, 1).cpu().numpy(), **fields)

    def _poses(self, scene: Scene, situations: list[str | None], given: list[Pose | None]) -> list[Pose | None]:
        """The given poses, with each missing one found from its situation."""
        boxes = self._prompt(scene, {"situation": [text for text in situations if text is not None]}).boxes
        for pose in given:
            if pose is not None and (gap := boxes.gaps(pose.position).min()) > _MAX_POSE_DISTANCE:
                raise InputError(
                    f"the pose is {gap:.0f} m from the nearest object: give it in the room's frame, in metres"
                )
        pairs = list(zip(situations, given, strict=True))
        unknown = list({text: None for text, pose in pairs if pose is None and text is not None})
        key = (unknown, weights_stamp(self.model.parameters()), repr(vars(self.model.config)))
        if (last := self._last_found) is None or last[0] is not scene or last[1] != key:  # Questions come in runs.
            last = self._last_found = (scene, key, self.locate(scene, unknown))
        found: dict[str | None, Pose] = dict(zip(unknown, last[2], strict=True))
        return [pose or found.get(text) for text, pose in pairs]

    def _view(self, prompt: Prompt, *, field: bool = False) -> View:
        view = self.processor.view(prompt, field=field)
        if view.left_out:
            message = f"the room has {len(prompt.boxes)} objects; the model reads the {len(view.boxes)} most relevant"
            warnings.warn(message, LargeRoomWarning, stacklevel=2)
        return view

    def _read(self, fields: Any, prompt: Prompt) -> tuple[Any, ...]:
        view = self._view(prompt, field=True)
        inputs = self.processor.encode_for_field([prompt], [view]).to(self.device)
        return view, *self.model.read_with_fields(fields, **inputs)

    def _search_field(self, prompt: Prompt) -> FoundPose:
        view, readings, rooms = self._read(self.model.pose_fields, prompt)
        return search(self.model.pose_fields, readings, rooms, view.frame, self.model.config.field_temperature)

    def _ground(self, prompts: list[Prompt]) -> list[tuple[View, Any, int]]:
        """For each prompt that ends in [GRD]: its view, its batch's output and its row there."""
        results = []
        for start in range(0, len(prompts), _GROUNDING_BATCH_SIZE):
            batch = prompts[start : start + _GROUNDING_BATCH_SIZE]
            views = [self._view(prompt) for prompt in batch]
            output = self.model(**self.processor.encode(batch, views).to(self.device))
            results += [(view, output, row) for row, view in enumerate(views)]
        return results

    def _generate(self, prompts: list[Prompt], generation: dict[str, Any]) -> list[str]:
        if on_text := generation.pop("on_text", None):
            if sum(len(prompt.questions) for prompt in prompts) != 1:
                raise InputError("on_text follows one answer, so give one text")
            generation["num_beams"] = 1
        streamer = on_text and _Streamer(self.processor.tokenizer, on_text)
        if unknown := sorted(generation.keys() - vars(GenerationConfig()).keys()):
            raise InputError(
                f"unknown keyword {', '.join(unknown)}: it is neither this method's nor a setting of generate"
            )
        batches: list[list[Prompt]] = []
        for prompt in prompts:
            if not batches or sum(len(one.questions) for one in (*batches[-1], prompt)) > _BATCH_SIZE:
                batches.append([])
            batches[-1].append(prompt)
        texts, tokenizer = [], self.processor.tokenizer
        for batch in batches:
            inputs = self.processor.encode(batch, [self._view(prompt) for prompt in batch]).to(self.device)
            tokens = self.model.generate(
                **inputs, streamer=streamer, **{"eos_token_id": tokenizer.eos_token_id, **generation}
            )
            texts += [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]
        return texts

    def _sanitize_parameters(self, **generation: Any) -> tuple[dict[str, Any], ...]:
        return {}, generation, {}

    def preprocess(self, request: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(request, dict) or "scene" not in request:
            raise InputError("expected a dict with a 'scene', and a 'question' or a 'situation'")
        return request

    def _forward(self, request: dict[str, Any], **generation: Any) -> Any:
        scene, situation = request["scene"], request.get("situation")
        if "question" not in request:
            return self.locate(scene, situation or "")
        return self.ask(scene, request["question"], situation=situation, pose=request.get("pose"), **generation)

    def postprocess(self, result: Any) -> Any:
        return _like(result, [one.to_dict() for one in _listed(result)])
