import os
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from argoplan.tools.cache import Cache, default_cache_dir


def entries(folder):
    return sorted((folder / "entries").iterdir())


@pytest.mark.parametrize("key", ["a", "", "../../a b\n\0", "\udcff", "k" * 5000])
@pytest.mark.parametrize("data", [b"", b"\0data"])
def test_entry_outlives_its_run(tmp_path, key, data):
    Cache(tmp_path, 1000).put(key, data)
    assert Cache(tmp_path, 1000).get(key) == data
    assert Cache(tmp_path, 1000).get(key + "x") is None
    assert [file.stat().st_mode & 0o077 for file in entries(tmp_path)] == [0]


def test_cache_that_is_off_keeps_nothing():
    cache = Cache(None, 1000)
    cache.put("a", b"1")
    cache.trim()
    assert cache.get("a") is None


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?", lambda data: data + b"?"],
    ids=["emptied", "cut short", "altered", "extended"],
)
def test_damaged_entry_is_a_miss_until_written_again(tmp_path, damage):
    cache = Cache(tmp_path, 1000)
    cache.put("a", b"data")
    [file] = entries(tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    assert cache.get("a") is None
    cache.put("a", b"data")
    assert cache.get("a") == b"data"


def test_one_entry_cannot_pass_for_another(tmp_path):
    cache = Cache(tmp_path, 1000)
    cache.put("a", b"1")
    cache.put("b", b"2")
    os.replace(*entries(tmp_path))
    assert (cache.get("a"), cache.get("b")) == (None, None)


def test_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "entries").write_text("a file stands in the way, even for root")
    cache = Cache(tmp_path, 1000)
    cache.put("a", b"1")
    cache.trim()
    assert cache.get("a") is None


def test_full_disk_leaves_the_old_entry_and_no_litter(tmp_path):
    cache = Cache(tmp_path, 100_000)
    cache.put("a", b"old")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        cache.put("a", b"x" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (cache.get("a"), len(entries(tmp_path))) == (b"old", 1)


def test_trim_drops_the_least_recently_used(tmp_path):
    cache = Cache(tmp_path, 3500)
    for age, key in enumerate("abcd"):
        cache.put(key, b"x" * 1000)
        for file in entries(tmp_path):
            if file.stat().st_mtime > 100:
                os.utime(file, (age, age))
    cache.get("a")
    cache.trim()
    assert [key for key in "abcd" if cache.get(key)] == ["a", "c", "d"]


def test_run_that_wrote_nothing_trims_nothing(tmp_path):
    Cache(tmp_path, 1000).put("a", b"x" * 500)
    Cache(tmp_path, 10).trim()
    assert len(entries(tmp_path)) == 1


def test_copying_joins_two_caches(tmp_path):
    for shard in "ab":
        Cache(tmp_path / shard, 1000).put(shard, shard.encode())
        Cache(tmp_path / shard, 1000).put("both", b"same")
    shutil.copytree(tmp_path / "a", tmp_path / "b", dirs_exist_ok=True)
    assert [Cache(tmp_path / "b", 1000).get(key) for key in ("a", "b", "both")] == [b"a", b"b", b"same"]


def test_runs_that_share_a_folder_read_whole_entries_or_none(tmp_path):
    values = [bytes([number]) * 50_000 for number in range(4)]

    def churn(value):
        cache, seen = Cache(tmp_path, 120_000), set()
        for turn in range(40):
            cache.put(str(turn % 3), value)
            seen.add(cache.get(str(turn % 3)))
            cache.trim()
        return seen

    with ThreadPoolExecutor(4) as pool:
        seen = set().union(*pool.map(churn, values)) - {None}
    assert seen
    assert seen <= set(values)


@pytest.mark.parametrize(("xdg", "expected"), [("/var/xdg", "/var/xdg"), ("", "/me/.cache"), ("here", "/me/.cache")])
def test_default_folder(monkeypatch, xdg, expected):
    monkeypatch.setenv("HOME", "/me")
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    assert default_cache_dir() == Path(expected, "argoplan")
