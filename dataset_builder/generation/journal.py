"""A model's replies, saved as they arrive, so that a killed build repeats no call."""

import contextlib
import json
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from situ3d.scans.cache import content_key

from .writers import EndpointWriter, Request, Writer


class Journal:
    """A `Writer` in front of another. Replies are kept by the model's name, the request and the picture."""

    def __init__(self, writer: Writer, name: str, path: Path) -> None:
        self._writer, self._name, self._path = writer, name, path
        self._lock = threading.Lock()
        self._replies: dict[str, str] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else []:
            with contextlib.suppress(ValueError):  # What a kill left of a line.
                self._replies |= json.loads(line)

    def write(self, requests: Sequence[Request], picture: Image.Image | None) -> list[str]:
        shown = picture and content_key([np.asarray(picture)])
        keys = [content_key([self._name, request, shown]) for request in requests]
        new = {key: request for key, request in zip(keys, requests, strict=True) if key not in self._replies}
        new_keys, asked = list(new), list(new.values())

        def keep(some: dict[int, str]) -> None:
            replies = {new_keys[index]: reply for index, reply in some.items()}
            with self._lock, self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({key: reply for key, reply in replies.items() if reply}))
                self._replies |= replies

        if asked and isinstance(self._writer, EndpointWriter):  # Replies before a failure are kept.
            self._writer.stream(asked, picture, keep)
        elif asked:
            keep(dict(zip(range(len(asked)), self._writer.write(asked, picture), strict=True)))
        return [self._replies[key] for key in keys]
