"""Every case: against what a real Argo CD made of it, or against its own `expect`."""

from pathlib import Path

import pytest
from support.conformance import case as cases
from support.conformance.judge import judge
from support.repos import COMMAND

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(HERE.rglob("*.txt")), ids=lambda path: str(path.relative_to(HERE).with_suffix(""))
)
def test_case(path, tmp_path):
    assert judge(COMMAND, cases.load(path), tmp_path) == []
