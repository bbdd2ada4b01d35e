"""Checks requests, one JSON object a line, against the vendors' SDK types; unknown fields fail."""

import collections
import collections.abc
import json
import sys
import types
import typing

import typing_extensions
from anthropic.types import MessageCreateParams
from google.genai import types as gemini
from openai.types.chat import CompletionCreateParams
from openai.types.responses import ResponseCreateParams


def check(value, kind, path):
    """Pydantic would skip unknown keys, and would leave `Iterable` fields unread."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        faults = []
        for option in arguments:
            try:
                return check(value, option, path)
            except TypeError as fault:
                faults.append(str(fault))
        raise TypeError(max(faults, key=lambda fault: fault.split(":")[0].count(".")))
    if origin in (typing.Required, typing.Annotated):
        return check(value, arguments[0], path)
    if typing_extensions.is_typeddict(kind) and isinstance(value, dict):
        fields = typing.get_type_hints(kind, include_extras=True)
        required = {name for name in fields if typing.get_origin(fields[name]) is typing.Required}
        if odd := (value.keys() - fields.keys()) | (required - value.keys()):
            raise TypeError(f"{path}: unknown or missing {sorted(odd)} in {kind.__name__}")
        for name, member in value.items():
            check(member, fields[name], f"{path}.{name}")
    elif origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        check(value, list, path)
        for index, item in enumerate(value):
            check(item, arguments[0], f"{path}.{index}")
    elif not fits(value, kind, origin, arguments):
        raise TypeError(f"{path}: {value!r} is not {kind}")


def fits(value, kind, origin, arguments):
    if origin is typing.Literal:
        return value in arguments
    if typing_extensions.is_typeddict(kind):
        return False
    return isinstance(value, (int, float) if kind is float else origin or kind)


def check_chat(body):
    # Sent back only to the compatible server that wrote it.
    for message in body["messages"]:
        message.pop("reasoning_content", None)
    check(body, CompletionCreateParams, "chat")


def check_anthropic(body):
    # The SDK speaks a later `anthropic-version` than we do, which has no temperature.
    body.pop("temperature", None)
    check(body, MessageCreateParams, "anthropic")


def check_gemini(body):
    models = {
        "systemInstruction": gemini.Content,
        "contents": gemini.Content,
        "tools": gemini.Tool,
        "toolConfig": gemini.ToolConfig,
        "generationConfig": gemini.GenerationConfig,
    }
    for name, value in body.items():
        for item in value if isinstance(value, list) else [value]:
            models[name].model_validate_json(json.dumps(item))


CHECKS = {
    "Chat": check_chat,
    "Responses": lambda body: check(body, ResponseCreateParams, "responses"),
    "Anthropic": check_anthropic,
    "Gemini": check_gemini,
}

checked = collections.Counter()
with open(sys.argv[1]) as lines:
    for request in map(json.loads, lines):
        verify, body = CHECKS[request["protocol"]], request["body"]
        verify(body)
        checked[request["protocol"]] += 1
        try:
            verify({**body, "misspelt": True})
        except (TypeError, KeyError):
            continue
        sys.exit("the check lets an unknown field through")
assert checked.keys() == CHECKS.keys(), checked
print("valid by the SDKs' types:", dict(checked))
