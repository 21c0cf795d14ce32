"""GitHub on loopback: the parts of its API that argoplan uses, with their real limits, and git over HTTP.

With ARGOPLAN_TEST_EXCHANGES set to a file, each API request and its reply is appended to it.
"""

import base64
import itertools
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

REPOSITORY = "acme/gitops"
BOT = "github-actions[bot]"
FORBIDDEN = 403, {"message": "Resource not accessible by integration"}
NOT_FOUND = 404, {"message": "Not Found"}
TOKENS = {"write": BOT, "read-only": BOT, "app": "planner[bot]", "personal": "maintainer"}


@dataclass
class Fault:
    """For requests that match: `then` runs first, `reply` replaces the answer, and `lost` drops it once acted on."""

    request: str
    reply: tuple | None = None
    lost: bool = False
    then: object = None
    times: int = 1


@dataclass
class State:
    pulls: dict = field(default_factory=dict)
    comments: list = field(default_factory=list)
    events: list = field(default_factory=list)
    check_runs: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    permissions: dict = field(default_factory=lambda: {"author": "write", "maintainer": "admin", "triager": "read"})
    faults: list = field(default_factory=list)
    requests: list = field(default_factory=list)  # As "GET /pulls/7".
    fetches: int = 0


class GitHub(State):
    def __init__(self, git_dir, *, enterprise=False):
        super().__init__()
        self.git_dir = git_dir
        self._ids = itertools.count(1000)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.server_url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_prefix, self.graphql_path = ("/api/v3", "/api/graphql") if enterprise else ("", "/graphql")
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, request, status, message="", headers=None, times=1):
        self.faults.append(Fault(request, (status, {"message": message}, headers or {}), times=times))

    def add_comment(self, number, login, body):
        comment = {"id": next(self._ids), "user": {"login": login}, "body": body, "updated_at": self._now()}
        comment["issue_url"] = f"{self.server_url}{self.api_prefix}/repos/{REPOSITORY}/issues/{number}"
        comment["html_url"] = f"{self.server_url}/{REPOSITORY}/pull/{number}#issuecomment-{comment['id']}"
        self.comments.append(comment)
        return comment

    def label(self, number, name, login, event="labeled"):
        labels = [label for label in self.pulls[number]["labels"] if label["name"] != name]
        self.pulls[number]["labels"] = labels + [{"name": name}] * (event == "labeled")
        actor = login and {"login": login}
        entry = {"id": next(self._ids), "event": event, "actor": actor, "label": {"name": name}}
        self.events.append((number, entry | {"created_at": self._now()}))

    def answer(self, method, path, query, body, token):
        if token not in TOKENS:
            return 401, {"message": "Bad credentials"}
        if (method, path) == ("POST", "graphql"):
            return 200, {"data": {"viewer": {"login": TOKENS[token]}}}
        if (method, path) == ("GET", "/user"):
            return (200, {"login": TOKENS[token]}) if token == "personal" else FORBIDDEN
        if method != "GET" and token == "read-only":
            return FORBIDDEN
        for pattern, route in self._routes(query, body, token).items():
            if match := re.fullmatch(pattern, f"{method} {path}"):
                return route(*match.groups())
        return NOT_FOUND

    def _routes(self, query, body, token):
        return {
            r"GET ": lambda: (200, {"default_branch": "main"}),
            r"GET /pulls": lambda: _page([p for p in self.pulls.values() if _is_listed(p, query)], query),
            r"GET /pulls/(\d+)": lambda n: (200, self.pulls[int(n)]) if int(n) in self.pulls else NOT_FOUND,
            r"GET /commits/(\w+)/pulls": lambda sha: _page(
                [p for p in self.pulls.values() if p["merge_commit_sha"] == sha], query
            ),
            r"GET /compare/(.+)\.\.\.(\w+)": self._compare,
            r"GET /issues/(\d+)/comments": lambda n: _page(
                [c for c in self.comments if c["issue_url"].endswith(f"/{n}")], query
            ),
            r"GET /issues/(\d+)/events": lambda n: _page([e for number, e in self.events if number == int(n)], query),
            r"GET /collaborators/([^/]+)/permission": lambda login: (
                (200, {"permission": self.permissions[login]}) if login in self.permissions else NOT_FOUND
            ),
            r"POST /issues/(\d+)/comments": lambda n: (
                _too_long(body["body"]) or (201, self.add_comment(n, TOKENS[token], body["body"]))
            ),
            r"PATCH /issues/comments/(\d+)": lambda id: _too_long(body["body"]) or self._edit(int(id), body),
            r"DELETE /issues/comments/(\d+)": lambda id: self._delete(int(id)),
            r"POST /check-runs": lambda: self._check_run(body, token),
            r"POST /statuses/(\w+)": lambda sha: self._status(sha, body),
        }

    def _compare(self, base, head):
        command = ["git", "--git-dir", self.git_dir, "rev-list", "--left-right", "--count", f"{base}...{head}"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return NOT_FOUND
        behind, ahead = map(int, done.stdout.split())
        return 200, {"ahead_by": ahead, "behind_by": behind}

    def _edit(self, id, body):
        for comment in self.comments:
            if comment["id"] == id:
                comment.update(body=body["body"], updated_at=self._now())
                return 200, comment
        return NOT_FOUND

    def _delete(self, id):
        for comment in self.comments:
            if comment["id"] == id:
                self.comments.remove(comment)
                return 204, None
        return NOT_FOUND

    def _check_run(self, body, token):
        if token == "personal":
            return 403, {"message": "You must authenticate via a GitHub App."}
        if len(body["output"]["annotations"]) > 50:
            return 422, {"message": "Invalid request. No more than 50 items are allowed"}
        if refusal := _too_long(body["output"]["summary"]):
            return refusal
        self.check_runs.append(body)
        return 201, {"id": next(self._ids)}

    def _status(self, sha, body):
        if len(body["description"]) > 140 or max(body["description"]) > "\uffff":
            return 422, {"message": "Validation Failed"}
        self.statuses.append(body | {"sha": sha})
        return 201, {"id": next(self._ids)}

    def _now(self):
        """A clock that moves on with everything that happens."""
        return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ids))).strftime("%Y-%m-%dT%H:%M:%SZ")


