"""Input past each limit, at its real value, is refused by a process that has little memory and little CPU time."""

import gzip
import json
import os
import pkgutil
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from support.repos import COMMAND, REPO_URL, application, build, config_map, parsed
from support.servers import Reply, chart_server

from argoplan import limits

MIB = limits.MIB


def test_the_docs_state_each_limit_as_the_code_has_it():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = re.findall(r"^\|.*\| ([\d,]+)( MiB)? \| `([\w.]+)` \|$", page, re.M)
    stated = {name: int(number.replace(",", "")) * (MIB if unit else 1) for number, unit, name in rows}
    assert len(rows) == page.count("\n| ") - 1
    assert stated == {name: pkgutil.resolve_name(f"argoplan.{name}") for name in stated}
    assert {f"limits.{name}" for name in vars(limits) if name.isupper() and name != "MIB"} <= stated.keys()


def capped(repo, *args, more="true"):
    """Going past a cap ends in a MemoryError or a signal, and so in no refusal."""
    command = ["sh", "-c", f'ulimit -d 1048576 && ulimit -t 30 && {more} && exec "$@"', "sh", *COMMAND, *args]
    return subprocess.run(command, cwd=repo.path, env=os.environ | repo.env, capture_output=True, text=True)


def refusal(tmp_path, files, links=None):
    """What `diff` says of a change that adds these to a repository with the app `web`."""
    repo = build(tmp_path, "")
    repo.commit({"argocd/web.yaml": application("web"), "web/config.yaml": config_map("config")})
    repo.git("checkout", "-qb", "pr")
    for name, target in (links or {}).items():
        (repo.path / name).symlink_to(target)
    repo.commit(files)
    done = capped(repo, "diff", "--base", "main", "--head", "pr", "-o", "json")
    plan = parsed(done)
    assert (done.returncode, plan["deletions"]) == (2, [])
    return "\n".join(problem["message"] for problem in plan["errors"])


def appset(generator, note="none"):
    template = json.loads(application("a{{.a}}", "web"))
    template = {"metadata": {"name": "a{{.a}}", "annotations": {"note": note}}, "spec": template["spec"]}
    spec = {"goTemplate": True, "generators": [generator], "template": template}
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet"}
    return {"argocd/set.yaml": json.dumps(head | {"metadata": {"name": "set", "namespace": "argocd"}, "spec": spec})}


def rows(key, count):
    return {"list": {"elements": [{key: str(number)} for number in range(count)]}}


def aliased(name, levels):
    """A manifest whose aliases make 9 ** levels nodes."""
    lists = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, levels + 1))
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\nl0: &l0 x\n{lists}"


