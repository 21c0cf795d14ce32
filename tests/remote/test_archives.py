import random

import pytest
from support.servers import tar_of, tgz_of

from argoplan import limits
from argoplan.errors import Broken
from argoplan.remote.archives import Archive


def test_paths_are_made_normal_and_links_inside_work():
    data = tgz_of({"./web/a": "1", "/web/b//c": "2", "web/x/../d": "3", "beside": ""}, {"web/b/link": "../a"})
    snapshot = Archive(data, "it").snapshot("web")
    assert snapshot.files() == ["a", "b/c", "b/link", "d"]
    assert snapshot.read("b/link") == b"1"


@pytest.mark.parametrize(
    ("files", "links", "message"),
    [
        pytest.param({"../a": ""}, {}, "leads outside", id="path above the root"),
        pytest.param({"a/../../b": ""}, {}, "leads outside", id="path that climbs"),
        pytest.param({}, {"a": "/b"}, "leads outside", id="absolute link"),
        pytest.param({}, {"a/b": "../../c"}, "leads outside", id="link that climbs"),
        pytest.param({}, {"a/up": "..", "b": "a/up/.."}, "leads outside", id="link that climbs through another"),
        pytest.param({}, {"a": "b", "b": "a"}, "loops", id="loop"),
        pytest.param({"a/b": ""}, {"a": "c"}, "both a file and a folder", id="file below a link"),
        pytest.param({"a": "", "a/b": ""}, {}, "both a file and a folder", id="file below a file"),
        pytest.param({".": ""}, {}, "both a file and a folder", id="file for a root"),
        pytest.param({"a/" * 3000 + "b": ""}, {}, "limit of 4,096", id="endless path"),
    ],
)
def test_bad_archive_is_refused(files, links, message):
    with pytest.raises(Broken, match=message):
        Archive(tgz_of(files, links), "it").snapshot()


@pytest.mark.parametrize(
    ("limit", "files", "message"),
    [
        pytest.param("ARCHIVE_BYTES", {"a": "x" * 30_000}, "unpacks to more", id="one large file"),
        pytest.param("ARCHIVE_BYTES", {"a" * 100_000: ""}, "unpacks to more", id="one large header"),
        pytest.param("ARCHIVE_FILES", dict.fromkeys("abcd", ""), "limit of 3 files", id="files"),
        pytest.param("ARCHIVE_FILES", {"a/b/c/d/e": ""}, "limit of 3 folders", id="folders"),
        pytest.param("FILE_BYTES", {"a": "x" * 30_000}, "a in it is larger", id="file"),
    ],
)
def test_limits(monkeypatch, limit, files, message):
    monkeypatch.setattr(limits, limit, 3 if limit == "ARCHIVE_FILES" else 20_000)
    with pytest.raises(Broken, match=message):
        Archive(tgz_of(files), "it")


@pytest.mark.parametrize("files", [{}, {"a": ""}, {"a/x": "", "b/x": ""}])
def test_chart_layer_needs_one_folder(files):
    with pytest.raises(Broken, match="exactly one folder"):
        Archive(tgz_of(files), "it").only_folder()


def test_damaged_gzip_never_gives_other_files():
    files = {f"web/{number}": random.Random(number).randbytes(300) for number in range(5)}
    whole = tgz_of(files)
    for position in range(10, len(whole), 7):  # The first ten bytes are a header that no checksum covers.
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for damaged in (flipped, whole[:position]):
            with pytest.raises(Broken):
                Archive(damaged, "it")


def test_plain_tar_that_is_cut_short_is_refused():
    with pytest.raises(Broken, match="not a valid tar archive"):
        Archive(tar_of({"a": "x" * 2000})[:1500], "it", is_compressed=False)
