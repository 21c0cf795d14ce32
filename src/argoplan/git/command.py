"""The one place that starts `git`."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from argoplan import limits
from argoplan.errors import RunError
from argoplan.tools.process import refuse_signal, supervised

# Set by a hook that calls us; they would send every command to the hook's repository.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_FIXED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
_PATIENCE = 3  # A first fetch of a large repository takes longer than any render.


class GitError(RunError):
    """git ended with an error."""


class Git(Struct, frozen=True):
    """`config` goes through the environment, since it may hold a token, and arguments are visible to all."""

    directory: Path
    env: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Git({self.directory!r})"

    def with_env(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def with_config(self, config: Mapping[str, str]) -> "Git":
        return replace(self, config={**self.config, **config})

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode != 0:
            raise GitError(f"git {args[0]}: {complaint(done.stderr)}")
        return done.stdout

    def text(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """As `text`, for a question whose answer may be no."""
        done = self.attempt(*args)
        return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else None

    def attempt(self, *args: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        with supervised(lambda: self.start(*args, stderr=subprocess.PIPE)) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=_PATIENCE * limits.TOOL_SECONDS)
            except subprocess.TimeoutExpired:
                raise RunError(f"git {args[0]} did not finish in {_PATIENCE * limits.TOOL_SECONDS} s") from None
        refuse_signal("git", min(process.returncode, 0))  # Its own exit codes go past 128.
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def start(self, *args: str, stderr: int = subprocess.DEVNULL) -> "subprocess.Popen[bytes]":
        command = ["git", "-C", str(self.directory), *args]
        try:
            return subprocess.Popen(
                command,
                env=self._environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,  # So that its transport can be ended with it.
            )
        except FileNotFoundError:
            raise RunError("git is not on PATH; argoplan needs git 2.38 or later") from None

    def _environment(self) -> dict[str, str]:
        env = {key: value for key, value in os.environ.items() if key not in _LOCATING} | _FIXED | dict(self.env)
        given = env.get("GIT_CONFIG_COUNT", "")
        count = int(given) if given.isdecimal() else 0
        for key, value in self.config.items():
            env[f"GIT_CONFIG_KEY_{count}"], env[f"GIT_CONFIG_VALUE_{count}"] = key, value
            count += 1
        return env | {"GIT_CONFIG_COUNT": str(count)}


def parse_config(listing: str) -> dict[str, str]:
    """What `git config -z` printed. Of a key that is set twice, the last value counts."""
    return dict(entry.partition("\n")[::2] for entry in listing.split("\0") if entry)


def complaint(stderr: bytes) -> str:
    """The line of git's output that says what is wrong."""
    lines = [line for line in stderr.decode(errors="replace").splitlines() if line.strip()]
    first = next((line for line in lines if line.startswith(("fatal:", "error:", "ssh:"))), lines[0] if lines else "")
    return first.removeprefix("fatal: ").removeprefix("error: ") or "it gave no reason"
