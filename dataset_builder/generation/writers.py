"""The models that write and judge texts, behind one small protocol."""

import base64
import io
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import torch
import transformers
from PIL import Image

from situ3d.modeling import InputError
from situ3d.modeling.fast_linear import fast_linear_layers

from .settings import ModelSettings

_BATCH_SIZE = 24
Keep = Callable[[dict[int, str]], None]


@dataclass(frozen=True)
class Request:
    """
    Attributes:
        opening: Words that the reply should begin with. Small models need it to stay on the task.
        score: The reply should be a number from 0 to 5. A local model gives the mean under its chances of each digit.
    """

    prompt: str
    max_tokens: int
    opening: str = ""
    score: bool = False


class Writer(Protocol):
    def write(self, requests: Sequence[Request], picture: Image.Image | None) -> list[str]:
        """One whole reply for each request, its opening included. All are about the same picture, if there is one."""


class ModelFailure(InputError):
    """The model cannot be reached at all, so no other capture would fare better."""


def make_writer(settings: ModelSettings) -> Writer:
    return LocalWriter(settings.name) if settings.endpoint is None else EndpointWriter(settings)


def jpeg_bytes(picture: Image.Image) -> bytes:
    """Of a copy, since saving changes an image's state and several threads may hold it."""
    picture.copy().save(content := io.BytesIO(), "jpeg", quality=90)
    return content.getvalue()


class LocalWriter:
    """Any chat model of transformers, greedily. A picture is encoded once, and its requests are decoded together."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._read: tuple[Image.Image | None, list[int], Any] = (None, [], None)

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The model, and its processor or tokenizer."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        try:
            config = transformers.AutoConfig.from_pretrained(self.name)
            sees = hasattr(config, "vision_config")
            kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
            dtype = "auto" if device.type == "cuda" else torch.float32
            model = kind.from_pretrained(self.name, dtype=dtype, use_safetensors=True).to(device)
            if config.model_type not in ("smolvlm", "idefics3"):
                return model, transformers.AutoProcessor.from_pretrained(self.name)
            # SmolVLM's own processor needs torchvision, for videos. Splitting a picture costs six times the time.
            return model, transformers.Idefics3Processor.from_pretrained(self.name, do_image_splitting=False)
        except (OSError, ValueError, ImportError) as error:
            cause = " ".join(str(error).split())[:150]
            raise ModelFailure(
                f"cannot load {self.name} ({cause}); when online, run `hf download {self.name}`"
            ) from error

    def chat(self, request: Request, with_picture: bool) -> str:
        processor = self.loaded[1]
        tokenizer = getattr(processor, "tokenizer", processor)
        special = "|".join(map(re.escape, tokenizer.get_added_vocab())) or "$^"
        prompt, opening = (re.sub(special, " ", text) for text in (request.prompt, request.opening))
        parts = [{"type": "image"}] * with_picture + [{"type": "text", "text": prompt}]
        message = {"role": "user", "content": prompt if processor is tokenizer else parts}
        text: str = processor.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
        return text + " " * (bool(opening or request.score) and not text[-1].isspace()) + opening

    @torch.no_grad()
    def _read_picture(self, picture: Image.Image, text: str) -> tuple[list[int], Any]:
        """The tokens up to the picture's end as the tokenizer alone gives them, and the cache that they leave."""
        if self._read[0] is not picture:
            model, processor = self.loaded
            if not hasattr(processor, "tokenizer"):
                raise ModelFailure(f"{self.name} reads no pictures, so it can judge but not write")
            inputs = processor(text=[text], images=[[picture]], add_special_tokens=False, return_tensors="pt")
            plain = processor.tokenizer.encode(text, add_special_tokens=False)
            after = len(plain) - plain.index(processor.image_token_id) - 1
            for key in inputs.keys() & {"input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids"}:
                inputs[key] = inputs[key][:, :-after]
            cache = model(**inputs.to(model.device, model.dtype), use_cache=True, logits_to_keep=1).cache
            self._read = (picture, plain[:-after], [(keys, values) for keys, values, _ in cache])
        return self._read[1:]

    def write(self, requests: Sequence[Request], picture: Image.Image | None) -> list[str]:
        tokenizer = getattr(self.loaded[1], "tokenizer", self.loaded[1])
        texts = [self.chat(request, picture is not None) for request in requests]
        with fast_linear_layers(self.loaded[0]):
            shared, cache = ([], []) if picture is None else self._read_picture(picture, texts[0])
            rows = [tokenizer.encode(text, add_special_tokens=False)[len(shared) :] for text in texts]
            written = []
            for start in range(0, len(rows), _BATCH_SIZE):
                written += self._decode(requests[start : start + _BATCH_SIZE], rows[start : start + _BATCH_SIZE], cache)
        replies = tokenizer.batch_decode(written, skip_special_tokens=True)
        return [(request.opening + reply).strip() for request, reply in zip(requests, replies, strict=True)]

    @torch.no_grad()
    def _decode(self, requests: Sequence[Request], rows: list[list[int]], prefix: Any) -> list[list[int]]:
        """`generate` would carry every row until the longest ends. Here a row leaves the batch with its last token."""
        model, processor = self.loaded
        tokenizer, width = getattr(processor, "tokenizer", processor), max(map(len, rows))
        ends = {tokenizer.eos_token_id, *torch.tensor(model.generation_config.eos_token_id or []).flatten().tolist()}
        cache = transformers.DynamicCache(
            [tuple(part.expand(len(rows), -1, -1, -1) for part in pair) for pair in prefix]
        )
        ids = torch.tensor([[0] * (width - len(row)) + row for row in rows], device=model.device)
        seen = [1] * cache.get_seq_length() if prefix else []
        mask = torch.tensor([seen + [0] * (width - len(row)) + [1] * len(row) for row in rows], device=model.device)
        digits = [tokenizer.encode(digit, add_special_tokens=False)[-1] for digit in "012345"]
        written, active = [list[int]() for _ in rows], list(range(len(rows)))
        while active:
            places = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = model(ids, attention_mask=mask, position_ids=places, cache=cache, use_cache=True, logits_to_keep=1)
            going = []
            for place, (row, logits) in enumerate(zip(active, output.logits[:, -1], strict=True)):
                if requests[row].score:
                    mean = logits[digits].float().softmax(-1).cpu() @ torch.arange(6.0)
                    written[row] = tokenizer.encode(f"{mean:.2f}", add_special_tokens=False)
                    continue
                written[row].append(token := int(logits.argmax()))
                if token not in ends and len(written[row]) < requests[row].max_tokens:
                    going.append(place)
            if len(going) < len(active):
                cache.batch_select_indices(torch.tensor(going, dtype=torch.long, device=model.device))
            active = [active[place] for place in going]
            ids = torch.tensor([written[row][-1:] for row in active], device=model.device)
            mask = torch.nn.functional.pad(mask[going], (0, 1), value=1)
        return written


