import json
import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module", params=["sdk1", "sdk2"])
def mcp(request, start):
    python = os.environ["MCP1_PYTHON"] if request.param == "sdk1" else sys.executable
    return start(python, Path(__file__).with_name("mcp_server.py"))


@pytest.fixture
def call(service, mcp):
    def call(name, arguments, **settings):
        server = {"url": f"{mcp.url}/mcp", "headers": {"X-Key": "open-sesame"}, **settings}
        replies = [{"toolCalls": [{"name": name, "arguments": arguments}]}, "Done."]
        return service.run(
            {"task": "Help.", "agent": {"mcpServers": [server]}, "fake": {"agent": replies}}
        )

    return call


def result(run):
    assert run["status"] == "succeeded", run
    return next(step for step in run["steps"] if step["type"] == "tool_call")


def test_empty_lists_and_objects_keep_their_shape(call):
    step = result(call("orders__search", {"tags": [], "filter": {}}))
    assert (step["status"], step["content"]) == ("succeeded", '{"tags":[],"filter":{}}')


def test_a_gated_tool_runs_once_after_approval(call, service, mcp):
    waiting = call("refund", {"order": 1}, requiresApproval=["refund"])
    assert "refunding 1" not in mcp.log.read_text()

    assert result(service.approve(waiting))["content"] == "Refunded order 1."
    assert mcp.log.read_text().count("refunding 1") == 1


def test_a_side_effect_that_times_out_is_unknown_and_not_resent(call, mcp):
    assert result(call("slow_refund", {"order": 2}, timeoutSeconds=5))["status"] == "unknown"
    assert mcp.log.read_text().count("refunding 2") == 1


def test_a_tool_outside_allow_is_never_called(call, mcp):
    assert result(call("refund", {"order": 3}, allow=["orders.search"]))["status"] == "failed"
    assert "refunding 3" not in mcp.log.read_text()


def test_a_tools_error_goes_to_the_model(call):
    step = result(call("broken", {}))
    assert step["status"] == "failed" and "Error executing tool" in step["content"]


def test_a_misspelt_gate_fails_the_run(call):
    error = call("refund", {"order": 4}, requiresApproval=["refnud"])["error"]
    assert error["code"] == "tool_unavailable" and "Did you mean `refund`?" in error["message"]


def test_a_wrong_key_fails_the_run_and_is_not_shown(call):
    run = call("refund", {"order": 5}, headers={"X-Key": "wrong-sesame"})
    assert run["error"]["code"] == "tool_unavailable" and "401" in run["error"]["message"]
    assert "sesame" not in json.dumps(run)
