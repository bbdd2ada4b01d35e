"""A shop's side of the support agent: two tools and a webhook, all signed by the service."""

import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

Json = dict[str, Any]

SIGNATURES = Webhook(os.environ["AGENT_LOOPS_SIGNING_SECRET"])
ORDERS: dict[int, Json] = {
    1234: {"item": "teapot", "total": "$38.00", "status": "delivered"},
    1235: {"item": "kettle", "total": "$64.00", "status": "ships tomorrow"},
}
# A real shop stores each reply in the transaction that makes the refund.
REPLIES: dict[str, Json] = {}


def lookup_order(order: Json) -> Json:
    return {"output": dict(order)}


def refund_order(order: Json) -> Json:
    if order["status"] == "refunded":
        return {"error": "This order has been refunded before."}
    order["status"] = "refunded"
    print(f"refunded {order['total']}", flush=True)
    return {"output": f"Refunded {order['total']}."}


TOOLS = {"lookup_order": lookup_order, "refund_order": refund_order}


def call_tool(call: Json, idempotency_key: str) -> Json:
    if idempotency_key not in REPLIES:
        order = ORDERS.get(call["arguments"]["order"])
        reply = TOOLS[call["name"]](order) if order else {"error": "There is no such order."}
        REPLIES[idempotency_key] = reply
    return REPLIES[idempotency_key]


class Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            message = SIGNATURES.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.reply(401, {"error": "The signature is wrong."})
            return
        if self.path == "/tools":
            self.reply(200, call_tool(message, self.headers["Idempotency-Key"]))
        else:
            print(message["type"], message["data"]["id"], flush=True)
            self.reply(200, {})

    def reply(self, status: int, body: Json) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(os.environ.get("SHOP_PORT", 8000))), Shop)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
