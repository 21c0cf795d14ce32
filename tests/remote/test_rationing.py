"""Servers that ask us to wait. The clock is one that only a pause moves."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from support.servers import CHART_LAYER, Reply, chart_archive

from argoplan.errors import NotEvaluated, RunError
from argoplan.remote import rationing
from argoplan.remote.archives import digest_of
from argoplan.tools import process

PAUSES = rationing.PAUSES


class Clock:
    now = 1.0

    def monotonic(self):
        return self.now

    def pause(self, seconds):
        self.now += max(seconds, 0)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(rationing, "time", clock := Clock())
    monkeypatch.setattr(rationing, "pause", clock.pause)
    monkeypatch.setattr(rationing, "PAUSES", PAUSES)
    return clock


@pytest.mark.parametrize(
    ("status", "header", "waited"),
    [(429, "7", 7), (503, "7", 7), (429, "DATE", 50), (429, "soon", 1), (429, "-3", 1), (429, None, 1)],
)
def test_it_waits_as_long_as_it_is_told(site, new_run, clock, status, header, waited):
    headers = header and {"Retry-After": header.replace("DATE", formatdate(time.time() + 50, usegmt=True))}
    replies = iter([Reply(status, headers=headers), b"a: 1"])
    site.pages["/a"] = lambda request: next(replies)
    assert new_run().file(f"{site.url}/a").content == b"a: 1"
    assert clock.now - 1 == pytest.approx(waited, abs=20 if header == "DATE" else 0)


@pytest.mark.parametrize(("header", "tries", "waited"), [("3600", 1, 0), ("25", 3, 50), ("", 6, 16)])
def test_waiting_is_bounded_and_not_repeated_for_each_app(site, new_run, clock, header, tries, waited):
    site.pages = {f"/{name}": Reply(429, headers={"Retry-After": header}) for name in "abc"}
    remotes = new_run()
    for name in "abc":
        with pytest.raises(NotEvaluated, match=r"status 429.*ARGOPLAN_CREDENTIALS"):
            remotes.file(f"{site.url}/{name}")
    assert (len(site.requests), clock.now - 1) == (tries + 2, waited)


def test_parallel_pulls_from_a_registry_that_allows_one_a_second(site, new_run, clock):
    names, served, lock = [f"app{number}" for number in range(12)], set(), threading.Lock()

    def rationed(content):
        def answer(request):
            with lock:
                is_free = int(clock.now) not in served
                served.add(int(clock.now))
            return content if is_free else Reply(429)

        return answer

    for name in names:
        digest = digest_of(archive := chart_archive(name, "1.0.0"))
        manifest = json.dumps({"layers": [{"mediaType": CHART_LAYER, "digest": digest}]}).encode()
        site.pages[f"/v2/{name}/manifests/1.0.0"] = rationed(manifest)
        site.pages[f"/v2/{name}/blobs/{digest}"] = rationed(archive)
    remotes = new_run()
    with ThreadPoolExecutor(len(names)) as pool:
        archives = list(pool.map(lambda name: remotes.chart(site.host, name, "1.0.0").archive, names))
    assert archives == [chart_archive(name, "1.0.0") for name in names]
    assert len(served) == 2 * len(names)


def test_an_interrupt_ends_the_wait(site, new_run, monkeypatch):
    monkeypatch.setattr(process, "_stopped", stopped := threading.Event())
    site.pages["/a"] = lambda request: stopped.set() or Reply(429, headers={"Retry-After": "50"})
    with pytest.raises(RunError, match="interrupted"):
        new_run().file(f"{site.url}/a")
    assert len(site.requests) == 1
