"""What is timed. A case takes a size, prepares its input, and gives the action to time."""

import base64
import csv
import functools
import io
import json
import os
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openpyxl
from callers import MODEL_URL, cli, expect, finish, next_webhook, page, php, post, send

Action = Callable[[], object]

LOOKUP = {"name": "lookup", "parameters": {"type": "object"}}
HTTP_TOOL = {**LOOKUP, "url": f"{MODEL_URL}/tool"}
MANY_TURNS = {"maxTurns": 100}
TWO_MODELS = ["openai/gpt-5-mini", "openai/gpt-5-nano"]
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SCRIPT = """export default async function (ctx) {
  let text = ctx.task;
  for (let i = 0; i < ctx.options.prompts; i++) text = (await ctx.prompt(`Tighten: ${text}`)).text;
  return text;
}"""


@dataclass
class Case:
    interface: str
    feature: str
    usual: int
    unit: str
    prepare: Callable[[int], Action]


def prose(words: int) -> str:
    vocabulary = "the order was late and nobody told me why my café's parcel went to Leeds".split()
    return " ".join(random.choices(vocabulary, k=words))


def tasks(count: int) -> list[dict[str, str]]:
    return [{"task": f"Ticket {n}: {prose(40)}", "expected": "billing"} for n in range(count)]


def as_csv(count: int) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([("task", "expected"), *(row.values() for row in tasks(count))])
    return text.getvalue().encode()


def as_xlsx(count: int) -> bytes:
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO(as_csv(count).decode())):
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


def run(task: str = "Answer.", **fields: Any) -> Action:
    return lambda: finish("/runs", {"task": task, **fields})


def looped(loop: str, steps: int, task: str = "Answer.", **options: Any) -> Callable[[], Any]:
    """A run that must take at least `steps` steps, so that the size means what it says."""

    def action() -> Any:
        done = finish("/runs", {"task": task, "loop": loop, "options": options})
        expect(len(done["steps"]) >= steps, done["steps"])
        return done

    return action


def earlier_messages(count: int) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[n % 2], "content": prose(60)} for n in range(count)]


def attachment(kilobytes: int) -> Action:
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.randbytes(kilobytes * 1000)).decode()
    return run(attachments=[{"mediaType": "image/png", "data": data}])


def approvals(count: int) -> Action:
    agent = {"tools": [{**HTTP_TOOL, "requiresApproval": True}]}
    request = {"task": f"turns={count}", "agent": agent, "options": MANY_TURNS}

    def action() -> None:
        held = finish("/runs", request, "waiting")
        for left in reversed(range(count)):
            body = {"answers": [{"id": held["pending"][0]["id"], "approve": True}]}
            held = finish(f"/runs/{held['id']}/resume", body, "waiting" if left else "succeeded")

    return action


def checks(count: int) -> Action:
    kinds = [("not_contains", "spam {}"), ("not_matches", r"\bx{}\d+"), ("not_contains", "{}!")]
    listed = [{"type": kinds[n % 3][0], "value": kinds[n % 3][1].format(n)} for n in range(count)]
    return run(checks=listed)


def scripted(prompts: int) -> Action:
    send("PUT", "/loops/tighten", json.dumps({"script": SCRIPT}).encode())
    return run(loop="tighten", options={"prompts": prompts})


def events(words: int) -> Action:
    def action() -> None:
        started = post("/runs", {"task": f"words={words}", "stream": True})
        stream = send("GET", f"/runs/{started['id']}/events")
        expect(b'"status":"succeeded"' in stream, stream[-500:])

    return action


def webhooks(count: int) -> Action:
    def action() -> None:
        for _ in range(count):
            post("/runs", {"task": "Answer.", "webhook": f"{MODEL_URL}/hook"})
        kinds = {next_webhook()["type"] for _ in range(count)}
        expect(kinds == {"run.succeeded"}, kinds)

    return action


def upload(file: bytes, media_type: str) -> Action:
    return lambda: send("PUT", "/datasets/tickets", file, Content_Type=media_type)


def job(path: str, count: int, **fields: Any) -> Callable[[], Any]:
    request = {"tasks": tasks(count), **fields}
    return lambda: finish(path, request)


def comparison(count: int) -> Callable[[], Any]:
    return job("/comparisons", count, loops=["react"], models=TWO_MODELS)


@functools.cache
def compared(count: int) -> str:
    return str(comparison(count)()["id"])


def report(form: str, count: int) -> Action:
    return functools.partial(send, "GET", f"/comparisons/{compared(count)}/report?format={form}")


def cli_compare(count: int) -> Action:
    file = Path(os.environ["WORK"], "tickets.csv")
    file.write_bytes(as_csv(count))
    flags = ["--tasks", str(file), "--loops", "react", "--models", ",".join(TWO_MODELS)]
    return lambda: cli("compare", *flags)


def chat(count: int) -> Action:
    messages = [*earlier_messages(count), {"role": "user", "content": "Answer."}]
    return lambda: post("/v1/chat/completions", {"model": "react", "messages": messages})


