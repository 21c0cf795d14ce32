"""Which files the one pass over a snapshot singles out."""

import pytest

from argoplan.discovery.survey import survey
from argoplan.git.snapshot import Entry, Mode, Snapshot, snapshot_of

GROUP = "apiVersion: argoproj.io/v1alpha1\n"


@pytest.mark.parametrize(
    ("text", "is_argo"),
    [
        pytest.param(GROUP + "kind: Application", True, id="plain"),
        pytest.param(GROUP + "kind: 'ApplicationSet'", True, id="quoted"),
        pytest.param(GROUP + "kind:\n  !!str Application", True, id="tagged on the next line"),
        pytest.param('{"apiVersion":"argoproj.io/v1alpha1","kind":"AppProject"}', True, id="JSON"),
        pytest.param("local of(k) = {apiVersion: 'argoproj.io/v1alpha1', kind: k};", True, id="Jsonnet"),
        pytest.param(GROUP + "kind: {{ .Values.kind }}", True, id="templated kind"),
        pytest.param("apiVersion: {{ .api }}\nkind: Application\nrepoURL: x", True, id="templated group"),
        pytest.param("argocd-apps:\n  applicationsets: {}", True, id="values that list sets"),
        pytest.param("applications:\n  - name: web", True, id="values that list apps"),
        pytest.param("labels: {argocd.argoproj.io/secret-type: cluster}", True, id="cluster Secret"),
        pytest.param("metadata: {name: argocd-cmd-params-cm}", True, id="settings"),
        pytest.param("configs:\n  cm: {}", True, id="settings in values"),
        pytest.param((GROUP + "kind: Application").encode("utf-16"), True, id="UTF-16"),
        pytest.param(GROUP + "kind: Rollout", False, id="another Argo project"),
        pytest.param("kind: Job\nannotations: {argocd.argoproj.io/hook: Sync} # Application", False, id="a hook"),
        pytest.param("apiVersion: app.k8s.io/v1beta1\nkind: Application", False, id="another group's Application"),
    ],
)
def test_mentions(text, is_argo):
    snapshot = snapshot_of({"file": text if isinstance(text, bytes) else text.encode()})
    assert ("file" in survey(snapshot).argo_files) is is_argo


def test_files_naming_ignores_case_and_size():
    files = {"small": b"url: ACME/GitOps", "large": b"#" * 100_000 + b"acme/gitops", "other": b"acme/shop"}
    assert survey(snapshot_of(files)).files_naming(["Acme/gitops", "absent"]) == {"small", "large"}


class Recording:
    """A store whose content ids are the contents, and which has a file that is too large."""

    def __init__(self):
        self.asked = []

    def read(self, ids):
        self.asked += ids
        return [None if key == "too large" else key.encode() for key in ids]

    def snapshot(self, files):
        return Snapshot({path: Entry(Mode.FILE, text) for path, text in files.items()}, self)


def test_the_second_side_reads_only_what_differs():
    store = Recording()
    files = {f"{number}.yaml": f"second side {number}" for number in range(300)}
    survey(store.snapshot(files)).files_naming(["acme"])
    store.asked.clear()
    edited = GROUP + "kind: Application # acme, second side"
    head = survey(store.snapshot(files | {"7.yaml": edited}))
    assert head.argo_files == head.files_naming(["acme"]) == {"7.yaml"}
    assert store.asked == [edited]


def test_a_file_past_the_limit_hides_no_other():
    snapshot = Recording().snapshot({"big.yaml": "too large", "app.yaml": GROUP + "kind: Application # beside"})
    assert survey(snapshot).argo_files == {"app.yaml"}
