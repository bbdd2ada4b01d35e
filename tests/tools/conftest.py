import json
import os
import re
import subprocess
import time
import urllib.request

import pytest


class Program:
    """A server process, with its output in a file."""

    def __init__(self, command, env, log):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, env={"PATH": os.environ["PATH"], **env}, stdout=output, stderr=output
            )

    @property
    def url(self):
        return self.await_output(r"listening on (http://[\d.:]+)")[1]

    def await_output(self, pattern):
        deadline = time.monotonic() + 120
        while not (found := re.search(pattern, self.log.read_text())):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)
        return found

    def request(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def run(self, request):
        return self.request("POST", "/runs?wait=60", request)

    def approve(self, run):
        answers = [{"id": call["id"], "approve": True} for call in run["pending"]]
        return self.request("POST", f"/runs/{run['id']}/resume?wait=60", {"answers": answers})


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    programs = []

    def start(*command, **env):
        programs.append(Program(command, env, tmp_path_factory.mktemp("program") / "output"))
        return programs[-1]

    yield start
    for program in programs:
        program.process.terminate()
    for program in programs:
        program.process.wait()


@pytest.fixture(scope="session")
def service(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return start(os.environ["AGENT_LOOPS_BIN"], "serve", PORT="0", AGENT_LOOPS_DATA_DIR=str(folder))
