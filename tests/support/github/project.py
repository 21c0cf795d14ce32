"""A repository on the double, with two apps and one pull request, and the events that GitHub sends for it."""

import copy
import itertools
import json
from dataclasses import dataclass

from support.conformance.case import git
from support.github.double import REPOSITORY, GitHub
from support.repos import Repo, application, config_map

NUMBER = 7
NULL = "0" * 40


def volume(name):
    return json.dumps({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}})


EDIT = {"web/settings.yaml": config_map("settings", level="debug")}
BREAK = {"web/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: [\n"}
DOCS = {"README.md": "words\n"}
DELETE_ONE = {"db/one.yaml": None}
DELETE_TWO = {"db/two.yaml": None}


@dataclass
class Event:
    name: str
    payload: dict
    sha: str
    ref: str
    run_id: int
    attempt: int = 1


class Project:
    def __init__(self, folder, *, enterprise=False):
        self.folder = folder
        self.repo = Repo(folder / "server", {})
        self.repo.path.mkdir()
        self.repo.git("init", "-q", "-b", "main")
        with (self.repo.path / ".git" / "config").open("a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant\nallowFilter\n[maintenance]\nauto = false\n")
        self.github = GitHub(self.repo.path / ".git", enterprise=enterprise)
        self.url = f"{self.github.server_url}/{REPOSITORY}"
        self._run_ids = itertools.count(100)
        self.main = self.repo.commit(
            {
                "apps/web.yaml": self.application("web"),
                "apps/db.yaml": self.application("db"),
                "web/settings.yaml": config_map("settings", level="info"),
                "db/settings.yaml": config_map("settings", level="info"),
                "db/one.yaml": volume("one"),
                "db/two.yaml": volume("two"),
            }
        )

    def application(self, name, **source):
        return application(name, source={"repoURL": f"{self.url}.git", **source})

    @property
    def pull(self):
        return self.github.pulls[NUMBER]

    def commit(self, parent, files):
        """On no branch. None removes a file."""
        self.repo.git("checkout", "-q", "--detach", parent)
        for name in [name for name, content in files.items() if content is None]:
            (self.repo.path / name).unlink()
        return self.repo.commit({name: content for name, content in files.items() if content is not None})

    def push_main(self, files):
        return self._move_main(self.commit(self.main, files))

    def open(self, files, *, fork=False):
        head = {"ref": "topic", "sha": self.main, "repo": {"full_name": "author/gitops" if fork else REPOSITORY}}
        base = {"ref": "main", "sha": self.main, "repo": {"full_name": REPOSITORY}}
        pull = {"number": NUMBER, "state": "open", "user": {"login": "author"}, "head": head, "base": base}
        self.github.pulls[NUMBER] = pull | {"labels": [], "merged_at": None, "merge_commit_sha": None}
        return self.push(files)

    def push(self, files):
        head = self.pull["head"]["sha"] = self.commit(self.pull["head"]["sha"], files)
        self.repo.git("update-ref", f"refs/pull/{NUMBER}/head", head)
        if self.pull["head"]["repo"]["full_name"] == REPOSITORY:
            self.repo.git("update-ref", "refs/heads/topic", head)
        return self.pull_request()

    def pull_request(self, name="pull_request"):
        merge = self._merge()
        self.repo.git("update-ref", f"refs/pull/{NUMBER}/merge", merge)
        payload = {"action": "synchronize", "number": NUMBER, "pull_request": copy.deepcopy(self.pull)}
        if name == "pull_request":
            return self.event(name, payload, merge, f"refs/pull/{NUMBER}/merge")
        return self.event(name, payload)

    def retarget(self, branch):
        self.pull["base"] |= {"ref": branch, "sha": self.repo.git("rev-parse", branch)}

    def merge_group(self, branch=f"pr-{NUMBER}-0123abcd"):
        head, ref = self._merge(), f"refs/heads/gh-readonly-queue/main/{branch}"
        group = {"base_sha": self.main, "base_ref": "refs/heads/main", "head_sha": head, "head_ref": ref}
        return self.event("merge_group", {"merge_group": group}, head, ref)

    def merge(self):
        merge = self._merge()
        self.pull.update(state="closed", merged_at="2026-01-02T00:00:00Z", merge_commit_sha=merge)
        return self._move_main(merge)

    def pushed(self, before, after, ref="refs/heads/main"):
        return self.event("push", {"before": before, "after": after, "ref": ref, "deleted": after == NULL}, after, ref)

    def dispatch(self, inputs=None):
        return self.event("workflow_dispatch", {"inputs": inputs})

    def completed(self, event):
        """The `workflow_run` event that follows a pull request's run."""
        head = event.payload["pull_request"]["head"]
        run = {"id": event.run_id, "run_attempt": 1, "event": event.name, "pull_requests": []}
        run |= {"head_sha": head["sha"], "head_branch": head["ref"], "head_repository": head["repo"]}
        return self.event("workflow_run", {"workflow_run": run})

    def event(self, name, payload, sha=None, ref="refs/heads/main"):
        repository = {"full_name": REPOSITORY, "default_branch": "main"}
        return Event(name, payload | {"repository": repository}, sha or self.main, ref, next(self._run_ids))

    def environment(self, event, folder):
        """What a runner sets for the event, but for the token and the files of a step."""
        (folder / "event.json").write_text(json.dumps(event.payload))
        return {
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SHA": event.sha,
            "GITHUB_REF": event.ref,
            "GITHUB_RUN_ID": str(event.run_id),
            "GITHUB_RUN_ATTEMPT": str(event.attempt),
            "GITHUB_SERVER_URL": self.github.server_url,
            "GITHUB_API_URL": self.github.server_url + self.github.api_prefix,
        }

    def check_out(self, commit, folder, *fetch_options):
        """As actions/checkout does, with no credentials left behind."""
        folder.mkdir(exist_ok=True)
        git(folder, "init", "-q")
        git(folder, "remote", "add", "origin", self.repo.path.as_uri())
        git(folder, "fetch", "-q", *fetch_options, "origin", commit, *([] if fetch_options else [_BRANCHES]))
        git(folder, "checkout", "-q", "--detach", commit)
        git(folder, "remote", "set-url", "origin", self.url)
        return folder

    def _merge(self):
        base, head = self.pull["base"]["ref"], self.pull["head"]["sha"]
        tree = self.repo.git("merge-tree", "--write-tree", base, head)
        return self.repo.git("commit-tree", "-p", base, "-p", head, "-m", "merge", tree)

    def _move_main(self, commit):
        before, self.main = self.main, commit
        self.repo.git("update-ref", "refs/heads/main", commit)
        return self.pushed(before, commit)


_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
