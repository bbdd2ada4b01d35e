"""Keeps made-up requests on this machine, and gives them real things to read."""

import os
import random
import re

import requests
import schemathesis

SERVICE, STAND_IN = os.environ["AGENT_LOOPS_URL"], os.environ["STAND_IN_URL"]
session = requests.Session()
session.trust_env = False
session.headers["authorization"] = f"Bearer {os.environ['AGENT_LOOPS_API_KEY']}"
chance = random.Random(1)


def send(method, path, body=None):
    reply = session.request(method, SERVICE + path, json=body, timeout=120)
    reply.raise_for_status()
    return reply.json()


def new_run():
    """One that has ended, since the events of any other would stream for ever."""
    replies = chance.choice([["Hello."], [{"error": "provider_unavailable"}]])
    request = {"task": "Say hello.", "webhook": STAND_IN, "fake": {"agent": replies}}
    return send("POST", "/runs?wait=60", request)["id"]


def new_job(collection):
    tasks = [{"task": "Say hello.", "expected": "Hello."}, {"task": "Say more.", "expected": "No."}]
    return send("POST", f"/{collection}?wait=60", {"tasks": tasks, "fake": {"agent": ["Hello."]}})


def new_delivery():
    new_run()
    return send("GET", "/webhook-deliveries")["items"][0]["id"]


def stored(collection, body):
    send("PUT", f"/{collection}/known", body)
    return "known"


MAKERS = {
    "runs": new_run,
    "comparisons": lambda: new_job("comparisons")["id"],
    "batches": lambda: new_job("batches")["id"],
    "webhook-deliveries": new_delivery,
    "agents": lambda: stored("agents", {"instructions": "Be kind."}),
    "loops": lambda: stored("loops", {"script": "export default async () => 'Hello.'"}),
    "datasets": lambda: stored("datasets", [{"task": "Say hello."}]),
}


def kept_local(value):
    """The service calls the URLs that it is given, so each becomes the stand-in's."""
    if isinstance(value, dict):
        return {name: kept_local(member) for name, member in value.items()}
    if isinstance(value, list):
        return [kept_local(item) for item in value]
    # URL parsers skip spaces and control characters.
    if isinstance(value, str) and re.match("https?:", re.sub(r"[\x00-\x20]", "", value), re.I):
        return STAND_IN
    return value


@schemathesis.hook
def before_call(_context, case, _options):
    case.body = kept_local(case.body)
    if case.query and "wait" in case.query and re.match(r"\d", str(case.query["wait"])):
        case.query["wait"] = 1
    maker = MAKERS.get(case.path.split("/")[1])
    if maker and case.path_parameters and chance.random() < 0.5:
        case.path_parameters = dict.fromkeys(case.path_parameters, maker())
