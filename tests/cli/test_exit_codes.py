"""Nothing that goes wrong may look like "changes", under any flag."""

import os
import shlex
import signal
import subprocess
import time

import pytest
from support.repos import COMMAND, Repo, application, build, config_map, parsed
from support.signals import as_in_foreground

CHANGE = f"""
-- argocd/web.yaml --
{application("web")}
-- web/cm.yaml --
{config_map("web", level="info")}
== head ==
-- web/cm.yaml [edit] --
info => debug
"""
FLAGS = [([], 1, 2), (["--detailed-exitcode"], 2, 1), (["--no-error-on-diff"], 0, 2), (["--diff-exit-code", "9"], 9, 2)]


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return build(tmp_path_factory.mktemp("exits"), CHANGE)


@pytest.mark.parametrize(("flags", "changes", "failure"), FLAGS)
def test_changes_and_each_kind_of_failure(repo, tmp_path, flags, changes, failure):
    assert repo.diff(*flags).returncode == changes
    assert repo.diff(*flags, "--no-such-flag").returncode == failure
    assert repo.diff(*flags, "--guard", "sometimes").returncode == failure
    assert Repo(tmp_path, repo.env).diff(*flags).returncode == failure
    for module in ("argparse", "yaml"):
        (folder := tmp_path / module).mkdir()
        (folder / f"{module}.py").write_text("raise ImportError('a broken installation')")
        assert repo.diff(*flags, env={"PYTHONPATH": str(folder)}).returncode == failure


@pytest.mark.parametrize(
    "flags",
    [
        ["--diff-exit-code", "2"],
        ["--diff-exit-code", "3"],
        ["--diff-exit-code", "256"],
        ["--diff-exit-code", "one"],
        ["--diff-exit-code", "4", "--no-error-on-diff"],
        ["--shard", "4/3"],
        ["--jobs", "many"],
        ["--base", ""],
        ["--head", ""],
    ],
)
def test_bad_usage_says_why(repo, flags):
    done = repo.diff(*flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert flags[0].lstrip("-") in done.stderr


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        pytest.param(">/dev/full 2>&1", 2, id="a full disk"),
        pytest.param("--no-such-flag 2>/dev/full", 2, id="bad usage that cannot be told"),
        pytest.param("--head main 2>&-", 0, id="no stderr"),
    ],
)
def test_a_stream_that_cannot_be_written_never_looks_like_changes(repo, rest, code):
    command = f"{shlex.join(COMMAND)} diff --base main --head pr --no-cache {rest}"
    assert subprocess.run(["sh", "-c", command], cwd=repo.path, capture_output=True, check=False).returncode == code


def test_the_target_may_be_named_by_its_remote(tmp_path):
    repo = build(tmp_path, CHANGE)
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    assert repo.diff("--target-branch", "origin/main").returncode == 1


def test_a_run_that_cannot_start_still_prints_a_whole_plan(tmp_path):
    plan = parsed(Repo(tmp_path, {}).diff("-o", "json"))
    assert (plan["outcome"], plan["applications"], plan["errors"][0]["kind"]) == ("failure", [], "Run")
    assert "not in a git repository" in plan["errors"][0]["message"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_folder(tmp_path, number):
    pids = tmp_path / "pids"
    plugin = f"""
-- argocd/plugin.yaml --
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {{name: slow}}
spec: {{generate: {{command: [sh, -c, 'sleep 100 & echo $! >> {pids}; wait']}}}}
"""
    repo = build(tmp_path, plugin + CHANGE.replace('"path": "web"', '"path": "web", "plugin": {"name": "slow"}'))
    (temp := tmp_path / "temp").mkdir()
    command = [*COMMAND, "diff", "--base", "main", "--head", "pr", "--plugins"]
    env = os.environ | repo.env | {"TMPDIR": str(temp)}
    with subprocess.Popen(
        command, cwd=repo.path, env=env, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_foreground
    ) as process:
        while not (pids.exists() and pids.read_text()):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert list(temp.iterdir()) == []
    # A process that was killed ends only when it next gets the processor.
    ps, deadline = ["ps", "-o", "stat=", "-p", ",".join(pids.read_text().split())], time.monotonic() + 30
    while any(not state.startswith(b"Z") for state in subprocess.run(ps, capture_output=True).stdout.split()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
