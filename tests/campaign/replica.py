"""One replica, and the wire between it and the database."""

import asyncio
import os
import subprocess

import aiohttp
from database import free_port

KEY = "campaign-key-0123456789abcdef"
LEASE_SECONDS = 2
PROVIDER_TIMEOUT_SECONDS = 10


class Wire:
    """A TCP proxy that can drop its connections, or hold what they carry."""

    def __init__(self, target):
        self.target, self.port = target, free_port()
        self.transports = set()
        self.open = asyncio.Event()
        self.open.set()

    async def start(self):
        self.server = await asyncio.start_server(self.connect, "127.0.0.1", self.port)

    async def connect(self, client_in, client_out):
        ends = {client_out.transport}
        try:
            server_in, server_out = await asyncio.open_connection("127.0.0.1", self.target)
            ends.add(server_out.transport)
            self.transports |= ends
            await asyncio.gather(self.pump(client_in, server_out), self.pump(server_in, client_out))
        except (OSError, asyncio.CancelledError):
            pass
        finally:
            self.transports -= ends
            for end in ends:
                end.abort()

    async def pump(self, source, sink):
        while data := await source.read(1 << 16):
            await self.open.wait()
            sink.write(data)
            await sink.drain()
        sink.close()

    def cut(self):
        for transport in list(self.transports):
            transport.abort()


class Replica:
    def __init__(self, name, folder, database, outside):
        self.name, self.folder, self.database, self.outside = name, folder, database, outside
        self.wire, self.port = Wire(database.port), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = open(folder / f"{name}.log", "w")
        self.boots, self.process = 0, None
        # Held for the length of a fault.
        self.turn = asyncio.Lock()

    @property
    def boot(self):
        """Sent as the provider's key, so that the model knows which process calls it."""
        return f"{self.name}-{self.boots}"

    def spawn(self, **overrides):
        self.boots += 1
        settings = {
            "DATABASE_URL": self.database.url(self.wire.port),
            "PORT": self.port,
            "AGENT_LOOPS_DATA_DIR": self.folder / self.name,
            "AGENT_LOOPS_API_KEY": KEY,
            "AGENT_LOOPS_ALLOWED_HOSTS": "127.0.0.1",
            "AGENT_LOOPS_LEASE_SECONDS": LEASE_SECONDS,
            "AGENT_LOOPS_SHUTDOWN_SECONDS": 1,
            "AGENT_LOOPS_MODEL": "openai/gpt-4o-mini",
            "AGENT_LOOPS_PROVIDER_TIMEOUT_SECONDS": PROVIDER_TIMEOUT_SECONDS,
            "OPENAI_BASE_URL": f"{self.outside.url}/v1",
            "OPENAI_API_KEY": self.boot,
        }
        env = {name: str(value) for name, value in (settings | overrides).items()}
        command = [os.environ["AGENT_LOOPS_BIN"], "serve"]
        self.process = subprocess.Popen(command, env=env, cwd=self.folder, stderr=self.log)

    async def start(self, http):
        """Like a supervisor, it starts again a process that found the database down."""
        self.spawn()
        async with asyncio.timeout(120):
            while not await self.is_ready(http):
                await asyncio.sleep(0.05)
                if self.process.poll() is not None:
                    self.spawn()

    async def is_ready(self, http):
        try:
            async with http.get(f"{self.url}/readyz") as reply:
                return reply.status == 200
        except (aiohttp.ClientError, TimeoutError):
            return False

    async def exited(self):
        return await asyncio.to_thread(self.process.wait, 60)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
