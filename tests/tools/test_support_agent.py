"""The example as its README runs it. Its shop verifies signatures with PyPI's standardwebhooks."""

import base64
import json
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/support-agent"


def run_example(start, service, secret):
    shop = start(
        sys.executable, EXAMPLE / "shop.py", SHOP_PORT="0", AGENT_LOOPS_SIGNING_SECRET=secret
    )

    def read(name):
        return json.loads((EXAMPLE / name).read_text().replace("http://127.0.0.1:8000", shop.url))

    service.request("PUT", "/agents/support", read("agent.json"))
    return shop, service.run({**read("request.json"), "metadata": {"customer": "Zoë 🫖"}})


def test_an_approved_refund_is_made_once_and_reported(start, service):
    shop, waiting = run_example(start, service, service.request("GET", "/signing-secret")["secret"])
    assert [call["name"] for call in waiting["pending"]] == ["refund_order"]
    shop.await_output(f"run.waiting {waiting['id']}")
    assert "refunded" not in shop.log.read_text()

    assert service.approve(waiting)["status"] == "succeeded"
    assert service.approve(waiting)["status"] == "succeeded"

    shop.await_output(f"run.succeeded {waiting['id']}")
    assert shop.log.read_text().count("refunded $38.00") == 1


def test_a_shop_with_another_secret_refuses_the_calls(start, service):
    shop, waiting = run_example(start, service, "whsec_" + base64.b64encode(bytes(32)).decode())
    run = service.approve(waiting)

    assert "HTTP 401" in json.dumps(run["steps"])
    assert "refunded" not in shop.log.read_text()
