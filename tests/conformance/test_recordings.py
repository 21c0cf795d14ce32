"""A sample of the recordings is asked of a real Argo CD again, so that neither they nor the recorder can rot."""

import json
import tempfile
from pathlib import Path

import pytest
from support.conformance import case as cases
from support.conformance import record, stack
from support.conformance.record import comparable
from support.programs import require

HERE = Path(__file__).parent
RENDERS = [
    "render/apps/values-ref-same-repo",
    "render/directory/yaml-scalars",
    "render/generators/matrix-clusters-directories",
    "render/generators/files-numbers",
    "render/helm/values-precedence",
    "render/helm/chart-versions",
    "render/kustomize/images",
    "render/plugins/env-empty-string",
    "render/templates/patch-merging",
    "render/templates/missing-key-error",
]


@pytest.mark.parametrize("names", [RENDERS, ["sync/appset-glob-typo"]], ids=["render", "sync"])
def test_a_real_argo_cd_still_answers_as_recorded(names):
    for program in stack.PROGRAMS:
        require(program)
    sample = [cases.load(HERE / f"{name}.txt") for name in names]
    with tempfile.TemporaryDirectory() as folder:  # A plugin's socket needs a shorter path than pytest's.
        live = {case.name: comparable(answer) for case, answer in record.answers(sample, Path(folder))}
    assert live == {case.name: comparable(json.loads(case.recording.read_text())) for case in sample}
