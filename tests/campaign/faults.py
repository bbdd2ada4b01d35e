"""The faults. Each strikes, lasts a while, and puts things back."""

import asyncio
import signal

from replica import LEASE_SECONDS

PAST_THE_LEASE = LEASE_SECONDS + 1


class Faults:
    def __init__(self, database, outside, http, replicas):
        self.replicas = replicas
        outside.on_poison = self.kill_caller
        self.database, self.outside, self.http = database, outside, http
        self.database_turn = asyncio.Lock()
        # Processes that may have gone on with a run after it was taken from them.
        self.cut_off = set()

    def plan(self, count, random):
        """Every kind comes up in its share, whatever the seed."""
        shares = {
            self.kill: 4,
            self.terminate: 3,
            self.freeze: 2,
            self.cut_connections: 4,
            self.partition: 1,
            self.restart_postgres: 1,
            self.crash_postgres: 1,
            self.provider_errors: 3,
            self.provider_hangs: 2,
        }
        deck = [fault for fault, share in shares.items() for _ in range(share)]
        rounds = [random.sample(deck, len(deck)) for _ in range(0, count, len(deck))]
        return [fault for shuffled in rounds for fault in shuffled][:count]

    async def strike(self, fault, replica):
        async with replica.turn:
            assert replica.process.poll() is None, f"{replica.name} died by itself"
            await fault(replica)

    async def kill(self, replica):
        replica.process.kill()
        await replica.exited()
        await replica.start(self.http)

    async def kill_caller(self, boot):
        for replica in [replica for replica in self.replicas if replica.boot == boot]:
            async with replica.turn:
                if replica.boot == boot:
                    await self.kill(replica)

    async def terminate(self, replica):
        replica.process.terminate()
        assert await replica.exited() == 0, f"{replica.name} did not stop cleanly"
        await replica.start(self.http)

    async def freeze(self, replica):
        self.cut_off.add(replica.boot)
        replica.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(PAST_THE_LEASE)
        replica.process.send_signal(signal.SIGCONT)

    async def cut_connections(self, replica):
        """It holds the wire first, so that some commits lose their replies."""
        await self.hold_wire(replica, 0.05)
        replica.wire.cut()

    async def partition(self, replica):
        await self.hold_wire(replica, PAST_THE_LEASE)

    async def hold_wire(self, replica, seconds):
        self.cut_off.add(replica.boot)
        replica.wire.open.clear()
        await asyncio.sleep(seconds)
        replica.wire.open.set()

    async def restart_postgres(self, _, how=signal.SIGINT):
        async with self.database_turn:
            await self.database.stop(how)
            await self.database.start()

    async def crash_postgres(self, replica):
        await self.restart_postgres(replica, signal.SIGQUIT)

    async def provider_errors(self, _, trouble="error"):
        self.outside.troubles[trouble] += 1
        await asyncio.sleep(0.5)
        self.outside.troubles[trouble] -= 1

    async def provider_hangs(self, replica):
        await self.provider_errors(replica, "hang")
