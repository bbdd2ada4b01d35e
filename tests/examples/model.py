"""A model on loopback that routes tickets by keyword, and writes and reviews posts."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUEUES = {
    "billing": "charged|invoice|card|discount",
    "shipping": "arrived|tracking|delivered|courier|dispatched",
    "returns": "return|exchange|back|replacement",
    "account": "",
}
POST = "Cold hands. Warm cup. Come in and sit down, the next one is brewing."


def reply(request):
    prompt, schema = json.dumps(request["messages"]), json.dumps(request.get("response_format"))
    if "score" in schema:
        kept = "exam week" not in prompt
        rules = [{"rule": 1, "reason": "", "passed": kept}]
        return json.dumps({"rules": rules, "feedback": ["Shorter."], "score": 95 if kept else 50})
    if "rules" in schema:
        return json.dumps({"rules": ["Use short sentences.", "End with an invitation."]})
    if "Write one post" in prompt:
        return POST
    ticket = request["messages"][-1]["content"]
    if "nano" in request["model"] and "invoice" in ticket:
        return "account"
    return next(queue for queue, words in QUEUES.items() if re.search(words, ticket))


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        choice = {"message": {"content": reply(request)}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 200, "completion_tokens": 40}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())


ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
