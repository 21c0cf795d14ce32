"""Every case: against what a real Argo CD made of it, or against its own `expect`."""

from pathlib import Path

import pytest
from support.conformance import case as cases
from support.conformance.judge import judge
from support.repos import COMMAND

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "case",
    [each for case in cases.find([HERE]) for each in case.with_other_versions()],
    ids=lambda case: str(case.recording.relative_to(HERE).with_suffix("")),
)
def test_case(case, tmp_path):
    assert judge(COMMAND, case, tmp_path) == []
