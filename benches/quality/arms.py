"""The four ways of answering a prompt that are compared."""

import json
import os
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ifeval import Json, Prompt

ATTEMPTS = 5
MAX_TOKENS = 200
WRITER_TEMPERATURE = 0.7
REVIEWER_TEMPERATURE = 0.2
THRESHOLD = 85

WRITER = "You are a helpful assistant."
REVIEWER = "Score from 0 to 100 how well the draft does the task, and say what to improve."
REVIEW = {
    "type": "object",
    "properties": {
        "score": {"type": "integer", "minimum": 0, "maximum": 100},
        "feedback": {"type": "string", "maxLength": 400},
    },
    "required": ["score", "feedback"],
    "additionalProperties": False,
}


@dataclass
class Answer:
    text: str
    tokens: int


def request(url: str, key_variable: str, body: Json | None = None) -> Json:
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get(key_variable):
        headers["Authorization"] = f"Bearer {key}"
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
        reply: Json = json.load(response)
    return reply


@dataclass
class Arms:
    service: str
    base_url: str
    model: str
    folder: Path

    def kept(self, name: str, fetch: Callable[[], Json]) -> Json:
        """Fetches each reply once, so that a stopped measurement goes on where it was."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(fetch()))
            partial.rename(path)
        reply: Json = json.loads(path.read_text())
        return reply

    def ask(self, name: str, system: str, user: str, **settings: object) -> Answer:
        body = {
            "model": self.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "max_tokens": MAX_TOKENS,
            "temperature": WRITER_TEMPERATURE,
            **settings,
        }
        url = f"{self.base_url}/chat/completions"
        reply = self.kept(name, lambda: request(url, "OPENAI_API_KEY", body))
        return Answer(reply["choices"][0]["message"]["content"], reply["usage"]["total_tokens"])

    def run(self, body: Json) -> Json:
        run = request(f"{self.service}/runs?wait=60", "AGENT_LOOPS_API_KEY", body)
        while run["status"] in ("queued", "running"):
            run = request(f"{self.service}/runs/{run['id']}?wait=60", "AGENT_LOOPS_API_KEY")
        return run

    def passes(self, prompt: Prompt, text: str) -> bool:
        """Has the service apply the checks, in a faked run that calls no model."""
        body = {"task": prompt.task, "checks": prompt.checks, "fake": {"agent": [text]}}
        return bool(self.run({**body, "loop": "react"})["approved"])

    def sample(self, prompt: Prompt, number: int = 0) -> Answer:
        return self.ask(f"{prompt.key}-sample-{number}", WRITER, prompt.task)

    def plain_loop(self, prompt: Prompt) -> Answer:
        draft = self.sample(prompt)
        tokens = draft.tokens
        for number in range(1, ATTEMPTS + 1):
            shown = f"Task:\n{prompt.task}\n\nDraft:\n{draft.text}"
            reply = self.ask(
                f"{prompt.key}-review-{number}",
                REVIEWER,
                shown,
                temperature=REVIEWER_TEMPERATURE,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "review", "schema": REVIEW},
                },
            )
            tokens += reply.tokens
            try:
                review = json.loads(reply.text)
            except ValueError:
                review = {"score": 0, "feedback": reply.text}
            if review["score"] >= THRESHOLD or number == ATTEMPTS:
                break
            revise = f"{shown}\n\nFeedback:\n{review['feedback']}\n\nWrite an improved version."
            draft = self.ask(f"{prompt.key}-revision-{number}", WRITER, revise)
            tokens += draft.tokens
        return Answer(draft.text, tokens)

    def resample(self, prompt: Prompt) -> Answer:
        tokens = 0
        for number in range(ATTEMPTS):
            draft = self.sample(prompt, number)
            tokens += draft.tokens
            if self.passes(prompt, draft.text):
                break
        return Answer(draft.text, tokens)

    def self_refine(self, prompt: Prompt) -> Answer:
        body = {
            "task": prompt.task,
            "loop": "self-refine",
            "agent": {
                "instructions": WRITER,
                "model": f"openai/{self.model}",
                "maxTokens": MAX_TOKENS,
                "allowTruncated": True,
            },
            "options": {"review": False, "maxIterations": ATTEMPTS},
            "checks": prompt.checks,
        }
        run = self.kept(f"{prompt.key}-self-refine", lambda: self.run(body))
        return Answer(run["output"] or "", run["inputTokens"] + run["outputTokens"])
