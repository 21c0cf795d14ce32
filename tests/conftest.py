"""No test sees the developer's settings, or reaches a host other than this one."""

import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _isolated(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GITHUB_", "INPUT_", "RUNNER_")) or name in ("NO_COLOR", "FORCE_COLOR", "KUBECONFIG"):
                patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_ALLOW_PROTOCOL", "file:http")  # The servers of the tests are on loopback, without TLS.
        yield
