"""The ways in: HTTP, the dashboard, the command line and PHP. Each raises when a call fails."""

import functools
import json
import os
import shlex
import subprocess
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

KEY = os.environ["AGENT_LOOPS_API_KEY"]
MODEL_URL = os.environ["MODEL_URL"]
service = HTTPConnection(urlsplit(os.environ["AGENT_LOOPS_URL"]).netloc, timeout=300)
world = HTTPConnection(urlsplit(MODEL_URL).netloc, timeout=300)


def expect(is_met: object, otherwise: object) -> None:
    if not is_met:
        raise RuntimeError(str(otherwise)[:1000])


def send(method: str, path: str, body: bytes | None = None, **headers: str) -> bytes:
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    service.request(method, path, body, {"Authorization": f"Bearer {KEY}", **headers})
    response = service.getresponse()
    content = response.read()
    expect(200 <= response.status < 300, f"{method} {path}: {response.status} {content!r}")
    return content


def post(path: str, body: Any) -> Any:
    return json.loads(send("POST", path, json.dumps(body).encode()))


def finish(path: str, body: Any, status: str = "succeeded") -> Any:
    """Starts or resumes a run or a job, and waits for it to come to rest as `status`."""
    work = post(f"{path}?wait=240", body)
    expect(work["status"] == status, work.get("error") or work)
    report = work.get("report") or {}
    expect(not report.get("failures") and not report.get("stopped"), report.get("failures"))
    return work


def next_webhook() -> Any:
    world.request("GET", "/hook")
    return json.load(world.getresponse())


@functools.cache
def session() -> str:
    form = {"Content-Type": "application/x-www-form-urlencoded", "Sec-Fetch-Site": "same-origin"}
    service.request("POST", "/ui/sign-in", urlencode({"key": KEY}), form)
    response = service.getresponse()
    response.read()
    return response.headers["Set-Cookie"].split(";")[0]


def page(path: str) -> bytes:
    return send("GET", path, Cookie=session())


def cli(*arguments: str) -> None:
    done = subprocess.run([os.environ["AGENT_LOOPS_BIN"], *arguments], capture_output=True)
    expect(done.returncode == 0, done.stderr)


@functools.cache
def laravel() -> "subprocess.Popen[str]":
    command, pipe = shlex.split(os.environ["PHP_CLIENT"]), subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)


def php(action: str, task: str) -> None:
    app = laravel()
    assert app.stdin and app.stdout
    print(json.dumps([action, task]), file=app.stdin, flush=True)
    line = app.stdout.readline()
    expect(line == "done\n", f"PHP: {line}")
