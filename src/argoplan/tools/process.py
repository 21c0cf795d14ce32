"""The one way that a tool is run: bounded in time and output, and leaving no process behind."""

import errno
import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from argoplan import limits
from argoplan.errors import Broken, RunError

_CHUNK = 1 << 16
_GO_CRASH = re.compile(rb"^goroutine \d+ [^\n]*\]:$", re.MULTILINE)  # After a panic or a fatal error.
_CHILD_SIGNAL = re.compile(rb": signal: [a-z]")  # How kustomize and helmfile tell of a helm that a signal ended.

_starting = threading.Lock()
_stopped = threading.Event()
_deferred: list[list[int]] = []  # For each `uninterrupted` that the main thread is in, the signals that came.
_running: set[int] = set()
on_stop: list[Callable[[], None]] = []  # Each ends waits that are not for a process.


class CannotStart(RunError):
    """The program is not there, or may not be run."""


class Finished(NamedTuple):
    code: int
    stdout: bytes
    stderr: str


def clean_environment(home: Path) -> dict[str, str]:
    """What a tool needs, and no secret. With GOGC=400 helm starts a fifth sooner."""
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return {
        # A relative entry would count from the tool's folder, which holds the pull request's files.
        "PATH": os.pathsep.join(filter(os.path.isabs, path)) or os.defpath,
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "GOGC": "400",
    }


def run(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes | None = None, name: str = ""
) -> Finished:
    """Raises Broken for too much output, and RunError if the program cannot start, crashes or times out.

    Those say nothing about the input, so they must not pass for a fault that both sides have.
    """
    name = name or os.path.basename(argv[0])
    with supervised(lambda: _start(argv, cwd, env, has_input=bool(stdin))) as child:
        try:
            deadline = time.monotonic() + limits.TOOL_SECONDS
            stdout, stderr = _exchange(child, name, stdin or b"", deadline)
            code = child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise RunError(f"{name} did not finish within the limit of {limits.TOOL_SECONDS:g} s") from None
    if _GO_CRASH.search(stderr) or (code and _CHILD_SIGNAL.search(stderr)):
        raise RunError(f"{name} ran out of memory" if b"out of memory" in stderr else f"{name} crashed")
    if code == -signal.SIGABRT and b"memory allocation error" in stderr:  # Jsonnet in C++.
        raise RunError(f"{name} ran out of memory")
    refuse_signal(name, code)
    return Finished(code, stdout, stderr.decode(errors="replace"))


def refuse_signal(name: str, code: int) -> None:
    """A shell passes on the signal that ended its command as 128 more than its number."""
    number = -code if code < 0 else code - 128
    if number == signal.SIGKILL:
        raise RunError(f"{name} was killed, most likely for lack of memory; try a lower --jobs")
    if 0 < number <= signal.SIGTERM or code < 0:
        raise RunError(f"{name} crashed: signal {number} ended it")


@contextmanager
def supervised(start: "Callable[[], subprocess.Popen[bytes]]") -> "Iterator[subprocess.Popen[bytes]]":
    """The child, which must lead its own session, ends with all that it started: on leaving, or on `stop_all`."""
    with ExitStack() as cleanup:
        with uninterrupted(), _starting:
            refuse_if_stopped()
            child = cleanup.enter_context(start())
            _running.add(child.pid)
            cleanup.callback(_running.discard, child.pid)
            cleanup.callback(_kill, child.pid)
        yield child
    refuse_if_stopped()


def stop_on_signals() -> None:
    """From now on, a signal to end stops all tools, and raises KeyboardInterrupt so that folders are removed.

    Python runs a handler in the main thread alone, and not before that wakes: a signal that comes just as it starts to
    wait for a worker is not seen until the tool ends. So a thread of its own hears of each signal, and ends the tools.
    """
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)

    def watch() -> None:
        while os.read(signals, 1)[0] not in endings:  # A profiler's signals come here too.
            pass
        stop_all()

    threading.Thread(target=watch, daemon=True).start()
    for number in endings:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup, or in a shell's background job.
            signal.signal(number, _interrupt)


def _interrupt(number: int, _frame: object) -> None:
    if not _deferred:
        raise KeyboardInterrupt
    _deferred[0].append(number)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Puts off KeyboardInterrupt while a process or a thread is started, which it would leave unknown to anyone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _deferred.append([])
    try:
        yield
    finally:
        if _deferred.pop():
            raise KeyboardInterrupt


def stop_all() -> None:
    """Kill every running tool with all that it started, and refuse to start another."""
    _stopped.set()
    with _starting:
        for group in _running.copy():
            _kill(group)
    for end_waits in on_stop:
        end_waits()


def refuse_if_stopped() -> None:
    """For long work in a thread, which an interrupt does not reach by itself."""
    if _stopped.is_set():
        raise RunError("the run was interrupted")


def pause(seconds: float) -> None:
    """A sleep that an interrupt ends, in any thread."""
    _stopped.wait(max(seconds, 0))
    refuse_if_stopped()


def _start(argv: Sequence[str], cwd: Path, env: Mapping[str, str], *, has_input: bool) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # A process group of its own, and no terminal to ask for a password on.
        )
    except FileNotFoundError as error:
        raise CannotStart(f"cannot start {argv[0]}: {error.filename} was not found") from error
    except OSError as error:
        kind = Broken if error.errno == errno.E2BIG else CannotStart
        raise kind(f"cannot start {argv[0]}: {error.strerror}") from error
    except ValueError as error:
        raise Broken(f"cannot start {argv[0]}: an argument or a variable is not valid ({error})") from error


def _exchange(child: "subprocess.Popen[bytes]", name: str, stdin: bytes, deadline: float) -> tuple[bytes, bytes]:
    """`Popen.communicate`, but with a bound on what it collects."""
    assert child.stdout
    assert child.stderr
    stdout: list[bytes] = []
    stderr: list[bytes] = []
    unsent = memoryview(stdin)
    room = limits.TOOL_OUTPUT_BYTES
    with selectors.PollSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, stdout)
        pipes.register(child.stderr, selectors.EVENT_READ, stderr)
        if child.stdin:
            os.set_blocking(child.stdin.fileno(), False)
            pipes.register(child.stdin, selectors.EVENT_WRITE)
        while pipes.get_map():
            seconds = deadline - time.monotonic()
            if seconds <= 0:
                raise subprocess.TimeoutExpired(name, limits.TOOL_SECONDS)
            for pipe, _ in pipes.select(seconds):
                if child.stdin and pipe.fileobj is child.stdin:
                    unsent = _send(pipe.fd, unsent)
                    if not unsent:
                        pipes.unregister(child.stdin)
                        child.stdin.close()
                elif chunk := os.read(pipe.fd, _CHUNK):
                    pipe.data.append(chunk)
                    room -= len(chunk)
                else:
                    pipes.unregister(pipe.fileobj)
            if room < 0:
                raise Broken(f"{name} printed more than the limit of {limits.TOOL_OUTPUT_BYTES // limits.MIB} MiB")
    return b"".join(stdout), b"".join(stderr)


def _send(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent[:_CHUNK]) :]
    except BrokenPipeError:  # A tool need not read its input.
        return unsent[:0]


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