def _too_long(text):
    return (422, {"message": "Validation Failed"}) if len(text.encode()) > 65_535 else None


def _is_listed(pull, query):
    owner = pull["head"]["repo"]["full_name"].partition("/")[0]
    return pull["state"] == query["state"] and f"{owner}:{pull['head']['ref']}" == query["head"]


def _page(items, query):
    size = min(int(query.get("per_page", 30)), 100)
    page = int(query.get("page", 1))
    headers = {"Link": f'<?page={page + 1}>; rel="next"'} if page * size < len(items) else {}
    return 200, items[(page - 1) * size : page * size], headers


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path.startswith(f"/{REPOSITORY}"):
            self._git(url, data)
        else:
            self._api(unquote(url.path), dict(parse_qsl(url.query)), json.loads(data) if data else None)

    do_GET = do_POST = do_PATCH = do_DELETE = serve  # noqa: N815

    def _api(self, full_path, query, body):
        github = self.server.github
        if full_path == github.graphql_path:
            path = "graphql"
        elif full_path.startswith(github.api_prefix):
            path = full_path.removeprefix(github.api_prefix).removeprefix(f"/repos/{REPOSITORY}")
        else:
            return self._reply(*NOT_FOUND)
        request = f"{self.command} {path}"
        github.requests.append(request)
        fault = next((f for f in github.faults if f.times and re.fullmatch(f.request, request)), Fault(request))
        fault.times -= 1
        if fault.then:
            fault.then()
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        reply = fault.reply or github.answer(self.command, path, query, body, token)
        if (log := os.environ.get("ARGOPLAN_TEST_EXCHANGES")) and path != "graphql":
            exchange = {"method": self.command, "path": full_path.removeprefix(github.api_prefix), "query": query}
            with open(log, "a") as file:
                file.write(json.dumps(exchange | {"body": body, "status": reply[0], "reply": reply[1]}) + "\n")
        return None if fault.lost else self._reply(*reply)

    def _reply(self, status, content, headers=None):
        data = b"" if status == 204 else json.dumps(content).encode()
        self._send(status, {"Content-Type": "application/json"} | (headers or {}), data)

    def _git(self, url, data):
        """The repository is private."""
        github = self.server.github
        accepted = [f"basic {base64.b64encode(f'x-access-token:{token}'.encode()).decode()}" for token in TOKENS]
        if self.headers.get_all("Authorization") not in [[header] for header in accepted]:
            return self._send(403, {}, b"")
        github.fetches += url.path.endswith("/info/refs")
        cgi = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(github.git_dir),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.removeprefix(f"/{REPOSITORY}").removeprefix(".git"),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=data, env=cgi, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return self._send(int(headers.pop("Status", "200").split()[0]), headers, content)

    def _send(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
