import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image

from situ3d import InputError
from situ3d.dataset_builder.generation import Request
from situ3d.dataset_builder.generation.journal import Journal
from situ3d.dataset_builder.generation.settings import ModelSettings
from situ3d.dataset_builder.generation.writers import make_writer

VLM, RED = "HuggingFaceTB/SmolVLM-256M-Instruct", Image.new("RGB", (96, 64), "red")


def test_a_batch_behind_one_picture_equals_one_generate_call_each():
    writer = make_writer(ModelSettings(name=VLM))
    requests = [
        Request("What colour is it? One word.", 6),
        Request("Ask me a question about this picture.", 5, "Is the"),
    ]
    replies, (model, processor) = writer.write(requests, RED), writer.loaded
    inputs = processor(
        text=[writer.chat(requests[1], True)], images=[[RED]], add_special_tokens=False, return_tensors="pt"
    )
    tokens = model.generate(**inputs, max_new_tokens=5, do_sample=False)[0, inputs["input_ids"].shape[1] :]
    assert "red" in replies[0].lower() and replies[1] == "Is the" + processor.decode(tokens, skip_special_tokens=True)
    assert (
        0 <= float(writer.write([Request("Rate <image><end_of_utterance> from 0 to 5.", 4, score=True)], None)[0]) <= 5
    )


def test_a_real_server_writes_about_a_picture():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--dtype", "float32"]  # Most CPUs are very slow in the model's own bfloat16.
    with subprocess.Popen(
        command, env=os.environ | {"HF_HUB_DISABLE_UPDATE_CHECK": "1"}, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.2)
            writer = make_writer(ModelSettings(name=VLM, endpoint=f"http://127.0.0.1:{port}/v1"))
            assert "red" in writer.write([Request("What colour is it? One word.", 4)], RED)[0].lower()
        finally:
            server.kill()


def test_requests_are_bounded_and_retried_and_the_key_stays_out_of_errors(monkeypatch, tmp_path):
    seen, waiting = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
            waiting.append(1), seen.append((prompt, len(waiting))), time.sleep(0.03), waiting.pop()
            first = sum(asked == prompt for asked, _ in seen) == 1
            self.send_response({"bad": 400, "key": 401, "busy": 429 if first else 200}.get(prompt, 200))
            (
                self.send_header("Content-Type", "application/json"),
                self.send_header("retry-after-ms", "1"),
                self.end_headers(),
            )
            self.wfile.write(
                json.dumps(
                    {"choices": [{"message": {"content": prompt}}], "error": self.headers["Authorization"]}
                ).encode()
            )

    monkeypatch.setenv("MY_KEY", "sk-secret")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        writer = make_writer(
            ModelSettings(endpoint=f"http://127.0.0.1:{server.server_port}", key_variable="MY_KEY", concurrency=2)
        )
        assert writer.write([Request(text, 5) for text in ("a", "busy", "bad", "b", "c")], None) == [
            "a",
            "busy",
            "",
            "b",
            "c",
        ]
        journal, asked = (
            Journal(writer, "model", tmp_path / "replies.jsonl"),
            [Request(text, 5) for text in ("d", "key")],
        )
        with pytest.raises(InputError):
            journal.write(asked, None)
        assert Journal(writer, "model", tmp_path / "replies.jsonl").write(asked[:1], None) == ["d"]
        assert [prompt for prompt, _ in seen].count("d") == 1
        assert max(count for _, count in seen) <= 2
        with pytest.raises(InputError, match=r"answered 401: check \$MY_KEY$"):
            writer.write([Request("key", 5)], None)
        server.shutdown()


def test_a_users_writer_is_only_asked_to_write(tmp_path):
    class Own:
        def write(self, requests, picture):
            return [request.prompt.upper() for request in requests]

        def stream(self, prompt):
            yield prompt

    assert Journal(Own(), "own", tmp_path / "replies.jsonl").write([Request("a", 5)], None) == ["A"]
