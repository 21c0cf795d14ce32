"""Which version of Argo CD a repository installs."""

import pytest

from argoplan.discovery.installed import find_installs
from argoplan.discovery.survey import survey
from argoplan.git.snapshot import snapshot_of

CHARTS = "https://argoproj.github.io/argo-helm"
MANIFESTS = "https://raw.githubusercontent.com/argoproj/argo-cd"


def chart_app(version, more=""):
    return f"spec:\n  source: {{repoURL: '{CHARTS}', chart: argo-cd, targetRevision: '{version}'{more}}}"


def dependency(version, repository=CHARTS):
    return f"version: 1.0.0\ndependencies:\n- {{name: argo-cd, version: '{version}', repository: '{repository}'}}"


def workload(kind, name, tag):
    return f"kind: {kind}\nmetadata:\n  name: {name}\nspec:\n  containers:\n  - image: quay.io/argoproj/argocd:{tag}\n"


def terraform(version):
    return (
        'resource "helm_release" "other" {\n  chart   = "other"\n  version = "7.8.0"\n}\n'
        f'resource "helm_release" "argo" {{\n  chart   = "argo-cd"\n  version = {version}\n}}\n'
    )


def found(files):
    installs = find_installs(survey(snapshot_of({path: text.encode() for path, text in files.items()})))
    return {str(each.version or "any") for each in installs}


@pytest.mark.parametrize(
    ("chart", "version"),
    [("5.46.7", "2.14"), ("7.9.1", "2.14"), ("8.2.7", "3.0"), ("9.0.6", "3.1"), ("9.5.11", "3.3"), ("9.5.12", "3.4")],
)
def test_a_chart_version_tells_the_version_of_argo_cd(chart, version):
    assert found({"argo.yaml": chart_app(chart)}) == {version}


FORMS = {
    "dependency": ("a/Chart.yaml", dependency("9.1.0"), "3.2"),
    "range": ("a/Chart.yaml", dependency("^9.1.0"), "any"),
    "bitnami": ("a/Chart.yaml", dependency("9.1.0", "oci://registry.example.com/bitnamicharts"), "any"),
    "copied chart": (
        "a/Chart.yaml",
        "name: argo-cd\nhome: https://github.com/argoproj/argo-helm\nappVersion: v3.3.6",
        "3.3",
    ),
    "wrapper with the chart's name": (
        "a/Chart.yaml",
        f"name: argo-cd\nhome: https://github.com/argoproj/argo-helm\n{dependency('9.1.0')}",
        "3.2",
    ),
    "helmCharts": ("kustomization.yaml", f"helmCharts: [{{name: argo-cd, repo: '{CHARTS}', version: 8.3.0}}]", "3.1"),
    "helmfile": (
        "helmfile.yaml.gotmpl",
        "releases:\n{{ if .X }}\n- {chart: argo/argo-cd, version: 8.0.0}\n{{ end }}",
        "3.0",
    ),
    "oci": ("a.yaml", "source: {repoURL: 'oci://example.com/argo-helm/argo-cd', targetRevision: 10.3.0}", "3.5"),
    "templated": ("a.yaml", chart_app("{{ .version }}"), "any"),
    "terraform": ("main.tf", terraform('"9.4.2"'), "3.3"),
    "terraform variable": ("main.tf", terraform("var.version"), "any"),
    "url": ("kustomization.yaml", f"resources:\r\n- {MANIFESTS}/v3.1.9/manifests/ha/install.yaml\r\n", "3.1"),
    "url of a tag": ("up.sh", f"kubectl apply -f {MANIFESTS}/refs/tags/v3.0.1/manifests/install.yaml", "3.0"),
    "stable": ("kustomization.yaml", f"resources: ['{MANIFESTS}/stable/manifests/install.yaml']", "any"),
    "remote base": (
        "kustomization.yaml",
        "resources:\n- github.com/argoproj/argo-cd//manifests/cluster-install?ref=v3.2.1",
        "3.2",
    ),
    "app on the manifests": (
        "a.yaml",
        "source: {repoURL: 'https://github.com/argoproj/argo-cd.git', path: manifests/ha, targetRevision: v3.3.1}",
        "3.3",
    ),
    "image": ("install.yaml", workload("StatefulSet", "argocd-application-controller", "v2.14.11"), "2.14"),
    "helm command": ("up.sh", "helm upgrade --install cd \\\n  argo/argo-cd --version 8.3.0\nhelm install a b", "3.1"),
    "helm command for the newest": ("Makefile", "up:\n\thelm install cd argo/argo-cd\n\ttool --version 8.3.0", "any"),
    "terraform module": ("main.tf", 'module "addons" {\n  source = "a/b/aws"\n  enable_argocd = true\n}', "any"),
    "terraform module of its own": ("main.tf", 'module "cd" {\n  source = "acme/argocd/helm"\n}', "any"),
    "operator": ("a.yaml", "apiVersion: argoproj.io/v1beta1\nkind: ArgoCD\nspec: {version: v3.1.0}", "3.1"),
    "operator's own": ("a.yaml", "apiVersion: argoproj.io/v1beta1\nkind: ArgoCD\nspec: {}", "any"),
}


