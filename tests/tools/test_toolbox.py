import bz2
import hashlib
import io
import json
import os
import platform
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.programs import require
from support.repos import application, build
from support.servers import chart_server, closed_port, tar_of

from argoplan.errors import RunError
from argoplan.tools import conda, process
from argoplan.tools.pins import CHECKSUMS, PINS
from argoplan.tools.toolbox import Toolbox

PINNED = PINS["helm"].version
PINNED_FILE = f"linux-64/kubernetes-helm-{PINNED}-h519d9b9_0.conda"


def fake_helm(version):
    return f"#!/bin/sh\necho v{version}+gabcdef\n".encode()


def write_program(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)
    return path


def conda_package(program):
    """A .conda file: a zip of two tars, each in a zstd frame of one block that is not compressed."""
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as writer:
        member = tarfile.TarInfo("bin/helm")
        member.size, member.mode = len(program), 0o755
        writer.addfile(member, io.BytesIO(program))
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as writer:
        for name, data in {"pkg-helm": tar.getvalue(), "info-helm": tar_of({"info/index.json": "{}"})}.items():
            header = bytes.fromhex("28b52ffd0038") + (len(data) << 3 | 1).to_bytes(3, "little")
            writer.writestr(f"{name}.tar.zst", header + data)
    return package.getvalue()


