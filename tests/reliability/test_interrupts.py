"""An interrupt ends a run that waits for the network, and leaves nothing. tests/cli has the same for a tool."""

import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest
from support.repos import COMMAND, application, build


@pytest.mark.parametrize(
    ("kind", "jobs", "number"),
    [("git", 1, signal.SIGTERM), ("git", 2, signal.SIGINT), ("chart", 1, signal.SIGINT), ("chart", 2, signal.SIGTERM)],
)
def test_while_a_server_is_silent(tmp_path, kind, jobs, number):
    repo = build(tmp_path, "")
    (temp := tmp_path / "temp").mkdir()
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(jobs)]
        for name, server in zip("ab", servers, strict=False):
            server.settimeout(60)
            source = {"repoURL": f"http://127.0.0.1:{server.getsockname()[1]}/{name}", "targetRevision": "1.0.0"}
            app = json.loads(application(name, source=source | ({"chart": name} if kind == "chart" else {})))
            repo.commit({f"apps/{name}.yaml": json.dumps(app)})
        env = os.environ | repo.env | {"TMPDIR": str(temp)}
        run = subprocess.Popen([*COMMAND, "render", f"--jobs={jobs}"], cwd=repo.path, env=env, stderr=subprocess.PIPE)
        stack.enter_context(run)
        connections = [stack.enter_context(server.accept()[0]) for server in servers]
        assert all(connection.recv(1) for connection in connections)
        run.send_signal(number)
        # Left alone, each client would wait 30 s for an answer. One that has ended has closed its connection.
        for connection in connections:
            connection.settimeout(20)
            while connection.recv(4096):
                pass
        assert (run.communicate(timeout=60)[1], run.returncode) == (b"", 130)
    assert list(temp.iterdir()) == []