@pytest.mark.parametrize(("path", "text", "version"), FORMS.values(), ids=FORMS)
def test_each_way_to_install_it(path, text, version):
    assert found({path: text}) == {version}


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": chart_app("9.5.20", ", helm: {values: 'global: {image: {tag: v3.3.6}}'}")},
        {"a.yaml": chart_app("9.5.20", ", helm: {parameters: [{name: global.image.tag, value: v3.3.6}]}")},
        {"cd/Chart.yaml": dependency("9.5.20"), "cd/values.yaml": "argo-cd: {global: {image: {tag: v3.3.6}}}"},
        {"a.yaml": chart_app("9.5.20"), "values/argocd.yaml": "global: {image: {tag: v3.3.6}}"},
        {"cd/main.tf": terraform('"9.5.20"'), "cd/argocd-values.yaml": "controller: {image: {tag: v3.3.6}}"},
        {"main.tf": terraform('"9.5.20"\n  set {\n    name = "global.image.tag"\n    value = "v3.3.6"\n  }')},
        {"a.yaml": chart_app("9.5.20"), "kustomization.yaml": "images: [{name: argoproj/argocd, newTag: v3.3.6}]"},
    ],
    ids=["inline values", "parameter", "dependency's values", "value file", "controller", "terraform", "kustomize"],
)
def test_an_image_in_the_values_is_a_second_version(files):
    others = {
        "shop.yaml": "global: {image: {tag: v3.0.0}}",
        "argocd/workflows/values.yaml": "controller: {image: {tag: v3.6.5}}",
    }
    assert found(files | others) == {"3.3", "3.4"}


NO_INSTALL = {
    "README.md": f"kubectl apply -f {MANIFESTS}/v3.4.3/manifests/install.yaml",
    ".github/workflows/test.yaml": f"run: kubectl apply -f {MANIFESTS}/v3.4.3/manifests/install.yaml",
    "examples/argo.yaml": chart_app("9.5.20"),
    "commented/kustomization.yaml": f"resources: []\n# - {MANIFESTS}/v3.4.3/manifests/install.yaml",
    "crds/kustomization.yaml": f"resources: ['{MANIFESTS}/v3.4.3/manifests/crds/application-crd.yaml']",
    "cli.yaml": workload("CronJob", "sync", "v3.4.3"),
    "jobs/kustomization.yaml": "images: [{name: quay.io/argoproj/argocd, newTag: v3.4.3}]",
    "Makefile": f"try:\n\tkind create cluster\n\tkubectl apply -f {MANIFESTS}/v3.4.3/manifests/install.yaml",
    "Taskfile.yml": "cmds:\n- kind create cluster\n- helm install cd argo/argo-cd --version 8.0.0",
    "other.sh": "helm install updater argo/argocd-image-updater -n argo-cd --version 0.12.0",
    "wrapper.sh": "helm upgrade --install argo-cd ./charts/argo-cd",
    "check.sh": "grep -q 'helm upgrade --install cd argo/argo-cd' up.sh",
    "local.tf": 'module "cd" {\n  source = "./modules/argocd"\n}',
    "bot.yaml": workload("Deployment", "bot", "v3.4.3"),
    "wrapper/Chart.yaml": "name: argo-cd\nversion: 9.5.20\nappVersion: v3.4.3",
    "broken.yaml": "chart: argo-cd\n  version: [",
}


@pytest.mark.parametrize("path", NO_INSTALL)
def test_what_does_not_install_it_tells_nothing(path):
    assert found({path: NO_INSTALL[path]}) == set()