@pytest.fixture(autouse=True)
def channel(monkeypatch):
    """A channel on loopback with a helm of the pinned version, which the pin is made to fit, and one of 3.1.4."""
    with chart_server() as site:
        records, pin, subdir = {}, PINS["helm"], conda.subdir()
        for version in ("3.1.4", PINNED):
            file, package = f"{pin.package}-{version}-h519d9b9_0.conda", conda_package(fake_helm(version))
            sha256 = hashlib.sha256(package).hexdigest()
            site.pages[f"/forge/{subdir}/{file}"] = package
            records[file] = {"name": pin.package, "version": version, "build": "h519d9b9_0", "build_number": 0}
            records[file] |= {"depends": [], "sha256": sha256, "subdir": subdir}
        index = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": records}
        site.pages[f"/forge/{subdir}/repodata.json"] = json.dumps(index).encode()
        monkeypatch.setitem(CHECKSUMS, PINNED_FILE, sha256)
        monkeypatch.setenv("ARGOPLAN_CONDA_CHANNEL", f"{site.url}/forge")
        monkeypatch.delenv("ARGOPLAN_TOOLS_DIR", raising=False)
        yield site


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """The only folder on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


@pytest.fixture
def started(monkeypatch):
    commands, run = [], process.run
    monkeypatch.setattr(process, "run", lambda argv, **options: commands.append(argv) or run(argv, **options))
    return commands


@pytest.mark.parametrize(("name", "program"), [*((name, name) for name in PINS), ("helm", "helm4")])
def test_version_of_a_real_tool_is_asked_once_ever(tmp_path, started, name, program):
    choices = {name: require(program)}
    toolbox = Toolbox(choices, tmp_path)
    assert (toolbox.used(), started) == ({}, [])
    with ThreadPoolExecutor(4) as pool:
        [version] = set(pool.map(toolbox.version, [name] * 8))
    assert version == ("4.2.0" if program == "helm4" else PINS[name].version)
    assert toolbox.used() == {name: version}
    assert Toolbox(choices, tmp_path).version(name) == version
    assert len(started) == 1


def test_replaced_program_is_asked_again(tmp_path, started):
    program = Path(shutil.copy(require("kustomize"), tmp_path / "kustomize"))
    for age in (1, 1, 2):
        os.utime(program, (age, age))
        Toolbox({"kustomize": str(program)}, tmp_path).version("kustomize")
    assert len(started) == 2


def test_script_is_asked_on_each_run(tmp_path, on_path):
    write_program(on_path / "helm", b'#!/bin/sh\nread -r version < "$0.version"\necho "$version"\n')
    for version in ("3.1.0", "3.2.0"):
        (on_path / "helm.version").write_text(f"v{version}\n")
        assert Toolbox({}, tmp_path).version("helm") == version


def test_build_that_states_no_version_is_named_by_its_content(tmp_path, on_path):
    content = b"#!/bin/sh\necho '(devel)'\n"
    write_program(on_path / "kustomize", content)
    assert Toolbox({}, tmp_path).version("kustomize") == f"sha256:{hashlib.sha256(content).hexdigest()[:12]}"


@pytest.mark.parametrize(
    ("choice", "found", "version", "is_downloaded"),
    [
        pytest.param("", "3.2.0", "3.2.0", False, id="PATH first"),
        pytest.param("", None, PINNED, True, id="else pinned"),
        pytest.param("pinned", "3.2.0", PINNED, True, id="pinned ignores another version"),
        pytest.param("pinned", PINNED, PINNED, False, id="the same version will do"),
        pytest.param("3.1.4", "3.2.0", "3.1.4", True, id="a version"),
        pytest.param("v3.2.0", "3.2.0", "3.2.0", False, id="a version that is there"),
    ],
)
def test_choice(tmp_path, on_path, channel, choice, found, version, is_downloaded):
    if found:
        write_program(on_path / "helm", fake_helm(found))
    toolbox = Toolbox({"helm": choice}, tmp_path / "cache")
    assert (toolbox.version("helm"), toolbox.path("helm").read_bytes()) == (version, fake_helm(version))
    assert toolbox.path("helm").is_relative_to(tmp_path / "cache/tools") == bool(channel.requests) == is_downloaded


def test_bundled_tool_needs_no_download(tmp_path, on_path, channel, monkeypatch):
    bundled = write_program(tmp_path / "bundle/helm", fake_helm(PINNED))
    monkeypatch.setenv("ARGOPLAN_TOOLS_DIR", str(bundled.parent))
    assert (Toolbox({"helm": "pinned"}, tmp_path).path("helm"), channel.requests) == (bundled, [])


def test_bundled_tool_stands_in_for_a_pin_out_of_reach_but_not_for_a_named_version(tmp_path, on_path, monkeypatch):
    bundled = write_program(tmp_path / "bundle/helm", fake_helm(PINNED))
    monkeypatch.setenv("ARGOPLAN_TOOLS_DIR", str(bundled.parent))
    monkeypatch.setenv("ARGOPLAN_CONDA_CHANNEL", (tmp_path / "empty").as_uri())
    toolbox = Toolbox({"helm": "pinned"}, tmp_path)
    toolbox.pin_near({"helm": "3.17.1"})
    assert (toolbox.path("helm"), toolbox.used()) == (bundled, {"helm": PINNED})
    with pytest.raises(RunError, match=r"cannot install helm 3\.17\.1"):
        Toolbox({"helm": "3.17.1"}, tmp_path).path("helm")


def test_installed_tool_needs_no_network_and_no_process_even_when_moved(tmp_path, on_path, channel, started):
    program = Toolbox({}, tmp_path / "cache").path("helm")
    assert os.access(program, os.X_OK)
    assert os.listdir(program.parent) == ["helm"]
    channel.requests.clear()
    (tmp_path / "cache").rename(tmp_path / "moved")
    assert Toolbox({}, tmp_path / "moved").version("helm") == PINNED
    assert (channel.requests, started) == ([], [])


def test_damaged_tool_is_installed_again(tmp_path, on_path):
    for _ in ("cold", "warm"):
        program = Toolbox({}, tmp_path).path("helm")
    program.write_bytes(b"#!/bin/sh\n")
    assert Toolbox({}, tmp_path).path("helm").read_bytes() == fake_helm(PINNED)


def test_cache_that_cannot_be_written_still_gives_a_tool(tmp_path, on_path):
    (tmp_path / "cache").write_text("a file stands in the way, even for root")
    assert Toolbox({}, tmp_path / "cache").path("helm").read_bytes() == fake_helm(PINNED)


def test_tool_that_cannot_be_put_in_its_place_is_still_given(tmp_path, on_path):
    program = Toolbox({}, tmp_path).path("helm")
    program.unlink()
    program.mkdir()
    assert Toolbox({}, tmp_path).path("helm").read_bytes() == fake_helm(PINNED)


def test_command_line_removes_a_download_that_it_could_not_keep(tmp_path):
    chart = f"-- web/Chart.yaml --\n{{name: web, version: 1.0.0}}\n-- app.yaml --\n{application('web')}"
    (temp := tmp_path / "temp").mkdir()
    done = build(tmp_path, chart).run("render", "--helm=3.1.4", f"--cache-dir={os.devnull}", env={"TMPDIR": str(temp)})
    assert "in the output of helm" in done.stderr  # The fake one ran.
    assert list(temp.iterdir()) == []


@pytest.mark.parametrize("choice", ["pinned", "3.1.4"])
def test_wrong_checksum_installs_nothing(tmp_path, on_path, channel, choice):
    channel.pages |= {path: conda_package(b"other") for path in channel.pages if path.endswith(".conda")}
    with pytest.raises(RunError, match="does not have the SHA-256 checksum"):
        Toolbox({"helm": choice}, tmp_path).path("helm")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.skipif((platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="pins are for linux-64")
def test_pinned_checksum_is_ours_and_not_the_channels(tmp_path, on_path, monkeypatch):
    monkeypatch.setitem(CHECKSUMS, PINNED_FILE, "0" * 64)
    with pytest.raises(RunError, match="checksum 0000"):
        Toolbox({}, tmp_path).path("helm")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("3.0.0", rf"no such version .* \(the newest are 3.1.4, {PINNED}\)"),
        ("latest", "not a program, a version such as"),
        ("./absent/helm", "not a program, a version such as"),
        ("", "does not run: no version is set. Pass --helm pinned"),
    ],
)
def test_failure_comes_with_advice(tmp_path, on_path, choice, message):
    write_program(on_path / "helm", b"#!/bin/sh\necho 'no version is set' >&2\nexit 1\n")
    toolbox = Toolbox({"helm": choice}, tmp_path)
    with pytest.raises(RunError, match=message):
        toolbox.path("helm")
    assert toolbox.used() == {}


def test_channel_that_is_down(tmp_path, on_path, monkeypatch):
    monkeypatch.setenv("ARGOPLAN_CONDA_CHANNEL", f"http://robot:t0ps3cret@127.0.0.1:{closed_port()}/forge")
    with pytest.raises(RunError, match=r"the download failed\. Install helm") as caught:
        Toolbox({}, tmp_path).path("helm")
    assert "t0ps3cret" not in caught.value.message


def test_mirror_in_a_folder_with_a_packed_index_and_the_older_format(tmp_path, on_path, monkeypatch):
    package = bz2.compress(tar_of({"bin/helm": fake_helm("3.2.1").decode()}))
    record = {"name": "kubernetes-helm", "version": "3.2.1", "sha256": hashlib.sha256(package).hexdigest()}
    index = json.dumps({"packages": {"helm.tar.bz2": record}}).encode()
    (folder := tmp_path / "forge" / conda.subdir()).mkdir(parents=True)
    (folder / "helm.tar.bz2").write_bytes(package)
    (folder / "repodata.json.zst").write_bytes(conda.zstd.compress(index))
    monkeypatch.setenv("ARGOPLAN_CONDA_CHANNEL", folder.parent.as_uri())
    assert Toolbox({"helm": "3.2.1"}, tmp_path).path("helm").read_bytes() == fake_helm("3.2.1")


def test_mirror_that_gives_no_index(tmp_path, on_path, channel):
    channel.pages[f"/forge/{conda.subdir()}/repodata.json"] = b"<html>"
    with pytest.raises(RunError, match="could not be read"):
        Toolbox({"helm": "3.1.4"}, tmp_path).path("helm")
