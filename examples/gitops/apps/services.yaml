apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: services
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - matrix:
        generators:
          - git:
              repoURL: https://git.example.com/acme/gitops.git
              revision: HEAD
              pathParamPrefix: envFile
              files: [{path: examples/gitops/envs/*/env.yaml}]
          - git:
              repoURL: https://git.example.com/acme/gitops.git
              revision: HEAD
              directories: [{path: examples/gitops/services/*}]
  template:
    metadata:
      name: '{{.path.basename}}-{{.env}}'
      labels: {env: '{{.env}}'}
    spec:
      project: default
      destination: {name: '{{.cluster}}', namespace: shop}
      source:
        repoURL: https://git.example.com/acme/gitops.git
        targetRevision: HEAD
        path: examples/gitops/charts/service
        helm:
          releaseName: '{{.path.basename}}'
          valueFiles: ['/{{.path.path}}/values.yaml', '/{{.envFile.path.path}}/values.yaml']
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]
