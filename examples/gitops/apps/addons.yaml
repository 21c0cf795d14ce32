apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: addons
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - git:
        repoURL: https://git.example.com/acme/gitops.git
        revision: HEAD
        directories: [{path: examples/gitops/addons/*}]
  template:
    metadata:
      name: '{{.path.basename}}'
    spec:
      project: default
      destination: {name: prod-eu, namespace: '{{.path.basename}}'}
      source:
        repoURL: https://git.example.com/acme/gitops.git
        targetRevision: HEAD
        path: '{{.path.path}}'
      syncPolicy:
        automated: {prune: false}
        syncOptions: [CreateNamespace=true]