def padded(text):
    return text + "\n" + f"# {'x' * 1021}\n" * (limits.FILE_BYTES // 1024)


DEEP = "[" * 300 + "]" * 300
BRACES = {"git": {"repoURL": REPO_URL, "revision": "HEAD", "files": [{"path": "{a,b}" * 40}]}}
GLOBBING = json.loads(config_map("argocd-cmd-params-cm"))
GLOBBING["data"] = {"applicationsetcontroller.enable.new.git.file.globbing": "true"}
CONFIGS = {f"web/c{n}/kustomization.yaml": f"resources: [../c{n + 1}]" for n in range(250)}
CASES = {
    "large manifest": (lambda: {"web/config.yaml": padded(config_map("config"))}, "64 MiB"),
    "large root": (lambda: {"argocd/web.yaml": padded(application("web"))}, "64 MiB"),
    "large new root": (lambda: {"more/api.yaml": padded(application("api"))}, "64 MiB"),
    "deep YAML": (lambda: {"web/deep.yaml": f"apiVersion: v1\nkind: A\nmetadata: {{name: a}}\na: {DEEP}"}, "200"),
    "deep JSON": (lambda: {"web/deep.json": config_map("deep").replace('"data": {}', f'"data": {DEEP}')}, "200"),
    "deep settings": (lambda: {".argoplan.yaml": f"roots: {DEEP}"}, "200"),
    "aliases": (lambda: {"web/bomb.yaml": aliased("a", 30)}, "1,000,000"),
    "aliases in many documents": (
        lambda: {"web/bomb.yaml": "---\n".join(aliased(f"a{n}", 6) for n in range(2000))},
        "1,000,000",
    ),
    "template steps": (lambda: appset(rows("a", 1), "{{range until 9999}}{{range until 9999}}{{end}}{{end}}"), "steps"),
    "template output": (lambda: appset(rows("a", 1), '{{repeat 999999999 "text"}}'), "16,777,216 bytes"),
    "templates of one set": (lambda: appset(rows("a", 5000), '{{repeat 8000000 "x"}}{{.a}}'), "256 MiB"),
    "steps of one set": (lambda: appset(rows("a", 5000), '{{$_ := repeat 8000000 "x"}}'), "20,000,000"),
    "matrix": (lambda: appset({"matrix": {"generators": [rows("a", 5000), rows("b", 5000)]}}), "100,000"),
    "braces": (lambda: appset(BRACES) | {"argocd/params.yaml": json.dumps(GLOBBING)}, "1,024"),
    "plugin configurations": (lambda: CONFIGS | {"web/kustomization.yaml": "transformers: [c0]"}, "200 folders"),
    "app depth": (
        lambda: {f"{f'd{n}' if n else 'web'}/app.yaml": application(f"d{n + 1}") for n in range(60)},
        "limit of 50",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_repository(tmp_path, case):
    files, limit = CASES[case]
    assert limit in refusal(tmp_path, files())


def test_loop_of_links(tmp_path):
    assert "loop" in refusal(tmp_path, {}, {"web/a.yaml": "b.yaml", "web/b.yaml": "a.yaml"})


def test_output_of_a_tool(tmp_path):
    plugin = {"metadata": {"name": "loud"}, "spec": {"generate": {"command": ["yes"]}}}
    repo = build(tmp_path, "")
    files = {"argocd/web.yaml": application("web", source={"plugin": {"name": "loud"}}), "web/a.txt": ""}
    repo.commit(files | {".argoplan.yaml": json.dumps({"plugin-definitions": [plugin]})})
    assert "more than the limit of 256 MiB" in capped(repo, "render", "--plugins").stderr


def test_memory_of_jsonnet(tmp_path):
    assert "ran out of memory" in refusal(tmp_path, {"web/a.jsonnet": "std.length(std.range(0, 2e9))"})


def member(path, size=0):
    """One file of a tar, as gzip members, which may be repeated without packing them again."""
    header = tarfile.TarInfo(path)
    header.size = size
    return gzip.compress(header.tobuf()) + gzip.compress(bytes(MIB)) * (size // MIB)


ARCHIVES = {
    "download": (lambda: Reply(200, headers={"Content-Length": str(limits.DOWNLOAD_BYTES + 1)}), "256 MiB"),
    "one file": (lambda: member("web/a", 65 * MIB), "64 MiB"),
    "all files": (lambda: b"".join(member(f"web/{n}", 60 * MIB) for n in range(40)), "512 MiB"),
    "many files": (lambda: member("web/a") * (limits.ARCHIVE_FILES + 1), "100,000"),
    "path": (lambda: member("web/../../a"), "outside"),
    "long path": (lambda: member("web/" + "a/" * 3000 + "a"), "4,096"),
}


@pytest.mark.parametrize("case", ARCHIVES)
def test_archive(tmp_path, case):
    page, limit = ARCHIVES[case]
    with chart_server() as site:
        site.add_chart("web", "1.0.0")
        site.pages["/web-1.0.0.tgz"] = page()
        app = json.loads(application("web"))
        app["spec"]["source"] = {"repoURL": site.url, "chart": "web", "targetRevision": "1.0.0"}
        assert limit in refusal(tmp_path, {"argocd/web.yaml": json.dumps(app)})


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (["report"], "256 MiB"),
        (["list", "--file"], "64 MiB"),
        (["list", "--clusters-file"], "64 MiB"),
        (["list", "--parameters-file"], "64 MiB"),
    ],
)
def test_file_that_a_flag_names(tmp_path, words, limit):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(8192 * MIB)
    done = capped(build(tmp_path, ""), *words, tmp_path / "huge")
    assert (done.returncode, f"limit of {limit}" in done.stderr) == (2, True), done.stderr


def test_no_room_for_temporary_files_is_not_a_fault_of_both_sides(tmp_path):
    repo = build(tmp_path, "")
    files = {"argocd/web.yaml": application("web"), "web/kustomization.yaml": "resources: [c.yaml]"}
    for text in ("a", "b"):
        repo.commit(files | {"web/c.yaml": config_map("c", a=text * 100_000)})
    plan = parsed(capped(repo, "diff", "--base=HEAD^", "--head=HEAD", "-o", "json", more="ulimit -f 50"))
    assert (plan["outcome"], plan["errors"][0]["message"]) == ("failure", "File too large")
