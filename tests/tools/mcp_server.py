"""An MCP server on the official SDK, in either of its major versions."""

import socket

import anyio
import uvicorn
from mcp.types import ToolAnnotations
from starlette.responses import Response

try:
    from mcp.server import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("shop")


@server.tool(name="orders.search", annotations=ToolAnnotations(readOnlyHint=True))
def search(tags: list[str], filter: dict) -> dict[str, list | dict]:
    """Returns its arguments."""
    print("searched", flush=True)
    return {"tags": tags, "filter": filter}


@server.tool()
def refund(order: int) -> str:
    print(f"refunding {order}", flush=True)
    return f"Refunded order {order}."


@server.tool()
async def slow_refund(order: int) -> str:
    print(f"refunding {order}", flush=True)
    await anyio.sleep(600)
    return "Too late."


@server.tool()
def broken() -> str:
    raise ValueError("The ledger is closed.")


mcp_app = server.streamable_http_app()


async def app(scope, receive, send):
    is_refused = scope["type"] == "http" and (b"x-key", b"open-sesame") not in scope["headers"]
    await (Response(status_code=401) if is_refused else mcp_app)(scope, receive, send)


listener = socket.create_server(("127.0.0.1", 0))
print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, timeout_graceful_shutdown=1)).run([listener])
