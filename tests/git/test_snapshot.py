import subprocess

import pytest
from support.repos import build

from argoplan import limits
from argoplan.errors import Broken
from argoplan.git.repositories import Repositories
from argoplan.git.snapshot import Mode, snapshot_of

LINKS = {"a/to-file": b"../b/file", "a/to-folder": b"../b", "loop": b"loop", "up": b"../x", "absolute": b"/etc"}
TREE = snapshot_of({"b/file": b"text", "b-2/file": b"more", **LINKS}, dict.fromkeys(LINKS, Mode.SYMLINK))


@pytest.mark.parametrize("path", ["b/file", "a/to-file", "a/to-folder/file", "a/to-folder/../b/./file"])
def test_links_are_followed_as_on_disk(path):
    assert TREE.read(path) == b"text"


@pytest.mark.parametrize("path", ["../x", "b/../../x", "up", "absolute/passwd", "loop"])
def test_nothing_outside_is_read(path):
    with pytest.raises(Broken, match=r"outside|loop"):
        TREE.read(path)


def test_a_folder_does_not_hold_its_namesakes_files():
    assert TREE.files("b") == ["b/file"]


def test_export_writes_only_what_is_asked(tmp_path):
    TREE.export(["a", "b/file", "absent"], tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
    assert (tmp_path / "a/to-file").read_text() == "text"


@pytest.fixture
def opened(tmp_path):
    repo = build(tmp_path, "-- big.yaml --\n" + "x" * 100 + "\n-- small.yaml --\nsmall\n")
    repositories = Repositories(repo.path, tmp_path / "scratch", (), {})
    yield repo, repositories
    repositories.close()


def test_a_file_past_the_limit_is_refused_and_the_next_is_still_read(opened, monkeypatch):
    repo, repositories = opened
    snapshot = repositories.snapshot(repo.git("rev-parse", "main"))
    monkeypatch.setattr(limits, "FILE_BYTES", 50)
    with pytest.raises(Broken, match=r"big\.yaml is larger than the limit"):
        snapshot.read("big.yaml")
    assert snapshot.read("small.yaml") == b"small\n"


def test_a_tree_with_a_path_that_climbs_is_refused(opened):
    repo, repositories = opened
    listing = f"040000 tree {repo.git('rev-parse', 'main^{tree}')}\t..\n"
    made = subprocess.run(["git", "mktree"], cwd=repo.path, input=listing, text=True, capture_output=True, check=True)
    with pytest.raises(Broken, match="would not check out"):
        repositories.snapshot(made.stdout.strip())
