"""The caller: starts one run for each order, approves what needs it, and retries as apps do."""

import asyncio
import random

import aiohttp
from outside import POISON
from replica import KEY

# How each order is paid back. `credit` says that it is idempotent, so it may be sent again.
PAYMENTS = [
    {"name": "refund"},
    {"name": "credit", "idempotent": True},
    {"name": "refund", "requiresApproval": True},
]


def payment_for(number):
    return PAYMENTS[number % len(PAYMENTS)]


class Shop:
    def __init__(self, http, replicas, outside):
        self.http, self.replicas, self.outside = http, replicas, outside
        self.unended, self.ended = set(), {}
        self.poisoned = None

    async def call(self, method, path, headers=(), **options):
        """Only a broken connection and 503 are worth another try: any other error is a fault."""
        headers = {"authorization": f"Bearer {KEY}", **dict(headers)}
        while True:
            url = random.choice(self.replicas).url + path
            try:
                async with self.http.request(method, url, headers=headers, **options) as reply:
                    if reply.status != 503:
                        assert reply.status < 300, f"{method} {path}: {await reply.text()}"
                        return await reply.json()
            except (aiohttp.ClientError, TimeoutError):
                pass
            await asyncio.sleep(random.uniform(0.1, 0.5))

    async def handle(self, number):
        tool = {"url": f"{self.outside.url}/tools", "parameters": {"type": "object"}}
        request = {
            "task": f"Pay back order {number}.",
            "agent": {
                "tools": [tool | {"name": "lookup", "readOnly": True}, tool | payment_for(number)]
            },
            "webhook": f"{self.outside.url}/webhook",
            "metadata": {"order": number},
        }
        self.ended[number] = await self.see_through(f"order-{number}", request)

    async def poison(self):
        self.poisoned = await self.see_through("poison", {"task": POISON})

    async def see_through(self, key, request):
        run = await self.call("POST", "/runs", {"idempotency-key": key}, json=request)
        self.unended.add(run["id"])
        path = f"/runs/{run['id']}"
        while run["status"] in ("queued", "running", "waiting"):
            if run["status"] == "waiting":
                answers = [{"id": run["pending"][0]["id"], "approve": True}]
                await self.call("POST", f"{path}/resume", json={"answers": answers})
            run = await self.call("GET", f"{path}?wait=10")
        self.unended.remove(run["id"])
        return run