def chat_streamed(words: int) -> Action:
    messages = [{"role": "user", "content": f"words={words}"}]
    body = json.dumps({"model": "react", "messages": messages, "stream": True}).encode()

    def action() -> None:
        stream = send("POST", "/v1/chat/completions", body)
        expect(stream.count(b"word") == words, stream[-500:])

    return action


def chat_with_tools(turns: int) -> Action:
    tools = [{"type": "function", "function": LOOKUP}]
    request = {"model": "react", "tools": tools, "options": MANY_TURNS}

    def action() -> None:
        messages = [{"role": "user", "content": f"turns={turns}"}]
        for left in reversed(range(turns + 1)):
            [choice] = post("/v1/chat/completions", {**request, "messages": messages})["choices"]
            expect(choice["finish_reason"] == ("tool_calls" if left else "stop"), choice)
            messages.append(choice["message"])
            for call in choice["message"].get("tool_calls", []):
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Late."})

    return action


def run_list(count: int) -> Action:
    compared(count // len(TWO_MODELS))
    return lambda: page("/ui/runs")


def run_page(drafts: int) -> Action:
    done = looped("reflect-retry", drafts, maxRetries=drafts - 1)()
    return lambda: page(f"/ui/runs/{done['id']}")


def comparison_page(count: int) -> Action:
    return functools.partial(page, f"/ui/comparisons/{compared(count)}")


# fmt: off
CASES = [
    # First, while no other case has stored runs.
    Case("Dashboard", "Run list", 200, "runs stored", run_list),
    Case("Dashboard", "A run's page", 2, "drafts", run_page),
    Case("Dashboard", "A comparison's page", 100, "tasks", comparison_page),
    Case("HTTP", "`react`", 100, "words of answer", lambda n: run(f"words={n}")),
    Case("HTTP", "`plan-execute`", 2, "steps",
         lambda n: looped("plan-execute", n, f"steps={n}", maxSteps=n)),
    Case("HTTP", "`reflect-retry`", 2, "drafts",
         lambda n: looped("reflect-retry", 2 * n, maxRetries=n - 1)),
    Case("HTTP", "`self-refine`", 2, "drafts",
         lambda n: looped("self-refine", 2 * n, maxIterations=n, rules=["Be brief."])),
    Case("HTTP", "`best-of-n`, judged", 2, "samples",
         lambda n: looped("best-of-n", n, n=n, select="judge")),
    Case("HTTP", "`cascade`", 1, "model",
         lambda n: looped("cascade", n, models=[f"openai/tier-{tier}" for tier in range(n)])),
    Case("HTTP", "A scripted loop", 3, "prompts", scripted),
    Case("HTTP", "Task size", 2000, "words", lambda n: run(prose(n))),
    Case("HTTP", "Earlier messages", 20, "messages", lambda n: run(messages=earlier_messages(n))),
    Case("HTTP", "An attachment", 300, "kB", attachment),
    Case("HTTP", "Tool calls, in turn", 3, "calls",
         lambda n: run(f"turns={n}", agent={"tools": [HTTP_TOOL]}, options=MANY_TURNS)),
    Case("HTTP", "Tool calls, at once", 3, "calls",
         lambda n: run(f"calls={n}", agent={"tools": [HTTP_TOOL]})),
    Case("HTTP", "Approve and resume", 2, "approvals", approvals),
    Case("HTTP", "Checks", 5, "checks", checks),
    Case("HTTP", "Event stream", 300, "words", events),
    Case("HTTP", "Webhooks", 3, "runs", webhooks),
    Case("HTTP", "Dataset from CSV", 1000, "rows", lambda n: upload(as_csv(n), "text/csv")),
    Case("HTTP", "Dataset from xlsx", 1000, "rows", lambda n: upload(as_xlsx(n), XLSX)),
    Case("HTTP", "Comparison of two models", 50, "tasks", comparison),
    Case("HTTP", "Batch", 100, "tasks", lambda n: job("/batches", n)),
    *(Case("HTTP", f"Report as `{form}`", 100, "tasks", functools.partial(report, form))
      for form in ("json", "md", "html", "csv", "junit")),
    Case("CLI", "`run`", 100, "words of answer", lambda n: lambda: cli("run", f"words={n}")),
    Case("CLI", "`compare --tasks`, two models", 50, "tasks", cli_compare),
    Case("PHP", "`run()`", 100, "words of answer", lambda n: lambda: php("run", f"words={n}")),
    Case("PHP", "`run()` with PHP tools", 3, "calls in turn",
         lambda n: lambda: php("tools", f"turns={n}")),
    Case("PHP", "`compare()` of two loops, judged", 2, "calls a draft",
         lambda n: lambda: php("compare", f"calls={n}")),
    Case("OpenAI front", "Plain", 20, "earlier messages", chat),
    Case("OpenAI front", "Streamed", 300, "words", chat_streamed),
    Case("OpenAI front", "Tool round trips", 3, "trips", chat_with_tools),
]
# fmt: on
