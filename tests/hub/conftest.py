"""A stand-in for the Hub on loopback, with just enough of its API for the real clients."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
import transformers
from huggingface_hub import constants, hf_api

TOKEN = "hf_test"
KINDS = r"(?:(model|dataset|space)s/)"


def sha(content):
    return hashlib.sha1(content).hexdigest()


class Hub(ThreadingHTTPServer):
    """`repos` holds, by kind and name, whether each is private and its commits, each a dict of files."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.repos, self.blobs, self.failures = f"http://127.0.0.1:{self.server_port}", {}, {}, 0

    def files(self, kind, name):
        return self.repos[kind, name]["commits"][-1]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, content, status=200, **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.blobs[self.path[1:]] = content
        self.answer({})

    def do_POST(self):
        hub, path, body = self.server, urlsplit(self.path).path, self.rfile.read(int(self.headers["Content-Length"]))
        if "paths-info" in path:
            return self.do_GET(re.findall(r"paths=([^&]*)", unquote(body.decode())))
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.answer({"error": "Invalid token"}, 401)
        if path.endswith("repos/create"):
            asked = json.loads(body)
            kind, name = asked.get("type") or "model", f"{asked['organization']}/{asked['name']}"
            hub.repos.setdefault(
                (kind, name), {"private": asked.get("visibility") == "private" or asked.get("private"), "commits": [{}]}
            )
            return self.answer({"url": f"{hub.url}/{f'{kind}s/' * (kind != 'model')}{name}"})
        if "/preupload/" in path:
            modes = [
                (file["path"], "lfs" if file["size"] > 200_000 else "regular") for file in json.loads(body)["files"]
            ]
            return self.answer(
                {"files": [{"path": name, "uploadMode": mode, "shouldIgnore": False} for name, mode in modes]}
            )
        if path.endswith("objects/batch"):
            objects = [
                one | {"actions": {"upload": {"href": f"{hub.url}/{one['oid']}"}}}
                for one in json.loads(body)["objects"]
            ]
            return self.answer({"transfer": "basic", "objects": objects})
        if not (commit := re.match(rf"/api/{KINDS}(.+)/commit/", path)):
            return self.answer({})
        if hub.failures:
            hub.failures -= 1
            return self.answer({"error": "broken"}, 422)
        commits = hub.repos[commit.groups()]["commits"]
        files = dict(commits[-1])
        for key, value in (json.loads(line).values() for line in body.splitlines()):
            if key == "deletedFile":
                del files[value["path"]]
            elif key != "header":
                files[value["path"]] = base64.b64decode(value["content"]) if key == "file" else hub.blobs[value["oid"]]
        commits.append(files)
        return self.answer({"commitUrl": f"{hub.url}/{commit[2]}/commit/1", "commitOid": f"{len(commits) - 1:040}"})

    def do_GET(self, only=None):
        found = re.match(
            rf"/(?:api/)?{KINDS}?([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?", unquote(urlsplit(self.path).path)
        )
        repo = found and self.server.repos.get((found[1] or "model", found[2]))
        if not repo or (repo["private"] and self.headers.get("Authorization") != f"Bearer {TOKEN}"):
            return self.answer({}, 404, X_Error_Code="RepoNotFound")
        verb, revision, name = found.groups()[2:]
        number = int(revision) if revision and revision.isdigit() else len(repo["commits"]) - 1
        files, commit = repo["commits"][number], f"{number:040}"
        if verb in ("tree", "paths-info"):
            entries = [
                {"type": "file", "path": key, "size": len(value), "oid": sha(value)} for key, value in files.items()
            ]
            folders = {key[: slash.start()] for key in files for slash in re.finditer("/", key)}
            entries += [{"type": "directory", "path": key, "oid": sha(key.encode())} for key in folders]
            inside = re.escape(name + "/" * bool(name)) + (".+" if "recursive=true" in self.path.lower() else "[^/]+")
            return self.answer(
                [one for one in entries if (one["path"] in only if only else re.fullmatch(inside, one["path"]))]
            )
        if verb != "resolve":
            return self.answer({"id": found[2], "sha": commit, "siblings": [{"rfilename": key} for key in files]})
        if name not in files:
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        start, end = (re.findall(r"\d+", self.headers.get("Range", "")) + [None, None])[:2]  # noqa: RUF005
        content = files[name][int(start or 0) : end and int(end) + 1]
        return self.answer(content, 206 if start else 200, ETag=f'"{sha(files[name])}"', X_Repo_Commit=commit)

    do_HEAD = do_GET


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """`hub.environment` points another process at it, and this one's uploads go to it."""
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        for api in (hf_api.api, transformers.utils.hub.hf_api()):  # These took their address on import.
            monkeypatch.setattr(api, "endpoint", server.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        server.environment = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_XET": "1"}
        yield server
        server.shutdown()
