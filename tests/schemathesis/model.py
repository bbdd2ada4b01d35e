"""Answers any POST as a Chat Completions model would. It stands in for tools and webhooks too."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERDICT = {"feedback": "Good.", "approved": True}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        choice = {"message": {"content": json.dumps(VERDICT)}, "finish_reason": "stop"}
        reply = {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
