"""Runs Drools, as the native JIT Executor server that Apache KIE publishes on npm."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

NPM_PACKAGE = "@kie-tools/jitexecutor-native"
HOST = "127.0.0.1"
TIMEOUT_SECONDS = 60


class DroolsClient:
    def __init__(self, port):
        self.port = port

    def evaluate(self, xml, inputs, allow_errors=False):
        """Return the result of each decision in the DMN model `xml` for `inputs`, by name.

        A decision that fails or is skipped is an assertion error, or null with `allow_errors`.
        """
        body = json.dumps({"model": xml, "context": inputs}, default=lambda x: x.isoformat())
        with closing(HTTPConnection(HOST, self.port, timeout=TIMEOUT_SECONDS)) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", "/jitdmn/dmnresult", body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        assert response.status == 200, text
        results = json.loads(text)["decisionResults"]
        failures = [result for result in results if result["evaluationStatus"] != "SUCCEEDED"]
        assert allow_errors or not failures, json.loads(text)["messages"]
        return {result["decisionName"]: result["result"] for result in results}


@contextmanager
def run_drools(package_directory, working_directory):
    """Start the server from `package_directory` on a free loopback port, and yield a client."""
    # The package's files have no execute permission, so the server runs from a copy.
    executable = working_directory / "jitexecutor"
    shutil.copyfile(package_directory / "dist" / sys.platform / "jitexecutor", executable)
    executable.chmod(0o700)
    command = [
        executable,
        f"-Dquarkus.http.host={HOST}",
        "-Dquarkus.http.port=0",
        # Only the startup messages are logged, since nothing reads the pipe after them.
        "-Dquarkus.log.level=OFF",
        '-Dquarkus.log.category."io.quarkus".level=INFO',
    ]
    with subprocess.Popen(
        command, cwd=working_directory, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            matches = (re.search(r"Listening on: \S+:(\d+)", line) for line in server.stdout)
            match = next(filter(None, matches), None)
            assert match, "Drools exited before it listened on a port"
            yield DroolsClient(int(match[1]))
        finally:
            server.kill()
            executable.unlink()
