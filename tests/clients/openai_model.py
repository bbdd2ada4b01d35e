"""A model that speaks Chat Completions on loopback. It gives one answer and approves all."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOKUP = {
    "id": "c1",
    "type": "function",
    "function": {"name": "lookup", "arguments": '{"order":1}'},
}
USAGE = {"prompt_tokens": 100, "completion_tokens": 5}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_review = "approved" in json.dumps(request.get("response_format"))
        text = '{"feedback": "Good.", "approved": true}' if is_review else "It ships on Monday."
        self.send_response(200)
        if request.get("stream"):
            self.send_header("Content-Type", "text/event-stream")
            chunks = [{"choices": [{"delta": {"content": letter}}]} for letter in text]
            chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": USAGE})
            body = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        else:
            self.send_header("Content-Type", "application/json")
            choice = {"message": {"content": text}, "finish_reason": "stop"}
            if request.get("tools") and request["messages"][-1]["role"] != "tool":
                choice = {"message": {"tool_calls": [LOOKUP]}, "finish_reason": "tool_calls"}
            body = json.dumps({"choices": [choice], "usage": USAGE})
        self.end_headers()
        self.wfile.write(body.encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
