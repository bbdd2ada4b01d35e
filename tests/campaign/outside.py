"""All that runs reach: a model, a shop's tools and a webhook endpoint. It keeps the books.

Each reply of the model has a serial number, which later requests and the run's output quote.
So the books show which replies were recorded, without asking the service.
"""

import asyncio
import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from aiohttp import web
from database import free_port
from replica import PROVIDER_TIMEOUT_SECONDS

POISON = "Take down whichever worker executes this."


@dataclass
class Order:
    """What was seen of the one run that handles an order."""

    # For each turn, the serials that the service has acted on. More than one is a fault.
    recorded: dict = field(default_factory=lambda: defaultdict(set))
    # The processes that asked for a turn which was recorded already.
    late_callers: list = field(default_factory=list)
    model_calls: int = 0
    provider_faults: int = 0
    # The Idempotency-Key of each call to a tool with side effects.
    payments: list = field(default_factory=list)
    webhooks: dict = field(default_factory=dict)


def usage_of(serial):
    return {"prompt_tokens": 100 + serial % 97, "completion_tokens": 10 + serial % 89}


class Outside:
    def __init__(self, seed):
        self.random, self.port = random.Random(seed), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.orders = defaultdict(Order)
        self.serial = 0
        self.troubles = Counter()
        self.on_poison = None

    async def start(self):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self.model)
        app.router.add_post("/tools", self.tool)
        app.router.add_post("/webhook", self.webhook)
        self.runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", self.port, backlog=4096).start()

    async def model(self, request):
        """Looks the order up, pays it back, and says how that went."""
        body = await request.json()
        messages = body["messages"]
        task = next(message["content"] for message in messages if message["role"] == "user")
        caller = request.headers["authorization"].removeprefix("Bearer ")
        if task == POISON:
            await self.on_poison(caller)
            return web.Response(status=500)
        number = int(re.search(r"order (\d+)", task)[1])
        calls = [call["function"] for sent in messages for call in sent.get("tool_calls", [])]
        serials = [json.loads(call["arguments"])["serial"] for call in calls]
        order, turn = self.orders[number], len(serials)
        for earlier, serial in enumerate(serials):
            order.recorded[earlier].add(serial)
        if order.recorded[turn]:
            order.late_callers.append(caller)
        if (trouble := await self.trouble(order, request)) is not None:
            return trouble

        order.model_calls += 1
        self.serial += 1
        serial = self.serial
        await asyncio.sleep(self.random.uniform(0.05, 0.4))
        if turn < 2:
            arguments = json.dumps({"order": number, "turn": turn, "serial": serial})
            function = {"name": body["tools"][turn]["function"]["name"], "arguments": arguments}
            message = {
                "tool_calls": [{"id": f"c{serial}", "type": "function", "function": function}]
            }
        else:
            results = [message["content"] for message in messages if message["role"] == "tool"]
            message = {"content": json.dumps({"serials": [*serials, serial], "results": results})}
        choice = {
            "message": {"role": "assistant", **message},
            "finish_reason": "tool_calls" if turn < 2 else "stop",
        }
        return web.json_response({"choices": [choice], "usage": usage_of(serial)})

    async def trouble(self, order, request):
        """No order meets more than two, which the default retries outlast."""
        troubles = list(+self.troubles)
        if not troubles or order.provider_faults == 2 or self.random.random() < 0.5:
            return None
        order.provider_faults += 1
        if self.random.choice(troubles) == "hang":
            await asyncio.sleep(PROVIDER_TIMEOUT_SECONDS + 1)
        elif self.random.random() < 0.25 and request.transport:
            request.transport.abort()
        status = self.random.choice([429, 500, 503])
        return web.json_response({"error": {"message": "Try again."}}, status=status)

    async def tool(self, request):
        call = await request.json()
        number = call["arguments"]["order"]
        order = self.orders[number]
        order.recorded[call["arguments"]["turn"]].add(call["arguments"]["serial"])
        if call["name"] != "lookup":
            order.payments.append(request.headers["idempotency-key"])
        await asyncio.sleep(self.random.uniform(0.02, 0.2))
        return web.json_response({"output": f"{call['name']} of {number} done"})

    async def webhook(self, request):
        event = await request.json()
        order = self.orders[event["data"]["metadata"]["order"]]
        order.webhooks[request.headers["webhook-id"]] = event
        return web.Response()
