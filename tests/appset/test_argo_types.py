"""Manifests are refused where the API server refuses them, with the field's path."""

import pytest

from argoplan.argocd.schema import check_application, check_application_set
from argoplan.errors import Broken
from argoplan.manifests.load import load_first


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (
            "sources: [{repoURL: a, targetRevision: 1.10}]",
            "spec.sources[0].targetRevision must be a string, not a number: quote it",
        ),
        ("source: {repoURL: a, helm: {values: {a: b}}}", "spec.source.helm.values must be a string, not a map"),
        ("source: {repoURL: a, helm: {valuesObject: a}}", "spec.source.helm.valuesObject must be a map, not a string"),
        ("source: {path: a}", "spec.source.repoURL is required"),
        ("syncPolicy: {automated: true}", "spec.syncPolicy.automated must be a map, not a boolean"),
        ("syncPolicy: {syncOptions: [null]}", "spec.syncPolicy.syncOptions[0] must be a string, not null"),
        ("revisionHistoryLimit: true", "spec.revisionHistoryLimit must be an integer, not a boolean"),
        ("syncPolicy: {automated: null, surprise: [1]}", None),
        ("source: {repoURL: a, kustomize: {replicas: [{name: a, count: 1}, {name: b, count: '2'}]}}", None),
    ],
)
def test_application(spec, message):
    assert complaint(check_application, f"metadata: {{name: a}}\nspec: {{destination: {{}}, {spec}}}") == message


def test_application_set():
    text = "metadata: {name: a}\nspec: {generators: [{git: {repoURL: a}}]}"
    assert complaint(check_application_set, text) == "spec.generators[0].git.revision is required"


def complaint(check, text):
    try:
        return check(load_first(text))
    except Broken as error:
        return error.message
