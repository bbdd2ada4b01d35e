"""Runs three replicas under random faults, then checks that nothing was lost or done twice."""

import argparse
import asyncio
import random
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import audit
from database import Database
from faults import Faults
from outside import Outside
from replica import Replica
from shop import Shop

SECONDS_BETWEEN_FAULTS = 0.7
SECONDS_TO_SETTLE = 180


def parse_options():
    parser = argparse.ArgumentParser("fault-campaign", description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--faults", type=int, default=200)
    seed_help = "fixes the order of the faults, though not what each one meets"
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help=seed_help)
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--tls", action="store_true", help="reach Postgres over verified TLS")
    way.add_argument("--pgbouncer", action="store_true", help="and through transaction pooling")
    return parser.parse_args()


async def refuses_wrong_certificate(replica):
    replica.spawn(DATABASE_URL=replica.database.url(replica.wire.port, host="127.0.0.1"))
    status = await replica.exited()
    return status != 0 and "certificate" in Path(replica.log.name).read_text()


async def torment(options, shop, faults, replicas):
    """Spreads the runs evenly between the faults, which overlap."""
    chance, started = random.Random(options.seed), 0
    plan = faults.plan(options.faults, chance)
    async with asyncio.timeout(None) as deadline, asyncio.TaskGroup() as tasks:
        tasks.create_task(shop.poison())
        for index, fault in enumerate(plan, 1):
            due = range(started, options.runs * index // len(plan))
            for number in due:
                tasks.create_task(shop.handle(number))
                await asyncio.sleep(SECONDS_BETWEEN_FAULTS / len(due))
            started = due.stop
            chance.shuffle(replicas)
            while not (free := [replica for replica in replicas if not replica.turn.locked()]):
                await asyncio.sleep(0.05)
            tasks.create_task(faults.strike(fault, free[0]))
            await asyncio.sleep(0)
        deadline.reschedule(asyncio.get_running_loop().time() + SECONDS_TO_SETTLE)
    return Counter(fault.__name__ for fault in plan)


async def until_webhooks_are_sent(database):
    pending = "select from agent_loops.webhook_deliveries where next_attempt_at is not null limit 1"
    async with asyncio.timeout(SECONDS_TO_SETTLE):
        while await database.query(pending):
            await asyncio.sleep(0.25)


async def campaign(options, folder, cleanup, http):
    database, outside = Database(folder, options.tls, options.pgbouncer), Outside(options.seed)
    cleanup.callback(database.close)
    await database.create()
    await outside.start()
    replicas = [Replica(name, folder, database, outside) for name in "abc"]
    for replica in replicas:
        cleanup.callback(replica.close)
        await replica.wire.start()
    if options.tls and not await refuses_wrong_certificate(replicas[0]):
        return ["a certificate for another name was not refused"]
    await asyncio.gather(*(replica.start(http) for replica in replicas))

    shop, faults = Shop(http, replicas, outside), Faults(database, outside, http, replicas)
    found = []
    try:
        print("Faults:", dict(sorted((await torment(options, shop, faults, replicas)).items())))
        await until_webhooks_are_sent(database)
    except TimeoutError:
        return [f"it did not settle; these runs have not ended: {sorted(shop.unended)}"]
    if (shop.poisoned["error"] or {}).get("code") != "crashed":
        found.append(f"the run that kills its worker ended as {shop.poisoned}")

    for number, run in shop.ended.items():
        for fault in audit.faults_of_run(number, run, outside.orders[number], faults.cut_off):
            found.append(f"run {run['id']}: {fault}")
    found += await audit.faults_of_database(database, [*shop.ended.values(), shop.poisoned])
    for replica in replicas:
        log = Path(replica.log.name).read_text().splitlines()
        found += [line for line in log if "panicked" in line or "a duty failed" in line]

    orders, runs = outside.orders.values(), shop.ended.values()
    print(f"Runs ended: {len(runs)}")
    print(f"Model calls cut off and made again: {sum(o.model_calls - 3 for o in orders)}")
    print(f"Of those, sent late by a cut-off replica: {sum(len(o.late_callers) for o in orders)}")
    print(f"Refunds reported as of unknown outcome: {sum(map(audit.is_unknown, runs))}")
    await outside.runner.cleanup()
    return found


async def main(options):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 20_000), most_files))
    folder, started = Path(tempfile.mkdtemp(prefix="fault-campaign-")), time.monotonic()
    folder.chmod(0o711)
    print(f"Seed {options.seed}; logs in {folder}, which is kept if the campaign fails", flush=True)
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=30)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as http:
        with ExitStack() as cleanup:
            found = await campaign(options, folder, cleanup, http)
    if found:
        sys.exit("\n".join([f"FAILED, in {len(found)} ways:", *found[:20]]))
    shutil.rmtree(folder)
    print(f"Passed in {time.monotonic() - started:.0f} s")


asyncio.run(main(parse_options()))
