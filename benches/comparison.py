"""Times a large comparison, its reports, and single runs started while it is going.

benches/comparison starts this once as the model and once as the client.
"""

import asyncio
import json
import os
import statistics
import sys
import time
import urllib.request
from typing import Any

ANSWER = "A sentence of an answer that is about as long as a real one. " * 8


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answers at once. A probe is told the time at which it arrived."""
    while await reader.readline():
        length = 0
        while (header := await reader.readline()).strip():
            if header.lower().startswith(b"content-length"):
                length = int(header.split(b":")[1])
        request = await reader.readexactly(length)
        text = str(time.time()) if b"Probe" in request else f"{ANSWER}{hash(request) % 2}"
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 50, "completion_tokens": 100}
        body = json.dumps({"choices": [choice], "usage": usage})
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        writer.write(f"{head}\r\n\r\n{body}".encode())


async def serve_model() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


def fetch(path: str, body: Any = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {os.environ['AGENT_LOOPS_API_KEY']}"}
    request = urllib.request.Request(os.environ["AGENT_LOOPS_URL"] + path, data, headers)
    with urllib.request.urlopen(request) as response:
        return bytes(response.read())


def measure(runs: int, concurrency: int, service_pid: str) -> None:
    request = {
        "tasks": [{"task": f"Task {number}", "expected": 1} for number in range(runs // 4)],
        "variants": [{"name": name, "loop": "react", "instructions": name} for name in "abcd"],
        "concurrency": concurrency,
        "budget": {"maxCost": 1000},
    }
    started = time.time()
    job = json.loads(fetch("/comparisons", request))
    delays = []
    while json.loads(fetch("/comparisons?limit=1"))["items"][0]["finishedAt"] is None:
        sent = time.time()
        delays.append(float(json.loads(fetch("/runs?wait=60", {"task": "Probe"}))["output"]) - sent)
        time.sleep(0.02)
    print(f"{runs} runs, {concurrency} at a time: {time.time() - started:.1f} s")
    median, worst = statistics.median(delays) * 1000, max(delays) * 1000
    print(f"{len(delays)} single runs reached the model in {median:.1f} ms, at worst {worst:.0f}")

    for form in ("json", "md", "html", "csv", "junit"):
        started = time.time()
        report = fetch(f"/comparisons/{job['id']}/report?format={form}")
        print(f"{form}: {(time.time() - started) * 1000:.0f} ms, {len(report) / 1e6:.1f} MB")
        if form == "json" and not sum(v["passed"] for v in json.loads(report)["variants"].values()):
            sys.exit("no run passed, so the timings mean nothing")
    with open(f"/proc/{service_pid}/status") as status:
        print("peak memory:", *next(line for line in status if "VmHWM" in line).split()[1:])


if sys.argv[1] == "model":
    asyncio.run(serve_model())
else:
    measure(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
