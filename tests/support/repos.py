"""Real git repositories from a case's text, and the real command line on them.

The text is that of tests/conformance/README.md: `-- PATH --` starts a file, and `== head ==` the branch `pr`.
"""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from support.conformance import case as cases

REPO_URL = cases.REPO_URL
COMMAND = [sys.executable, "-m", "argoplan"]


@dataclass
class Repo:
    path: Path
    env: dict[str, str]

    def git(self, *args):
        return cases.git(self.path, *args)

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "edit")
        return self.git("rev-parse", "HEAD")

    def run(self, *args, env=None):
        """`argoplan ARGS`, with a cache of this repository's own."""
        environment = os.environ | self.env | (env or {})
        command = [*COMMAND, *map(str, args)]
        return subprocess.run(command, cwd=self.path, env=environment, capture_output=True, text=True, timeout=300)

    def diff(self, *args, env=None, validate=False):
        """Dry runs may start an API server, so only the tests that are about them ask for them."""
        args = args if validate else ("--no-validate", *args)
        return self.run("diff", "--base", "main", "--head", "pr", *args, env=env)

    def plan(self, *args, env=None, validate=False):
        """The plan of `pr` against `main`, as parsed JSON."""
        return parsed(self.diff("-o", "json", *args, env=env, validate=validate))

    def render(self, *args, env=None):
        return parsed(self.run("render", "-o", "json", *args, env=env))


def build(folder, text, replace=None):
    """Make the repositories of `text` under `folder`; return the main one, with `main` checked out."""
    case = cases.parse(textwrap.dedent(text).lstrip("\n"))
    path = cases.build(case, folder, replace or {})
    env = {"XDG_CACHE_HOME": str(folder / "cache"), "GIT_CONFIG_COUNT": str(len(case.other_repos))}
    for number, url in enumerate(case.other_repos):
        env[f"GIT_CONFIG_KEY_{number}"] = f"url.{cases.repo_dir(folder, url).as_uri()}.insteadOf"
        env[f"GIT_CONFIG_VALUE_{number}"] = url
    return Repo(path, env)


def parsed(done):
    assert "Traceback" not in done.stderr, done.stderr
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def application(name, path=None, *, source=None, finalizer=False, **spec):
    """An Application of this repository as one line of YAML; `source` adds to its source, and `spec` to its spec."""
    metadata = {"name": name, "namespace": "argocd"}
    if finalizer:
        metadata["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    spec = {
        "project": "default",
        "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
        "source": {"repoURL": REPO_URL, "targetRevision": "HEAD", "path": path or name} | (source or {}),
        "syncPolicy": {"automated": {"prune": True}},
    } | spec
    return json.dumps({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})


def config_map(name, **data):
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})


def changes(plan):
    """Each app's change in the words of a case: `{"web": "changed ~Deployment/web"}`."""
    signs = {"added": "+", "removed": "-", "changed": "~"}
    return {
        app["name"]: " ".join(
            [app["action"], *sorted(f"{signs[r['action']]}{r['kind']}/{r['name']}" for r in app["resources"])]
        )
        for app in plan["applications"]
    }
