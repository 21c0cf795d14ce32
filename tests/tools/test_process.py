import os
import select
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from argoplan import limits
from argoplan.errors import Broken, RunError
from argoplan.tools import process


@pytest.fixture
def shell(tmp_path):
    def run(script, *arguments, stdin=None):
        argv = ["sh", "-c", script, "sh", *arguments]
        return process.run(argv, cwd=tmp_path, env=process.clean_environment(tmp_path), stdin=stdin)

    return run


@pytest.fixture
def lifeline(tmp_path):
    """Reads the named pipe `lifeline`, which gives b"" only once every process that holds it open is gone."""
    os.mkfifo(tmp_path / "lifeline")
    pipe = os.open(tmp_path / "lifeline", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        select.select([pipe], [], [], 20)
        return os.read(pipe, 1)

    yield read
    os.close(pipe)


START_GRANDCHILD = "exec 3>lifeline; sleep 60 >/dev/null 2>&1 & printf x >&3"


def test_code_and_both_outputs(shell):
    assert shell(r"printf 'out\377'; printf 'err\377' >&2; exit 3") == (3, b"out\xff", "err\ufffd")


def test_arguments_stay_data(shell):
    assert shell('printf "%s|" "$@"', "-x", "a b", "$(c)\n'").stdout == b"-x|a b|$(c)\n'|"


@pytest.mark.parametrize(("script", "is_read"), [("cat", True), ("true", False)])
def test_input_larger_than_a_pipe(shell, script, is_read):
    data = bytes(range(256)) * 4096
    assert shell(script, stdin=data) == (0, data * is_read, "")


def test_no_input_is_an_empty_one(shell):
    assert shell("cat") == (0, b"", "")


def test_tool_sees_no_secret_and_no_program_of_the_repository(shell, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_TOKEN", "t0ps3cret")
    monkeypatch.setenv("PATH", ".:bin::/usr/bin:/bin")
    variables = shell("env").stdout.decode()
    assert "t0ps3cret" not in variables
    assert {"PATH=/usr/bin:/bin", f"HOME={tmp_path}", "GOGC=400"} <= set(variables.splitlines())


@pytest.mark.parametrize(("program", "message"), [("absent", "absent was not found"), ("./text", "Permission denied")])
def test_program_that_cannot_start(tmp_path, program, message):
    (tmp_path / "text").write_text("")
    with pytest.raises(RunError, match=message):
        process.run([program], cwd=tmp_path, env={"PATH": str(tmp_path)})


@pytest.mark.parametrize("argument", ["a\0b", "a" * 3_000_000], ids=["NUL", "too long"])
def test_argument_that_no_program_can_take(shell, argument):
    with pytest.raises(Broken, match="cannot start sh"):
        shell("true", argument)


@pytest.mark.parametrize("script", ["wait", "exec >&- 2>&-; wait"], ids=["outputs open", "outputs closed"])
def test_time_limit_ends_the_whole_group(shell, lifeline, monkeypatch, script):
    monkeypatch.setattr(limits, "TOOL_SECONDS", 1)
    with pytest.raises(RunError, match="sh did not finish within the limit of 1 s"):
        shell(f"{START_GRANDCHILD}; {script}")
    assert (lifeline(), lifeline()) == (b"x", b"")


@pytest.mark.parametrize("script", ["yes", "yes >&2"])
def test_output_limit(shell, monkeypatch, script):
    monkeypatch.setattr(limits, "TOOL_OUTPUT_BYTES", limits.MIB)
    with pytest.raises(Broken, match="more than the limit of 1 MiB"):
        shell(script)


def test_tool_that_the_system_kills_ends_the_run(shell):
    with pytest.raises(RunError, match="lack of memory"):
        shell("kill -9 $$")


@pytest.mark.parametrize(
    "script",
    [
        "kill -TERM $$",
        "sh -c 'kill -SEGV $$'; exit $?",
        r"printf 'panic: oops\n\ngoroutine 1 [running]:\n' >&2; exit 2",
        r"printf 'fatal error: stack overflow\n\ngoroutine 1 gp=0xc0 m=0 [running]:\n' >&2 | cat",
        "echo 'Error: unable to run helm: signal: terminated' >&2; exit 1",
    ],
    ids=["signal", "signal under a shell", "panic", "in a pipeline", "signal under kustomize"],
)
def test_tool_that_crashes_ends_the_run(shell, script):
    with pytest.raises(RunError, match="sh crashed"):
        shell(script)


def test_nothing_outlives_a_tool(shell, lifeline):
    assert shell(START_GRANDCHILD).code == 0
    assert (lifeline(), lifeline()) == (b"x", b"")


def test_stop_all_ends_what_runs_and_refuses_more(shell, lifeline, monkeypatch, tmp_path):
    monkeypatch.setattr(process, "_stopped", threading.Event())
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(shell, f"{START_GRANDCHILD}; wait")
        assert lifeline() == b"x"
        process.stop_all()
        assert isinstance(running.exception(), RunError)
    assert lifeline() == b""
    with pytest.raises(RunError, match="interrupted"):
        shell("touch started")
    assert not (tmp_path / "started").exists()


def test_a_run_that_fetches_nothing_loads_no_network_code():
    script = "import sys, argoplan.tools.toolbox, argoplan.remote.remotes; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"urllib3", "ssl", "tarfile", "asyncio"}.isdisjoint(loaded)
