"""Holds what the service says against the books that the outside kept."""

import json

from outside import usage_of
from shop import payment_for

# Nanodollars a token, for gpt-4o-mini.
INPUT_PRICE, OUTPUT_PRICE = 150, 600


def nanodollars(run):
    return round(run["cost"] * 1e9)


def is_unknown(run):
    return "Outcome unknown" in (run["output"] or "")


def faults_of_run(number, run, order, cut_off):
    if run["status"] != "succeeded":
        yield f"it is {run['status']}: {run['error']}"
        return
    output, payment = json.loads(run["output"]), payment_for(number)
    looked_up, paid = output["results"]
    if looked_up != f"lookup of {number} done":
        yield f"the lookup gave {looked_up!r}"
    if [step["type"] for step in run["steps"]] != ["tool_call", "tool_call", "answer"]:
        yield f"its steps are {run['steps']}"

    for turn, serial in enumerate(output["serials"]):
        if order.recorded[turn] - {serial}:
            yield f"turn {turn} was recorded as {order.recorded[turn]} and ended as {serial}"
    if callers := set(order.late_callers) - cut_off:
        yield f"{callers} repeated a recorded call"
    usages = [usage_of(serial).values() for serial in output["serials"]]
    sent, written = map(sum, zip(*usages, strict=True))
    expected = (3, sent, written, sent * INPUT_PRICE + written * OUTPUT_PRICE)
    told = (run["modelCalls"], run["inputTokens"], run["outputTokens"], nanodollars(run))
    if told != expected:
        yield f"its calls, tokens and cost are {told}, and not {expected}"

    may_resend = payment.get("idempotent", False)
    payments = len(set(order.payments) if may_resend else order.payments)
    is_done = paid == f"{payment['name']} of {number} done" and payments == 1
    if not (is_done or (is_unknown(run) and not may_resend and payments <= 1)):
        yield f"it was paid back {payments} times, and the model was told {paid!r}"

    events = sorted(order.webhooks.values(), key=lambda event: event["type"])
    types = ["run.succeeded", "run.waiting"][: 1 + payment.get("requiresApproval", False)]
    if [event["type"] for event in events] != types:
        yield f"its webhooks were {[event['type'] for event in events]}"
    elif events[0]["data"] != run:
        yield f"its webhook differs from the run: {events[0]['data']} and {run}"


async def faults_of_database(database, runs):
    [row] = await database.query(
        """select (select count(*) from agent_loops.runs),
                  (select count(*) from agent_loops.runs where finished_at is null),
                  (select count(*) from agent_loops.journal, json_array_elements(entries::json) e
                   where e -> 'record' ->> 'status' in ('succeeded', 'failed', 'cancelled')),
                  (select coalesce(sum(cost), 0) from agent_loops.spend)"""
    )
    expected = [len(runs), 0, len(runs), sum(map(nanodollars, runs))]
    names = ["runs", "unfinished runs", "endings", "nanodollars spent"]
    return [
        f"the database holds {found} {name}, and not {wanted}"
        for name, found, wanted in zip(names, row, expected, strict=True)
        if found != wanted
    ]
