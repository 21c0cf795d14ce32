roots: [bootstrap/root.yaml, "charts/apps:values-prod.yaml"]
apps: ["shop-*"]
selector: env=prod
repo-urls: [https://mirror.example.com/acme/gitops.git]
follows: [release]
all: true
strict: true
closed-world: true
clusters:
  - {name: staging, server: https://staging.example.com, labels: {env: staging}, kube-version: 1.33.4}
clusters-file: clusters.yaml
parameters-file: generators.yaml
kube-version: 1.34.3
argocd-namespace: gitops
argocd-cm: {kustomize.buildOptions: --enable-helm}
argocd-cmd-params: {applicationsetcontroller.policy: create-update}
plugins: true
plugin-definitions:
  - apiVersion: argoproj.io/v1alpha1
    kind: ConfigManagementPlugin
    metadata: {name: cat}
    spec: {generate: {command: [cat, all.yaml]}}
helm: 3.19.0
kustomize: pinned
helmfile: pinned
cache-size: 512
guard: apps
max-deleted-apps: 5
guard-exceptions: [{app: "preview-*", kind: PersistentVolumeClaim, namespace: ci, name: "cache-*"}]
stateful-kinds: [Ledger]
blocking-rules: [sync-fails]
names-only: true
folds: [{app: "shop-*", kind: Deployment, namespace: shop, name: web, paths: [spec.replicas]}]
no-fold: true
title: Production
argocd-url: https://argocd.example.com
commit-status: true
no-self-approval: true
destination-contexts: {staging: staging-reader}
diff-strategy: all
