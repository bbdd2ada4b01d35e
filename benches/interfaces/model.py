"""The outside world, answering at once: a model, a tool at /tool and a webhook's receiver at /hook.

The task tells the model what to do: `words=N` in its answer, `calls=N` to a tool in one turn,
`turns=N` of such calls, and `steps=N` in a plan. Its reviews approve nothing.
"""

import itertools
import json
import queue
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

USAGE = {"prompt_tokens": 50, "completion_tokens": 100}
serial = itertools.count()
hooks: queue.Queue[Any] = queue.Queue()


def reply(request: dict[str, Any]) -> dict[str, Any]:
    prompt = next(str(m["content"])[:2000] for m in request["messages"] if m["role"] == "user")
    asked = {name: int(n) for name, n in re.findall(r"(words|calls|turns|steps)=(\d+)", prompt)}
    fields = request.get("response_format", {}).get("json_schema", {}).get("schema", {})
    verdicts = {
        "steps": {"steps": [f"Do part {n}." for n in range(asked.get("steps", 3))]},
        "approved": {"feedback": "Say more.", "approved": False},
        "score": {"reason": "Fair.", "reasoning": "Fair.", "feedback": ["Say more."], "score": 7},
    }
    for field, verdict in verdicts.items():
        if field in fields.get("properties", {}):
            return {"content": json.dumps(verdict)}

    turns_done = sum("tool_calls" in message for message in request["messages"])
    if request.get("tools") and turns_done < asked.get("turns", 1):
        numbers = list(itertools.islice(serial, asked.get("calls", 1)))
        calls = {f"c{n}": {"name": "lookup", "arguments": f'{{"order": {n}}}'} for n in numbers}
        return {"tool_calls": [{"id": id, "function": call} for id, call in calls.items()]}
    return {"content": "word " * asked.get("words", 100) + str(next(serial))}


class World(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self) -> None:
        """Gives the next webhook, waiting for it."""
        self.send(json.dumps(hooks.get(timeout=60)))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/hook":
            hooks.put(request)
            return self.send("{}")
        if self.path == "/tool":
            return self.send(json.dumps({"output": request["arguments"]}))

        message = reply(request)
        finish = "tool_calls" if "tool_calls" in message else "stop"
        if not request.get("stream"):
            choice = {"message": message, "finish_reason": finish}
            return self.send(json.dumps({"choices": [choice], "usage": USAGE}))
        words = re.findall(r"\S+ ?", message["content"])
        chunks: list[Any] = [{"choices": [{"delta": {"content": word}}]} for word in words]
        chunks.append({"choices": [{"delta": {}, "finish_reason": finish}], "usage": USAGE})
        events = (f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        self.send("".join(events), "text/event-stream")

    def send(self, text: str, media_type: str = "application/json") -> None:
        self.send_response_only(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer.request_queue_size = 1024
server = ThreadingHTTPServer(("127.0.0.1", 0), World)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
