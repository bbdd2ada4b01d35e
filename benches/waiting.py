"""What waiting runs cost an idle service, on Linux: python3 benches/waiting.py BINARY [RUNS]"""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

CLIENTS = 50
IDLE_SECONDS = 20
REQUEST = json.dumps(
    {
        "task": "Please refund order 1234.",
        "agent": {"tools": [{"name": "refund", "requiresApproval": True}]},
        "fake": {"agent": [{"toolCalls": [{"name": "refund", "arguments": {"order": 1234}}]}]},
    }
).encode()


@contextmanager
def service(binary: str, folder: Path) -> Iterator[tuple[int, str]]:
    """Yields the process id and the address."""
    log = folder / "log"
    env = {"PATH": os.environ["PATH"], "PORT": "0", "AGENT_LOOPS_DATA_DIR": str(folder / "data")}
    with log.open("w") as output, subprocess.Popen([binary], env=env, stderr=output) as process:
        try:
            while not (found := re.search(r"listening on http://([\d.:]+)", log.read_text())):
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield process.pid, found[1]
        finally:
            process.terminate()


def park(address: str, runs: int) -> None:
    connection = http.client.HTTPConnection(address)
    for _ in range(runs):
        connection.request("POST", "/runs?wait=60", REQUEST)
        run = json.load(connection.getresponse())
        if run["status"] != "waiting":
            sys.exit(f"a run did not wait: {run}")
    connection.close()


def report(label: str, pid: int) -> None:
    def cpu_seconds() -> float:
        user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    load = (cpu_seconds() - before) / IDLE_SECONDS
    resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    print(f"{label:<28}{resident / 2**20:6.1f} MiB resident, {load:.1%} of a core", flush=True)


def main(binary: str, runs: str = "100000") -> None:
    share = int(runs) // CLIENTS
    with tempfile.TemporaryDirectory() as folder:
        with service(binary, Path(folder)) as (pid, address), ThreadPoolExecutor(CLIENTS) as pool:
            report("no runs", pid)
            for count, total in ((share // 100, share // 100), (share - share // 100, share)):
                list(pool.map(park, [address] * CLIENTS, [count] * CLIENTS))
                report(f"{total * CLIENTS:,} waiting", pid)
        with service(binary, Path(folder)) as (pid, _):
            report("the same, after a restart", pid)


if __name__ == "__main__":
    main(*sys.argv[1:])
