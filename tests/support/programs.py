"""The real programs that tests run. `make test` puts them on PATH."""

import os
import shutil

import pytest


def require(name):
    """The program's path. Without it the test is skipped; in CI, where a skip would pass unseen, it fails."""
    path = shutil.which(name)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{name} is not on PATH: `make test` installs it")
    return path
