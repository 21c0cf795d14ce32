"""An interrupt ends a run that waits for the network, and leaves nothing. tests/cli has the same for a tool."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.repos import COMMAND, application, build
from support.signals import as_in_foreground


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
        run = subprocess.Popen(
            [*COMMAND, "render", f"--jobs={jobs}"],
            cwd=repo.path,
            env=env,
            stderr=subprocess.PIPE,
            preexec_fn=as_in_foreground,
        )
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


def interrupted(program):
    """What a program prints that handles signals as argoplan does."""
    start = "import os, signal, subprocess, threading\nfrom argoplan.tools import process\n"
    done = subprocess.run([sys.executable, "-c", start + program], capture_output=True, text=True, timeout=60)
    assert done.stderr == ""
    return done.stdout.strip()


def test_while_a_tool_is_being_started():
    program = """
process.stop_on_signals()
def start():
    global child
    child = subprocess.Popen(["sleep", "20"], start_new_session=True)
    signal.raise_signal(signal.SIGTERM)
    return child
try:
    with process.supervised(start):
        print("not interrupted")
except KeyboardInterrupt:
    print(child.returncode)
"""
    assert interrupted(program) == str(-signal.SIGKILL)


def test_when_the_signal_does_not_wake_the_main_thread():
    program = """
process.stop_on_signals()
done = threading.Event()
def work():
    global child
    try:
        with process.supervised(lambda: subprocess.Popen(["sleep", "20"], start_new_session=True)) as child:
            signal.raise_signal(signal.SIGTERM)
            child.wait()
    except process.RunError:
        pass
    done.set()
try:
    threading.Thread(target=work).start()
    done.wait()
except KeyboardInterrupt:
    print(child.wait())
"""
    assert interrupted(program) == str(-signal.SIGKILL)


def test_a_signal_that_was_ignored_stays_ignored():
    program = """
signal.signal(signal.SIGHUP, signal.SIG_IGN)
process.stop_on_signals()
signal.raise_signal(signal.SIGHUP)
print("still running")
"""
    assert interrupted(program) == "still running"
