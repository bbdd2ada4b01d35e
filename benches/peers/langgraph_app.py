"""LangGraph with AsyncPostgresSaver (durability="sync") behind FastAPI and uvicorn.

The library has no queue and resumes nothing by itself, so this adds the least that makes
an accepted run durable: a `runs` table, and a start-up sweep that resumes unfinished ones.
"""

import asyncio
import contextlib
import json
import logging
import os
import uuid
from collections.abc import AsyncIterator
from typing import Any, TypedDict

import aiohttp
import uvicorn
from fastapi import FastAPI, HTTPException
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from pydantic import BaseModel

MODEL_URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
POOL_SIZE = int(os.environ.get("POOL_SIZE", "20"))
MAX_ROUNDS = 3
VERDICT = {
    "type": "json_schema",
    "json_schema": {
        "name": "verdict",
        "strict": True,
        "schema": {
            "type": "object",
            "properties": {"approved": {"type": "boolean"}, "feedback": {"type": "string"}},
            "required": ["approved", "feedback"],
            "additionalProperties": False,
        },
    },
}
live: dict[str, asyncio.Task] = {}


class State(TypedDict, total=False):
    task: str
    draft: str
    feedback: str
    approved: bool
    rounds: int


async def chat(messages: list[tuple[str, str]], **extra: Any) -> str:
    body = {"model": "sim", "messages": [{"role": r, "content": c} for r, c in messages], **extra}
    async with app.state.http.post(MODEL_URL, json=body, raise_for_status=True) as response:
        return (await response.json())["choices"][0]["message"]["content"]


async def write(state: State) -> State:
    messages = [("system", "You are a careful writer."), ("user", state["task"])]
    if "feedback" in state:
        messages += [
            ("assistant", state["draft"]),
            ("user", f"Revise. Feedback: {state['feedback']}"),
        ]
    return {"draft": await chat(messages), "rounds": state.get("rounds", 0) + 1}


async def review(state: State) -> State:
    messages = [
        ("system", "You are a strict reviewer."),
        ("user", f"Task: {state['task']}\n\nDraft: {state['draft']}"),
    ]
    return json.loads(await chat(messages, response_format=VERDICT))


async def route(state: State) -> str:
    return END if state["approved"] or state["rounds"] >= MAX_ROUNDS else "write"


async def sql(query: str, *params: str) -> list[dict[str, str]]:
    async with app.state.pool.connection() as connection:
        cursor = await connection.execute(query, params)
        return await cursor.fetchall() if cursor.description else []


async def execute(run_id: str, task: str, resume: bool) -> dict[str, str]:
    config = {"configurable": {"thread_id": run_id}}
    try:
        checkpointed = resume and await app.state.saver.aget_tuple(config)
        state = await app.state.graph.ainvoke(
            None if checkpointed else {"task": task}, config, durability="sync"
        )
        status, output = "succeeded", state["draft"]
    except Exception as error:
        logging.exception("run %s failed", run_id)
        status, output = "failed", repr(error)
    await sql("UPDATE runs SET status = %s, output = %s WHERE id = %s", status, output, run_id)
    return {"status": status, "output": output}


def launch(run_id: str, task: str, resume: bool = False) -> None:
    live[run_id] = asyncio.create_task(execute(run_id, task, resume))
    live[run_id].add_done_callback(lambda _: live.pop(run_id))


@contextlib.asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    pool = AsyncConnectionPool(
        os.environ["DATABASE_URL"],
        min_size=POOL_SIZE,
        timeout=600,
        open=False,
        kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
    )
    async with pool, aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        app.state.pool, app.state.http, app.state.saver = pool, http, AsyncPostgresSaver(pool)
        await app.state.saver.setup()
        await sql(
            "CREATE TABLE IF NOT EXISTS runs "
            "(id text PRIMARY KEY, task text NOT NULL, status text NOT NULL, output text)"
        )
        graph = StateGraph(State)
        graph.add_node(write)
        graph.add_node(review)
        graph.add_edge(START, "write")
        graph.add_edge("write", "review")
        graph.add_conditional_edges("review", route, ["write", END])
        app.state.graph = graph.compile(checkpointer=app.state.saver)
        for row in await sql("SELECT id, task FROM runs WHERE status = 'running'"):
            launch(row["id"], row["task"], resume=True)
        yield


app: FastAPI = FastAPI(lifespan=lifespan)


class NewRun(BaseModel):
    task: str
    loop: str


# response_model=None spares the peer a validation of each reply.
@app.post("/runs", status_code=202, response_model=None)
async def create_run(body: NewRun) -> dict[str, str]:
    run_id = str(uuid.uuid4())
    await sql("INSERT INTO runs (id, task, status) VALUES (%s, %s, 'running')", run_id, body.task)
    launch(run_id, body.task)
    return {"id": run_id}


@app.get("/runs/{run_id}", response_model=None)
async def get_run(run_id: str, wait: float = 0) -> dict[str, str]:
    if wait > 0 and (running := live.get(run_id)):
        await asyncio.wait([running], timeout=wait)
        if running.done():
            return running.result()
    rows = await sql("SELECT status, output FROM runs WHERE id = %s", run_id)
    if not rows:
        raise HTTPException(404)
    return rows[0]


if __name__ == "__main__":
    uvicorn.run(
        app,
        host="127.0.0.1",
        port=int(os.environ["PORT"]),
        loop="uvloop",
        http="httptools",
        access_log=False,
        log_level="warning",
        timeout_keep_alive=600,
        backlog=4096,
    )
