"""OpenAI's own client against the real binary. scripts/suites/openai-client runs this."""

import json
import os

import openai
import pydantic
import pytest

client = openai.OpenAI(
    base_url=os.environ["AGENT_LOOPS_URL"] + "/v1", api_key=os.environ["AGENT_LOOPS_API_KEY"]
)
ASK = [{"role": "user", "content": "Where is order 1234?"}]
LOOKUP = {"toolCalls": [{"name": "lookup", "arguments": {"order": 1234}}]}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "lookup",
            "strict": True,
            "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}},
        },
    }
]
REJECT_THEN_APPROVE = [
    {"feedback": "Say when.", "approved": False},
    {"feedback": "Good.", "approved": True},
]


def fake(*agent, **other_roles):
    return {"fake": {"agent": list(agent), **other_roles}}


def test_plain_conversation_sums_usage_over_the_run():
    completion = client.chat.completions.create(model="reflect-retry", messages=ASK)

    openai.types.chat.ChatCompletion.model_validate(completion.model_dump())
    assert completion.choices[0].message.content == "It ships on Monday."
    assert completion.choices[0].finish_reason == "stop"
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (200, 210)
    assert completion.agent_loops["approved"] is True


def test_react_streams_as_the_model_writes():
    chunks = list(
        client.chat.completions.create(
            model="react/openai/gpt-5-nano",
            messages=ASK,
            stream=True,
            stream_options={"include_usage": True},
        )
    )

    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.model_dump())
    text = [chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices]
    assert "".join(text) == "It ships on Monday."
    assert (chunks[-1].choices, chunks[-1].usage.total_tokens) == ([], 105)


def test_a_reviewing_loop_streams_only_its_final_answer():
    replies = fake("Soon.", "On Monday.", reviewer=REJECT_THEN_APPROVE)
    stream = client.chat.completions.create(
        model="reflect-retry", messages=ASK, stream=True, extra_body=replies
    )

    assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == "On Monday."


@pytest.mark.parametrize("streamed", [False, True])
def test_tool_results_resume_the_same_run(streamed):
    def complete(messages):
        request = dict(model="reflect-retry", messages=messages, tools=TOOLS, extra_body=replies)
        if not streamed:
            return client.chat.completions.create(**request)
        with client.chat.completions.stream(**request) as stream:
            return stream.get_final_completion()

    replies = fake(LOOKUP, "Soon.", "On Monday.", reviewer=REJECT_THEN_APPROVE)
    asked = complete(ASK)
    message = asked.choices[0].message
    [call] = message.tool_calls
    assert asked.choices[0].finish_reason == "tool_calls"
    assert (call.function.name, json.loads(call.function.arguments)) == ("lookup", {"order": 1234})

    result = {"role": "tool", "tool_call_id": call.id, "content": "Ships Monday"}
    answered = complete([*ASK, message, result])

    assert answered.choices[0].message.content == "On Monday."
    assert answered.id == asked.id


def test_structured_output_parses():
    class Delivery(pydantic.BaseModel):
        day: str

    completion = client.chat.completions.parse(
        model="react", messages=ASK, response_format=Delivery, extra_body=fake({"day": "Monday"})
    )

    assert completion.choices[0].message.parsed == Delivery(day="Monday")


def test_models_are_the_loops():
    assert {"react", "self-refine"} <= {model.id for model in client.models.list()}
    assert client.models.retrieve("react").id == "react"


def test_errors_are_the_clients_own():
    with pytest.raises(openai.NotFoundError, match="Did you mean `react`") as missing:
        client.chat.completions.create(model="raect", messages=ASK)
    assert (missing.value.code, missing.value.param) == ("model_not_found", "model")

    with pytest.raises(openai.BadRequestError) as refused:
        client.chat.completions.create(model="react", messages=ASK, n=2)
    assert refused.value.param == "n"

    with pytest.raises(openai.AuthenticationError) as stranger:
        client.with_options(api_key="wrong").models.list()
    assert stranger.value.type == "authentication_error"


def test_a_failed_run_is_not_paid_for_again():
    outage = fake({"error": "provider_unavailable"})

    with pytest.raises(openai.InternalServerError) as failed:
        client.chat.completions.create(model="react", messages=ASK, extra_body=outage)
    assert failed.value.code == "provider_unavailable"
    assert failed.value.request.headers["x-stainless-retry-count"] == "0"

    with pytest.raises(openai.APIError) as broken:
        list(
            client.chat.completions.create(
                model="react", messages=ASK, stream=True, extra_body=outage
            )
        )
    assert broken.value.code == "provider_unavailable"