class EndpointWriter:
    """An OpenAI-style server, such as vLLM, Ollama or a hosted model. A request that it rejects gets no reply."""

    def __init__(self, settings: ModelSettings) -> None:
        import openai

        self.settings = settings
        key = os.environ.get(settings.key_variable, "").strip() or "none"
        self._client = openai.OpenAI(base_url=settings.endpoint, api_key=key, max_retries=settings.retries)

    def write(self, requests: Sequence[Request], picture: Image.Image | None) -> list[str]:
        replies: dict[int, str] = {}
        self.stream(requests, picture, replies.update)
        return [replies[index] for index in range(len(requests))]

    def stream(self, requests: Sequence[Request], picture: Image.Image | None, keep: Keep) -> None:
        """Calls `keep`, from any thread, with each reply by its request's index as it arrives."""
        url = None if picture is None else f"data:image/jpeg;base64,{base64.b64encode(jpeg_bytes(picture)).decode()}"
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            list(pool.map(lambda index: keep({index: self._reply(requests[index], url)}), range(len(requests))))

    def _reply(self, request: Request, url: str | None) -> str:
        import openai

        text = request.prompt + f'\nBegin your reply with "{request.opening}".' * bool(request.opening)
        content: Any = url and [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": text}]
        try:
            reply = self._client.chat.completions.create(
                model=self.settings.name,
                messages=[{"role": "user", "content": content or text}],
                max_tokens=request.max_tokens + len(request.opening) // 3,
                temperature=0,
            )
        except openai.BadRequestError:
            return ""
        except openai.OpenAIError as error:  # Its own message may quote the key.
            status = getattr(error, "status_code", None)
            advice = f"check ${self.settings.key_variable}" if status in (401, 403) else "run again to resume"
            cause = f"answered {status}" if status else "cannot be reached"
            raise ModelFailure(f"the endpoint of {self.settings.name} {cause}: {advice}") from None
        choices = getattr(reply, "choices", None)
        return (choices[0].message.content or "").strip() if choices else ""
