import shutil

from support.repos import application, build, config_map, parsed

CHART = f"""
-- chart/Chart.yaml --
{{apiVersion: v2, name: chart, version: 1.0.0}}
-- chart/templates/cm.yaml --
{config_map("{{ .Release.Name }}", level="info")}
== head ==
-- chart/templates/cm.yaml [edit] --
info => debug
"""


def test_after_three_shards_the_last_job_runs_no_tool_and_gives_the_single_runs_plan(tmp_path):
    apps = "".join(f"-- argocd/{number}.yaml --\n{application(f'app{number}', 'chart')}\n" for number in range(7))
    repo = build(tmp_path, apps + CHART)
    log = tmp_path / "renders"
    (helm := tmp_path / "helm").write_text(f'#!/bin/sh\necho "$1" >> {log}\nexec {shutil.which("helm")} "$@"\n')
    helm.chmod(0o755)

    def run(cache, *words):
        log.write_text("")
        done = repo.diff("-o", "json", "--helm", helm, "--cache-dir", tmp_path / cache, *words)
        return done, log.read_text().split().count("template")

    single, renders = run("single")
    assert renders == 14
    shares = []
    for index in (1, 2, 3):
        done, renders = run(f"shard{index}", "--shard", f"{index}/3")
        assert (done.returncode, done.stdout) == (0, "")
        shares.append(renders)
        shutil.copytree(tmp_path / f"shard{index}/entries", tmp_path / "joined/entries", dirs_exist_ok=True)
    assert shares == [6, 4, 4]
    joined, renders = run("joined")
    assert renders == 0
    assert parsed(joined) == parsed(single)
